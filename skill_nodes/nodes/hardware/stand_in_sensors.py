"""Publishes each sensor of a hardware profile from its simulated namesake."""

import re
from collections import defaultdict, deque
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import WrenchStamped
from numpy.typing import NDArray
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from std_msgs.msg import Header

from skill_nodes.errors import InputError, require_choice, within
from skill_nodes.nodes.hardware.listening import message_class, time_message
from skill_nodes.recording.sensor_messages import MessageReader
from skill_nodes.recording.world_topics import observation_codec
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.field_paths import (
    FieldStep,
    fields_of,
    header_of,
    parse_path,
    paths_in,
)
from skill_nodes.robots.hardware.sensor_sections import TopicSensor
from skill_nodes.robots.images import IMAGE
from skill_nodes.worlds.stand_in import StandIn


class StandInSensors:
    """Sensors that share a topic share its messages, which come at the highest of their rates.

    Args:
        filmed: The cameras, which are published elsewhere.
    """

    def __init__(
        self, node: Node, hardware: Hardware, arm: StandIn, filmed: Container[str]
    ) -> None:
        self._arm, self._rate = arm, hardware.profile.rate
        self._topics: defaultdict[str, dict[str, TopicSensor]] = defaultdict(dict)
        for name, sensor in arm.namesakes.items():
            if name not in filmed:
                self._topics[sensor.topic][name] = sensor
        self._publishers = {
            topic: node.create_publisher(type(self._message(sensors)), topic, 10)
            for topic, sensors in self._topics.items()
        }
        self._due = dict.fromkeys(self._topics, 0.0)
        source = hardware.sensors.tool_wrench
        self._wrench = node.create_publisher(WrenchStamped, source.topic, 10) if source else None

    def reports(self) -> Iterator[tuple[Any, Any]]:
        """The messages that are due, each with its publisher."""
        if self._wrench:
            stamp, frame, values = self._arm.wrench()
            message = WrenchStamped(header=Header(stamp=time_message(stamp), frame_id=frame))
            _put(message, [FieldStep("wrench")], deque(values))
            yield self._wrench, message
        now = self._arm.now
        for topic, sensors in self._topics.items():
            if now >= self._due[topic]:
                period = 1 / max(sensor.rate or self._rate for sensor in sensors.values())
                self._due[topic] = max(self._due[topic] + period, now)
                yield self._publishers[topic], self._message(sensors)

    def _message(self, sensors: dict[str, TopicSensor]) -> Any:
        message = None
        for name, sensor in sensors.items():
            values = self._arm.world.measure(name) / np.array(sensor.scale)
            try:
                message = filled(message, name, sensor, values)
            except InputError as error:
                raise within(f"the stand-in cannot publish the sensor {name!r}", error) from error
            if header := header_of(message):
                header.stamp = time_message(self._arm.now)
                header.frame_id = sensor.frame or header.frame_id
        return message


def filled(message: Any, name: str, sensor: TopicSensor, values: NDArray[Any]) -> Any:
    """`message`, or a new one, from which the bridge will read `values`."""
    reader = MessageReader(name, sensor)
    if not sensor.field and sensor.message_type in ("", IMAGE):
        codec = observation_codec(sensor.topic, name, reader.kind)
        encoded = codec.encode(0, [values.astype(reader.kind.dtype)])
        return deserialize_message(encoded, message_class(codec.topic.type))
    if not sensor.type:
        raise InputError("add the `type` of its messages, such as sensor_msgs/msg/Imu")
    if not isinstance(message, kind := message_class(sensor.message_type)):
        message = kind()
    left = deque(values.ravel().tolist())
    for path in paths_in(message, sensor.field):
        _put(message, parse_path(path), left)
    reader.read(message)  # It says so if the fields hold more values than the sensor, or fewer.
    return message


def _put(holder: Any, steps: Sequence[FieldStep], values: deque[float]) -> None:
    """Move as many of `values` into the field at `steps` as it holds. An open array takes all."""
    if not steps:
        for name in fields_of(holder):
            _put(holder, [FieldStep(name)], values)
        return
    (name, part), *rest = steps
    require_choice("field", name, fields_of(holder))
    declared, present = holder.get_fields_and_field_types()[name], getattr(holder, name)
    element = re.split(r"[>,\[]", declared.removeprefix("sequence<"))[0]
    if "string" in element or element == "octet":
        raise InputError(f"the field {name!r} holds no numbers")
    number: Any = {"boolean": bool, "float": float, "double": float}.get(element, round)
    is_array = element != declared
    items = np.asarray(present).tolist() if is_array else [present]
    places: Iterable[int] = range(len(items)) if items else _while_any(values)
    if is_array and part is not None:
        places = range(part.start, part.stop) if isinstance(part, slice) else [part]
    for place in places:
        while len(items) <= place:
            items.append(message_class(element)() if "/" in element else number(0))
        if "/" in element:
            _put(items[place], rest, values)
        else:
            items[place] = number(values.popleft() if values else 0)
    setattr(holder, name, items if is_array else items[0])


def _while_any(values: deque[float]) -> Iterator[int]:
    return (place for place in range(len(values)) if values)
