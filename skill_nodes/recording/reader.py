"""Reads the raw messages of rosbag2 folders, including ones that were never closed."""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from mcap import records
from mcap.exceptions import EndOfFile
from mcap.stream_reader import StreamReader

from skill_nodes.errors import InputError


class RawMessage(NamedTuple):
    """`time` is when it was recorded, in ns, and `data` is CDR."""

    topic: str
    type: str
    time: int
    data: bytes


def find_bags(paths: Iterable[Path]) -> list[Path]:
    """The bag folders at or below `paths`, each once."""
    bags: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"there is no bag at {path}; record one with `run --record {path}`")
        folder = path if path.is_dir() else path.parent
        found = sorted({file.parent for file in folder.rglob("*.mcap")})
        if not found:
            raise InputError(f"{path} holds no bag; record one with `run --record NEW_FOLDER`")
        bags |= {bag.resolve(): bag for bag in found}
    return list(bags.values())


def read_messages(bag: Path) -> Iterator[RawMessage]:
    """Every message of one bag, in the order written, up to where a crash cut it short."""
    for path in sorted(bag.glob("*.mcap")):
        try:
            yield from _read_mcap(path)
        except (EndOfFile, struct.error):
            continue
        except Exception as error:  # The decompressors and the parser share no narrower base.
            raise InputError(f"{path} is damaged ({error}); try `mcap recover`") from error


def _read_mcap(path: Path) -> Iterator[RawMessage]:
    types: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    with path.open("rb") as file:
        for record in StreamReader(file, validate_crcs=True).records:
            if isinstance(record, records.Message):
                yield RawMessage(*channels[record.channel_id], record.log_time, record.data)
            elif isinstance(record, records.Schema):
                types[record.id] = record.name
            elif isinstance(record, records.Channel):
                channels[record.id] = record.topic, types.get(record.schema_id, "")
