"""Writes an indexed MCAP file, a chunk at a time.

The `mcap` package writes the records around the messages. Its `Writer` takes the messages one by
one, which for all the topics of a tick costs more than simulating that tick.
"""

import struct
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import IO, NamedTuple, TypeAlias

import numpy as np
import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from skill_nodes.recording.storage.mcap_file import LIBRARY, MAGIC

Times: TypeAlias = NDArray[np.int64]
"""In ns."""
Bytes: TypeAlias = NDArray[np.uint8]

CHUNK_BYTES = 1 << 20
_MESSAGE = struct.Struct("<BQH4xQQ")
"""A message record up to its data: opcode, length, channel, log time and publish time."""
_LENGTH_ENDS, _TIMES_BEGIN = 9, 15
_INDEX = struct.Struct("<BQHI")
"""A message index up to its entries: opcode, length, channel and the length of the entries."""


class MessageRecords(NamedTuple):
    """Records that lie one after another in `content`, each up to its entry in `ends`."""

    content: memoryview
    channels: NDArray[np.int64]
    times: Times
    ends: NDArray[np.int64]

    def chunks(self) -> Iterator["MessageRecords"]:
        """In parts of about `CHUNK_BYTES`."""
        starts = np.concatenate([[0], self.ends])
        cuts = np.flatnonzero(np.diff(starts[:-1] // CHUNK_BYTES)) + 1
        for first, stop in pairwise([0, *cuts.tolist(), len(self.ends)]):
            part, begin = slice(first, stop), starts[first]
            content = self.content[begin : starts[stop]]
            yield MessageRecords(
                content, self.channels[part], self.times[part], self.ends[part] - begin
            )


def in_turn(messages: Sequence[tuple[int, int, bytes]]) -> MessageRecords:
    """Messages of any size, each as its channel, time and data, in the order given."""
    rest, opcode = _MESSAGE.size - _LENGTH_ENDS, int(Opcode.MESSAGE)
    packed = [
        _MESSAGE.pack(opcode, rest + len(data), channel, time, time) + data
        for channel, time, data in messages
    ]
    channels, times, _ = zip(*messages, strict=True)
    ends = np.cumsum(list(map(len, packed)))
    return MessageRecords(memoryview(b"".join(packed)), np.array(channels), np.array(times), ends)


def by_time(batches: Sequence[tuple[int, Times, Bytes]]) -> MessageRecords:
    """Batches, each as its channel, times and a row of data per message, merged by time."""
    counts = [len(times) for _, times, _ in batches]
    times = np.concatenate([times for _, times, _ in batches])
    channels = np.repeat([channel for channel, _, _ in batches], counts)
    sizes = np.repeat([_MESSAGE.size + rows.shape[1] for _, _, rows in batches], counts)
    order = np.argsort(times, kind="stable")
    ends = np.cumsum(sizes[order])
    starts = np.empty_like(ends)
    starts[order] = ends - sizes[order]
    content = np.empty(ends[-1], np.uint8)

    def put(places: NDArray[np.int64], rows: Bytes) -> None:
        sliding_window_view(content, rows.shape[-1], writeable=True)[places] = rows

    for (channel, _, rows), own in zip(
        batches, np.split(starts, np.cumsum(counts[:-1], dtype=int)), strict=True
    ):
        length = _MESSAGE.size - _LENGTH_ENDS + rows.shape[1]
        put(own, np.frombuffer(_MESSAGE.pack(Opcode.MESSAGE, length, channel, 0, 0), np.uint8))
        put(own + _MESSAGE.size, rows)
    put(starts + _TIMES_BEGIN, np.column_stack([times, times]).astype("<u8").view(np.uint8))
    return MessageRecords(content.data, channels[order], times[order], ends)


class McapWriter:
    """Writes to the new `file`. Schemas and channels lie outside the chunks.

    Attributes:
        size: Of the file so far, in bytes.
        counts: The number of messages on each channel.
        extent: The earliest and the latest log time, in ns. None without messages.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.size = 0
        self.counts: Counter[int] = Counter()
        self.extent: tuple[int, int] | None = None
        self._file, self._crc = file, 0
        self._schemas: dict[str, records.Schema] = {}
        self._channels: list[records.Channel] = []
        self._chunk_index, self._chunk_count = bytearray(), 0
        # The numbers of a world hardly shrink, and higher levels only take longer to find that out.
        self._compressor = zstandard.ZstdCompressor(level=1)
        self._put(MAGIC + _serialized([records.Header("ros2", LIBRARY)]))

    @property
    def index_size(self) -> int:
        """Of what is kept in memory until `finish`, in bytes."""
        return len(self._chunk_index)

    def add_channel(
        self, topic: str, message_type: str, definition: str, metadata: dict[str, str]
    ) -> int:
        if message_type not in self._schemas:
            number = len(self._schemas) + 1
            schema = records.Schema(number, definition.encode(), "ros2msg", message_type)
            self._schemas[message_type] = schema
            self._put(_serialized([schema]))
        number, schema_id = len(self._channels) + 1, self._schemas[message_type].id
        self._channels.append(records.Channel(number, topic, "cdr", metadata, schema_id))
        self._put(_serialized(self._channels[-1:]))
        return number

    def write(self, messages: MessageRecords) -> None:
        for chunk in messages.chunks():
            self._write_chunk(chunk)

    def finish(self) -> None:
        """Write the summary, which makes the file whole."""
        self._put(_serialized([records.DataEnd(self._crc)]))
        first, last = self.extent or (0, 0)
        statistics = records.Statistics(
            attachment_count=0,
            channel_count=len(self._channels),
            channel_message_counts=self.counts,
            chunk_count=self._chunk_count,
            message_count=self.counts.total(),
            message_end_time=last,
            message_start_time=first,
            metadata_count=0,
            schema_count=len(self._schemas),
        )
        groups = {
            Opcode.SCHEMA: _serialized(self._schemas.values()),
            Opcode.CHANNEL: _serialized(self._channels),
            Opcode.STATISTICS: _serialized([statistics]),
            Opcode.CHUNK_INDEX: bytes(self._chunk_index),
        }
        summary_start, self._crc, offsets = self.size, 0, []
        for opcode, group in groups.items():
            if group:
                offsets.append(records.SummaryOffset(opcode, self.size, len(group)))
                self._put(group)
        footer = records.Footer(summary_start, self.size, summary_crc=0)
        self._put(_serialized([*offsets, footer])[:-4])  # The checksum covers all but itself.
        self._put(self._crc.to_bytes(4, "little") + MAGIC)

    def _write_chunk(self, chunk: MessageRecords) -> None:
        first, last, start = int(chunk.times.min()), int(chunk.times.max()), self.size
        data, size = self._compressor.compress(chunk.content), len(chunk.content)
        record = records.Chunk("zstd", data, last, first, zlib.crc32(chunk.content), size)
        self._put(_serialized([record]))
        end, indexes = self.size, {}
        entries = np.column_stack([chunk.times, np.append(0, chunk.ends[:-1])]).astype("<u8")
        for channel in np.flatnonzero(np.bincount(chunk.channels)).tolist():
            own, indexes[channel] = entries.compress(chunk.channels == channel, 0), self.size
            length = _INDEX.size - _LENGTH_ENDS + own.nbytes
            self._put(_INDEX.pack(Opcode.MESSAGE_INDEX, length, channel, own.nbytes))
            self._put(own.tobytes())
            self.counts[channel] += len(own)
        index = records.ChunkIndex(
            chunk_length=end - start,
            chunk_start_offset=start,
            compression="zstd",
            compressed_size=len(data),
            message_end_time=last,
            message_index_length=self.size - end,
            message_index_offsets=indexes,
            message_start_time=first,
            uncompressed_size=size,
        )
        self._chunk_index += _serialized([index])
        self._chunk_count += 1
        earliest, latest = self.extent or (first, last)
        self.extent = min(earliest, first), max(latest, last)

    def _put(self, data: bytes) -> None:
        self._file.write(data)
        self.size += len(data)
        self._crc = zlib.crc32(data, self._crc)


def _serialized(parts: Iterable[records.McapRecord]) -> bytes:
    builder = RecordBuilder()
    for record in parts:
        record.write(builder)
    return bytes(builder.end())
