"""What every storage format yields, and the bounds on unpacking it."""

import bz2
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import lz4.frame  # type: ignore[import-untyped]
import zstandard

MAX_RECORD_BYTES = 256 << 20
"""The most that one message or MCAP chunk may take in memory."""
MAX_EXPANSION = 1000
"""How many times its size a compressed file may take on disk."""
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_BLOCK_BYTES = 1 << 16
_OPENERS: dict[str, Any] = {"zstd": zstandard.open, "lz4": lz4.frame.open, "bz2": bz2.open}


class Schema(NamedTuple):
    """The definition of a message type and of those inside it, as a bag stores it."""

    encoding: str
    definition: bytes


class Channel(NamedTuple):
    """Announces a topic, which may never get a message."""

    topic: str
    type: str


class RawMessage(NamedTuple):
    """`time` is when it was recorded, in ns, and `data` is CDR. Some bags store no `schema`."""

    topic: str
    type: str
    time: int
    data: bytes
    schema: Schema | None = None


class PassedOver(NamedTuple):
    """Messages that were counted and not read."""

    topic: str
    messages: int


class CutShortError(Exception):
    """The file ends early. Everything that was read before this is sound."""


class TooLargeError(Exception):
    """Something went past a limit: a record, unless `problem` says otherwise."""

    def __init__(self, problem: str = "") -> None:
        super().__init__(problem or f"a record is over the limit of {MAX_RECORD_BYTES >> 20} MiB")


def require_bounded(size: int) -> None:
    if size > MAX_RECORD_BYTES:
        raise TooLargeError


def unpack(data: bytes, compression: str) -> bytes:
    """Decompress block by block, because the size that a frame states cannot be trusted."""
    if not compression:
        return data
    if compression not in _OPENERS:
        raise ValueError(f"unknown compression {compression!r}")
    unpacked = bytearray()
    with _OPENERS[compression](BytesIO(data)) as stream:
        while block := stream.read(_BLOCK_BYTES):
            unpacked += block
            require_bounded(len(unpacked))
    return bytes(unpacked)


def unpack_file(path: Path, target: Path) -> None:
    """Decompress a zstd file, as far as it goes."""
    limit = max(MAX_RECORD_BYTES, MAX_EXPANSION * path.stat().st_size)
    with path.open("rb") as packed, target.open("xb") as unpacked:
        stream = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        while block := stream.read(_BLOCK_BYTES):
            if unpacked.tell() + len(block) > limit:
                raise TooLargeError(
                    f"it unpacks to over {MAX_EXPANSION} times its size; "
                    "if you trust it, unpack it with `zstd -d`"
                )
            unpacked.write(block)
