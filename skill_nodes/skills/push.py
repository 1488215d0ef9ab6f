"""What `push` sees and does: the table from above."""

import math
from dataclasses import dataclass

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options import ActionSpace, Cartesian, Observation
from skill_nodes.options.spec import ActionSpec, Array, Command, WorldSpec
from skill_nodes.skills.motion import pointing_down, twist_towards, yaw_of

_BRAKING = 10.0
"""In 1/s: the speed allowed towards an edge, per distance left."""


@dataclass
class Planar(ActionSpace):
    """The tool's `vx` and `vy`. It is held at `height`, pointing down, and inside a rectangle.

    Attributes:
        height: In m, in the base frame, as are the rectangle's corners `low` and `high`.
        speed: The bound on each velocity, in m/s.
    """

    height: float
    low: tuple[float, float]
    high: tuple[float, float]
    speed: float = 0.25

    def prepare(self, world: WorldSpec) -> ActionSpec:
        if self.speed <= 0 or not np.less(self.low, self.high).all():
            raise InputError("planar needs a `speed` above zero, and `low` below `high`")
        self._cartesian = Cartesian()
        self._cartesian.prepare(world)
        self.groups = self._cartesian.groups
        return ActionSpec(("vx", "vy"), (-float(self.speed),) * 2, (float(self.speed),) * 2)

    def command(self, action: Array, observation: Observation) -> Command:
        pose = observation["tool_pose"].tolist()
        twist = twist_towards(pose, (*pose[:2], self.height), pointing_down(0.0))
        for axis, velocity in enumerate(action.tolist()):
            least, most = (_BRAKING * (edge[axis] - pose[axis]) for edge in (self.low, self.high))
            twist[axis] = min(max(velocity, min(least, self.speed)), max(most, -self.speed))
        return self._cartesian.command(np.array(twist), observation)


def block_from_above(observation: Observation) -> list[float]:
    """The block's x and y from the tool, and its yaw, which repeats every quarter turn."""
    tool, block = observation["tool_pose"].tolist(), observation["block_pose"].tolist()
    turn = 4 * yaw_of(block)
    return [block[0] - tool[0], block[1] - tool[1], math.cos(turn), math.sin(turn)]
