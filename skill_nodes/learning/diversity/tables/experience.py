"""Every step taken towards one landmark, shared by all of that landmark's skills."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec
import numpy as np

_TOLERANCE = 1e-4


class Solution(NamedTuple):
    """Both hold only the states from which something that pays can be reached."""

    actions: dict[int, int]
    values: dict[int, float]


class Experience(msgspec.Struct):
    """Counts of steps. Nothing is ever dropped, so no way that has worked can be forgotten.

    Attributes:
        counts: By state, action and next state.
        tried: The pairs of state and action among them.
    """

    counts: dict[tuple[int, int, int], int] = {}
    tried: set[tuple[int, int]] = set()

    def add(self, state: int, action: int, after: int) -> None:
        step = state, action, after
        self.counts[step] = count = self.counts.get(step, 0) + 1
        if count == 1:
            self.tried.add((state, action))

    def solve(self, payoffs: Mapping[int, float], discount: float, horizon: int) -> Solution:
        """Replay all steps at once, as Q-learning updates, until the values stand still.

        Args:
            payoffs: For ending in each of these states. Any other end pays nothing.
        """
        if not (self.counts and payoffs):
            return Solution({}, dict(payoffs))
        before, actions, after = np.array(list(self.counts)).T
        states, rows = np.unique(np.hstack([before, after, list(payoffs)]), return_inverse=True)
        before, after, ends = np.split(rows, [len(before), 2 * len(before)])
        shape = actions.max() + 1, len(states)
        pairs = np.ravel_multi_index((actions, before), shape)
        counts = np.fromiter(self.counts.values(), float)
        weights = discount * counts / np.bincount(pairs, counts)[pairs]

        paid = np.zeros(len(states))
        paid[ends] = list(payoffs.values())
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
