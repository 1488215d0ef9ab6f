"""Samples of one signal, and their values at other times. All times are in s."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skill_nodes.options.spec import Array

Mask: TypeAlias = NDArray[np.bool_]
MAX_BLEND = 0.25
"""Between samples further apart than this, the earlier one is held, as for a fixed target."""
# Times that are equal on paper differ in their last bits.
_EPSILON = 1e-6


class Series(NamedTuple):
    """One row of `values` for each of the rising `times`. There is at least one."""

    times: Array
    values: Array

    def where(self, kept: Mask) -> "Series":
        return Series(self.times[kept], self.values[kept])

    def held(self, at: Array) -> Array:
        """The latest sample at each time, or the first where there is none yet."""
        return self.values[np.maximum(self._latest(at), 0)]

    def age(self, at: Array) -> Array:
        """How old the latest sample is; infinite where there is none yet."""
        latest = self._latest(at)
        return np.where(latest >= 0, at - self.times[latest], np.inf)

    def covers(self, at: Array, limit: float) -> Mask:
        """False throughout any silence longer than `limit`, and before the first sample."""
        _, _, _, span = self._bracket(at)
        age = self.age(at)
        covered: Mask = (age <= _EPSILON) | (np.maximum(age, span) <= limit + _EPSILON)
        return covered

    def linear(self, at: Array) -> Array:
        before, after, share, _ = self._bracket(at)
        return before + share * (after - before)

    def angles(self, at: Array) -> Array:
        """Goes the short way round, because drivers wrap joints that turn freely."""
        before, after, share, _ = self._bracket(at)
        return before + share * wrapped(after - before)

    def poses(self, at: Array) -> Array:
        before, after, share, _ = self._bracket(at)
        # A quaternion and its negative are one rotation, and trackers give either.
        after[np.sum(before[:, 3:] * after[:, 3:], axis=1) < 0, 3:] *= -1
        poses = before + share * (after - before)
        poses[:, 3:] /= np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
        return poses

    def _latest(self, at: Array) -> NDArray[np.intp]:
        return np.searchsorted(self.times, at + _EPSILON, side="right") - 1

    def _bracket(self, at: Array) -> tuple[Array, Array, Array, Array]:
        """The samples on either side, how far along each time is, and how far apart they are."""
        latest = self._latest(at)
        first, second = np.maximum(latest, 0), np.minimum(latest + 1, len(self.times) - 1)
        span = self.times[second] - self.times[first]
        share = np.clip((at - self.times[first]) / np.maximum(span, _EPSILON), 0, 1)
        share[span > MAX_BLEND + _EPSILON] = 0
        return self.values[first], self.values[second], share[:, None], span


def wrapped(angles: Array) -> Array:
    return np.remainder(angles + np.pi, 2 * np.pi) - np.pi


def integral(times: Array, rates: Array) -> Array:
    """Of each column of `rates`, from the first time to each, by trapezoids."""
    areas = (rates[1:] + rates[:-1]) / 2 * np.diff(times)[:, None]
    return np.vstack((np.zeros_like(rates[:1]), np.cumsum(areas, axis=0)))


def noise(values: Array, stride: int = 1) -> Array:
    """The standard deviation of each column about a smooth course, whatever its outliers.

    Only rows that are `stride` apart are compared.
    """
    if len(values) <= 2 * stride:
        return np.zeros(values.shape[1])
    bends = values[2 * stride :] - 2 * values[stride:-stride] + values[: -2 * stride]
    # A second difference has six times the variance, and its median size is 0.67 deviations.
    return np.asarray(np.median(np.abs(bends), axis=0) / (0.6745 * 6**0.5))


def widened(mask: Mask, before: int, after: int) -> Mask:
    """True also for so many places before and after each true one."""
    counts, places = np.concatenate(([0], np.cumsum(mask))), np.arange(len(mask))
    wide: Mask = (
        counts[np.minimum(places + before + 1, len(mask))] > counts[np.maximum(places - after, 0)]
    )
    return wide


def stretches(mask: Mask) -> list[range]:
    """The runs of consecutive true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [range(start, end) for start, end in edges.reshape(-1, 2).tolist()]
