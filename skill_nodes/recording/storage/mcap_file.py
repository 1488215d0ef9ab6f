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
from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import IO

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode

from skill_nodes.recording.storage.records import (
    Channel,
    CutShortError,
    PassedOver,
    RawMessage,
    Schema,
    require_bounded,
    unpack,
)

MAGIC = b"\x89MCAP0\r\n"
LIBRARY = "skill-nodes 2"
"""In the header of the files that this package writes."""
_PREFIX = struct.Struct("<BQ")
"""A record's opcode and length."""
_MESSAGE = struct.Struct("<H4xQ8x")
"""A message's channel and log time."""
_INDEX = struct.Struct("<BQHI")
"""A message index's opcode, length and channel, and the length of its entries."""
_ENTRY_BYTES = 16
_FOOTER = struct.Struct("<9xQ12x8s")
"""Where the summary starts, and the magic. The data ends there, with its checksum."""
_DATA_END = struct.Struct("<9xI")
_MESSAGE_OPCODE = int(Opcode.MESSAGE)
_NEEDED = frozenset(
    {Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE, Opcode.CHUNK, Opcode.STATISTICS}
)
_IMPOSSIBLE = "a record has an impossible length"
_HEADER_BYTES = 64
_BLOCK_BYTES = 1 << 18


def read_mcap(
    path: Path, wanted: Callable[[Channel], bool]
) -> Iterator[Channel | RawMessage | PassedOver]:
    """Other messages than the `wanted` come too, unless a whole chunk can be passed over."""
    types: dict[int, str] = {}
    schemas: dict[int, Schema] = {}
    channels: dict[int, tuple[Channel, Schema | None]] = {}
    unwanted: set[int] = set()
    held = 0
    for opcode, body in chain.from_iterable(_unchunked(path, unwanted)):
        if opcode == _MESSAGE_OPCODE:
            held += 1
            channel_id, time = _MESSAGE.unpack_from(body)
            (topic, kind), stored = channels[channel_id]
            yield RawMessage(topic, kind, time, body[_MESSAGE.size :], stored)
        elif opcode == Opcode.MESSAGE_INDEX:
            *_, channel_id, size = _INDEX.unpack(body)
            held += size // _ENTRY_BYTES
            yield PassedOver(channels[channel_id][0].topic, size // _ENTRY_BYTES)
        elif opcode == Opcode.SCHEMA:
            schema = records.Schema.read(_stream(body))
            types[schema.id] = schema.name
            if schema.data:
                schemas[schema.id] = Schema(schema.encoding, schema.data)
        elif opcode == Opcode.CHANNEL:
            channel = records.Channel.read(_stream(body))
            source = Channel(channel.topic, types.get(channel.schema_id, ""))
            channels[channel.id] = source, schemas.get(channel.schema_id)
            if not wanted(source):
                unwanted.add(channel.id)
            yield source
        elif opcode == Opcode.STATISTICS:
            written = records.Statistics.read(_stream(body)).message_count
            if held < written:
                raise ValueError(f"it holds {held} of the {written} messages that it counts")


def _unchunked(path: Path, unwanted: set[int]) -> Iterator[list[tuple[int, bytes]]]:
    """The records of each chunk, and each other record alone.

    A chunk of `unwanted` channels alone may give the heads of its message indexes instead.
    """
    with path.open("rb") as file:
        if not MAGIC.startswith(file.read(len(MAGIC))):
            raise ValueError("it does not begin like an MCAP file")
        size = os.fstat(file.fileno()).st_size
        closed = size > len(MAGIC) and os.pread(file.fileno(), 8, size - len(MAGIC)) == MAGIC
        # In a file of ours no chunk defines a channel, and one checksum covers them all.
        ours = closed and LIBRARY.encode() in os.pread(file.fileno(), _HEADER_BYTES, 0)
        passable = ours and _is_intact(file.fileno(), size)
        for opcode, length in _needed(file, size - len(MAGIC) if closed else size, closed):
            if opcode != Opcode.CHUNK:
                yield [(opcode, file.read(length))]
                continue
            heads = _index_heads(file.fileno(), file.tell() + length) if passable else {}
            if heads and heads.keys() <= unwanted:
                yield [(Opcode.MESSAGE_INDEX, head) for head in heads.values()]
                continue
            body = file.read(length)
            try:
                content = _chunk_content(body)
            except Exception as error:  # The decompressors share no narrower base.
                if not closed and body.endswith(b"\0") and _only_zeros_follow(file):
                    raise CutShortError from error  # A power cut left this chunk half written.
                raise
            yield _records_in(content)
    if not closed:
        raise CutShortError
    if ours and not passable:
        raise ValueError("it fails its checksum")


def _needed(stream: IO[bytes], end: int, whole: bool) -> Iterator[tuple[int, int]]:
    """The opcode and length of each record up to `end`, with `stream` at the start of its body.

    If the stream is `whole`, the last must end right there.
    """
    position = stream.tell()
    while position + _PREFIX.size <= end:
        opcode, length = _PREFIX.unpack(stream.read(_PREFIX.size))
        # No record has opcode 0. A power cut can leave a file with a tail of zeros.
        if opcode == 0 or position + _PREFIX.size + length > end:
            break
        position += _PREFIX.size + length
        if opcode in _NEEDED:
            require_bounded(length)
            yield opcode, length
        stream.seek(position)
    if whole and position != end:
        raise ValueError(_IMPOSSIBLE)


def _records_in(chunk: bytes) -> list[tuple[int, bytes]]:
    found, position, last, prefix = [], 0, len(chunk) - _PREFIX.size, _PREFIX.size
    while position <= last:
        opcode, length = _PREFIX.unpack_from(chunk, position)
        if not opcode:
            break
        position += prefix + length
        if opcode in _NEEDED:
            found.append((opcode, chunk[position - length : position]))
    if position != len(chunk):
        raise ValueError(_IMPOSSIBLE)
    return found


def _is_intact(file: int, size: int) -> bool:
    summary_start, _ = _FOOTER.unpack(os.pread(file, _FOOTER.size, size - _FOOTER.size))
    if not 0 < (end := summary_start - _DATA_END.size) < size - _FOOTER.size:
        return False
    crc = 0
    for start in range(0, end, _BLOCK_BYTES):
        crc = zlib.crc32(os.pread(file, min(_BLOCK_BYTES, end - start), start), crc)
    return (crc,) == _DATA_END.unpack(os.pread(file, _DATA_END.size, end))


def _index_heads(file: int, position: int) -> dict[int, bytes]:
    """By channel, how each of the message indexes at `position` begins."""
    heads = {}
    while (head := os.pread(file, _INDEX.size, position))[0] == Opcode.MESSAGE_INDEX:
        _, length, channel, _ = _INDEX.unpack(head)
        heads[channel], position = head, position + _PREFIX.size + length
    return heads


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
