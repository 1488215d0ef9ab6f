"""Publishes a world on the standard topics that its bags have."""

import math
import time
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from skill_nodes.nodes.process.node import POLL_PERIOD, StackNode
from skill_nodes.options.spec import Command, Observation, Stamps, WorldSpec
from skill_nodes.recording.world_topics import Codec, WorldTopics

_DEPTH = 10


class WorldPublisher:
    """Only a topic that has subscribers is encoded. Every name is relative, `tf` too.

    Args:
        real: Its driver publishes the joints and the poses, so only the other sensors are.
    """

    def __init__(self, node: StackNode, world: WorldSpec, real: bool = False) -> None:
        self._topics = WorldTopics(world)
        self._outlets: list[tuple[Codec, Any]] = []
        for codec in *self._topics.observations, *self._topics.commands.values():
            if real and (
                codec not in self._topics.observations or codec.arrays.keys() - world.sensors
            ):
                continue
            package, _, name = codec.topic.type.split("/")
            if find_spec(package):  # A minimal system ROS 2 lacks tf2_msgs, and so its listeners.
                message_type = getattr(import_module(f"{package}.msg"), name)
                publisher = node.create_publisher(message_type, codec.topic.name, _DEPTH)
                self._outlets.append((codec, publisher))
        self._heard: list[tuple[Codec, Any]] = []
        self._census_due = 0.0
        self._state: tuple[Observation, Stamps, int, int] = {}, {}, 0, 0

    def show(
        self, command: Command, observation: Observation, stamps: Stamps, tick: int, clock: int
    ) -> None:
        """The next tick, whose time is `clock` in ns, and the command that led to it."""
        earlier, self._state = self._state[0], (observation, stamps, tick, clock)
        for codec, publisher in self._listened_to():
            name = next(iter(codec.arrays))
            if codec is self._topics.commands.get(name):
                if name in command:
                    publisher.publish(codec.encode(clock, [command[name]]))
            elif not self._topics.is_slow(codec) or observation[name] is not earlier.get(name):
                publisher.publish(self._encoded(codec))

    def repeat(self) -> None:
        """While the world stands still, for those who have subscribed since."""
        for codec, publisher in self._listened_to():
            if codec in self._topics.observations:
                publisher.publish(self._encoded(codec))

    def _encoded(self, codec: Codec) -> bytes:
        observation, stamps, tick, stamp = self._state
        if (name := self._topics.stamped_by(codec)) and math.isfinite(stamps.get(name, math.nan)):
            stamp += round(stamps[name] * 1e9) - tick * self._topics.period
        return codec.encode(stamp, [observation[name] for name in codec.arrays])

    def _listened_to(self) -> list[tuple[Codec, Any]]:
        if (now := time.monotonic()) >= self._census_due:
            self._census_due = now + POLL_PERIOD
            self._heard = [each for each in self._outlets if each[1].get_subscription_count()]
        return self._heard
