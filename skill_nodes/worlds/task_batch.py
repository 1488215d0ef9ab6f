"""The simulations of a batched task, as worlds."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from skill_nodes.errors import DivergenceError
from skill_nodes.options.batches import row_of, rows_of, stacked
from skill_nodes.options.context import world_ending
from skill_nodes.options.spec import Command, Observation, WorldSpec
from skill_nodes.options.world import Verdict, World
from skill_nodes.worlds.batched import BatchedTask
from skill_nodes.worlds.group import BatchedWorlds, Ticked


class TaskBatch(BatchedWorlds):
    """Each slot behaves as a `GymnasiumWorld` of the task's environment, whose spec is `spec`."""

    members: Sequence["_TaskSlot"]

    def __init__(self, task: BatchedTask, spec: WorldSpec) -> None:
        self.task = task
        (self._group,) = spec.groups
        self.failed: dict[int, DivergenceError] = {}
        super().__init__([_TaskSlot(self, slot, spec) for slot in range(task.count)])

    def step(self, command: Command, slots: Sequence[int]) -> Ticked:
        task, everyone = self.task, len(slots) == self.task.count
        rows = slice(None) if everyone else list(slots)
        # In the precision that the environment's action space gives them.
        actions = np.zeros((task.count, task.model.nu), np.float32)
        actions[rows] = command.get(self._group, 0)
        rewards, terminated, truncated = task.step(
            actions.astype(float), None if everyone else list(slots)
        )
        observation = rows_of({**task.observe(), "reward": rewards[:, None]}, rows)
        self.failed = task.diverged | self.failed
        diverged = {slot: error for slot, error in self.failed.items() if slot in slots}
        for slot in diverged:
            for values in observation.values():
                values[slots.index(slot)] = 0
        over, ended = (terminated | truncated).tolist(), []
        for slot in slots:
            self.members[slot].ending = None
            if over[slot] and slot not in diverged:
                ending = world_ending(terminated[slot], truncated[slot], task.failure(slot))
                self.members[slot].ending = ending
                ended.append(slot)
        return Ticked(observation, diverged, ended)


class _TaskSlot(World):
    def __init__(self, batch: TaskBatch, slot: int, spec: WorldSpec) -> None:
        self._batch, self._task, self._slot, self.spec = batch, batch.task, slot, spec
        self.model, self.frame_skip = self._task.model, self._task.frame_skip
        self._positions = self._task.sims.bind("qpos")[slot]

    @property
    def data(self) -> mujoco.MjData:
        """A copy of the simulation as it is now."""
        data = self._task.sims.get_data(self._slot)
        mujoco.mj_forward(self.model, data)
        return data

    def reset(self, seed: int) -> Observation:
        self._task.reset(self._slot, np.random.default_rng(seed))
        self.ending = None
        self._batch.failed.pop(self._slot, None)
        return {**row_of(self._task.observe(), self._slot), "reward": np.zeros(1)}

    def step(self, command: Command) -> Observation:
        observation = self._batch.step(stacked([command]), [self._slot]).observation
        self._require_sound()
        return row_of(observation, 0)

    def verdict(self) -> Verdict:
        self._require_sound()
        score = int(self._task.successes[self._slot])
        return Verdict(score >= self._task.goal, float(score))

    def qpos(self) -> list[float]:
        return list(self._positions.tolist())

    def save(self) -> Any:
        self._require_sound()
        return self._task.save(self._slot), self.ending

    def restore(self, state: Any) -> None:
        memories, self.ending = state
        self._task.restore(self._slot, memories)
        self._batch.failed.pop(self._slot, None)

    def _require_sound(self) -> None:
        if error := self._batch.failed.get(self._slot):
            raise error
