"""Reads what the arm's trajectory controller says of itself."""

import math
import time
from typing import Any

import numpy as np
from control_msgs.msg import JointTrajectoryControllerState
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from std_msgs.msg import Float64

from skill_nodes.nodes.hardware.discovery import controller_of
from skill_nodes.nodes.hardware.listening import listen, stamped
from skill_nodes.robots.hardware.clocks import Envelope
from skill_nodes.robots.hardware.live_sensors import LiveSensors
from skill_nodes.robots.hardware.sections import ArmController

_UR_SCALED = "ur_controllers/ScaledJointTrajectoryController"
_UR_SCALING = "speed_scaling_state_broadcaster/speed_scaling"
"""In percent. UR's own controller says 1 in its state, whatever the slider is at."""
_UR_SCALING_LAPSE = 0.25


class ControllerStateReader:
    """An adapter need not have a state. A controller that has one must be understood, or its speed
    scaling would go unseen.
    """

    def __init__(self, node: Node, arm: ArmController, sensors: LiveSensors) -> None:
        self._node = node
        self._joints = arm.joints
        self._sensors = sensors
        self._newest: tuple[bytes, Envelope] | None = None
        self._complaint: str | None = None
        self._is_expected = False
        self._ur_scaling: tuple[float, float] | None = None
        namespace, controller = controller_of(node.resolve_topic_name(arm.topic))
        self._topic = f"{namespace}/{controller}/controller_state"
        self._ur_topic = f"{namespace}/{_UR_SCALING}"
        if arm.mode == "trajectory" and controller:
            # It comes at up to 1 kHz, so only the newest is decoded, once a tick.
            listen(node, JointTrajectoryControllerState, self._topic, 1, self._keep, raw=True)

    def expect(self, controller_type: str) -> None:
        """Take the controller's type, as its manager lists it."""
        self._is_expected = controller_type.endswith("JointTrajectoryController")
        if controller_type == _UR_SCALED and self._ur_scaling is None:
            self._ur_scaling = 1.0, -math.inf
            listen(self._node, Float64, self._ur_topic, 1, self._on_ur_scaling)

    def read(self) -> None:
        """Give the sensors the newest state, if one has come."""
        if self._newest is not None:
            (data, envelope), self._newest = self._newest, None
            self._complaint = self._take(data, envelope)

    def problem(self) -> str | None:
        if self._complaint:
            return f"{self._topic} is unusable: {self._complaint}"
        if self._is_expected and self._sensors.controller is None:
            return f"nothing has been heard of the controller on {self._topic}"
        if self._ur_scaling and time.monotonic() - self._ur_scaling[1] > _UR_SCALING_LAPSE:
            return f"the speed slider is not heard on {self._ur_topic}; activate that broadcaster"
        return None

    def _take(self, data: bytes, envelope: Envelope) -> str | None:
        """Returns why it is of no use, if it is not."""
        try:
            state = deserialize_message(data, JointTrajectoryControllerState)
        except RuntimeError:
            return "it cannot be decoded; use the same control_msgs as the driver"
        names, setpoint = list(state.joint_names), state.reference
        if sorted(names) != sorted(self._joints):
            return f"its joints are {', '.join(names)}; correct `arm.joints`"
        position = np.array(setpoint.positions)
        velocity = np.array(setpoint.velocities or [0.0] * len(names))
        # Early releases of Jazzy know no speed scaling.
        own_scaling = getattr(state, "speed_scaling_factor", 1.0)
        scaling = self._ur_scaling[0] if self._ur_scaling else own_scaling
        complete = len(position) == len(velocity) == len(names)
        if not (complete and math.isfinite(position.sum() + velocity.sum() + scaling)):
            return "its reference lacks a value, or holds NaN"
        order = [names.index(name) for name in self._joints]
        envelope = stamped(envelope, state.header)
        self._sensors.receive_controller(position[order], velocity[order], scaling, envelope)
        return None

    def _keep(self, data: bytes, envelope: Envelope) -> None:
        self._newest = data, envelope

    def _on_ur_scaling(self, message: Any, envelope: Envelope) -> None:
        self._ur_scaling = message.data / 100, envelope.departed
