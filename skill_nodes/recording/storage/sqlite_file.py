"""Reads a sqlite3 storage file. Only its definitions are not in every version of rosbag2."""

import os
import shutil
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from skill_nodes.recording.storage.records import (
    MAX_RECORD_BYTES,
    Channel,
    CutShortError,
    RawMessage,
    Schema,
    TooLargeError,
)

_MAGIC = b"SQLite format 3\0"
_HEADER = struct.Struct(">16xH10xI")
"""The size and the number of pages."""
_JOURNALS = ("-wal", "-journal")


def read_sqlite(path: Path) -> Iterator[Channel | RawMessage]:
    page_size, pages = _stated_extent(path)
    size = path.stat().st_size
    intact = size == page_size * pages
    journals = [suffix for suffix in _JOURNALS if _has_content(Path(f"{path}{suffix}"))]
    if intact and not journals:
        # Even a read-only connection would create files beside the database, unless immutable.
        yield from _rows(f"{path.resolve().as_uri()}?immutable=1")
        return
    # A crash left it so. SQLite repairs what it can by writing, so it gets a copy.
    with TemporaryDirectory(prefix="skill-nodes-") as scratch:
        copy = Path(scratch, path.name)
        for suffix in ("", *journals):
            shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        os.truncate(copy, size - size % page_size)  # Half a page would be padded with zeros.
        try:
            yield from _rows(copy.as_uri())
        except sqlite3.DatabaseError as error:
            raise CutShortError from error
    raise CutShortError


def _stated_extent(path: Path) -> tuple[int, int]:
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
    if not _MAGIC.startswith(header[: len(_MAGIC)]):
        raise ValueError("it does not begin like a sqlite3 file")
    if len(header) < _HEADER.size:
        raise CutShortError
    page_size, pages = _HEADER.unpack(header)
    return 65536 if page_size == 1 else page_size, pages


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _rows(uri: str) -> Iterator[Channel | RawMessage]:
    with closing(sqlite3.connect(uri, uri=True)) as database:
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_RECORD_BYTES)
        # Without this, SQLite refuses the whole of a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        # A view of the same name could compute without end.
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        if not {("topics",), ("messages",)} <= set(tables):
            raise sqlite3.DatabaseError("it lacks the tables of a rosbag2")
        topics = database.execute("SELECT id, name, type FROM topics")
        channels = {key: Channel(str(name), str(kind)) for key, name, kind in topics}
        yield from channels.values()
        schemas = _schemas(database) if ("message_definitions",) in tables else {}
        query = "SELECT topic_id, timestamp, CAST(data AS BLOB) FROM messages ORDER BY id"
        try:
            for key, time, data in database.execute(query):
                channel = channels[key]
                yield RawMessage(*channel, int(time), data or b"", schemas.get(channel.type))
        except sqlite3.DataError as error:
            raise TooLargeError from error


def _schemas(database: sqlite3.Connection) -> dict[str, Schema]:
    rows = database.execute(
        "SELECT topic_type, encoding, CAST(encoded_message_definition AS BLOB) "
        "FROM message_definitions"
    )
    return {str(kind): Schema(str(encoding), text) for kind, encoding, text in rows if text}
