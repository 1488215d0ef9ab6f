"""Reads a ROS 1 bag, with the interface of `BagReader`."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.rosbag1 import Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from skill_nodes.errors import InputError
from skill_nodes.recording.storage.records import Channel, RawMessage, TooLargeError, unpack

_TF = "tf2_msgs/msg/TFMessage"
_COMPRESSIONS = {b"BZh": "bz2", b"\x04\x22\x4d": "lz4"}


def is_ros1_bag(path: Path) -> bool:
    return path.suffix.lower() == ".bag" and path.is_file()


class Ros1Reader:
    """One file. The attributes fill as `messages` is read.

    Attributes:
        types: The type of each topic, in the spelling of ROS 2.
        counts: The number of messages on each topic, wanted or not.
        sender: The node that published the latest message.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self.sender = ""
        self.warnings: list[str] = []

    def messages(self, wanted: Callable[[Channel], bool]) -> Iterator[RawMessage]:
        try:
            with Reader(self.path) as reader:
                yield from self._read(reader, wanted)
        except TooLargeError as error:
            raise InputError(f"cannot read {self.path}: {error}") from error
        except PermissionError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from error
        except Exception as error:  # The decompressors and the parser share no narrower base.
            raise InputError(
                f"{self.path} is damaged or was never closed ({error or 'a record is wrong'}); "
                "copy it again, or run `rosbag reindex` on a copy"
            ) from error

    def decode(self, raw: RawMessage) -> Any:
        return _standard_types().deserialize_ros1(raw.data, raw.type)

    def require_whole(self) -> None:
        """Nothing is left to check: a file that has lost a part fails while it is read."""

    def _read(self, reader: Reader, wanted: Callable[[Channel], bool]) -> Iterator[RawMessage]:
        self.counts = Counter()
        for link in reader.connections:
            self.types[link.topic] = _TF if link.msgtype == "tf/msg/tfMessage" else link.msgtype
            self.counts[link.topic] += link.msgcount
        for position, chunk in reader.chunks.items():
            reader.chunks[position] = chunk._replace(decompressor=_unpack)
        links = [c for c in reader.connections if wanted(Channel(c.topic, self.types[c.topic]))]
        for link, time, data in reader.messages(links) if links else ():
            self.sender = getattr(link.ext, "callerid", None) or ""
            yield RawMessage(link.topic, self.types[link.topic], time, data)


def _unpack(chunk: bytes) -> bytes:
    """Within our limit on size, which the library's decompressors do not have."""
    return unpack(chunk, _COMPRESSIONS.get(chunk[:3], ""))


@cache
def _standard_types() -> Typestore:
    types = get_typestore(Stores.ROS1_NOETIC)
    types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", _TF))
    return types
