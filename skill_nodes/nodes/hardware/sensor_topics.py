"""Brings the topics of a hardware profile's `sensors` to the arm's readings."""

from functools import partial
from typing import Any

from geometry_msgs.msg import WrenchStamped

from skill_nodes.errors import InputError
from skill_nodes.nodes.hardware.listening import listen, message_class, stamped
from skill_nodes.nodes.process.node import StackNode
from skill_nodes.options.requests import TOOL_WRENCH
from skill_nodes.recording.sensor_messages import MessageReader
from skill_nodes.robots.hardware.camera_feed import waiting_frames
from skill_nodes.robots.hardware.clocks import Envelope
from skill_nodes.robots.hardware.field_paths import header_of
from skill_nodes.robots.hardware.live_sensors import WAITING_WRENCHES, LiveSensors
from skill_nodes.robots.hardware.sensor_sections import WRENCH_STAMPED, CellSensors


class SensorTopics:
    """Each is subscribed to once a publisher has shown its type.

    Attributes:
        subscriptions: By sensor.
    """

    def __init__(self, node: StackNode, declared: CellSensors, sensors: LiveSensors) -> None:
        self.subscriptions: dict[str, Any] = {}
        self._node, self._declared, self._sensors = node, declared, sensors

    def follow_graph(self) -> None:
        for name, topic in self._declared.topics.items():
            if name not in self.subscriptions:
                ends = self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(topic))
                try:
                    if ends:
                        self._subscribe(name, topic, {end.topic_type for end in ends})
                except InputError as error:
                    self._sensors.declared[name].complaint = str(error)

    def _subscribe(self, name: str, topic: str, offered: set[str]) -> None:
        sensor = self._declared.on_topics.get(name)
        wanted = (sensor.message_type or min(offered)) if sensor else WRENCH_STAMPED
        if wanted not in offered:
            raise InputError(
                f"it is a {min(offered)}, not a {wanted}; correct its `topic` or `type`"
            )
        if sensor:
            take = partial(self._on_message, name, MessageReader(name, sensor))
            depth = waiting_frames(sensor) if name in self._declared.cameras else 1
            self.subscriptions[name] = listen(self._node, message_class(wanted), topic, depth, take)
        else:
            self.subscriptions[TOOL_WRENCH] = listen(
                self._node, WrenchStamped, topic, WAITING_WRENCHES, self._on_wrench
            )

    def _on_message(
        self, name: str, reader: MessageReader, message: Any, envelope: Envelope
    ) -> None:
        if header := header_of(message):
            envelope = stamped(envelope, header)
        if name in self._declared.cameras:
            self._sensors.receive_frame(name, partial(reader.reading, message), envelope)
            return
        try:
            self._sensors.receive_reading(name, reader.reading(message), envelope)
        except InputError as error:
            self._sensors.declared[name].complaint = str(error)

    def _on_wrench(self, message: Any, envelope: Envelope) -> None:
        header, force, torque = message.header, message.wrench.force, message.wrench.torque
        values = force.x, force.y, force.z, torque.x, torque.y, torque.z
        self._sensors.receive_wrench(header.frame_id, values, stamped(envelope, header))
