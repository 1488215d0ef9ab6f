"""Samples of one signal, and their values at other times. All times are in s."""

from array import array
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skill_nodes.options.spec import Array

Mask: TypeAlias = NDArray[np.bool_]
MAX_BLEND = 0.25
"""Between samples further apart than this, the earlier one is held, as for a fixed target."""
_MAX_JITTER = 0.05
# Times that are equal on paper differ in their last bits.
_EPSILON = 1e-6


class Series(NamedTuple):
    """One row of `values` for each of the rising `times`. There is at least one."""

    times: Array
    values: Array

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


class SeriesBuilder:
    """Collects a signal compactly, in whatever order its messages come."""

    def __init__(self) -> None:
        self._recorded, self._stamps, self._values = array("d"), array("d"), array("d")

    def __len__(self) -> int:
        return len(self._recorded)

    def add(self, recorded: float, values: Iterable[float], stamp: float = np.nan) -> None:
        self._recorded.append(recorded)
        self._stamps.append(stamp)
        self._values.extend(values)

    @property
    def has_foreign_clock(self) -> bool:
        """Whether there are stamps, but they keep another pace than the recorder's clock."""
        return not np.isnan(self._stamps).all() and self._stamped_times() is None

    def series(self) -> Series:
        stamped = self._stamped_times()
        times = np.array(self._recorded) if stamped is None else stamped
        order = np.argsort(times, kind="stable")
        return Series(times[order], np.array(self._values).reshape(len(times), -1)[order])

    def _stamped_times(self) -> Array | None:
        """Stamps have no transport jitter, but only the recorder's clock is common to all topics.

        So stamps are moved onto it by their median delay, wherever the two then agree.
        """
        recorded, stamps = np.array(self._recorded), np.array(self._stamps)
        if np.isnan(stamps).all():
            return None
        moved = stamps + np.nanmedian(recorded - stamps)
        agree = np.abs(moved - recorded) < _MAX_JITTER
        return np.where(agree, moved, recorded) if agree.mean() > 0.5 else None


def wrapped(angles: Array) -> Array:
    return np.remainder(angles + np.pi, 2 * np.pi) - np.pi


def stretches(mask: Mask) -> list[range]:
    """The runs of consecutive true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [range(start, end) for start, end in edges.reshape(-1, 2).tolist()]
