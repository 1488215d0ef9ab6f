"""How far does each joint go for what it is told? All arrays have a column for each joint."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from skill_nodes.options.spec import Array
from skill_nodes.recording.importing.series import Mask

_STEADY = 0.15
"""How far a steady gain varies, as a share of it."""
_FAR = 0.22
"""Gains that are further apart than this share are not the same."""
_LEAST_WINDOWS = 5


class JointGains(NamedTuple):
    """Travel per command.

    Attributes:
        relative: To the gain that most joints share. NaN for a joint without a steady one.
        both_ways: Whether it holds in both directions, which contact does not bring about.
    """

    relative: Array
    both_ways: Mask

    @property
    def usual(self) -> Mask:
        return np.asarray(np.abs(self.relative - 1) <= _FAR)

    @property
    def odd(self) -> Mask:
        return self.both_ways & ~self.usual


def joint_gains(moved: Array, responses: Iterable[Array], floor: float) -> JointGains:
    """Compares the travel in each window with that of the best of a controller's `responses`.

    Less travel than `floor` may be noise.
    """
    told = min(responses, key=lambda response: _residual(moved, response))
    gains, both_ways = np.full(moved.shape[1], np.nan), np.zeros(moved.shape[1], bool)
    for joint, (went, wanted) in enumerate(zip(moved.T, told.T, strict=True)):
        driven = np.abs(wanted) > 0.25 * np.abs(wanted).max()
        if driven.sum() < _LEAST_WINDOWS or np.median(np.abs(went[driven])) < floor:
            continue
        ratios = went[driven] / wanted[driven]
        gain = np.median(ratios)
        steady = np.abs(ratios - gain) < _STEADY * abs(gain)
        if steady.mean() > 0.75:
            forwards = wanted[driven][steady] > 0
            gains[joint] = gain
            both_ways[joint] = min(forwards.sum(), (~forwards).sum()) >= _LEAST_WINDOWS
    shared = max(
        gains[gains > 0].tolist(),
        key=lambda gain: ((np.abs(gains / gain - 1) <= _FAR).sum(), -abs(np.log(gain))),
        default=1.0,
    )
    return JointGains(gains / shared, both_ways)


def _residual(moved: Array, told: Array) -> float:
    """What is left of the motion after a gain for each joint, by least squares."""
    gains = np.sum(moved * told, axis=0) / np.maximum(np.sum(told**2, axis=0), 1e-30)
    return float(np.linalg.norm(moved - gains * told))
