"""Finds the topics that a mapping names in a bag, and decodes their messages."""

from array import array
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from skill_nodes.errors import InputError, describe
from skill_nodes.options.spec import Array
from skill_nodes.recording.reader import BagReader

MAX_MESSAGES = 5_000_000
"""On the mapped topics of one bag, whose values are all held in memory."""


class Heard(NamedTuple):
    """A decoded message. Times are in s from the first mapped message.

    Attributes:
        origin: When that first message was recorded, in s since the epoch.
    """

    topic: str
    time: float
    origin: float
    message: Any

    @property
    def stamp(self) -> float:
        """In s on the sender's clock; 0 if it gives none."""
        stamp = self.message.header.stamp
        return float(stamp.sec + stamp.nanosec / 1e9)


class Source(NamedTuple):
    """`setting` is where the mapping names it. An `optional` one may have no messages."""

    setting: str
    types: tuple[str, ...]
    take: Callable[[Heard], None]
    optional: bool = False


def deliver(reader: BagReader, sources: Mapping[str, Source]) -> Array:
    """Give each message to the source that names its topic. Returns all their times, sorted."""

    @cache
    def name_of(topic: str) -> str:
        return max((name for name in sources if _names(name, topic)), key=len, default="")

    first, times = None, array("d")
    for count, raw in enumerate(reader.messages(lambda channel: bool(name_of(channel.topic))), 1):
        if count > MAX_MESSAGES:
            raise InputError(f"it has over {MAX_MESSAGES:,} messages to import; split it")
        source = sources[name_of(raw.topic)]
        if raw.type not in source.types:
            raise InputError(
                f"{raw.topic} is a {raw.type}, but the mapping's `{source.setting}` needs a "
                f"{' or '.join(source.types)}; change its topic or mode"
            )
        first = raw.time if first is None else first
        times.append(time := (raw.time - first) / 1e9)
        try:
            message = _standard_types().deserialize_cdr(raw.data, raw.type)
            source.take(Heard(raw.topic, time, first / 1e9, message))
        except Exception as error:
            raise InputError(f"{raw.topic} at {time:.2f} s: {describe(error)}") from error
    reader.require_whole()
    for name, source in sources.items():
        _require_one(name, source, [t for t in reader.types if name_of(t) == name], reader)
    return np.sort(times)


def _names(name: str, topic: str) -> bool:
    """An absolute `name` must match whole. A relative one matches under any namespace."""
    topic = f"/{topic.lstrip('/')}"
    return topic == name if name.startswith("/") else topic.endswith(f"/{name}")


@cache
def _standard_types() -> Typestore:
    # The types read here have not changed between distributions.
    return get_typestore(Stores.ROS2_JAZZY)


def _require_one(name: str, source: Source, found: list[str], reader: BagReader) -> None:
    heard = [topic for topic in found if reader.counts[topic]]
    if len(heard) > 1:
        raise InputError(f"{name} could be {' or '.join(heard)}; give its full name in the mapping")
    if not (found if source.optional else heard):
        fitting = sorted(t for t in +reader.counts if reader.types[t] in source.types)
        raise InputError(
            f"it has no message on {name}; set `{source.setting}` in the mapping; topics of the "
            f"right type: {', '.join(fitting) or 'none'}"
        )
