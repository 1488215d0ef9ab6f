"""What a drawing of the plug and its socket tells, in m.

A plug's frame is at the centre of its tip, and a socket's at the centre of its mouth. Both have x
along the longer side and z down, as the tool has.
"""

from skill_nodes.options.poses import Vector

HALF_LENGTH, HALF_WIDTH = 0.012, 0.008
"""Of the plug's tip, along x and y."""
DEPTH = 0.02
"""Of the socket."""
REACH = 0.045
"""From the middle of the plug's grip to its tip."""
_PUSHED_ASIDE = {"jaco": -0.0035}
"""Along the tool's y. The Jaco's two fingers push its thumb back."""


def nominal_tip(robot: str) -> Vector:
    """Where the tip would be in the tool's frame after a perfect grasp."""
    return 0.0, _PUSHED_ASIDE.get(robot, 0.0), REACH
