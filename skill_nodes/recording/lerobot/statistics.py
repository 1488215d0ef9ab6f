"""The figures with which LeRobot's policies normalise each feature."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skill_nodes.recording.lerobot.info import Feature

_QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
_SAMPLE_VALUES = 1 << 18
"""Quantiles come from a uniform sample of about this size, so that memory stays flat."""


class FeatureStatistics:
    """For each value along the last axis. Pictures count from 0 to 1."""

    def __init__(self, feature: Feature) -> None:
        self._is_picture = feature.is_picture
        self._width = width = feature.shape[-1]
        self._kept = max(_SAMPLE_VALUES // width, 100)
        self._rng = np.random.default_rng(0)
        self._frames = self._count = 0
        self._low, self._high = np.full(width, np.inf), np.full(width, -np.inf)
        self._mean, self._squares = np.zeros(width), np.zeros(width)
        self._sample, self._lots = np.empty((0, width)), np.empty(0)

    def add(self, frames: NDArray[Any]) -> None:
        rows = frames.reshape(-1, self._width)
        if self._is_picture:
            picked = self._rng.integers(len(rows), size=1024 * len(frames))
            rows = rows[picked] / 255
        rows = rows.astype(np.float64)
        self._low = np.minimum(self._low, rows.min(axis=0))
        self._high = np.maximum(self._high, rows.max(axis=0))
        # Chan's update, since a difference of sums of squares loses a small spread.
        shift, share = rows.mean(axis=0) - self._mean, len(rows) / (self._count + len(rows))
        self._squares += rows.var(axis=0) * len(rows) + shift**2 * self._count * share
        self._mean += shift * share
        self._count += len(rows)
        self._frames += len(frames)
        self._draw(rows)

    def figures(self) -> dict[str, list[Any]]:
        figures = {
            "min": self._low,
            "max": self._high,
            "mean": self._mean,
            "std": np.sqrt(self._squares / self._count),
        }
        quantiles = np.quantile(self._sample, list(_QUANTILES.values()), axis=0)
        figures |= dict(zip(_QUANTILES, quantiles, strict=True))
        shape = (-1, 1, 1) if self._is_picture else (-1,)
        listed = {name: values.reshape(shape).tolist() for name, values in figures.items()}
        return listed | {"count": [self._frames]}

    def _draw(self, rows: NDArray[Any]) -> None:
        """Each row draws a lot, and those with the lowest are the sample."""
        lots = np.concatenate((self._lots, self._rng.random(len(rows))))
        kept = np.argpartition(lots, min(self._kept, len(lots) - 1))[: self._kept]
        self._sample, self._lots = np.concatenate((self._sample, rows))[kept], lots[kept]
