"""Brings joint states, object poses, TF and the controller's state to the arm's sensors."""

import math
from functools import partial
from typing import Any

import numpy as np
from control_msgs.msg import JointTrajectoryControllerState
from geometry_msgs.msg import PoseStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from tf2_msgs.msg import TFMessage

from skill_nodes.nodes.hardware.discovery import controller_of, sources_of
from skill_nodes.nodes.hardware.listening import listen, pose_of, stamped
from skill_nodes.nodes.process import StackNode
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.clocks import Envelope
from skill_nodes.robots.hardware.live_sensors import LiveSensors

_DEPTH = 100
"""Enough that a slow gripper's message outlasts a stall among those of an arm at 1 kHz."""
_STATIC_TF = QoSProfile(depth=_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_UR_SCALED = "ur_controllers/ScaledJointTrajectoryController"
_UR_SCALING = "speed_scaling_state_broadcaster/speed_scaling"
"""In percent. UR's own controller says 1 in its state, whatever the slider is at."""


class Readings:
    """Subscriptions that follow the ROS graph as it changes."""

    def __init__(self, node: StackNode, hardware: Hardware, sensors: LiveSensors) -> None:
        self._joint_sources: dict[str, set[str]] = {name: set() for name in hardware.joint_states}
        self._node = node
        self._hardware = hardware
        self._sensors = sensors
        self._joint_subscriptions: dict[str, Any] = {}
        self._hears_tf = False
        self._controller_state: tuple[bytes, Envelope] | None = None
        self._ur_scaling: float | None = None
        for name, topic in hardware.pose_topics.items():
            listen(node, PoseStamped, topic, 4, partial(self._on_pose, name))
        self._namespace, controller = controller_of(node.resolve_topic_name(hardware.arm.topic))
        if hardware.arm.mode == "trajectory" and controller:
            # It comes at up to 1 kHz, so only the newest is decoded, once a tick.
            topic = f"{self._namespace}/{controller}/controller_state"
            listen(node, JointTrajectoryControllerState, topic, 1, self._keep_state, raw=True)

    def follow_graph(self, controller_type: str) -> None:
        """Subscribe to what has turned out to be needed."""
        node = self._node
        for name in self._joint_sources:
            if (sources := sources_of(node, node.resolve_topic_name(name))) is not None:
                self._joint_sources[name] = sources
        wanted = set().union(*self._joint_sources.values())
        for topic in self._joint_subscriptions.keys() - wanted:
            node.destroy_subscription(self._joint_subscriptions.pop(topic))
        for topic in wanted - self._joint_subscriptions.keys():
            subscription = listen(node, JointState, topic, _DEPTH, self._on_joint_state)
            self._joint_subscriptions[topic] = subscription

        if self._sensors.needs_tf and not self._hears_tf:
            self._hears_tf = True
            listen(node, TFMessage, "/tf", _DEPTH, self._on_tf)
            node.create_subscription(TFMessage, "/tf_static", self._on_static_tf, _STATIC_TF)
        if controller_type == _UR_SCALED and self._ur_scaling is None:
            self._ur_scaling = 0.0
            listen(node, Float64, f"{self._namespace}/{_UR_SCALING}", 1, self._on_ur_scaling)

    def read_joints(self) -> None:
        """Give the sensors every joint state that has come, at the least cost."""
        if self._joint_subscriptions:
            self._node.spinner.drain([*self._joint_subscriptions.values()])

    def read_controller(self) -> None:
        """Give the sensors the newest state of the arm's controller, if one has come."""
        if self._controller_state is None:
            return
        (data, envelope), self._controller_state = self._controller_state, None
        joints = self._hardware.arm.joints
        try:
            state = deserialize_message(data, JointTrajectoryControllerState)
            order = [list(state.joint_names).index(name) for name in joints]
            position = np.array(state.reference.positions)[order]
            velocity = np.array(state.reference.velocities or [0.0] * len(state.joint_names))[order]
        except (RuntimeError, ValueError, IndexError):  # Another version's, or another arm's.
            return
        # Before speed scaling came to control_msgs, there was no such field.
        scaling = getattr(state, "speed_scaling_factor", 1.0)
        scaling = scaling if self._ur_scaling is None else self._ur_scaling
        if math.isfinite(position.sum() + velocity.sum() + scaling):
            envelope = stamped(envelope, state.header)
            self._sensors.receive_controller(position, velocity, scaling, envelope)

    def _keep_state(self, data: bytes, envelope: Envelope) -> None:
        self._controller_state = data, envelope

    def _on_ur_scaling(self, message: Any, _: Envelope) -> None:
        self._ur_scaling = message.data / 100

    def _on_joint_state(self, state: Any, envelope: Envelope) -> None:
        envelope = stamped(envelope, state.header)
        self._sensors.receive_joints(state.name, state.position, state.velocity, envelope)

    def _on_pose(self, name: str, message: Any, envelope: Envelope) -> None:
        header, pose = message.header, pose_of(message.pose.position, message.pose.orientation)
        self._sensors.receive_pose(name, header.frame_id, pose, stamped(envelope, header))

    def _on_static_tf(self, message: Any) -> None:
        self._on_tf(message, None)

    def _on_tf(self, message: Any, envelope: Envelope | None) -> None:
        for edge in message.transforms:
            pose = pose_of(edge.transform.translation, edge.transform.rotation)
            own = stamped(envelope, edge.header) if envelope else None
            self._sensors.receive_transform(edge.header.frame_id, edge.child_frame_id, pose, own)
