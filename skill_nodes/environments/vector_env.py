"""Gymnasium's vector interface, over any group of environments."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ClosedEnvironmentError, ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from skill_nodes.environments.env_group import Columns, EnvGroup, GroupStep, Slots
from skill_nodes.errors import DivergenceError, InputError, choose, require_count

Info = dict[str, Any]


def _raise(error: DivergenceError) -> None:
    raise error


class GroupVectorEnv(VectorEnv[Any, Any, Any]):
    """Steps as Gymnasium's `SyncVectorEnv` would, in each of its autoreset modes.

    With autoreset disabled, an environment that has ended waits for its reset while the others go
    on. It ignores its actions, keeps its observation and earns nothing.

    Args:
        make_group: Called once the other arguments have been checked.
        max_episode_steps: Truncates as Gymnasium's `TimeLimit` does.

    Attributes:
        on_divergence: Raises the error. If it is replaced by a function that returns, the episode
            ends as truncated, and `info["diverged"]` marks it as void.
    """

    def __init__(
        self,
        make_group: Callable[[], EnvGroup],
        num_envs: int,
        autoreset_mode: AutoresetMode | str,
        max_episode_steps: int | None,
    ) -> None:
        require_count("num_envs", num_envs)
        self._step_limit = None if max_episode_steps == -1 else max_episode_steps
        if self._step_limit is not None:
            require_count("max_episode_steps", self._step_limit)
        if not isinstance(autoreset_mode, AutoresetMode):
            modes = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(choose("autoreset mode", str(autoreset_mode), modes))
        self.group = make_group()
        example = self.group.example
        self.num_envs, self.autoreset_mode = num_envs, autoreset_mode
        self.metadata = {**example.metadata, "autoreset_mode": autoreset_mode}
        self.render_mode = example.render_mode
        self.single_observation_space = example.observation_space
        self.single_action_space = example.action_space
        self.observation_space = batch_space(example.observation_space, num_envs)
        self.action_space = batch_space(example.action_space, num_envs)
        self.on_divergence: Callable[[DivergenceError], None] = _raise

        self._steps = np.zeros(num_envs, int)
        self._running = np.zeros(num_envs, bool)
        self._observations: Columns = {}
        self._ready = False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Any, Info]:
        """Environment i is seeded with `seed + i`, or with `seed[i]`."""
        self._require_open()
        slots = np.flatnonzero(self._reset_mask(options or {}))
        seeds = self._seeds(seed, slots)
        if not self._ready:
            if self.autoreset_mode is not AutoresetMode.DISABLED and len(slots) < self.num_envs:
                raise ResetNeeded("reset all environments first, and again after an error")
            self._running[:] = False
        self._ready = False
        info = self._note_reset(slots, self.group.reset(slots, seeds), {})
        self._ready = True
        return self._observed(slice(None)), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        self._require_open()
        mode, slots = self.autoreset_mode, np.flatnonzero(self._running)
        if not self._ready or (mode is AutoresetMode.DISABLED and not len(slots)):
            raise ResetNeeded("no environment is running; call reset() first, and after an error")
        actions = self._as_rows("step", actions)[slots]
        self._ready, idle = False, ~self._running
        rewards = np.zeros(self.num_envs)
        terminated, truncated = np.zeros(self.num_envs, bool), np.zeros(self.num_envs, bool)
        info: Info = {}
        if len(slots):
            if mode is AutoresetMode.SAME_STEP:
                step, reset = self.group.step_and_reset(slots, actions)
            else:
                step, reset = self.group.step(slots, actions), None
            self._store(slots, step)
            rewards[slots], terminated[slots] = step.rewards, step.terminated
            truncated[slots] = step.truncated | self._count_step(slots)
            ended = terminated | truncated
            self._running &= ~ended
            if mode is AutoresetMode.SAME_STEP:
                self._note_finals(np.flatnonzero(ended), slots, step, info)
            self._merge_info(slots, step, info)
            if reset:
                self._note_reset(slots[step.terminated | step.truncated], reset, info)
        due = np.flatnonzero(idle if mode is AutoresetMode.NEXT_STEP else ~self._running)
        if mode is not AutoresetMode.DISABLED and len(due):
            self._note_reset(due, self.group.reset(due, [None] * len(due)), info)
        self._ready = True
        return self._observed(slice(None)), rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...] | None:
        self._require_open()
        return tuple(self.group.render()) if self.render_mode else None

    def close_extras(self, **details: Any) -> None:
        self.group.close()

    def _require_open(self) -> None:
        """A closed worker would be taken for a lost one, and replaced by one that nobody closes."""
        if self.closed:
            raise ClosedEnvironmentError("these environments have been closed; make new ones")

    def _count_step(self, slots: Slots) -> NDArray[np.bool_] | bool:
        """Returns whose time is up."""
        if self._step_limit is None:
            return False
        self._steps[slots] += 1
        return self._steps[slots] >= self._step_limit

    def _note_reset(self, slots: Slots, result: GroupStep, info: Info) -> Info:
        self._store(slots, result)
        self._steps[slots], self._running[slots] = 0, True
        for slot in result.diverged:
            self._running[slot] = False
        return self._merge_info(slots, result, info)

    def _store(self, slots: Slots, result: GroupStep) -> None:
        for slot, error in result.diverged.items():
            self.on_divergence(error)
            result.infos[slot] = {"diverged": True}
        for name, rows in result.observations.items():
            if name not in self._observations:
                self._observations[name] = np.zeros((self.num_envs, *rows.shape[1:]), rows.dtype)
            self._observations[name][slots] = rows

    def _observed(self, which: int | slice) -> Any:
        copies = {name: rows[which].copy() for name, rows in self._observations.items()}
        keyed = isinstance(self.single_observation_space, spaces.Dict)
        return copies if keyed else copies.popitem()[1]

    def _note_finals(self, ended: Slots, slots: Slots, result: GroupStep, info: Info) -> None:
        """Put aside what the episodes `ended` with, before the next ones begin."""
        for slot, row in zip(ended.tolist(), slots.searchsorted(ended).tolist(), strict=True):
            final = {name: values.item(row) for name, values in result.common_info.items()}
            final |= result.infos.pop(slot, {})
            self._add_info(info, {"final_obs": self._observed(slot), "final_info": final}, slot)

    def _merge_info(self, slots: Slots, result: GroupStep, info: Info) -> Info:
        for name, values in result.common_info.items():
            info.setdefault(name, np.zeros(self.num_envs, values.dtype))[slots] = values
            info.setdefault(f"_{name}", np.zeros(self.num_envs, bool))[slots] = True
        for slot, own in result.infos.items():
            self._add_info(info, own, slot)
        return info

    def _add_info(self, vector_infos: Info, env_info: Info, env_num: int) -> Info:
        """Gymnasium would turn an unjudged episode's None into False, beside a judged one."""
        for name, value in env_info.items():
            if value is None and name in vector_infos:
                vector_infos[name] = vector_infos[name].astype(object)
        return super()._add_info(vector_infos, env_info, env_num)

    def _seeds(self, seed: int | Sequence[int | None] | None, slots: Slots) -> list[int | None]:
        if seed is None:
            return [None] * len(slots)
        if isinstance(seed, int | np.integer):
            seed = range(seed, seed + self.num_envs)
        seeds = self._as_rows("reset", np.array(seed, object))[slots].tolist()
        for each in seeds:
            if each is not None and not (isinstance(each, int | np.integer) and each >= 0):
                raise InputError(f"a seed must be a whole number from 0, or None, not {each!r}")
        return [None if each is None else int(each) for each in seeds]

    def _reset_mask(self, options: Info) -> NDArray[np.bool_]:
        if others := options.keys() - {"reset_mask"}:
            raise InputError(f"reset has no option {min(others)!r}; its only one is 'reset_mask'")
        mask = np.asarray(options.get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool or not mask.any():
            raise InputError(
                f"reset_mask must be {self.num_envs} booleans, not all false, but is {mask}"
            )
        return mask

    def _as_rows(self, method: str, values: Any) -> NDArray[Any]:
        try:
            rows = np.atleast_1d(values)
        except ValueError as error:
            raise InputError(f"{method} needs rows of one length, not {values}") from error
        if len(rows) != self.num_envs:
            raise InputError(
                f"{method} needs a row for each of {self.num_envs} environments, not {len(rows)}"
            )
        return rows
