"""Notices a compliant tool that bounces or rings by itself."""

import math

from skill_nodes.robots.force.admittance import ZERO, Spatial

_LEVER = 0.1
"""A torque counts as the force that gives it over this length, in m."""
_SMALLEST = 2.0
"""A smaller rise or fall of the force is noise, in N."""
_LONGEST = 1.5
"""From one swing to the next, in s."""
_DECAY = 0.5
"""A swing that is less than this share of the first shows that they die away."""
_SWINGS = 4


class OscillationWatch:
    """Counts swings of the force that do not die away, and that the skill does not cause.

    In a stable contact, the force swings about as far as the damping times the reference velocity.
    """

    def __init__(self, period: float) -> None:
        self._period = period
        self._rising = True
        self._extreme = self._first_peak = self._since = self._stirred = 0.0
        self._drive: Spatial = ZERO
        self._swings = 0

    def oscillates(self, wrench: Spatial, reference: Spatial, damping: Spatial) -> bool:
        """Call it once per tick. `reference` is the twist that the skill commands."""
        level = math.hypot(math.hypot(*wrench[:3]), math.hypot(*wrench[3:]) / _LEVER)
        linear = max(damping[:3]) * math.dist(reference[:3], self._drive[:3])
        angular = max(damping[3:]) * math.dist(reference[3:], self._drive[3:]) / _LEVER
        self._stirred = max(self._stirred, linear, angular)
        self._since += self._period
        if not self._rising:
            self._rising = level > self._extreme + _SMALLEST
            self._extreme = level if self._rising else min(self._extreme, level)
        elif level < min(self._extreme / 2, self._extreme - _SMALLEST):
            peak = self._extreme
            goes_on = self._since < _LONGEST and peak > _DECAY * self._first_peak
            if not (goes_on and self._stirred < peak / 2):
                self._swings, self._first_peak = 0, peak
            self._swings += 1
            self._rising, self._extreme = False, level
            self._drive, self._stirred, self._since = reference, 0.0, 0.0
            return self._swings >= _SWINGS
        else:
            self._extreme = max(self._extreme, level)
        return False
