"""Reads the declared sensors of a simulated or a real arm, each at its own rate."""

import math
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from numpy.typing import NDArray

from skill_nodes.options.spec import Observation, Stamps, WorldSpec


class Samples(NamedTuple):
    """The newest reading of each sensor at `tick`."""

    tick: int
    readings: Observation
    stamps: Stamps


NO_SAMPLES = Samples(-1, {}, {})
"""From before an episode's first tick."""


class Sampler:
    """A sensor is read on the first tick of each of its periods, and holds its value between.

    Args:
        self_paced: Sensors that are read when they have something new instead.
    """

    def __init__(self, world: WorldSpec, self_paced: Collection[str] = ()) -> None:
        self._types = {name: world.types[name] for name in world.sensors if name not in self_paced}
        self._rate = world.rate

    def due(self, tick: int) -> list[str]:
        return [
            name
            for name, kind in self._types.items()
            if self._period(tick, kind.rate) != self._period(tick - 1, kind.rate)
        ]

    def following(
        self,
        last: Samples,
        read: Callable[[str], tuple[NDArray[Any], float]],
        new: Collection[str] = (),
    ) -> Samples:
        """The samples of the tick after `last`. `read` gives a reading, and its age in s."""
        tick, readings, stamps = last.tick + 1, dict(last.readings), dict(last.stamps)
        for name in (*self.due(tick), *new):
            readings[name], age = read(name)
            stamps[name] = tick / self._rate - age
        return Samples(tick, readings, stamps)

    def _period(self, tick: int, rate: float | None) -> int:
        # Without the margin, rounding could put a period's first tick into the one before.
        return tick if rate is None else math.floor(tick * rate / self._rate + 1e-9)
