"""The force limit: when it trips, which motions it still allows, and how the arm yields."""

import math
from dataclasses import dataclass
from operator import mul
from typing import Literal

from skill_nodes.errors import InputError, require_choice
from skill_nodes.robots.force.admittance import Spatial

_HIGHEST = {"force": (2000.0, "N"), "torque": (500.0, "N m")}
"""A higher limit is most likely in another unit."""
_SETTLING = 0.5
"""For so many s after a trip the load may go on rising, until the arm has braked."""
_MARGIN = 0.25
"""After that, it trips again if the load rises by this share of the limit."""
_LEVER = 0.2
"""In m. It makes one speed of a twist, and one force of a wrench."""
_YIELD_DAMPING = (5000.0,) * 3 + (5000.0 * _LEVER**2,) * 3
_YIELD_SPEED, _YIELD_DISTANCE, _YIELD_TIME = 0.05, 0.03, 2.0
"""The most, in m/s, m and s."""
_YIELD_UNTIL = 0.1
"""As a share of the limit."""


@dataclass(frozen=True, kw_only=True)
class ForceLimit:
    """The load on the tool at which the skill that drives the arm fails.

    Attributes:
        force: Its magnitude, in N.
        torque: Its magnitude about the grasp point, in N m.
        reaction: `stop` brakes the arm. `yield` also backs it off until the load is gone.
    """

    force: float = 50.0
    torque: float = 10.0
    reaction: Literal["stop", "yield"] = "yield"

    def __post_init__(self) -> None:
        require_choice("reaction", self.reaction, ("stop", "yield"))
        for name, (highest, unit) in _HIGHEST.items():
            if not 0 < (value := getattr(self, name)) <= highest:
                problem = f"the limit on {name} must be above 0 and at most {highest:g} {unit}"
                raise InputError(f"{problem}, not {value:g}", (name,))

    def tightened(self, other: "ForceLimit") -> "ForceLimit":
        """The lower of each bound. It yields only if both do."""
        return ForceLimit(
            force=min(self.force, other.force),
            torque=min(self.torque, other.torque),
            reaction="stop" if "stop" in (self.reaction, other.reaction) else "yield",
        )


class ForceGuard:
    """Keeps `limit`. Wrenches and twists are in the tool's axes.

    Attributes:
        level: The last load, as a share of the limit.
    """

    def __init__(self, limit: ForceLimit, period: float) -> None:
        self.level = 0.0
        self._limit, self._period = limit, period
        self._load: Spatial = ()
        self._trips_at = 1.0
        self._since_trip = math.inf
        self._way_left = 0.0

    @property
    def yielding(self) -> bool:
        return self._way_left > 0

    def feel(self, load: Spatial, driven: bool) -> bool:
        """Whether `load` trips the limit. Call it once per tick.

        Args:
            driven: The arm has just been commanded. One that is idle never starts to yield.
        """
        force, torque = math.hypot(*load[:3]), math.hypot(*load[3:])
        self._load = load
        self.level = level = max(force / self._limit.force, torque / self._limit.torque)
        self._since_trip += self._period
        if self._since_trip < _SETTLING and level > 1:
            self._trips_at = max(self._trips_at, level + _MARGIN)
        if level < _YIELD_UNTIL or self._since_trip > _YIELD_TIME:
            self._way_left = 0.0
        if level <= self._trips_at:
            self._trips_at = min(self._trips_at, max(1.0, level + _MARGIN))
            return False
        # A load that grows while the arm yields is not one that yielding relieves.
        yields = self._limit.reaction == "yield" and driven and not self.yielding
        self._way_left = _YIELD_DISTANCE * yields
        self._trips_at, self._since_trip = level + _MARGIN, 0.0
        return True

    def pressing_speed(self, twist: Spatial) -> float:
        """How fast `twist` works against the load, in m/s. It is negative if it backs away."""
        size = math.hypot(*self._load[:3]) + math.hypot(*self._load[3:]) / _LEVER
        power: float = sum(map(mul, self._load, twist))
        return -power / size

    def retreat(self, pace: float) -> Spatial:
        """The twist of one tick of yielding, of which the arm will follow the share `pace`."""
        twist = [part / damping for part, damping in zip(self._load, _YIELD_DAMPING, strict=True)]
        speed = math.hypot(*twist[:3]) + _LEVER * math.hypot(*twist[3:])
        share = min(1.0, _YIELD_SPEED / speed)
        self._way_left -= share * speed * pace * self._period
        return [share * part for part in twist]

    def stop_yielding(self) -> None:
        self._way_left = 0.0

    def excess(self) -> str:
        """In words."""
        force, torque = math.hypot(*self._load[:3]), math.hypot(*self._load[3:])
        limit = self._limit
        if force / limit.force >= torque / limit.torque:
            return f"the force on the tool is {force:.1f} N, over the limit of {limit.force:g} N"
        return f"the torque on the tool is {torque:.2f} N m, over the limit of {limit.torque:g} N m"
