"""Subscribes to a driver's topics, and tells when each message was sent."""

import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

from builtin_interfaces.msg import Duration, Time
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from skill_nodes.errors import InputError
from skill_nodes.options.poses import Pose
from skill_nodes.robots.hardware.clocks import Envelope, SenderClock

_UNSUPPORTED = 2**64 - 1


def listen(
    node: Node,
    message_type: Any,
    topic: str,
    depth: int,
    take: Callable[[Any, Envelope], None],
    raw: bool = False,
) -> Any:
    """A subscription whose `take` gets each message with an envelope that still lacks the stamp."""
    sender = SenderClock()

    def on_message(message: Any, info: dict[str, Any]) -> None:
        # A middleware that does not note a time gives 0.
        received, sent = info["received_timestamp"], info["source_timestamp"] / 1e9
        waited = max(time.time_ns() - received, 0) / 1e9 if received else 0.0
        sequence = info.get("publication_sequence_number")
        sequence = None if sequence in (0, _UNSUPPORTED) else sequence
        departed = sender.departure(sent, sequence, time.monotonic() - waited)
        take(message, Envelope(topic, 0.0, sent, departed, sequence))

    # Best effort suits every publisher, and brings no old message late.
    qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
    return node.create_subscription(message_type, topic, on_message, qos, raw=raw)


def message_class(name: str) -> Any:
    """Of a type such as sensor_msgs/msg/Imu."""
    package, *_, kind = name.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), kind)
    except (ImportError, AttributeError) as error:
        problem = f"the message type {name} is not installed"
        raise InputError(f"{problem}; source its workspace, or correct `type`") from error


def stamped(envelope: Envelope, header: Any) -> Envelope:
    return envelope._replace(stamp=seconds(header.stamp))


def seconds(stamp: Any) -> float:
    """Of a Time or a Duration message."""
    return float(stamp.sec + stamp.nanosec / 1e9)


def time_message(moment: float, kind: type = Time) -> Any:
    whole = int(moment // 1)
    carry, nanoseconds = divmod(round((moment - whole) * 1e9), 10**9)
    return kind(sec=whole + carry, nanosec=nanoseconds)


def duration_message(span: float) -> Any:
    return time_message(span, Duration)


def pose_of(at: Any, turn: Any) -> Pose:
    """From a Point or a Vector3, and a Quaternion."""
    return at.x, at.y, at.z, turn.w, turn.x, turn.y, turn.z
