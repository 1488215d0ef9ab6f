"""Brings joint states, object poses, declared sensors and TF to the arm's sensors."""

from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from skill_nodes.nodes.hardware.discovery import sources_of
from skill_nodes.nodes.hardware.listening import listen, pose_of, stamped
from skill_nodes.nodes.hardware.sensor_topics import SensorTopics
from skill_nodes.nodes.process.node import StackNode
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.clocks import Envelope
from skill_nodes.robots.hardware.live_sensors import LiveSensors

_DEPTH = 100
"""Enough that a slow gripper's message outlasts a stall among those of an arm at 1 kHz."""
_STATIC_TF = QoSProfile(depth=_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Readings:
    """Subscriptions that follow the ROS graph as it changes."""

    def __init__(self, node: StackNode, hardware: Hardware, sensors: LiveSensors) -> None:
        self._joint_sources: dict[str, set[str]] = {}
        self._node = node
        self._hardware = hardware
        self._sensors = sensors
        self._joint_subscriptions: dict[str, Any] = {}
        self._declared = SensorTopics(node, hardware.sensors, sensors)
        self._hears_tf = False
        for name, topic in hardware.pose_topics.items():
            listen(node, PoseStamped, topic, 4, partial(self._on_pose, name))

    def follow_graph(self) -> None:
        """Subscribe to what has turned out to be needed."""
        node = self._node
        for name in self._hardware.joint_states:
            if (sources := sources_of(node, node.resolve_topic_name(name))) is not None:
                self._joint_sources[name] = sources
        wanted = set().union(*self._joint_sources.values())
        for topic in self._joint_subscriptions.keys() - wanted:
            node.destroy_subscription(self._joint_subscriptions.pop(topic))
        for topic in wanted - self._joint_subscriptions.keys():
            subscription = listen(node, JointState, topic, _DEPTH, self._on_joint_state)
            self._joint_subscriptions[topic] = subscription

        self._declared.follow_graph()
        if self._sensors.needs_tf and not self._hears_tf:
            self._hears_tf = True
            listen(node, TFMessage, "/tf", _DEPTH, self._on_tf)
            node.create_subscription(TFMessage, "/tf_static", self._on_static_tf, _STATIC_TF)

    def read_all(self) -> None:
        """Give the sensors every joint state and reading that has come, at the least cost."""
        if fast := [*self._joint_subscriptions.values(), *self._declared.subscriptions.values()]:
            self._node.spinner.drain(fast)

    def problem(self) -> str | None:
        for topic, sources in self._joint_sources.items():
            if not sources:
                return (
                    f"{topic} comes from a joint_state_publisher that has no driver as its source"
                )
        return None

    def _on_joint_state(self, state: Any, envelope: Envelope) -> None:
        envelope = stamped(envelope, state.header)
        self._sensors.receive_joints(
            state.name, state.position, state.velocity, envelope, state.effort
        )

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
