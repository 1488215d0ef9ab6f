"""Finds the topics that a mapping names in a bag, and decodes their messages."""

from array import array
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from math import nan
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from skill_nodes.errors import InputError, describe
from skill_nodes.options.spec import Array
from skill_nodes.recording.decoding import stored_types
from skill_nodes.recording.importing.bags.ros1 import Ros1Reader, is_ros1_bag
from skill_nodes.recording.reader import BagReader, find_bags
from skill_nodes.recording.storage.folder import by_number, storage_format
from skill_nodes.recording.storage.records import RawMessage

MAX_MESSAGES = 5_000_000
"""On the mapped topics of one bag, whose values are all held in memory."""
_MODES = {
    ("arm", "Twist"): "twist",
    ("arm", "TwistStamped"): "twist",
    ("arm", "JointTrajectory"): "trajectory",
    ("gripper", "Bool"): "binary",
    ("gripper", "Float64"): "position",
    ("gripper", "Float64MultiArray"): "position",
    ("gripper", "JointTrajectory"): "trajectory",
}


class Heard(NamedTuple):
    """A decoded message. Times are in s from the first mapped message.

    Attributes:
        origin: When that first message was recorded, in s since the epoch.
        sender: The publisher's node, which only ROS 1 bags name.
    """

    topic: str
    time: float
    origin: float
    message: Any
    sender: str

    def stamp(self, stamped: Any) -> float:
        """That of the message or a part of it, counted from `origin`; NaN if it has none."""
        stamp = stamped.header.stamp
        if not (stamp.sec or stamp.nanosec):
            return nan
        return float(stamp.sec - self.origin + stamp.nanosec / 1e9)


class Source(NamedTuple):
    """What takes the messages of a topic.

    Attributes:
        setting: Where the mapping names it.
        types: Those that it takes. Any, if there are none.
        optional: It may have no messages.
        shared: It takes that topic of every namespace.
    """

    setting: str
    types: tuple[str, ...]
    take: Callable[[Heard], None]
    optional: bool = False
    shared: bool = False

    def joined(self, other: "Source") -> "Source":
        """For a topic that both take."""

        def take(heard: Heard) -> None:
            self.take(heard)
            other.take(heard)

        return self._replace(types=self.types or other.types, take=take)


def find_recordings(paths: Iterable[Path]) -> list[Path]:
    """The ROS 2 and ROS 1 bags at or below `paths`, each once."""
    ros2: list[Path] = []
    ros1: dict[Path, Path] = {}
    for path in paths:
        files = list(path.rglob("*.*")) if path.is_dir() else [path]
        found = by_number({str(file) for file in files if is_ros1_bag(file)})
        ros1 |= {Path(file).resolve(): Path(file) for file in found}
        if not found or any(map(storage_format, files)):
            ros2.append(path)
    return [*find_bags(ros2), *ros1.values()]


class Topics:
    """The messages of the bag at `path`. It may be read several times, for different sources."""

    def __init__(self, path: Path) -> None:
        self.reader = Ros1Reader(path) if is_ros1_bag(path) else BagReader(path)
        self._first: int | None = None

    def deliver(self, sources: Mapping[str, Source]) -> Array:
        """Give each message to the source that names its topic. Returns their times, sorted."""

        @cache
        def name_of(topic: str) -> str:
            return max((name for name in sources if _names(name, topic)), key=len, default="")

        reader, times = self.reader, array("d")
        for raw in reader.messages(lambda channel: bool(name_of(channel.topic))):
            if len(times) >= MAX_MESSAGES:
                raise InputError(f"it has over {MAX_MESSAGES:,} messages to import; split it")
            source = sources[name_of(raw.topic)]
            if source.types and raw.type not in source.types:
                raise InputError(_wrong_type(raw.topic, raw.type, source))
            first = self._first = raw.time if self._first is None else self._first
            times.append(time := (raw.time - first) / 1e9)
            try:
                if isinstance(reader, Ros1Reader):
                    message, sender = reader.decode(raw), reader.sender
                else:
                    message, sender = _decoded(raw), ""
                source.take(Heard(raw.topic, time, first / 1e9, message, sender))
            except Exception as error:
                raise InputError(f"{raw.topic} at {time:.2f} s: {describe(error)}") from error
        reader.require_whole()
        for name, source in sources.items():
            heard = [topic for topic in +reader.counts if name_of(topic) == name]
            if len(heard) > 1 and not source.shared:
                problem = f"{name} could be {' or '.join(heard)}"
                raise InputError(f"{problem}; give its full name in the mapping")
            if not (heard or source.optional):
                raise self.absent(name, source.setting, source.types)
        return np.sort(times)

    def announces(self, name: str) -> bool:
        """After a reading, whether the bag has this topic, with or without messages."""
        return any(_names(name, topic) for topic in self.reader.types)

    def absent(self, name: str, setting: str, types: tuple[str, ...]) -> InputError:
        fitting = sorted(
            t for t in +self.reader.counts if self.reader.types[t] in types or not types
        )
        return InputError(
            f"it has no message on {name}; set `{setting}` in the mapping; topics of the "
            f"right type: {', '.join(fitting) or 'none'}"
        )


def _wrong_type(topic: str, kind: str, source: Source) -> str:
    mode = _MODES.get((source.setting, kind.rpartition("/")[2]))
    fix = f"set `{source.setting}: {{mode: {mode}}}`" if mode else "change its topic or mode"
    needed = f"the mapping's `{source.setting}` needs a {' or '.join(source.types[:2])}"
    return f"{topic} is a {kind}, but {needed}; {fix}"


def _names(name: str, topic: str) -> bool:
    """An absolute `name` must match whole. A relative one matches under any namespace."""
    topic = f"/{topic.lstrip('/')}"
    return topic == name if name.startswith("/") else topic.endswith(f"/{name}")


def _decoded(raw: RawMessage) -> Any:
    types = _standard_types()
    if raw.type not in types.fielddefs:
        if raw.schema is None:
            raise InputError(f"the bag holds no definition of {raw.type}; convert it to MCAP")
        types = stored_types(raw.type, raw.schema)
    return types.deserialize_cdr(raw.data, raw.type)


@cache
def _standard_types() -> Typestore:
    # The types read here have not changed between distributions.
    return get_typestore(Stores.ROS2_JAZZY)
