"""Two-sided 95% confidence intervals."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np

CONFIDENCE = 0.95
Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
_RESAMPLES = 5000
_HALVINGS = 50


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def of_share(count: int, total: int) -> Estimate:
    """Wilson's score interval, which stays honest at 0% and 100%."""
    middle = (count + Z**2 / 2) / (total + Z**2)
    half = Z * math.sqrt(count * (total - count) / total + Z**2 / 4) / (total + Z**2)
    low, high = (middle - half if count else 0.0), (middle + half if count < total else 1.0)
    return Estimate(count / total, low, high)


def of_paired_shares(gained: int, lost: int, total: int) -> Estimate:
    """Tango's score interval for the change in a share, measured twice on the same `total` cases.

    Only the cases that changed carry information, which is why equal seeds need so few episodes.
    """

    def plausible(change: float) -> bool:
        linear = (2 * total - gained + lost) * change - gained - lost
        root = math.sqrt(max(linear**2 + 8 * total * lost * change * (1 - change), 0))
        losing = (root - linear) / (4 * total)  # The likeliest share of losses, given `change`.
        variance = total * (2 * losing + change * (1 - change))
        return (gained - lost - total * change) ** 2 <= Z**2 * variance

    def limit(inside: float, outside: float) -> float:
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if plausible(middle) else (inside, middle)
        return inside

    observed = (gained - lost) / total
    return Estimate(observed, limit(observed, -1), limit(observed, 1))


def of_mean(values: Sequence[float]) -> Estimate:
    """A percentile bootstrap with a fixed seed, widened for few values as Student's t is."""
    rng, drawn_from, count = np.random.default_rng(0), np.asarray(values, float), len(values)
    means = [rng.choice(drawn_from, count).mean() for _ in range(_RESAMPLES)]
    low, high = np.quantile(means, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]).tolist()
    mean, freedom = fmean(values), max(count - 1, 1)
    # The first terms of the quantile's series in 1 / freedom, over the normal one.
    t = 1 + (Z**2 + 1) / (4 * freedom) + (5 * Z**4 + 16 * Z**2 + 3) / (96 * freedom**2)
    widening = t * math.sqrt(count / freedom)
    return Estimate(mean, mean + widening * (low - mean), mean + widening * (high - mean))
