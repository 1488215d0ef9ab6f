"""Reads an MCAP file from front to back. It needs no index, which a crash leaves unwritten.

The `mcap` package parses the records, and this module finds and unpacks them. The package's
`StreamReader` cannot do that for us:

- Its size limit holds for a chunk as stored. It then unpacks the chunk without any bound.
- It loads every attachment and index, so a large attachment would break the limit for nothing.
- It takes twice as long over a message.
"""

import os
import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import IO

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode

from skill_nodes.recording.storage.records import (
    Channel,
    CutShortError,
    RawMessage,
    Schema,
    require_bounded,
    unpack,
)

_MAGIC = b"\x89MCAP0\r\n"
_PREFIX = struct.Struct("<BQ")
"""A record's opcode and length."""
_MESSAGE = struct.Struct("<H4xQ8x")
"""A message's channel and log time."""
_NEEDED = frozenset(
    {Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE, Opcode.CHUNK, Opcode.STATISTICS}
)
_BLOCK_BYTES = 1 << 16


def read_mcap(path: Path) -> Iterator[Channel | RawMessage]:
    types: dict[int, str] = {}
    schemas: dict[int, Schema] = {}
    channels: dict[int, tuple[Channel, Schema | None]] = {}
    held = 0
    for opcode, body in _unchunked(path):
        if opcode == Opcode.MESSAGE:
            held += 1
            channel_id, time = _MESSAGE.unpack_from(body)
            source, stored = channels[channel_id]
            yield RawMessage(*source, time, body[_MESSAGE.size :], stored)
        elif opcode == Opcode.SCHEMA:
            schema = records.Schema.read(_stream(body))
            types[schema.id] = schema.name
            if schema.data:
                schemas[schema.id] = Schema(schema.encoding, schema.data)
        elif opcode == Opcode.CHANNEL:
            channel = records.Channel.read(_stream(body))
            source = Channel(channel.topic, types.get(channel.schema_id, ""))
            channels[channel.id] = source, schemas.get(channel.schema_id)
            yield source
        elif opcode == Opcode.STATISTICS:
            written = records.Statistics.read(_stream(body)).message_count
            if held < written:
                raise ValueError(f"it holds {held} of the {written} messages that it counts")


def _unchunked(path: Path) -> Iterator[tuple[int, bytes]]:
    with path.open("rb") as file:
        if not _MAGIC.startswith(file.read(len(_MAGIC))):
            raise ValueError("it does not begin like an MCAP file")
        size = os.fstat(file.fileno()).st_size
        closed = size > len(_MAGIC) and os.pread(file.fileno(), 8, size - len(_MAGIC)) == _MAGIC
        for opcode, body in _records(file, size - len(_MAGIC) if closed else size, closed):
            if opcode != Opcode.CHUNK:
                yield opcode, body
                continue
            try:
                content = _chunk_content(body)
            except Exception as error:  # The decompressors share no narrower base.
                if not closed and body.endswith(b"\0") and _only_zeros_follow(file):
                    raise CutShortError from error  # A power cut left this chunk half written.
                raise
            yield from _records(BytesIO(content), len(content), whole=True)
    if not closed:
        raise CutShortError


def _records(stream: IO[bytes], end: int, whole: bool) -> Iterator[tuple[int, bytes]]:
    """The records up to `end`. If the stream is `whole`, the last must end right there."""
    position = stream.tell()
    while position + _PREFIX.size <= end:
        opcode, length = _PREFIX.unpack(stream.read(_PREFIX.size))
        # No record has opcode 0. A power cut can leave a file with a tail of zeros.
        if opcode == 0 or position + _PREFIX.size + length > end:
            break
        position += _PREFIX.size + length
        if opcode in _NEEDED:
            require_bounded(length)
            yield opcode, stream.read(length)
        else:
            stream.seek(position)
    if whole and position != end:
        raise ValueError("a record has an impossible length")


def _only_zeros_follow(file: IO[bytes]) -> bool:
    return not any(block.strip(b"\0") for block in iter(lambda: file.read(_BLOCK_BYTES), b""))


def _chunk_content(body: bytes) -> bytes:
    chunk = records.Chunk.read(_stream(body))
    require_bounded(chunk.uncompressed_size)
    content = unpack(chunk.data, chunk.compression)
    if len(content) != chunk.uncompressed_size:
        raise ValueError("a chunk has the wrong size")
    if chunk.uncompressed_crc and zlib.crc32(content) != chunk.uncompressed_crc:
        raise ValueError("a chunk fails its checksum")
    return content


def _stream(body: bytes) -> ReadDataStream:
    return ReadDataStream(BytesIO(body))
