"""Could a sensor have produced this? Finds readings that freeze, flicker or jump."""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.spec import Array
from skill_nodes.recording.importing.series import (
    MAX_BLEND,
    Mask,
    Series,
    noise,
    stretches,
    wrapped,
)

Reachable: TypeAlias = Callable[[Array, Array, Array], Mask]
"""Whether each row of the first values can become that of the second, in so many s."""
_LEAD_IN = 8
"""How many steps before a freeze show how the sensor behaved."""
_LEAST_NOISE = 1e-5
_CATCH_UP = 0.005
"""The least jump that ends a freeze, in m or rad."""
_BLOCK = 60
"""Noise is taken to be steady for so many readings."""


def zigzags(positions: Array) -> Array:
    """For each reading but the first and last, how far it lies beyond both of its neighbours."""
    steps = wrapped(np.diff(positions, axis=0))
    turns = steps[1:] * steps[:-1] < 0
    return np.asarray((turns * np.minimum(np.abs(steps[1:]), np.abs(steps[:-1]))).max(axis=1))


def flickers(positions: Array, tolerance: float) -> bool:
    """Whether readings keep going to and fro by more than noise, as those of two sources do."""
    return len(positions) >= 10 and bool((zigzags(positions) > tolerance).mean() > 0.1)


def interleaved(values: Array, least: float) -> bool:
    """Whether readings flicker by more than `least`, and by far more than their own noise."""

    def has_two_sources(block: Array) -> bool:
        # Where two sources take turns, some stride compares each only with itself.
        scatter = min(float(np.linalg.norm(noise(block, stride))) for stride in range(1, 7))
        return flickers(block, max(least, 6 * scatter))

    if len(values) < _BLOCK / 2:
        return False
    blocks = np.array_split(values, max(1, len(values) // _BLOCK))
    return sum(map(has_two_sources, blocks)) > 0.2 * len(blocks)


def repeats(positions: Array) -> Mask:
    """The readings that equal the one before them in every bit."""
    return np.asarray(~np.diff(positions, axis=0, prepend=np.nan).any(axis=1))


def frozen(times: Array, positions: Array) -> Mask:
    """The repeats of a sensor that has lost its target, and goes on reporting its last reading.

    A thing at rest may repeat too. But noise does not cease, and no rest ends with a leap.
    """
    lost = np.zeros(len(times), bool)
    steps = np.abs(wrapped(np.diff(positions, axis=0, prepend=positions[:1]))).max(axis=1)
    for run in stretches(repeats(positions)):
        start, stop = run.start, run.stop
        before = slice(start - _LEAD_IN, start)
        if start <= _LEAD_IN or len(run) < 3 or not steps[before].all():
            continue
        if np.median(steps[before]) < _LEAST_NOISE:
            continue
        # An encoder that dithers between two counts may well come to rest.
        dithers = len(np.unique(positions[before], axis=0)) < _LEAD_IN
        noisy = not dithers and (zigzags(positions[before]) > _LEAST_NOISE).mean() > 0.6
        after = steps[stop : stop + 4]
        leaps = len(after) == 4 and after[0] > max(_CATCH_UP, 3 * after[1:].max())
        goes_on = leaps and after[1:].all() and times[stop] - times[stop - 1] < MAX_BLEND
        if goes_on or (noisy and times[stop - 1] - times[start] > MAX_BLEND):
            leapt_there = steps[start - 1] > max(_CATCH_UP, 3 * steps[before][:-1].max())
            lost[start - int(leapt_there) : stop] = True
    return lost


def excursions(series: Series, reachable: Reachable) -> Mask:
    """The readings that leap away from a course, and soon leap back onto it."""
    times, values = series
    away = np.zeros(len(times), bool)
    edges = [0, *(leaps(series, reachable) + 1).tolist(), len(times)]
    parts = [range(start, stop) for start, stop in pairwise(edges)]
    kept: list[range] = []
    for part in parts:
        kept.append(part)
        # Two glitches may follow each other, so look a few parts back for the course.
        for back in range(3, min(len(kept), 5) + 1):
            last, first = kept[-back][-1], part[0]
            around = len(kept[-back]) + len(part)
            elapsed = np.minimum(times[[first]] - times[[last]], MAX_BLEND)
            if first - last <= around and reachable(values[[last]], values[[first]], elapsed)[0]:
                away[last + 1 : first] = True
                kept[-back:] = [range(kept[-back].start, part.stop)]
                break
    return away


def leaps(series: Series, reachable: Reachable) -> NDArray[np.intp]:
    """The places of the readings from which the next cannot be reached."""
    times, values = series
    return np.flatnonzero(~reachable(values[:-1], values[1:], np.diff(times)))


def without_stairs(times: Array, positions: Array) -> Array:
    """The course of a sensor that is published more often than it is read."""
    same = repeats(positions)
    fresh = np.flatnonzero(~same)
    brief = np.diff(times[fresh]) < MAX_BLEND
    stairs = brief & (np.diff(fresh) > 1)
    if stairs.sum() < max(5, 0.1 * len(fresh)):
        return positions
    real = ~same | ~np.append(brief, False)[np.cumsum(~same) - 1]
    return np.column_stack([np.interp(times, times[real], joint[real]) for joint in positions.T])


def left_out(series: Series, unusable: Mask, name: str, reason: str, notes: list[str]) -> Series:
    """`series` without the `unusable` readings, whose silence may then make a gap."""
    if unusable.all():
        raise InputError(f"{name} has no usable value: {reason}; check its sender")
    if unusable.any():
        notes.append(f"left out {unusable.sum()} values of {name}: {reason}")
    return series.where(~unusable)


def finite(series: Series, name: str, notes: list[str]) -> Series:
    unusable = np.asarray(~np.isfinite(series.values).all(axis=1))
    return left_out(series, unusable, name, "it holds NaN or infinity", notes)
