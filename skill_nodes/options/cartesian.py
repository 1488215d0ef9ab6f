"""The Cartesian action space: tool velocities in, joint velocities out."""

from dataclasses import dataclass
from operator import truediv
from typing import Literal

import numpy as np

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.action_spaces import ActionSpace
from skill_nodes.options.poses import POSE_SIZE, rotate
from skill_nodes.options.spec import ActionSpec, Array, Command, Observation, WorldSpec, size_of

_AXES = ("vx", "vy", "vz", "wx", "wy", "wz")
# Keeps joint speeds finite near a singularity, at the price of a small error everywhere.
_DAMPING = 1e-4 * np.eye(6)
# The kernel of `np.linalg.solve`, whose argument checks would cost a tenth of a simulated tick.
_solve = np.linalg._umath_linalg.solve1


@dataclass
class Cartesian(ActionSpace):
    """The tool's linear and angular velocity, turned into joint velocities for the group `arm`.

    A motion that is too fast for some joint is slowed as a whole, so it keeps its direction.

    Attributes:
        frame: Whose axes the velocities are along. In the tool's, the names begin with `tool_`.
        linear_speed: The bound on each linear velocity, in m/s.
        angular_speed: The bound on each angular velocity, in rad/s.
    """

    frame: Literal["base", "tool"] = "base"
    linear_speed: float = 0.3
    angular_speed: float = 1.5

    def prepare(self, world: WorldSpec) -> ActionSpec:
        if min(self.linear_speed, self.angular_speed) <= 0:
            raise InputError("linear_speed and angular_speed must be above zero")
        require_choice("frame", self.frame, ("base", "tool"))
        self.groups = ("arm",)
        self._joint_speeds = world.group("arm").high
        size_of("tool_pose", world.observations, POSE_SIZE)
        size_of("tool_jacobian", world.observations, 6 * len(self._joint_speeds))
        names = tuple(f"tool_{axis}" if self.frame == "tool" else axis for axis in _AXES)
        high = (float(self.linear_speed),) * 3 + (float(self.angular_speed),) * 3
        return ActionSpec(names, tuple(-bound for bound in high), high)

    def command(self, action: Array, observation: Observation) -> Command:
        if self.frame == "tool":
            rotation = observation["tool_pose"].tolist()[3:]
            vx, vy, vz, wx, wy, wz = action.tolist()
            action = np.array(rotate(rotation, (vx, vy, vz)) + rotate(rotation, (wx, wy, wz)))
        jacobian = observation["tool_jacobian"].reshape(6, -1)
        velocities = _solve(jacobian.dot(jacobian.T) + _DAMPING, action).dot(jacobian)
        excess = max(map(abs, map(truediv, velocities.tolist(), self._joint_speeds)))
        return {"arm": velocities / excess if excess > 1 else velocities}
