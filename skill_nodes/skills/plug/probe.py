"""Lets a script feel and steer one corner of the plug's tip, in place of the tool.

Everything is in the frame of the reported socket, so z points into the hole.
"""

import math
from typing import NamedTuple

import numpy as np

from skill_nodes.options import Observation
from skill_nodes.options.poses import (
    IDENTITY,
    Quaternion,
    inverse,
    multiply,
    relative,
    rotate,
    rotation_between,
)
from skill_nodes.options.requests import TOOL_WRENCH
from skill_nodes.options.spec import Array
from skill_nodes.robots.wrench import cross, minus, transformed
from skill_nodes.skills.motion import pointing_down, yaw_of
from skill_nodes.skills.plug.dimensions import HALF_LENGTH, HALF_WIDTH, nominal_tip

X, Y, Z = range(3)
_FRICTION = 0.4
"""A bound on the coefficient between the plug and the socket."""


class Corner(NamedTuple):
    """The plug's corner at +x and +y, as far as the arm can tell.

    Attributes:
        attitude: The plug's rotation.
        resistance: The force against its motion along each axis, in N.
        torque: On the plug, about the vertical through the corner, in N m.
    """

    position: Array
    attitude: Quaternion
    resistance: tuple[float, ...]
    torque: float

    @property
    def yaw(self) -> float:
        return rotation_between(IDENTITY[3:], self.attitude)[Z]

    def bearing(self, axis: int) -> float:
        """The resistance along `axis` that friction on another surface cannot explain, in N."""
        others = list(self.resistance)
        return others.pop(axis) - _FRICTION * math.hypot(*others)


def tilted(tilt: float, yaw: float) -> Quaternion:
    """The attitude in which both edges rise from the corner by about `tilt` rad."""
    half = tilt / 2
    turn = math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
    return multiply(turn, (math.sqrt(1 - 2 * half**2), half, -half, 0))


class Probe:
    """
    Args:
        lean: Of the plug in the fingers, about x, in rad.
        free: An observation in which the plug touches nothing.
    """

    def __init__(self, robot: str, lean: float, free: Observation) -> None:
        x, y, z = nominal_tip(robot)
        self._lever = x + HALF_LENGTH, y + HALF_WIDTH, z
        self._lean = math.cos(lean / 2), math.sin(lean / 2), 0.0, 0.0
        socket = free["socket_pose"].tolist()
        self._socket = *socket[:3], *pointing_down(yaw_of(socket))
        self._unloaded = free[TOOL_WRENCH].tolist()

    def feel(self, observation: Observation) -> Corner:
        tool, rotation = relative(observation["tool_pose"].tolist(), self._socket)
        x, y, z = lever = rotate(rotation, self._lever)
        load = minus(observation[TOOL_WRENCH].tolist(), self._unloaded)
        fx, fy, fz, _, _, torque = transformed(load, (-x, -y, -z), rotation)
        return Corner(np.add(tool, lever), multiply(rotation, self._lean), (-fx, -fy, -fz), torque)

    def twist(self, corner: Corner, velocity: Array, turn_rate: Array) -> list[float]:
        """The tool's, along its own axes, that moves the corner and turns the plug about it."""
        to_tool = multiply(self._lean, inverse(corner.attitude))
        linear, angular = rotate(to_tool, velocity.tolist()), rotate(to_tool, turn_rate.tolist())
        return [*minus(linear, cross(angular, self._lever)), *angular]
