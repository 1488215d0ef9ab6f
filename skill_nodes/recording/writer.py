"""Writes a rosbag2 folder: MCAP files and their metadata.yaml."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import NamedTuple, Self

from skill_nodes.errors import FaultError, InputError
from skill_nodes.recording import mcap_writer
from skill_nodes.recording.mcap_writer import Bytes, McapWriter, Times
from skill_nodes.recording.messages import EPISODE_TYPE, Topic, definition_of
from skill_nodes.recording.metadata import Split, offered_qos, write_metadata

SPLIT_BYTES = 256 << 20
"""A file of this size ends with its episode, and one of twice the size ends at once."""
_MAX_INDEX_BYTES = 1 << 20
"""Likewise for a file's index, which stays in memory and grows with every flush."""
_MAX_PENDING_BYTES = 4 << 20
_SYNC_PERIOD = 5.0
"""A flush syncs as well if the last sync is this old, in s."""


class Batch(NamedTuple):
    """Messages of one size: their log times, and a row of CDR for each."""

    topic: Topic
    times: Times
    rows: Bytes


def require_unused(folder: Path) -> None:
    """Stop unless a bag can be made at `folder` without overwriting anything."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is never overwritten; choose a new folder")


class BagWriter:
    """What was flushed survives a crash or a full disk, and what was synced a power cut too.

    Batches get chunks of their own, ahead of the single messages that were given with them. A
    reader can so pass over them.

    Attributes:
        counts: The number of messages on each topic.
        latest: The latest log time, in ns.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.counts: Counter[Topic] = Counter()
        self.latest = 0
        self._latched: dict[Topic, bytes] = {}
        self._unwritten: dict[Topic, bytes] = {}
        self._singles: list[tuple[int, int, bytes]] = []
        self._batches: list[tuple[int, Times, Bytes]] = []
        self._pending_bytes, self._episode_ended = 0, False
        self._splits: list[Split] = []
        self._synced, self._sync_due = 0, monotonic() + _SYNC_PERIOD
        try:
            require_unused(folder)
            folder.mkdir(parents=True, exist_ok=True)
            self._open()
        except OSError as error:
            problem = f"cannot create the bag {folder}: {error.strerror}; choose another folder"
            raise InputError(problem) from error
        with self._reporting():
            self._announce()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def latch(self, topic: Topic, data: bytes) -> None:
        """Add a message that holds from the next one on. Every later file begins with it too."""
        self._latched[topic] = self._unwritten[topic] = data

    def write(self, topic: Topic, data: bytes, time: int | None = None) -> None:
        """Add one CDR-encoded message, with its log time in ns or else just after the latest."""
        time = self.latest + 1 if time is None else time
        if self._split_due or self._unwritten:
            self._begin_at(time)
        self._add(topic, data, time)
        self._episode_ended |= topic.type == EPISODE_TYPE
        if topic.latched:
            self._latched[topic] = data
        if self._pending_bytes >= _MAX_PENDING_BYTES:
            self.flush()

    def write_batches(self, batches: list[Batch]) -> None:
        """Add messages in the order of their times. They all go into one file."""
        batches = [batch for batch in batches if len(batch.times)]
        self._begin_at(min(int(batch.times[0]) for batch in batches))
        for topic, times, rows in batches:
            self._batches.append((self._channel(topic), times, rows))
            self.counts[topic] += len(times)
            self.latest = max(self.latest, int(times[-1]))
            self._pending_bytes += rows.nbytes
        if self._pending_bytes >= _MAX_PENDING_BYTES:
            self.flush()

    def flush(self) -> None:
        with self._reporting():
            self._write_pending()
        if monotonic() >= self._sync_due:
            self.sync()

    def sync(self) -> None:
        """Wait until every message is on the disk."""
        if self._synced < self.counts.total():
            with self._reporting():
                self._write_pending()
                os.fsync(self._file.fileno())
        self._synced, self._sync_due = self.counts.total(), monotonic() + _SYNC_PERIOD

    def close(self) -> None:
        if not self._file.closed:
            self._write_latched(self.latest)
            with self._reporting():
                self._finish()
                write_metadata(self.folder, self._splits, self.counts)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._file.raw.close()  # Drops what is buffered, which could not be written anyway.
            raise FaultError(
                f"cannot write to {self.folder}: {error.strerror}; "
                "the episodes that were finished before can still be read"
            ) from error

    def _begin_at(self, time: int) -> None:
        """A file is begun only for a message, so that no bag ends with an empty one."""
        if self._split_due:
            with self._reporting():
                self._finish()
                self._open()
                self._announce()
            self._unwritten = dict(self._latched)
        self._write_latched(time)

    def _write_latched(self, time: int) -> None:
        unwritten, self._unwritten = self._unwritten, {}
        for topic, data in unwritten.items():
            self._add(topic, data, time)

    def _add(self, topic: Topic, data: bytes, time: int) -> None:
        self._singles.append((self._channels.get(topic) or self._channel(topic), time, data))
        self.counts[topic] += 1
        self.latest = max(self.latest, time)
        self._pending_bytes += len(data)

    def _channel(self, topic: Topic) -> int:
        if topic not in self._channels:
            metadata = {"offered_qos_profiles": offered_qos(topic)}
            with self._reporting():
                self._channels[topic] = self._mcap.add_channel(
                    f"/{topic.name}", topic.type, definition_of(topic.type), metadata
                )
        return self._channels[topic]

    def _write_pending(self) -> None:
        batches, self._batches, singles, self._singles = self._batches, [], self._singles, []
        if batches:
            self._mcap.write(mcap_writer.by_time(batches))
        if singles:
            self._mcap.write(mcap_writer.in_turn(singles))
        self._file.flush()
        if self._pending_bytes >= _MAX_PENDING_BYTES and sys.platform == "linux":
            # This sets the disk to work now. Otherwise a sync would wait for seconds of images.
            os.posix_fadvise(self._file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        fullness = max(self._mcap.size / SPLIT_BYTES, self._mcap.index_size / _MAX_INDEX_BYTES)
        self._split_due |= fullness >= (1 if self._episode_ended else 2)
        self._pending_bytes, self._episode_ended = 0, False

    def _open(self) -> None:
        self._name = f"bag_{len(self._splits)}.mcap"
        self._file = (self.folder / self._name).open("xb")
        self._mcap = McapWriter(self._file)
        self._channels: dict[Topic, int] = {}
        self._split_due = False

    def _announce(self) -> None:
        """List the files, so that a lost one shows. Only a closed bag counts its messages."""
        self._file.flush()
        names = [*(split.name for split in self._splits), self._name]
        write_metadata(self.folder, list(map(Split, names)), {})

    def _finish(self) -> None:
        self._write_pending()
        self._mcap.finish()
        self._file.flush()
        # Or a power cut could leave metadata that counts more than the file holds.
        os.fsync(self._file.fileno())
        self._file.close()
        extent = self._mcap.extent or (0, 0)
        self._splits.append(Split(self._name, self._mcap.counts.total(), *extent))
