"""What `push` sees and does: the table from above."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options import ActionSpace, Cartesian, Observation
from skill_nodes.options.batches import components, elementwise, vector
from skill_nodes.options.meaning import Trace
from skill_nodes.options.poses import cos, sin
from skill_nodes.options.spec import ActionSpec, Array, Command, WorldSpec
from skill_nodes.options.traced import term_of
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
    takes_batches = True

    def prepare(self, world: WorldSpec) -> ActionSpec:
        if self.speed <= 0 or not np.less(self.low, self.high).all():
            raise InputError("planar needs a `speed` above zero, and `low` below `high`")
        sides = zip(self.low, self.high, strict=True)
        corners = [world.workspace.point((x, y, self.height)) for x, y in product(*sides)]
        *self._low, self._height = np.min(corners, 0).tolist()
        *self._high, _ = np.max(corners, 0).tolist()
        self._down = pointing_down(world.workspace.yaw)
        self._cartesian = Cartesian()
        self._cartesian.prepare(world)
        self.groups = self._cartesian.groups
        return ActionSpec(("vx", "vy"), (-float(self.speed),) * 2, (float(self.speed),) * 2)

    def _trace(self) -> Trace:
        return Trace.of(term_of(self, height=self._height, low=self._low, high=self._high))

    def command(self, action: Array, observation: Observation) -> Command:
        pose = components(observation["tool_pose"])
        twist = twist_towards(pose, (*pose[:2], self._height), self._down)
        for axis, velocity in enumerate(components(action)):
            low, high = self._low[axis], self._high[axis]
            twist[axis] = _braked(velocity, pose[axis], low, high, self.speed)
        return self._cartesian.command(vector(twist), observation)


@elementwise
def _braked(velocity: float, position: float, low: float, high: float, speed: float) -> float:
    least, most = _BRAKING * (low - position), _BRAKING * (high - position)
    if least <= velocity <= most:
        return velocity
    return min(max(velocity, min(least, speed)), max(most, -speed))


def block_from_above(observation: Observation) -> Array:
    """The block's x and y from the tool, and its yaw, which repeats every quarter turn."""
    tool, block = components(observation["tool_pose"]), components(observation["block_pose"])
    turn = 4 * yaw_of(block)
    return vector([block[0] - tool[0], block[1] - tool[1], cos(turn), sin(turn)])


block_from_above.takes_batches = True  # type: ignore[attr-defined]
