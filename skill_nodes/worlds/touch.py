"""Compliance and the force limit for a simulated arm."""

import numpy as np

from skill_nodes.options.compliant import COMPLIANCE
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.spec import Array, Command, Observation, WorldSpec
from skill_nodes.robots.force.control import ForceControl
from skill_nodes.robots.force.limit import ForceLimit
from skill_nodes.robots.wrench import ToolWrench

POSITION_GAIN = 20.0
"""In 1/s. It turns a drive's position error into a velocity for the servos."""
_MOST_PER_TICK = 0.4
"""The share of a position error that one tick may correct, so that a slow rate stays stable."""
_MOST_ERROR = 0.05
"""In rad. The servos saturate long before, so a blocked joint's setpoint need go no further."""
_NEEDED = ("joint_positions", "tool_pose", "tool_jacobian")


class SimulatedTouch:
    """A compliant arm follows position setpoints, as a real one does.

    Velocity servos alone give way to a steady force. They would be a second damper, and a skill
    would press several times harder on a real arm than it did here.
    """

    def __init__(self, world: WorldSpec, limit: ForceLimit) -> None:
        self._control = ForceControl(world, limit)
        self._period = 1 / world.rate
        self._gain = min(POSITION_GAIN, _MOST_PER_TICK * world.rate)
        self._setpoint: Array | None = None
        self._seen: Observation = {}

    def feel(self, observation: Observation, wrench: ToolWrench) -> Outcome | None:
        """Take the state after a tick, and return the world's `trip`."""
        self._seen = {name: observation[name] for name in _NEEDED}
        self._control.feel(wrench.value, wrench.load)
        return self._control.take_trip()

    def servo_velocities(self, command: Command) -> Array | float:
        """For the next tick."""
        steered = self._control.steer(command, self._seen)
        velocities, positions = 0.0 if steered is None else steered, self._seen["joint_positions"]
        if "arm" in command and COMPLIANCE not in command:
            self._setpoint = None
        elif "arm" in command and self._setpoint is None:
            self._setpoint = positions
        if self._setpoint is None:
            return velocities
        error: Array = np.minimum(np.maximum(self._setpoint - positions, -_MOST_ERROR), _MOST_ERROR)
        self._setpoint = positions + error + velocities * self._period
        return velocities + self._gain * error
