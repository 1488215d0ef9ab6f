"""Rollouts in a batched task, where no Python runs per environment and step."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from skill_nodes.environments.divergences import Divergences
from skill_nodes.errors import FaultError
from skill_nodes.learning.reinforcement.problem import Floats, Problem
from skill_nodes.learning.reinforcement.replay_buffer import Trajectory
from skill_nodes.learning.reinforcement.rollouts import Behaviour

if TYPE_CHECKING:
    from skill_nodes.worlds.batched import BatchedTask


class BatchedRollouts:
    """Gives the same episodes as `Rollouts`, for a skill that is the whole of `task`."""

    def __init__(self, problem: Problem, task: "BatchedTask") -> None:
        self._problem, self._task = problem, task
        self._slots = np.arange(task.count)
        rows = task.count, task.max_steps + 1
        self._observations = np.zeros((*rows, problem.spec.observation_size), np.float32)
        self._actions = np.zeros((*rows, problem.action_size), np.float32)
        self._rewards = np.zeros(rows)
        self._lengths = np.zeros(task.count, int)
        self._running = np.zeros(task.count, bool)
        self._divergences = Divergences()

    def run(self, behaviour: Behaviour, seeds: Iterable[int]) -> Iterator[Trajectory]:
        """One episode per seed, in the order in which they end, but for those that diverge."""
        waiting = iter(seeds)
        self._running[:] = False
        while self._fill(waiting):
            yield from self._step(behaviour)

    def stream(
        self, behaviour: Behaviour, seeds: Iterator[int], steps: int
    ) -> Iterator[Trajectory]:
        """About `steps` steps. Episodes still running then are cut, and go on in the next call."""
        for _ in range(-(-steps // self._task.count)):
            self._fill(seeds)
            yield from self._step(behaviour)
        for slot in np.flatnonzero(self._running).tolist():
            yield self._take(slot, terminated=False, success=None)

    def close(self) -> None:
        pass

    def _fill(self, seeds: Iterator[int]) -> bool:
        """Start episodes in the free slots. Returns whether any slot is in use."""
        if self._running.all():
            return True
        started = list(zip(np.flatnonzero(~self._running).tolist(), seeds, strict=False))
        for slot, seed in started:
            self._task.reset(slot, np.random.default_rng(seed))
        slots = [slot for slot, _ in started]
        self._divergences.episodes += len(slots)
        self._running[slots], self._lengths[slots] = True, 0
        self._observations[slots, 0] = self._observe()[slots]
        return bool(self._running.any())

    def _step(self, behaviour: Behaviour) -> Iterator[Trajectory]:
        task, running, now = self._task, self._running, (self._slots, self._lengths)
        actions = behaviour(self._observations[now])
        if not np.isfinite(actions).all():
            raise FaultError("the policy diverged to NaN; lower learning_rate")
        active = None if running.all() else np.flatnonzero(running).tolist()
        space, wanted = self._problem.skill.subtask.action, self._problem.to_environment(actions)
        (torques,) = space.command(wanted, self._seen).values()
        rewards, terminated, truncated = task.step(torques, active)
        self._actions[now], self._rewards[now] = actions, rewards
        self._lengths += running
        self._observations[now] = self._observe()
        for slot, error in task.diverged.items():
            running[slot] = False
            self._divergences.forgive(error)
        for slot in np.flatnonzero((terminated | truncated) & running).tolist():
            running[slot] = False
            yield self._take(slot, terminated[slot], task.successes[slot] >= task.goal)

    def _observe(self) -> Floats:
        self._seen = self._task.observe()
        parts = [self._seen[name] for name in self._problem.spec.observations]
        return np.concatenate(parts, 1, dtype=np.float32)

    def _take(self, slot: int, terminated: bool, success: bool | None) -> Trajectory:
        length, observations = self._lengths[slot], self._observations[slot]
        taken = Trajectory(
            observations[: length + 1].copy(),
            self._actions[slot, :length].copy(),
            self._rewards[slot, :length].copy(),
            bool(terminated),
            None if success is None else bool(success),
        )
        observations[0], self._lengths[slot] = observations[length], 0
        return taken
