"""Slows a simulation down, pauses it and steps it, without changing what happens in it."""

import math
from typing import NamedTuple


class Pace(NamedTuple):
    """
    Attributes:
        speed: Simulated seconds per second. Zero pauses.
        steps: Each increase lets a paused simulation take one tick.
    """

    speed: float = math.inf
    steps: int = 0


class Pacer:
    """Says when a world with `rate` ticks per simulated second may take its next one."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._pace = Pace()
        self._granted = 0
        self._due = -math.inf

    def follow(self, pace: Pace) -> None:
        if pace.speed != self._pace.speed:
            self._granted, self._due = 0, -math.inf
        if not pace.speed > 0:
            self._granted += max(pace.steps - self._pace.steps, 0)
        self._pace = pace

    @property
    def paused(self) -> bool:
        return not (self._pace.speed > 0 or self._granted)

    def delay(self, now: float) -> float:
        """The time until the next tick, in s. Infinite while paused."""
        return math.inf if self.paused else max(self._due - now, 0.0)

    def ticked(self, now: float) -> None:
        if self._granted:
            self._granted -= 1
        elif self._pace.speed > 0:
            # After a stall, take up the rhythm again instead of rushing to catch up.
            self._due = max(self._due + 1 / (self._rate * self._pace.speed), now)
