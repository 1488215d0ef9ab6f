"""Takes many runs of one skill through their uneventful steps, as operations on arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skill_nodes.environments.env_group import Columns, Slots
from skill_nodes.environments.fleet import Arrivals
from skill_nodes.environments.skill_env import SkillEnv
from skill_nodes.options.batches import row_of
from skill_nodes.options.spec import Array, Observation
from skill_nodes.options.subtask_batch import SubtaskBatch
from skill_nodes.progress import beat
from skill_nodes.worlds.group import Worlds

_FEWEST_RUNS = 8
"""For fewer, NumPy's cost per call outweighs Python's cost per run."""


class BatchStep(NamedTuple):
    """
    Attributes:
        eventful: The runs that may end here. Their worlds have stepped, and their skills have
            yet to, so they have no reward here.
    """

    view: Observation
    rewards: Array
    eventful: Arrivals


class SkillBatch:
    """A run is *held* here while its runtime sleeps, and is handed back for whatever may end it.

    So this class only has to notice that something may happen. What does happen, and in which
    order, is decided by `Skill` and `SkillEnv` alone.
    """

    def __init__(self, envs: Sequence[SkillEnv], worlds: Worlds) -> None:
        self._envs, self._worlds, self._example = envs, worlds, envs[0]
        self._skill = self._example.skill
        self._pays = self._example.later_phases != "only"
        self._subtasks = [env.skill.subtask for env in envs]
        self._subtask = SubtaskBatch(self._skill.spec.rate)
        self._loaded = b""
        self._low, self._high = map(
            np.array, (self._skill.spec.action.low, self._skill.spec.action.high)
        )
        self._held = np.zeros(len(envs), bool)
        self._parents: Columns = {}
        # In steps of each run: where it is now, and where its time may be up.
        self._elapsed = np.zeros(len(envs), int)
        self._limits = np.zeros(len(envs))

    def release(self, slot: int) -> None:
        """Bring the runtime in `slot` up to date."""
        if self._held[slot]:
            self._hand_back(slot, {name: rows[slot].copy() for name, rows in self._parents.items()})

    def is_worthwhile(self, runs: int) -> bool:
        return self._example.takes_batches and runs >= _FEWEST_RUNS

    def select(self, slots: Slots, actions: NDArray[Any]) -> NDArray[np.bool_]:
        """Which of `slots` can take their action here. A bad one is for its skill to refuse."""
        stops, nobody = self._example.stop_action, np.zeros(len(slots), bool)
        if actions.dtype.kind not in "fiub" or actions.shape[1:] != (len(self._low) + stops,):
            return nobody
        chosen: NDArray[np.bool_] = np.isfinite(actions).all(1)
        if stops:
            chosen &= actions[:, -1] <= 0
        for slot in slots[chosen & ~self._held[slots]].tolist():
            if self._envs[slot].runs_alone:
                self._hold(slot)
        chosen &= self._held[slots]
        return chosen if self.is_worthwhile(int(chosen.sum())) else nobody

    def step(self, slots: Slots, actions: NDArray[Any]) -> BatchStep:
        skill, subtask, listed = self._skill, self._subtask, slots.tolist()
        if self._loaded != slots.tobytes():
            subtask.load([self._subtasks[slot] for slot in listed])
            self._loaded = slots.tobytes()
        # A slice is several times quicker than an index that picks every row.
        own = slice(None) if len(slots) == len(self._envs) else slots
        wanted = np.minimum(np.maximum(actions[:, : len(self._low)], self._low), self._high)
        before = {name: values[own].copy() for name, values in self._parents.items()}
        with skill.blamed():
            command = subtask.command(skill.spec.action.rounded(wanted), before)
        parent, diverged, ended = self._worlds.step(command, listed)
        beat()
        if diverged:  # A user's part might fail on the filler in their rows.
            parent = _with_rows_of(before, slots.searchsorted(list(diverged)), parent)
        elapsed = self._elapsed[own] + 1
        with skill.blamed():
            view = subtask.view(parent)
            rewards = subtask.pay(parent, view, elapsed) if self._pays else np.zeros(len(slots))
            eventful = subtask.ends(parent, view, elapsed) | self._example.policy.may_stop(view)
        eventful |= elapsed >= self._limits[own]
        if diverged or ended:
            eventful[slots.searchsorted([*diverged, *ended])] = True

        self._elapsed[own] = elapsed - eventful
        for name, values in parent.items():
            self._parents[name][own] = values
        arrivals = {}
        for row in np.flatnonzero(eventful).tolist():
            slot, rewards[row] = listed[row], 0
            self._hand_back(slot, row_of(before, row))
            arrivals[slot] = diverged.get(slot) or row_of(parent, row)
        return BatchStep(view, rewards, arrivals)

    def _hold(self, slot: int) -> None:
        env = self._envs[slot]
        for name, values in env.runtime.observation.items():
            if name not in self._parents:
                self._parents[name] = np.zeros((len(self._envs), *values.shape), values.dtype)
            self._parents[name][slot] = values
        self._elapsed[slot] = env.skill.steps
        self._limits[slot] = env.skill.steps + env.skill.steps_left()
        self._held[slot], self._loaded = True, b""

    def _hand_back(self, slot: int, parent: Observation) -> None:
        env, self._held[slot] = self._envs[slot], False
        if steps := self._elapsed.item(slot) - env.skill.steps:
            env.runtime.fast_forward(env.skill, steps, parent)


def _with_rows_of(source: Observation, rows: Slots, batch: Observation) -> Observation:
    mixed = {name: values.copy() for name, values in batch.items()}
    for name, values in mixed.items():
        values[rows] = source[name][rows]
    return mixed
