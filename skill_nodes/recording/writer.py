"""Writes a rosbag2 folder: one MCAP file and its metadata.yaml."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from mcap.writer import Writer
from ruamel.yaml import YAML

from skill_nodes.errors import FaultError, InputError
from skill_nodes.files import sync
from skill_nodes.recording.messages import Topic, typestore

_FILE_NAME = "bag_0.mcap"
# The last version in which QoS profiles are text. Jazzy and later read it.
_METADATA_VERSION = 8
_SYNC_PERIOD = 5.0
"""A flush syncs as well if the last sync is this old, in s."""


def require_unused(folder: Path) -> None:
    """Stop unless a bag can be made at `folder` without overwriting anything."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is never overwritten; choose a new folder")


class BagWriter:
    """What was flushed survives a crash or a full disk, and what was synced a power cut too."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.counts: Counter[Topic] = Counter()
        self._channels: dict[Topic, int] = {}
        self._first = self._last = time.time_ns()
        self._synced, self._sync_due = 0, time.monotonic() + _SYNC_PERIOD
        try:
            require_unused(folder)
            folder.mkdir(parents=True, exist_ok=True)
            self._file = (folder / _FILE_NAME).open("xb")
        except OSError as error:
            problem = f"cannot create the bag {folder}: {error.strerror}; choose another folder"
            raise InputError(problem) from error
        self._mcap = Writer(self._file)
        self._mcap.start(profile="ros2", library="skill-nodes")
        with self._reporting():
            self._mcap.flush()
            self._write_metadata()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def write(self, topic: Topic, data: bytes) -> None:
        """Add one CDR-encoded message."""
        if topic not in self._channels:
            definition, _ = typestore().generate_msgdef(topic.type, ros_version=2)
            schema = self._mcap.register_schema(topic.type, "ros2msg", definition.encode())
            self._channels[topic] = self._mcap.register_channel(
                f"/{topic.name}", "cdr", schema, {"offered_qos_profiles": ""}
            )
        # Readers sort by time, so it must not go back when the system clock does.
        self._last = max(time.time_ns(), self._last + 1)
        with self._reporting():
            self._mcap.add_message(self._channels[topic], self._last, data, self._last)
        self.counts[topic] += 1

    def flush(self) -> None:
        with self._reporting():
            self._mcap.flush()
        if time.monotonic() >= self._sync_due:
            self.sync()

    def sync(self) -> None:
        """Wait until every message is on the disk."""
        if self._synced < self.counts.total():
            with self._reporting():
                self._mcap.flush()
                os.fsync(self._file.fileno())
        self._synced, self._sync_due = self.counts.total(), time.monotonic() + _SYNC_PERIOD

    def close(self) -> None:
        if not self._file.closed:
            with self._reporting():
                self._mcap.finish()
                self._file.flush()
                # Or a power cut could leave metadata that counts more than the file holds.
                os.fsync(self._file.fileno())
                self._file.close()
                self._write_metadata()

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

    def _write_metadata(self) -> None:
        def extent() -> dict[str, Any]:
            return {
                "starting_time": {"nanoseconds_since_epoch": self._first},
                "duration": {"nanoseconds": self._last - self._first},
                "message_count": self.counts.total(),
            }

        topics = [
            {
                "topic_metadata": {
                    "name": f"/{topic.name}",
                    "type": topic.type,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": "",
                    "type_description_hash": typestore().hash_rihs01(topic.type),
                },
                "message_count": count,
            }
            for topic, count in self.counts.items()
        ]
        information = {
            "version": _METADATA_VERSION,
            "storage_identifier": "mcap",
            "ros_distro": "jazzy",
            **extent(),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [_FILE_NAME],
            "files": [{"path": _FILE_NAME, **extent()}],
            "custom_data": None,
        }
        yaml = YAML()
        yaml.width = 200
        draft = self.folder / "metadata.yaml.part"
        yaml.dump({"rosbag2_bagfile_information": information}, draft)
        sync(draft)
        draft.replace(self.folder / "metadata.yaml")
        sync(self.folder)
