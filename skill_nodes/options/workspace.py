"""Where an arm works and what it can hold, so that one task suits arms of every size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from skill_nodes.options.poses import Vector

_DISTANCE, _GRIP = 0.5, 0.08
"""Of a full-size arm, in m: from its base to where it works, and between its open fingers."""
_LARGEST_PARTS = 1.5
"""Times `scale`. The arm could not lift its fingers over larger ones."""


@dataclass(frozen=True)
class Workspace:
    """Maps a layout for a full-size arm, which works around (0.5, 0), to this arm.

    Attributes:
        center: The x and y on the table that (0.5, 0) becomes, in m, in the base frame.
        scale: Of the layout's distances.
        yaw: Of the tool pointing down, in rad. From there it can turn a quarter either way.
        grip: The gap between the open fingers, with the tool in its middle, in m.
    """

    center: tuple[float, float] = (_DISTANCE, 0.0)
    scale: float = 1.0
    yaw: float = 0.0
    grip: float = _GRIP

    @property
    def heading(self) -> float:
        """The layout is turned by this, in rad, so that it faces the base."""
        return math.atan2(self.center[1], self.center[0])

    @property
    def size(self) -> float:
        """The factor for things to grasp, if they are drawn for fingers that open 80 mm."""
        return min(1.0, self.grip / _GRIP, _LARGEST_PARTS * self.scale)

    def point(self, position: Sequence[float]) -> Vector:
        """Where the layout's `position`, an x, a y and a z in m, lies for this arm."""
        x, y, z = position
        if (self.center, self.scale) == (FULL_SIZE.center, 1):
            return x, y, z  # To the last bit.
        x, y = self.turned((x - _DISTANCE) * self.scale, y * self.scale)
        return self.center[0] + x, self.center[1] + y, z * self.scale

    def turned(self, x: float, y: float) -> tuple[float, float]:
        """A direction in the layout, as seen in the base frame."""
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        return cos * x - sin * y, sin * x + cos * y

    def __str__(self) -> str:
        """As a profile states it."""
        x, y = self.center
        rest = f"scale: {self.scale:.3g}, yaw: {self.yaw:.3g}, grip: {self.grip:.3g}"
        return f"{{center: [{x:.3g}, {y:.3g}], {rest}}}"


FULL_SIZE = Workspace()
