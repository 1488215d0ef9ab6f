"""Many environments of a batched task, with no procedure: `gymnasium.make_vec` of a built-in ID."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from skill_nodes.environments.env_group import EnvGroup, GroupStep, Slots
from skill_nodes.environments.vector_env import GroupVectorEnv
from skill_nodes.errors import require_choice, require_count
from skill_nodes.options.batches import rows_of
from skill_nodes.worlds.batched import BatchedTask
from skill_nodes.worlds.batched_envs import TaskEnv, checked_actions


class TaskGroup(EnvGroup):
    """Environments like `example`."""

    example: TaskEnv

    def __init__(self, example: TaskEnv, count: int, threads: int | None) -> None:
        self.example = example
        self.task = example.make_batch(count, threads)
        self._generators = [np.random.default_rng() for _ in range(count)]

    def reset(self, slots: Slots, seeds: Sequence[int | None]) -> GroupStep:
        for slot, seed in zip(slots.tolist(), seeds, strict=True):
            if seed is not None:
                self._generators[slot] = np.random.default_rng(seed)
            self.task.reset(slot, self._generators[slot])
        return self._result(slots)

    def step(self, slots: Slots, actions: NDArray[Any]) -> GroupStep:
        task = self.task
        torques = np.zeros((task.count, task.model.nu))
        torques[slots] = checked_actions(actions, (len(slots), task.model.nu))
        stepped = task.step(torques, None if len(slots) == task.count else slots.tolist())
        result = self._result(slots)
        result.rewards = stepped.rewards[slots]
        result.terminated, result.truncated = stepped.terminated[slots], stepped.truncated[slots]
        for slot in slots[result.terminated].tolist():
            if failure := task.failure(slot):
                result.infos[slot] = {"end_reason": failure}
        result.diverged = task.diverged
        return result

    def render(self) -> list[Any]:
        pictures = []
        for slot in range(self.task.count):
            self.example.task.restore(0, self.task.save(slot))
            pictures.append(self.example.render())
        return pictures

    def close(self) -> None:
        self.example.close()

    def _result(self, slots: Slots) -> GroupStep:
        result = GroupStep.uneventful(rows_of(self.task.observe(), slots))
        scores = self.task.successes[slots]
        result.common_info = {"score": scores, "is_success": scores >= self.task.goal}
        return result


def make_task_vector_env(
    task: str | type[BatchedTask],
    num_envs: int = 1,
    threads: int | None = None,
    render_mode: str | None = None,
    max_episode_steps: int | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
) -> GroupVectorEnv:
    """Environment i behaves as a `TaskEnv`. By default there is one thread per core."""
    if threads is not None:
        require_count("threads", threads)
    if render_mode is not None:
        require_choice("render mode", render_mode, TaskEnv.metadata["render_modes"])
    return GroupVectorEnv(
        lambda: TaskGroup(TaskEnv(task, render_mode), num_envs, threads),
        num_envs,
        autoreset_mode,
        max_episode_steps,
    )
