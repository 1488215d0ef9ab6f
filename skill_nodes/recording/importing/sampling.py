"""A recorded sensor, read as a simulation reads a declared one."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skill_nodes.options.spec import Array
from skill_nodes.recording.importing.series import Mask, Series


class Sampled(NamedTuple):
    """For each tick, the reading, its stamp in s since the first tick, and whether it is stale."""

    readings: list[NDArray[Any]]
    stamps: list[float]
    stale: Mask


def sample(
    series: Series, times: Array, tick_rate: float, rate: float | None, patience: float
) -> Sampled:
    """The first tick of each of the sensor's periods takes the latest reading. None is blended.

    Args:
        rate: The sensor's declared one. None is that of the ticks.
        patience: How old a reading may be, in s.
    """
    rate = rate or tick_rate
    # Without the margin, rounding could put a period's first tick into the one before.
    periods = np.floor(np.arange(len(times)) * rate / tick_rate + 1e-9)
    _, due, period_of = np.unique(periods, return_index=True, return_inverse=True)
    readings = list(series.held(times[due]))
    stale = series.age(times[due]) > patience
    # A camera that is slower than its rate repeats a frame, which is then no new reading.
    is_new = [True, *(one is not other for one, other in pairwise(readings))]
    taken = np.maximum.accumulate(np.where(is_new, due, 0))
    stamps = (taken[period_of] / tick_rate).tolist()
    return Sampled([readings[period] for period in period_of], stamps, stale[period_of])
