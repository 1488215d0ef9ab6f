"""Everything that a run can replay, and how a batch is mixed from it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from skill_nodes.errors import FaultError
from skill_nodes.learning.reinforcement.config import TrainingConfig
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.learning.reinforcement.recorded import read_trajectories
from skill_nodes.learning.reinforcement.replay import Replay, Rows, Trajectory, as_rows, row_type


class Experience:
    """Recorded steps on disk, and the run's own in memory.

    A batch holds `success_share` of steps from the run's own successes. The rest is half recorded
    and half its own, so that neither drowns in the other.

    Attributes:
        rewarded: Some step has, or with hindsight can have, a reward other than zero.
    """

    def __init__(
        self, problem: Problem, config: TrainingConfig, bags: Sequence[Path], folder: Path
    ) -> None:
        self._config, self._hindsight = config, problem.hindsight
        self._dtype = row_type(problem.spec.observation_size, problem.action_size)
        self.own = Replay.in_memory(self._dtype, config.replay_size)
        self._successes = Replay.in_memory(self._dtype, -(-config.replay_size // 10))
        self.recorded = Replay.in_memory(self._dtype, 1)
        if bags:
            try:
                self.recorded = Replay.on_disk(read_trajectories(bags, problem), folder)
            except OSError as error:
                raise FaultError(f"cannot unpack the bags in {folder}: {error.strerror}") from error
        self.rewarded = bool(bags or self._hindsight)

    def add(self, trajectory: Trajectory) -> None:
        rows = as_rows(trajectory)
        self.own.add(rows)
        if trajectory.success and self._config.success_share:
            self._successes.add(rows)
        self.rewarded |= bool(trajectory.rewards.any())

    def sample(self, rng: np.random.Generator, hindsight: bool = True) -> Rows:
        size = self._config.batch_size
        successes = round(size * self._config.success_share) if self._successes else 0
        rest = size - successes
        recorded = (rest // 2 if self.own else rest) if self.recorded else 0
        counts = {self._successes: successes, self.recorded: recorded, self.own: rest - recorded}
        relabel = self._hindsight if hindsight else None
        parts = [
            relabel.sample(replay, count, rng) if relabel else replay[replay.draw(count, rng)]
            for replay, count in counts.items()
            if count
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def state(self) -> list[Tensor]:
        replays = self.own, self._successes
        return [torch.from_numpy(replay.held().view(np.uint8)) for replay in replays]

    def restore(self, state: list[Tensor]) -> None:
        for replay, held in zip((self.own, self._successes), state, strict=True):
            replay.add(held.numpy().view(self._dtype))
            self.rewarded |= bool(held.numpy().view(self._dtype)["reward"].any())
