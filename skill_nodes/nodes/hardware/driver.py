"""An arm's driver, reached over the standard topics of ros2_control."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from skill_nodes.nodes.fast_lane import tick_qos
from skill_nodes.options.spec import Array
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.limits import Waypoint
from skill_nodes.robots.sensors import Sensors

_JOINT_STATE_DEPTH = 100
"""Enough that a slow gripper's message outlasts a tick among those of an arm at 1 kHz."""


class Inbox:
    """The newest `depth` messages of a topic, kept until a tick asks for them."""

    def __init__(self, node: Node, message_type: Any, topic: str, depth: int) -> None:
        self._depth = depth
        self._kept: deque[tuple[Any, float]] = deque(maxlen=depth)
        self._subscription = node.create_subscription(
            message_type, topic, self._keep, tick_qos(depth)
        )

    def __iter__(self) -> Iterator[tuple[Any, float]]:
        """Each message once, with the time of its arrival in monotonic s."""
        # If this process was held up, the sender must not look silent for want of an executor turn.
        subscription = self._subscription
        for _ in range(self._depth):
            taken = subscription.handle.take_message(subscription.msg_type, False)
            if taken is None:
                break
            self._keep(*taken)
        while self._kept:
            yield self._kept.popleft()

    def _keep(self, message: Any, details: dict[str, int]) -> None:
        # A middleware that does not note the arrival gives 0.
        arrival = details["received_timestamp"]
        waited = max(time.time_ns() - arrival, 0) / 1e9 if arrival else 0.0
        self._kept.append((message, time.monotonic() - waited))


def command_topics(hardware: Hardware) -> dict[str, tuple[Any, str]]:
    """The message type and the topic of each actuator group's controller."""
    return {
        group: (JointTrajectory if each.mode == "trajectory" else Float64MultiArray, each.topic)
        for group, each in (("arm", hardware.arm), ("gripper", hardware.gripper))
    }


class DriverTopics:
    """A `Driver`. In a dry run it has no publishers at all."""

    def __init__(self, node: Node, hardware: Hardware, dry_run: bool) -> None:
        self._joint_states = [
            Inbox(node, JointState, topic, _JOINT_STATE_DEPTH) for topic in hardware.joint_states
        ]
        self._poses = {
            name: Inbox(node, PoseStamped, topic, 4) for name, topic in hardware.objects.items()
        }
        # Reliable suits every subscriber, and with a depth of 1 no outdated command is repeated.
        self._publishers = {
            group: node.create_publisher(message_type, topic, 1)
            for group, (message_type, topic) in command_topics(hardware).items()
            if not dry_run
        }

    def read(self, sensors: Sensors) -> None:
        for inbox in self._joint_states:
            for state, heard in inbox:
                stamp = seconds(state.header.stamp)
                sensors.hear_joints(state.name, state.position, state.velocity, stamp, heard)
        for name, inbox in self._poses.items():
            for message, heard in inbox:
                header, at, turn = message.header, message.pose.position, message.pose.orientation
                pose = at.x, at.y, at.z, turn.w, turn.x, turn.y, turn.z
                sensors.hear_pose(name, header.frame_id, pose, seconds(header.stamp), heard)

    def problem(self) -> str | None:
        for publisher in self._publishers.values():
            if not publisher.get_subscription_count():
                kind = publisher.msg_type.__name__
                return f"no controller listens for {kind} on {publisher.topic_name}"
        return None

    def follow(self, group: str, joints: Sequence[str], points: Sequence[Waypoint]) -> None:
        # No stamp means "start on arrival", which needs no agreement between clocks.
        message = JointTrajectory(joint_names=joints, points=list(map(_point, points)))
        self._publishers[group].publish(message)

    def forward(self, group: str, values: Array) -> None:
        self._publishers[group].publish(Float64MultiArray(data=values.tolist()))


def seconds(stamp: Any) -> float:
    """Of a Time or a Duration message."""
    return float(stamp.sec + stamp.nanosec / 1e9)


def _point(waypoint: Waypoint) -> Any:
    whole, nanoseconds = divmod(round(waypoint.time * 1e9), 10**9)
    return JointTrajectoryPoint(
        positions=waypoint.position.tolist(),
        velocities=waypoint.velocity.tolist(),
        time_from_start=Duration(sec=whole, nanosec=nanoseconds),
    )
