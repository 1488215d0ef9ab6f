"""Notices a force sensor whose messages keep coming, but no longer tell the load."""

import math

from skill_nodes.robots.wrench import NO_WRENCH, WRENCH_TYPE, Wrench

_RESOLUTION = 1e-5
"""A smaller change is a simulator's rounding, and no sensor's noise. In N or N m."""
_LIVELY, _STUCK = 0.05, 0.1
"""In s. A noisy value changes within the first, and counts as stuck after the second."""


class StuckWatch:
    """A broadcaster repeats a dead sensor's last reading, and a sensor clips at its range.

    Either would let the arm press on unchecked. Both show as a noise that has stopped, so a
    sensor that had none while the tool was free is taken at its word.

    Args:
        max_offset: The largest force and torque that the sensor reads with no load.
    """

    def __init__(self, max_offset: tuple[float, float]) -> None:
        force, torque = max_offset
        self._largest = [force] * 3 + [torque] * 3
        self._values = list(NO_WRENCH)
        self._changed_at = [-math.inf] * 6
        self._noisy_since = math.inf
        self._noisy = False

    def complaint(self, values: Wrench, time: float, at_rest: bool) -> str | None:
        """Why this reading at `time`, in s, cannot be believed.

        Args:
            at_rest: The sensor is being zeroed, so whatever changes is noise.
        """
        if not math.isfinite(sum(values)):
            return None  # It is refused as any other reading would be.
        self._note(values, time)
        still_for = time - max(self._changed_at)
        if at_rest:
            self._noisy_since = time if still_for > _LIVELY else min(self._noisy_since, time)
            self._noisy = time - self._noisy_since > _STUCK
        elif self._noisy and still_for > _STUCK:
            return "its values have frozen; is the sensor still connected to its driver?"
        elif self._noisy:
            return self._saturation(time)
        return None

    def _note(self, values: Wrench, time: float) -> None:
        for axis, value in enumerate(values):
            if abs(value - self._values[axis]) > _RESOLUTION:
                self._values[axis], self._changed_at[axis] = value, time
                self._largest[axis] = max(self._largest[axis], abs(value))

    def _saturation(self, time: float) -> str | None:
        for axis, value in enumerate(self._values):
            if abs(value) == self._largest[axis] and time - self._changed_at[axis] > _STUCK:
                return (
                    f"its {WRENCH_TYPE.names[axis]} stays at {value:g}, so it is saturated; free "
                    "the tool, and set a `force_limit` within the sensor's range"
                )
        return None
