"""Everything that a run can replay, and how a batch is mixed from it."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from skill_nodes.learning.reinforcement.config import ActorCriticConfig, ReplayConfig
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.learning.reinforcement.replay_buffer import (
    ReplayBuffer,
    Rows,
    Trajectory,
    as_rows,
    row_type,
)

_BATCHES_PER_DRAW = 8
_APPROACH_STEPS = 1000
_TEACHER_STEPS = 1_000_000
"""How many are held for a method that replays no steps but its teacher's."""


class Experience:
    """Recorded steps on disk, and the run's own in memory.

    Where rewards are rare, a share of each batch comes from highlights: the run's successes or,
    with hindsight, the parts of episodes in which the achieved goal moved. The rest is half
    recorded and half the run's own, so that neither drowns in the other.

    Attributes:
        approaches: With `seek`, the latest steps that led up to moving the achieved goal.
        rewarded: Some step has, or with hindsight or shaping can have, a reward other than zero.
    """

    def __init__(self, problem: Problem, recorded: ReplayBuffer | None = None) -> None:
        config, self._hindsight = problem.config, problem.hindsight
        self._batch_size = config.batch_size
        self._seeks = isinstance(config, ActorCriticConfig) and config.seek
        self._share, size = 0.0, _TEACHER_STEPS
        if isinstance(config, ReplayConfig):
            self._share, size = config.highlight_share, config.replay_size
        seen = problem.observation_size + problem.critic_size
        self._dtype = row_type(seen, problem.action_size)
        self.own = ReplayBuffer.in_memory(self._dtype, size)
        self._highlights = ReplayBuffer.in_memory(self._dtype, -(-size // 4))
        self.approaches = ReplayBuffer.in_memory(self._dtype, _APPROACH_STEPS)
        self.recorded = recorded or ReplayBuffer.in_memory(self._dtype, 1)
        self.rewarded = bool(recorded or self._hindsight or config.shaping)

    def add(self, trajectory: Trajectory) -> None:
        rows = as_rows(trajectory)
        self.own.add(rows)
        if self._share and self._hindsight:
            self._highlights.add(self._hindsight.eventful(rows))
        elif self._share and trajectory.success:
            self._highlights.add(rows)
        if self._seeks and self._hindsight:
            self.approaches.add(self._hindsight.approach(rows))
        self.rewarded |= bool(trajectory.rewards.any())

    def batches(
        self, count: int, rng: np.random.Generator, hindsight: bool = True
    ) -> Iterator[Rows]:
        """Drawn several at a time, because most of the cost of a draw is the same at any size."""
        for first in range(0, count, _BATCHES_PER_DRAW):
            drawn = min(_BATCHES_PER_DRAW, count - first)
            rows = self.sample(drawn * self._batch_size, rng, hindsight)
            yield from rows.take(rng.permutation(len(rows))).reshape(drawn, -1)

    def sample(self, size: int, rng: np.random.Generator, hindsight: bool = True) -> Rows:
        highlights = round(size * self._share) if self._highlights else 0
        rest = size - highlights
        recorded = (rest // 2 if self.own else rest) if self.recorded else 0
        counts = {self._highlights: highlights, self.recorded: recorded, self.own: rest - recorded}
        relabel = self._hindsight if hindsight else None
        parts = [
            relabel.sample(buffer, count, rng) if relabel else buffer[buffer.draw(count, rng)]
            for buffer, count in counts.items()
            if count
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def state(self) -> list[Tensor]:
        buffers = self.own, self._highlights, self.approaches
        return [torch.from_numpy(buffer.held().view(np.uint8)) for buffer in buffers]

    def restore(self, state: list[Tensor]) -> None:
        buffers = self.own, self._highlights, self.approaches
        for buffer, held in zip(buffers, state, strict=True):
            buffer.add(held.numpy().view(self._dtype))
            self.rewarded |= bool(held.numpy().view(self._dtype)["reward"].any())
