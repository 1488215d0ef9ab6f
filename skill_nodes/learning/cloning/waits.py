"""Tells a demonstrator's hesitation from a wait that the task asks for.

In a *hold* the action stays the same, whatever its value. If the demonstrator then acts although
nothing that the skill sees has changed, they only hesitated, and a clone that copied them would see
no reason ever to go on. A hold during which the world changes, or that ends the run, is kept.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skill_nodes.options.spec import ActionSpec, Array, SkillSpec

_SHORTEST_HOLD = 0.1
"""In s."""
_NOISE_LAG, _NOISE_WINDOW = 0.06, 0.3
"""In s. The lag outlasts a slow sensor's repeated readings."""
_NOISE_MARGIN = 6.0
_NEGLIGIBLE, _NEGLIGIBLE_SHARE = 1e-4, 2e-3
"""A change in a value's own units, and as a share of its range in the run."""
_SAG, _MOST_SAG = 2.5e-3, 1e-2
"""An arm at rest drifts by up to this much, per s and in all, in m or rad."""
_SLOW_SHARE = 0.05
"""Of the range between an action's bounds."""
_SMALLEST_CUE, _SMALLEST_CUE_SHARE = 1e-2, 0.25


class SkippedWait(NamedTuple):
    """
    Attributes:
        held: The steps of the whole hold.
        still: Those at its end that are left out.
        switched: The actions that began it by going from bound to bound, to no visible effect.
    """

    held: int
    still: int
    switched: list[int]


class Waits(NamedTuple):
    """Two truth values per step, and a list.

    Attributes:
        hesitant: The demonstrator could as well have gone on.
        cued: A signal that they had waited for, such as a lamp, shows for the first time.
        skipped: The waits on the way. One at the start may well be a countdown, equal in all runs.
    """

    hesitant: NDArray[np.bool_]
    cued: NDArray[np.bool_]
    skipped: list[SkippedWait]


def find_waits(observations: Array, actions: Array, spec: SkillSpec) -> Waits:
    """Of one unbroken run, with a row per step."""
    waits = Waits(np.zeros(len(actions), bool), np.zeros(len(actions), bool), [])
    shortest = max(round(_SHORTEST_HOLD * spec.rate), 3)
    if len(actions) <= shortest:
        return waits
    tolerance = _tolerance(observations, spec.rate)
    action_tolerance = _tolerance(actions, spec.rate) * (not spec.action.discrete)
    jump = np.maximum(_SMALLEST_CUE_SHARE * np.ptp(observations, axis=0), _SMALLEST_CUE)
    jump = np.maximum(jump, tolerance)
    ranges = np.subtract(spec.action.high, spec.action.low)
    for first, end in _holds(actions, shortest, action_tolerance):
        held = np.median(actions[first:end], axis=0)
        if end == len(actions) or _creeps(held, spec.action, action_tolerance):
            continue
        seen = observations[first : end + 1]
        sag = np.minimum(_SAG * np.arange(len(seen))[::-1, None] / spec.rate, _MOST_SAG)
        differs = (np.abs(seen - seen[-1]) > tolerance + sag).any(1)
        still_from = first + np.flatnonzero(differs).max(initial=-1) + 1
        if end - still_from >= shortest:
            waits.hesitant[still_from:end] = True
            if first:
                change = np.abs(actions[first] - actions[first - 1]) * (still_from == first)
                switched = np.flatnonzero(np.isclose(change, ranges) & (change > 0)).tolist()
                waits.skipped.append(SkippedWait(end - first, int(end - still_from), switched))
        jumps = np.abs(np.diff(seen, axis=0)) > jump
        # What jumps twice in one hold is blinking, and no signal.
        if (cues := np.flatnonzero(jumps[:, jumps.sum(0) == 1].any(1))).size:
            cue = first + cues[-1] + 1
            waits.cued[cue] = True
            waits.hesitant[max(cue, still_from) : end] = True
    return waits


def _holds(actions: Array, shortest: int, tolerance: Array) -> list[tuple[int, int]]:
    """The first step of each, and the step after its last."""
    spread = np.ptp(sliding_window_view(actions, shortest, axis=0), axis=-1)
    steady = (spread <= tolerance).all(1)
    edges = np.flatnonzero(np.diff(steady, prepend=False, append=False)).tolist()
    return [(first, last + shortest - 1) for first, last in pairwise(edges)][::2]


def _creeps(action: Array, spec: ActionSpec, tolerance: Array) -> bool:
    """Whether `action` looks like a small velocity, as in an insertion, and so is no wait."""
    low, high = np.array(spec.low), np.array(spec.high)
    size = np.abs(action)
    slow = size < _SLOW_SHARE * (high - low)
    switched = (action <= low) | (action >= high)  # Such as a gripper.
    return bool((slow | switched).all() and (slow & (size > tolerance)).any())


def _tolerance(values: Array, rate: float) -> Array:
    """For each column, the largest change that is none: noise or rounding."""
    negligible: Array = np.maximum(_NEGLIGIBLE, _NEGLIGIBLE_SHARE * np.ptp(values, axis=0))
    lag, window = max(round(_NOISE_LAG * rate), 1), max(round(_NOISE_WINDOW * rate), 8)
    if len(values) < 2 * lag + window:
        return negligible
    # Smooth motion has next to no second difference, so in the calmest window that is all noise.
    bends = np.abs(values[2 * lag :] - 2 * values[lag:-lag] + values[: -2 * lag])
    noise: Array = sliding_window_view(bends, window, axis=0).mean(-1).min(0)
    return np.maximum(negligible, _NOISE_MARGIN * noise)
