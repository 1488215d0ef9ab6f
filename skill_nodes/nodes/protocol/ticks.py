"""The world's way from the bridge to the recorder: one Tick message for each tick of an episode."""

import math
import secrets
from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np
from skill_interfaces import msg

from skill_nodes.nodes.process.node import StackNode
from skill_nodes.nodes.protocol.ownership import Lease
from skill_nodes.nodes.protocol.readings import inline_layout, sent_apart
from skill_nodes.nodes.protocol.recording import RECORDING_QOS, TICKS
from skill_nodes.options.spec import Command, Layout, Observation, WorldSpec
from skill_nodes.recording.stretch import Moment


class TickSender:
    """The bridge's end. It sends nothing unless a recorder listens and an episode is under way."""

    def __init__(self, node: StackNode) -> None:
        self._publisher = node.create_publisher(msg.Tick, TICKS, RECORDING_QOS)
        # A restarted bridge must not seem to go on where the last one stopped.
        self._message = msg.Tick(serial=secrets.randbits(62))
        self._heard = False
        self._sent: dict[str, int] = {}

    def show(self, shown: Any, readings: Iterable[Any], command: Command, clock: int) -> None:
        """Take the next tick: its Observation and Reading messages, and what led to it."""
        self._shown, self._readings, self._command, self._clock = shown, readings, command, clock
        self._message.serial += 1

    def claimed(self, leases: Iterable[Lease]) -> None:
        """Send the present tick once more, whole, for a lease that has just begun."""
        self._heard = bool(self._publisher.get_subscription_count())
        self._sent.clear()
        self.send(leases, anew=True)

    def send(self, leases: Iterable[Lease], anew: bool = False) -> None:
        if not (self._heard and (named := [lease for lease in leases if lease.episode])):
            return
        message, shown = self._message, self._shown
        message.tick, message.clock, message.lag = shown.tick, self._clock, shown.lag
        message.values, message.stamps = shown.values, shown.stamps
        if anew or len(named) != len(message.holders):  # Only a claim adds one.
            message.holders = [lease.holder for lease in named]
            message.episodes = array("Q", [lease.episode for lease in named])
        new = [each for each in self._readings if self._sent.get(each.name) != each.serial]
        if new or message.readings:
            message.readings = new
        self._sent |= {each.name: each.serial for each in new}
        message.groups = list(self._command)
        message.commands = array("d", b"".join(map(np.ndarray.tobytes, self._command.values())))
        self._publisher.publish(message)


class TickUnpacker:
    """The recorder's end."""

    def __init__(self, world: WorldSpec) -> None:
        self._world = world
        self._inline, self._apart = inline_layout(world), sent_apart(world)
        self._held: Observation = {}

    def unpack(self, message: Any, continues: bool) -> Moment | None:
        """None if it lacks a reading. Earlier ones hold if it `continues` the message before."""
        new = {each.name: self._apart[each.name].from_bytes(each.data) for each in message.readings}
        self._held = {**self._held, **new} if continues else new
        if len(self._held) < len(self._apart):
            return None
        sizes = {group: len(self._world.groups[group].names) for group in message.groups}
        command = Layout(sizes).split(np.frombuffer(message.commands))
        observation = {**self._inline.split(np.frombuffer(message.values)), **self._held}
        named = zip(self._world.types, message.stamps, strict=False)
        stamps = {name: stamp for name, stamp in named if not math.isnan(stamp)}
        return command, observation, stamps, message.lag
