"""Writes the metadata.yaml of a rosbag2 folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from skill_nodes.files import sync
from skill_nodes.recording.messages import Topic, store_of
from skill_nodes.recording.storage.folder import METADATA

# The last version in which QoS profiles are text. Jazzy and later read it.
_VERSION = 8
_QOS = """\
- history: 1
  depth: {depth}
  reliability: 1
  durability: {durability}
  deadline: {never}
  lifespan: {never}
  liveliness: 1
  liveliness_lease_duration: {never}
  avoid_ros_namespace_conventions: false"""
_NEVER = "{sec: 9223372036, nsec: 854775807}"
_TRANSIENT_LOCAL, _VOLATILE = 1, 2


class Split(NamedTuple):
    """One storage file, with its earliest and its latest log time in ns."""

    name: str
    messages: int = 0
    first: int = 0
    last: int = 0


def offered_qos(topic: Topic) -> str:
    """With which `ros2 bag play` publishes it: reliably, keeping the last messages."""
    depth, durability = (1, _TRANSIENT_LOCAL) if topic.latched else (100, _VOLATILE)
    return _QOS.format(depth=depth, durability=durability, never=_NEVER)


def write_metadata(folder: Path, splits: Sequence[Split], counts: Mapping[Topic, int]) -> None:
    topics = [
        {
            "topic_metadata": {
                "name": f"/{topic.name}",
                "type": topic.type,
                "serialization_format": "cdr",
                "offered_qos_profiles": offered_qos(topic),
                "type_description_hash": store_of(topic.type).hash_rihs01(topic.type),
            },
            "message_count": count,
        }
        for topic, count in counts.items()
    ]
    information = {
        "version": _VERSION,
        "storage_identifier": "mcap",
        "ros_distro": "jazzy",
        **_extent(splits),
        "topics_with_message_count": topics,
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": [split.name for split in splits],
        "files": [{"path": split.name, **_extent([split])} for split in splits],
        "custom_data": None,
    }
    yaml = YAML()
    yaml.width = 1000
    draft = folder / f"{METADATA}.part"
    yaml.dump({"rosbag2_bagfile_information": information}, draft)
    sync(draft)
    draft.replace(folder / METADATA)
    sync(folder)


def _extent(splits: Sequence[Split]) -> dict[str, Any]:
    first = min((split.first for split in splits if split.messages), default=0)
    last = max(split.last for split in splits)
    return {
        "starting_time": {"nanoseconds_since_epoch": first},
        "duration": {"nanoseconds": last - first},
        "message_count": sum(split.messages for split in splits),
    }
