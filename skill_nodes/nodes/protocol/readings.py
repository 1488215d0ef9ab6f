"""Observations that travel outside the Observation message, and only when they are new.

Each has a reliable topic per holder. The Observation message names the readings that belong to its
tick by their serial numbers, so a holder sees the same ones however the messages are delayed.
"""

import secrets
from array import array
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from skill_interfaces import msg

from skill_nodes.nodes.process.node import StackNode
from skill_nodes.options.observation_spec import Types
from skill_nodes.options.spec import Layout, Observation, WorldSpec

DEPTH = 4
"""How many of a sensor's readings a holder may be behind before it misses one."""
# What is sent before the two ends have found each other must still arrive.
_QOS = QoSProfile(depth=DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def sent_apart(world: WorldSpec) -> Types:
    """Arrays that are no vectors, and whatever has a rate of its own."""
    return {name: kind for name, kind in world.types.items() if kind.rate or not kind.is_vector}


def inline_layout(world: WorldSpec) -> Layout:
    """Of `values` in the Observation message."""
    apart = sent_apart(world)
    return Layout({name: size for name, size in world.observations.items() if name not in apart})


def _topic(holder: str, name: str) -> str:
    return f"{holder}/observation/{name}"


class ReadingSender:
    """The bridge's end."""

    def __init__(self, node: StackNode, world: WorldSpec) -> None:
        self._node = node
        self.names = list(sent_apart(world))
        self._serial = secrets.randbits(62)  # A restarted bridge must not repeat a number.
        self._shown: Observation = {}
        self._newest: dict[str, Any] = {}
        self._publishers: dict[tuple[str, str], Any] = {}
        self._sent: dict[tuple[str, str], int] = {}

    @property
    def newest(self) -> Iterable[Any]:
        """The Reading message of each."""
        return self._newest.values()

    def admit(self, holder: str) -> None:
        for name in self.names:
            publisher = self._node.create_publisher(msg.Reading, _topic(holder, name), _QOS)
            self._publishers[holder, name] = publisher

    def show(self, observation: Observation) -> list[int]:
        """Returns the serial numbers. A world repeats a reading by giving the same array."""
        for name in self.names:
            if observation[name] is not self._shown.get(name):
                self._serial += 1
                data = array("B", observation[name].tobytes())
                self._newest[name] = msg.Reading(name=name, serial=self._serial, data=data)
        self._shown = observation
        return [reading.serial for reading in self._newest.values()]

    def send(self, holder: str) -> None:
        """Those that `holder` has not been sent yet."""
        for name, reading in self._newest.items():
            if self._sent.get((holder, name)) != reading.serial:
                self._sent[holder, name] = reading.serial
                self._publishers[holder, name].publish(reading)


class ReadingReceiver:
    """A holder's end. It calls `heard` after each reading."""

    def __init__(
        self, node: StackNode, holder: str, world: WorldSpec, heard: Callable[[], None]
    ) -> None:
        self._types = sent_apart(world)
        self._recent: dict[str, dict[int, Any]] = {name: {} for name in self._types}
        self._heard = heard
        self._subscriptions = {
            name: node.create_subscription(
                msg.Reading, _topic(holder, name), partial(self._on_reading, name), _QOS
            )
            for name in self._types
        }

    def awaited(self, message: Any) -> Any:
        """The subscription of a reading that the Observation `message` still lacks, if any."""
        for name, serial in zip(self._types, message.readings, strict=False):
            if serial not in self._recent[name]:
                return self._subscriptions[name]
        return None

    def of(self, message: Any) -> list[Any]:
        """The Reading messages that the Observation `message` names."""
        named = zip(self._recent.values(), message.readings, strict=False)
        return [recent[serial] for recent, serial in named]

    def unpack(self, readings: Iterable[Any]) -> Observation:
        return {each.name: self._types[each.name].from_bytes(each.data) for each in readings}

    def _on_reading(self, name: str, message: Any) -> None:
        recent = self._recent[name]
        recent[message.serial] = message
        if len(recent) > DEPTH:
            del recent[next(iter(recent))]
        self._heard()
