"""A real camera's frames on their way to the skills. Only those that are used are unpacked."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import ArrayLike, NDArray

from skill_nodes.robots.hardware.picture_check import PictureCheck
from skill_nodes.robots.hardware.sensor_sections import TopicSensor

_FEWEST_WAITING, _MOST_WAITING = 4, 30
_SPARE_TICKS = 0.25
"""Frames wait only if this share of the ticks has none, or they would never catch up."""


def waiting_frames(sensor: TopicSensor) -> int:
    """How many may wait for a tick that is late: those that come before the first is stale."""
    return min(max(math.ceil(sensor.oldest * (sensor.rate or 0)), _FEWEST_WAITING), _MOST_WAITING)


class CameraFrame(NamedTuple):
    """A message that is still packed.

    Attributes:
        unpack: Gives its pixels, or raises InputError.
        stamp: By the camera's clock, in s; 0 if it has none.
        captured: In monotonic s.
    """

    unpack: Callable[[], NDArray[Any]]
    stamp: float
    captured: float


class CameraFeed:
    """Thins the frames out to the sensor's rate, in the camera's own rhythm.

    To take the newest at fixed ticks instead would skip some frames and repeat others, even of a
    camera that has just that rate.

    Attributes:
        lost: How many frames did not arrive, or waited in vain for a tick.
    """

    def __init__(self, sensor: TopicSensor, tick_rate: float) -> None:
        self.check = PictureCheck(sensor)
        self.lost = 0
        self._period = 1 / (sensor.rate or tick_rate)
        self._waits = self._period * tick_rate * (1 - _SPARE_TICKS) >= 1
        self._frames = deque[CameraFrame](maxlen=waiting_frames(sensor) if self._waits else 1)
        self._due = -math.inf
        self._sequence: int | None = None

    @property
    def waiting(self) -> int:
        return len(self._frames)

    def receive(self, frame: CameraFrame, sequence: int | None, urgent: bool) -> None:
        """An `urgent` frame is kept whether or not one is due."""
        if sequence and self._sequence:
            self.lost += max(sequence - self._sequence - 1, 0)
        self._sequence = sequence
        # A stamp that is far off, or a clock that was set back, must not hold up later frames.
        if urgent or not self._due - 2 * self._period < frame.captured < self._due:
            self._due = frame.captured + self._period / 2 if urgent else self._next_due(frame)
            self.lost += self._waits and len(self._frames) == self._frames.maxlen
            self._frames.append(frame)

    def take(self, newest: bool = False) -> CameraFrame:
        while newest and len(self._frames) > 1:
            self._frames.popleft()
            self.lost += 1
        return self._frames.popleft()

    def unpack(self, frame: CameraFrame, joints: ArrayLike | None) -> NDArray[Any]:
        """Raises InputError unless it is a live picture of the right kind."""
        pixels = frame.unpack()
        self.check.require_live(pixels, joints)
        return pixels

    def _next_due(self, frame: CameraFrame) -> float:
        earliest = frame.captured + self._period / 2
        return min(max(self._due + self._period, earliest), frame.captured + self._period)
