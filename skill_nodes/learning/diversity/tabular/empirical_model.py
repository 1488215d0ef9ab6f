"""Every step taken towards one landmark, shared by all of that landmark's skills."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec
import numpy as np

_TOLERANCE = 1e-4
_TRIES_TO_KNOW = 3


class Solution(NamedTuple):
    """Both hold only the states from which something that pays can be reached."""

    actions: dict[int, int]
    values: dict[int, float]


class EmpiricalModel(msgspec.Struct):
    """Counts of steps. Nothing is ever dropped, so no way that has worked can be forgotten.

    Attributes:
        counts: By state, action and next state.
        tries: By state, a count for each action.
        pairs: How many of those are not zero.
    """

    actions: int
    counts: dict[tuple[int, int, int], int] = {}
    tries: dict[int, list[int]] = {}
    pairs: int = 0

    def add(self, state: int, action: int, after: int) -> None:
        step = state, action, after
        self.counts[step] = self.counts.get(step, 0) + 1
        tries = self.tries.get(state) or self.tries.setdefault(state, [0] * self.actions)
        self.pairs += not tries[action]
        tries[action] += 1

    def least_tried(self, state: int) -> int | None:
        """An action that has not been tried here often enough to tell a slip from the rule."""
        tries = self.tries.get(state)
        return tries.index(min(tries)) if tries and min(tries) < _TRIES_TO_KNOW else None

    def value_iteration(
        self, rewards: Mapping[int, float], discount: float, horizon: int
    ) -> Solution:
        """Replay all steps at once, as Q-learning updates, until the values stand still.

        Args:
            rewards: For ending in each of these states. Any other end pays nothing.
        """
        if not (self.counts and rewards):
            return Solution({}, dict(rewards))
        before, actions, after = np.array(list(self.counts)).T
        states, rows = np.unique(np.hstack([before, after, list(rewards)]), return_inverse=True)
        before, after, ends = np.split(rows, [len(before), 2 * len(before)])
        shape = self.actions, len(states)
        pairs = np.ravel_multi_index((actions, before), shape)
        counts = np.fromiter(self.counts.values(), float)
        weights = discount * counts / np.bincount(pairs, counts)[pairs]

        paid = np.zeros(len(states))
        paid[ends] = list(rewards.values())
        values = paid
        for _ in range(horizon):
            q = np.bincount(pairs, weights * values[after], shape[0] * shape[1]).reshape(shape)
            earlier, values = values, np.maximum(q.max(0), paid)
            if (values - earlier <= _TOLERANCE * values).all():
                break
        acting, valued = q.any(0), values > 0
        return Solution(
            dict(zip(states[acting].tolist(), q.argmax(0)[acting].tolist(), strict=True)),
            dict(zip(states[valued].tolist(), values[valued].tolist(), strict=True)),
        )
