"""Reads the sensors that a task declares, each at its own rate."""

import math
from typing import Any, NamedTuple

from skill_nodes.errors import InputError, within
from skill_nodes.options.sensor import sensors_of
from skill_nodes.options.spec import Observation, Stamps
from skill_nodes.worlds.task import Task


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
        rate: Ticks per second.
    """

    def __init__(self, task: Task, rate: float) -> None:
        self._task, self._rate = task, rate
        self._sensors = sensors_of(type(task))
        self.types = {name: sensor.type for name, sensor in self._sensors.items()}
        for name, kind in self.types.items():
            if (kind.rate or 0) > rate:
                raise InputError(
                    f"sensor {name!r} has a rate of {kind.rate:g} Hz, but the robot ticks at "
                    f"{rate:g} Hz; lower it"
                )

    def due(self, tick: int) -> list[str]:
        return [
            name
            for name, kind in self.types.items()
            if self._period(tick, kind.rate) != self._period(tick - 1, kind.rate)
        ]

    def following(self, last: Samples, data: Any) -> Samples:
        """The samples of the tick after `last`, whose state is in `data`."""
        tick, readings, stamps = last.tick + 1, dict(last.readings), dict(last.stamps)
        for name in self.due(tick):
            try:
                readings[name] = self._sensors[name].read(self._task, data)
            except Exception as error:
                raise within(f"task {type(self._task).__name__}: sensor {name!r}", error) from error
            stamps[name] = tick / self._rate
        return Samples(tick, readings, stamps)

    def _period(self, tick: int, rate: float | None) -> int:
        # Without the margin, rounding could put a period's first tick into the one before.
        return tick if rate is None else math.floor(tick * rate / self._rate + 1e-9)
