"""MuJoCo tasks whose rules are written once, as array operations over many simulations."""

from abc import ABC, abstractmethod
from functools import reduce
from typing import Any, ClassVar, NamedTuple

import mujoco
import numpy as np
from mujoco.batch import Batch
from numpy.typing import NDArray

from skill_nodes.errors import DivergenceError
from skill_nodes.options.observation_spec import Types
from skill_nodes.options.spec import Array
from skill_nodes.worlds.divergence import RUNAWAY_SPEED, diagnose

Flags = NDArray[np.bool_]
Failures = dict[str, Flags]
"""Who has failed, by a phrase that says how. The first that applies is the one reported."""


def any_of(failures: Failures) -> Flags:
    return reduce(np.logical_or, failures.values())


class Stepped(NamedTuple):
    """One value per simulation."""

    rewards: Array
    terminated: Flags
    truncated: Flags


class BatchedTask(ABC):
    """`count` simulations of one task, each in a slot, with torques from -1 to 1 as actions.

    An episode depends on its seed and its actions alone, whatever the other slots and however
    many `threads` there are. So every random draw is made in `begin`.

    Attributes:
        robot: Models are made for this name, so they carry over between the tasks that share it.
        goal: How many successes make the episode one.
        successes: Counted by `judge`. They are the episode's score.
        steps: Since the reset.
        diverged: The slots whose last step is void. It reads as a truncation without success.
    """

    robot: ClassVar[str]
    max_steps: ClassVar[int]
    goal: ClassVar[int] = 1
    frame_skip = 4

    def __init__(self, count: int = 1, threads: int = 1) -> None:
        self.count = count
        self.model = self.build().compile()
        # A simulation with an MjData of its own reuses what the end of the last step computed.
        self.sims = Batch(self.model, count, threads, persistent=count == 1)
        self._memories: list[NDArray[Any]] = [self.sims.state, self.sims.warning]
        self._first_state = self.sims.state[0].copy()
        self._changing = list(self._memories)
        self.steps = self.memory(dtype=int)
        self.successes = self.memory(dtype=int)
        self._torques = self.sims.bind("ctrl")
        self._velocities, self._warnings = self.sims.bind("qvel"), self.sims.warning[:, :, 1]
        self._failures: Failures = {}
        self.diverged: dict[int, DivergenceError] = {}

    @abstractmethod
    def build(self) -> mujoco.MjSpec:
        """The scene. What differs between episodes must be state, such as a mocap body's place."""

    @abstractmethod
    def begin(self, slot: int, rng: np.random.Generator) -> None:
        """Set up an episode in `slot`, whose state and memories have just been cleared."""

    @abstractmethod
    def observe(self) -> dict[str, Array]:
        """New arrays, each `[count, size]`."""

    def types(self) -> Types:
        """What the values of `observe` mean."""
        return {}

    def disturb(self, torques: Array) -> None:  # noqa: B027
        """Before each step: apply forces, or change `torques` in place."""

    @abstractmethod
    def judge(self, actions: Array) -> tuple[Array, Failures]:
        """After each step: count `successes`, and return the rewards and the failures."""

    def memory(self, *shape: int, dtype: type = float, fixed: bool = False) -> NDArray[Any]:
        """A `[count, *shape]` array that resets clear and `save` includes. Change it in place.

        Args:
            fixed: Only `begin` changes it, so a step of other slots need not keep a copy.
        """
        self._memories.append(np.zeros((self.count, *shape), dtype))
        if not fixed:
            self._changing.append(self._memories[-1])
        return self._memories[-1]

    @property
    def dt(self) -> float:
        """The length of a step, in s."""
        return float(self.model.opt.timestep * self.frame_skip)

    def reset(self, slot: int, rng: np.random.Generator) -> None:
        for memory in self._memories[1:]:
            memory[slot] = 0
        self.sims.state[slot] = self._first_state  # `sims.reset` would clear a whole MjData.
        self.begin(slot, rng)

    def shake(self, slot: int, rng: np.random.Generator, steps: int) -> None:
        """End `begin` with `steps` random actions, which do not count, or with none."""
        for torques in rng.uniform(-1, 1, (steps, self.model.nu)):
            self._torques[slot] = torques
            self.sims.step([slot], self.frame_skip)
        self.sims.forward([slot])

    def step(self, actions: Array, slots: list[int] | None = None) -> Stepped:
        """Advance `slots`, by default all. The others stay as they are, and their rows are void."""
        if slots is None:
            return self._step(actions, None)
        # The rules work on every slot at once.
        resting = np.ones(self.count, bool)
        resting[slots] = False
        kept = [memory[resting] for memory in self._changing]
        stepped = self._step(actions, slots)
        for memory, values in zip(self._changing, kept, strict=True):
            memory[resting] = values
        return stepped

    def _step(self, actions: Array, slots: list[int] | None) -> Stepped:
        actions = actions.clip(-1, 1)
        self._torques[:] = actions
        self.disturb(self._torques)
        # Without the last stage, poses and contacts would be one physics step old.
        self.sims.step(slots, self.frame_skip, mujoco.mjtStage.mjSTAGE_ACC)
        self.diverged = self._find_diverged(slots)
        self.steps += 1
        rewards, self._failures = self.judge(actions)
        failed = any_of(self._failures)
        # Succeeding by lasting to the end is no end state: no observation could foretell it.
        truncated = (self.steps >= self.max_steps) & ~failed
        for slot in self.diverged:
            rewards[slot], self.successes[slot], truncated[slot] = 0, 0, True
        return Stepped(rewards, (failed | (self.successes >= self.goal)) & ~truncated, truncated)

    def failure(self, slot: int) -> str:
        """How `slot` failed in the last step. Empty if it did not."""
        return next((how for how, failed in self._failures.items() if failed[slot]), "")

    def save(self, slot: int) -> list[Any]:
        return [memory[slot].copy() for memory in self._memories]

    def restore(self, slot: int, state: list[Any]) -> None:
        for memory, values in zip(self._memories, state, strict=True):
            memory[slot] = values
        self.sims.forward([slot])

    def _find_diverged(self, slots: list[int] | None) -> dict[int, DivergenceError]:
        warnings, velocities = self._warnings, self._velocities
        if not np.count_nonzero(warnings) and np.vdot(velocities, velocities) < RUNAWAY_SPEED**2:
            return {}
        sound = ~warnings.any(1) & (np.abs(velocities) < RUNAWAY_SPEED).all(1)
        places = self.sims.warning[:, :, 0]
        return {
            slot: DivergenceError.of(
                diagnose(self.model, warnings[slot], places[slot], velocities[slot])
            )
            for slot in np.flatnonzero(~sound).tolist()
            if slots is None or slot in slots
        }
