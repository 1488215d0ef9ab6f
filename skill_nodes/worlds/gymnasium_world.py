"""A Gymnasium environment as the base of a procedure."""

import copy
import math
import sys
from collections.abc import Callable
from enum import Enum
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from skill_nodes.errors import DivergenceError, FaultError, InputError, describe, within
from skill_nodes.options.context import world_ending
from skill_nodes.options.observation_spec import ObservationSpec, Types, sizes_of
from skill_nodes.options.spec import Array, Command, Observation, Sizes, WorldSpec, size_of
from skill_nodes.options.world import Verdict, World
from skill_nodes.progress import beat
from skill_nodes.worlds.gymnasium_spaces import Actions, Observations

if TYPE_CHECKING:
    from skill_nodes.worlds.batched import BatchedTask
    from skill_nodes.worlds.divergence import Watchdog

_DEFAULT_RATE = 50.0
_SHORT_SEEDS = 2**31, 2**32
"""Within 32 bits, and far from any seed that someone would type."""


class GymnasiumWorld(World):
    """Skills observe `observation`, or the keys of a `Dict` space, and the last step's `reward`.

    Each array in the action space is an actuator group. The score is `info["score"]` or else the
    sum of rewards, and `info["is_success"]` or `info["success"]`, if present, judges the task.
    `info["end_reason"]`, if present, says why it has ended. Models are made for the environment's
    name or, if it has one, for `metadata["robot"]`.

    Each observation is flattened to float64, unless `metadata["observation_specs"]` has its type.
    """

    def __init__(self, environment: str | Callable[[], Any]) -> None:
        self._source = environment
        named = getattr(environment, "func", environment)
        name = named if isinstance(named, str) else named.__name__
        try:
            self.env = self._make()
            self._observations = Observations(self.env.observation_space)
            self._actions = Actions(self.env.action_space)
            sizes = sizes_of(self._observations.types)
            types = self._observations.types | _stated_types(self.env, sizes)
        except Exception as error:
            raise within(f"environment {name!r}", error, "environment") from error
        period = getattr(self.env.unwrapped, "dt", None)
        rate = 1 / period if period else self.env.metadata.get("render_fps") or _DEFAULT_RATE
        robot = self.env.metadata.get("robot", name)
        groups = self._actions.groups
        self.spec = WorldSpec(robot, float(rate), {**sizes, "reward": 1}, groups, types=types)
        self._watches_itself = _is_bare_batch(self.env)
        self._watchdog: Watchdog | None = None
        self._divergence: DivergenceError | None = None

    def reset(self, seed: int) -> Observation:
        self._seed = seed
        self._commands: list[Command] = []
        self._score = 0.0
        self.ending = self._divergence = None
        if self._watchdog:
            self._watchdog.clear()
        try:
            observed, self._info = self._reset_env(seed)
            observation = self._observation(observed, 0.0)
        except Exception as error:
            raise self._fault(error) from error
        self._watchdog = _watchdog_of(self.env.unwrapped)  # A reset may build a new model.
        self._require_sound(observation)
        return observation

    def step(self, command: Command) -> Observation:
        self._commands.append(command)
        action = self._actions.of(command)
        try:
            observed, reward, terminated, truncated, self._info = self.env.step(action)
            observation = self._observation(observed, float(reward))
        except Exception as error:
            raise self._fault(error) from error
        if not self._watches_itself:
            self._require_sound(observation)
        self._score += float(reward)
        reason = self._end_reason() if terminated or truncated else ""
        self.ending = world_ending(terminated, truncated, reason)
        return observation

    def verdict(self) -> Verdict:
        success = self._info.get("is_success", self._info.get("success"))
        score = float(self._info.get("score", self._score))
        self._require_sound(
            {"success": np.array([success or 0], float), "score": np.array([score])}
        )
        return Verdict(None if success is None else bool(success), score)

    def qpos(self) -> list[float]:
        positions = getattr(getattr(self.env.unwrapped, "data", None), "qpos", ())
        return list(map(float, positions))

    def save(self) -> tuple[int, list[Command], Observation]:
        # Gymnasium has no way to get or set a state, and copying an environment can reset it.
        return self._seed, copy.copy(self._commands), self._latest

    def restore(self, state: tuple[int, list[Command], Observation]) -> None:
        seed, commands, expected = state
        self.reset(seed)
        for command in commands:
            self.step(command)
            beat()
        for name, values in expected.items():
            if not np.allclose(self._latest[name], values):
                raise InputError(
                    f"environment {self.spec.robot!r} gave another {name!r} for the same seed and "
                    "actions, so its state cannot be restored; draw from its `np_random` alone, "
                    "or use bank=0"
                )

    def close(self) -> None:
        self.env.close()

    def _reset_env(self, seed: int) -> tuple[Any, dict[str, Any]]:
        """Training's seeds are too long for `np.random.seed`, which many environments call."""
        try:
            return self.env.reset(seed=seed)
        except ValueError as error:
            if seed < _SHORT_SEEDS[1] or "seed" not in str(error).lower():
                raise
        return self.env.reset(seed=int(np.random.default_rng(seed).integers(*_SHORT_SEEDS)))

    def _end_reason(self) -> str:
        reason = self._info.get("end_reason")
        return "" if reason is None else str(reason.name if isinstance(reason, Enum) else reason)

    def _require_sound(self, observation: Observation) -> None:
        problem = self._watchdog.problem() if self._watchdog else None
        for name, values in observation.items():
            if not math.isfinite(np.vdot(values, values)) and not self._in_range(name, values):
                source = f"environment {self.spec.robot!r}"
                problem = problem or f"{source} gave NaN or infinity as its {name!r}; mend that"
        if problem:
            self._divergence = self._divergence or DivergenceError.of(problem, self._seed)
        if self._divergence:
            raise self._divergence

    def _in_range(self, name: str, values: Array) -> bool:
        """A range sensor may read infinity. Its space tells it by a lower bound of 0 or more."""
        part = self._observations.parts.get(name)
        space = None if part is None else spaces.flatten_space(part.space)
        if not isinstance(space, spaces.Box):
            return bool(np.isfinite(values).all())
        ranging = (space.low >= 0).reshape(values.shape)
        return bool((np.isfinite(values) | (np.isinf(values) & ranging)).all())

    def _fault(self, error: Exception) -> FaultError:
        if isinstance(error, DivergenceError):
            self._divergence = error
            return DivergenceError(str(error))
        return FaultError(f"{describe(error)}, in environment {self.spec.robot!r}")

    def _make(self) -> gymnasium.Env[Any, Any]:
        made = gymnasium.make(self._source) if isinstance(self._source, str) else self._source()
        if not isinstance(made, gymnasium.Env):
            raise InputError(f"expected a gymnasium.Env, not {type(made).__name__}")
        return made

    def _observation(self, observed: Any, reward: float) -> Observation:
        flatten = self._observations.flatten
        self._latest = {
            name: np.array([reward])
            if name == "reward"
            else np.array(flatten(name, observed), kind.dtype).reshape(kind.shape)
            for name, kind in self.spec.types.items()
        }
        return self._latest


def batch_like(world: World, count: int, threads: int | None) -> "BatchedTask | None":
    """`count` simulations of `world`, if it is a batched task that no wrapper changes."""
    if not (isinstance(world, GymnasiumWorld) and _is_bare_batch(world.env)):
        return None
    task: BatchedTask = world.env.get_wrapper_attr("make_batch")(count, threads)
    return task


def _is_bare_batch(env: gymnasium.Env[Any, Any]) -> bool:
    while isinstance(env, OrderEnforcing | PassiveEnvChecker):
        env = env.env
    return hasattr(type(env), "make_batch")


def _watchdog_of(env: gymnasium.Env[Any, Any]) -> "Watchdog | None":
    """For an environment that steps MuJoCo itself. A batched task keeps its own watch."""
    if "mujoco" not in sys.modules or hasattr(env, "make_batch"):
        return None
    import mujoco

    from skill_nodes.worlds.divergence import Watchdog

    data = getattr(env, "data", None)
    return Watchdog(data.model, data) if isinstance(data, mujoco.MjData) else None


def _stated_types(env: gymnasium.Env[Any, Any], sizes: Sizes) -> Types:
    """Behind a wrapper that changes the observations, what the environment states may be untrue."""
    if env.observation_space is not env.unwrapped.observation_space and (
        env.metadata is env.unwrapped.metadata
    ):
        return {}
    types: Types = dict(env.metadata.get("observation_specs", {}))
    for name, kind in types.items():
        if not isinstance(kind, ObservationSpec) or kind.rate is not None:
            raise InputError(f"the type of {name!r} must be an ObservationSpec without a rate")
        size_of(name, sizes, kind.size)
    return types
