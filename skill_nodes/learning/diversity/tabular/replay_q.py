"""Q-learning with replay, as in the code of Guan et al. (2022)."""

from collections.abc import Callable, Iterator, Mapping
from random import Random
from typing import Any, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from skill_nodes.learning.diversity.tabular.world import TabularWorld

BATCH = 64
_CAPACITY, _SUCCESS_CAPACITY = 500_000, 100_000
_BATCHES_AT_ONCE = 16
_DECAY, _LEAST_EPSILON, _LEAST_RATE = 0.95, 0.05, 0.1

Judge: TypeAlias = Callable[[int], tuple[int, bool]]
"""Maps the state after a step to that step's reward, and to whether the run ends there."""


class ReplayQTable(msgspec.Struct):
    """
    Attributes:
        q: By action and state.
        steps: A row of state, action, next state, reward and end for each of `count` steps.
        good: The numbers of the steps in the second replay.
        informed: Until some reward is not zero, every update would leave `q` at zero.
    """

    q: NDArray[np.float64]
    steps: NDArray[np.int32] = msgspec.field(default_factory=lambda: np.zeros((BATCH, 5), np.int32))
    count: int = 0
    good: NDArray[np.int64] = msgspec.field(default_factory=lambda: np.zeros(0, np.int64))
    epsilon: float = 1.0
    informed: bool = False

    @classmethod
    def blank(cls, actions: int) -> "ReplayQTable":
        return cls(np.zeros((actions, 1)))

    def greedy(self) -> dict[int, int]:
        """For the states in which it has acted. Ties go to the first action."""
        states = np.unique(self.steps[: self.count, 0])
        return dict(zip(states.tolist(), self.q[:, states].argmax(0).tolist(), strict=True))

    def keep(self, steps: int) -> None:
        """Put the last `steps` steps into the second replay."""
        self.good = np.append(self.good, np.arange(self.count - steps, self.count))
        self.good = self.good[-_SUCCESS_CAPACITY:]

    def succeeded(self, steps: int) -> None:
        self.keep(steps)
        self.epsilon = max(_LEAST_EPSILON, self.epsilon * _DECAY)

    def run(
        self,
        world: TabularWorld,
        state: int,
        judge: Judge,
        limit: int,
        random: Random,
        discount: float,
        bonuses: Mapping[int, float] | None = None,
        rate: float | None = None,
    ) -> tuple[int, int]:
        """Act and learn for `limit` steps at most. Returns the last state and the steps taken.

        Args:
            bonuses: Added to the reward of every replayed step that ends a run in these states.
        """
        first, bonuses = self.count, bonuses or {}
        self.informed |= any(bonuses.values())
        self._make_room(max([state, *bonuses]), limit)
        rate = rate or max(_LEAST_RATE, self.epsilon)
        rng = np.random.default_rng(random.getrandbits(64))
        updates = self._updates(bonuses, rate, discount, rng)
        final = False
        while not (final or world.ended or self.count - first == limit):
            if random.random() < self.epsilon:
                action = int(random.random() * world.actions)
            else:
                action = int(self.q[:, state].argmax())
            before, state = state, world.step(action)
            reward, final = judge(state)
            if state >= self.q.shape[1]:
                self._make_room(state, 0)
                updates = self._updates(bonuses, rate, discount, rng)
            self.steps[self.count] = before, action, state, reward, final
            self.count += 1
            self.informed |= reward > 0
            if self.informed and self.count > BATCH:
                next(updates)
        return state, self.count - first

    def _updates(
        self, bonuses: Mapping[int, float], rate: float, discount: float, rng: np.random.Generator
    ) -> Iterator[None]:
        """Each turn replays a batch from each replay. Drawing many at once saves half the time."""
        q, flat = self.q, self.q.reshape(-1)
        extra = np.zeros(q.shape[1])
        extra[list(bonuses)] = list(bonuses.values())
        shape = _BATCHES_AT_ONCE, BATCH
        kept = np.array(1 - rate)  # NumPy multiplies by an array sooner than by a float.
        while True:
            rows: Any = rng.integers(max(0, self.count - _CAPACITY), self.count, shape)
            if len(self.good) > BATCH:
                good = self.good[rng.integers(len(self.good), size=shape)]
                rows = np.concatenate([rows, good], axis=1)
            columns = self.steps.take(rows, 0).transpose(2, 0, 1).astype(np.intp, order="C")
            states, actions, afters, rewards, finals = columns
            pairs = actions * q.shape[1] + states
            gains = rate * (rewards + finals * extra[afters])
            carries = rate * discount * (1 - finals)
            for pair, after, gain, carry in zip(pairs, afters, gains, carries, strict=True):
                flat[pair] = kept * flat[pair] + gain + carry * np.maximum.reduce(q.take(after, 1))
                yield

    def _make_room(self, state: int, steps: int) -> None:
        if state >= self.q.shape[1]:
            self.q = np.pad(self.q, ((0, 0), (0, state + 1)))
        if self.count + steps > len(self.steps):
            self.steps = np.pad(self.steps, ((0, self.count + steps), (0, 0)))
