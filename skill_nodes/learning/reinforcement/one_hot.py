"""Lets a learner of continuous actions choose among categories: it scores each, and the best wins.

If it gave a category's number instead, the middle one would lie between any two that it wavers on.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skill_nodes.options.spec import ActionSpec, Array

_MOST_CATEGORIES = 100
"""A discrete value with more than these is an amount. One with two needs no more than a sign."""


class _Value(NamedTuple):
    """`first` is the lowest category, or None for a value that stays as it is."""

    columns: slice
    first: float | None


class OneHotActions:
    """Widens the actions of `spec`, unless `enabled` is false.

    Attributes:
        low, high: The bounds of a widened action. Scores run from 0 to 1.
        scores: The columns of each value that has them.
    """

    def __init__(self, spec: ActionSpec, enabled: bool) -> None:
        self._values: list[_Value] = []
        bounds: list[tuple[float, float]] = []
        for low, high, whole in zip(spec.low, spec.high, spec.whole, strict=True):
            count, start = high - low + 1, len(bounds)
            scored = enabled and whole and 2 < count <= _MOST_CATEGORIES
            bounds += [(0.0, 1.0)] * int(count) if scored else [(low, high)]
            self._values.append(_Value(slice(start, len(bounds)), low if scored else None))
        self.low, self.high = np.array(bounds).reshape(-1, 2).T
        self.scores = [columns for columns, first in self._values if first is not None]

    def widen(self, actions: Array) -> Array:
        """Of a batch."""
        if not self.scores:
            return actions
        return np.hstack(
            [
                column if first is None else column - first == range(columns.stop - columns.start)
                for column, (columns, first) in zip(actions.T[..., None], self._values, strict=True)
            ],
            dtype=np.float64,
        )

    def narrow(self, widened: Tensor) -> Tensor:
        """Of one action or a batch. Columns that follow the action's stay."""
        if not self.scores:
            return widened
        values = [
            widened[..., columns]
            if first is None
            else widened[..., columns].argmax(-1, keepdim=True).to(widened.dtype) + first
            for columns, first in self._values
        ]
        return torch.cat([*values, widened[..., len(self.low) :]], -1)
