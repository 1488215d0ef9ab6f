"""Writes the forms that `ros2 bag record` can leave, with no code of ours."""

import sqlite3
from contextlib import closing
from itertools import islice, pairwise

import numpy as np
import zstandard
from mcap.writer import CompressionType, Writer
from ruamel.yaml import YAML

from skill_nodes.recording.messages import EPISODE_TYPE
from skill_nodes.recording.reader import read_messages

# The schema of the oldest releases; later ones only add to it.
TABLES = """
CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL,
    serialization_format TEXT NOT NULL);
CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER NOT NULL,
    timestamp INTEGER NOT NULL, data BLOB NOT NULL);
CREATE INDEX timestamp_idx ON messages (timestamp ASC);
"""


def first_episodes(bag, count):
    """Those that lie within `count` messages, as `ros2 bag record` has them: without the world."""
    steps = (m for m in read_messages(bag) if m.topic.startswith(("/skills/", "/sequencer/")))
    kept = list(islice(steps, count))
    while kept[-1].type != EPISODE_TYPE:
        kept.pop()
    return kept


def write_bag(
    folder, messages, storage="mcap", *, splits=1, zstd=None, version=9, silent=(), **options
):
    """`messages` are (topic, type, time, data). `silent` topics are (topic, type) and get none.

    No definitions are stored.
    """
    folder.mkdir(parents=True)
    topics = list(dict.fromkeys([*(message[:2] for message in messages), *silent]))
    if zstd == "message":
        messages = [(*message[:3], zstandard.compress(message[3])) for message in messages]
    names = []
    ends = np.linspace(0, len(messages), splits + 1).astype(int)
    for number, (start, end) in enumerate(pairwise(ends)):
        path = folder / f"take_{number}.{storage}"
        {"mcap": write_mcap, "db3": write_db3}[storage](
            path, topics, messages[start:end], **options
        )
        if zstd == "file":
            packed = zstandard.compress(path.read_bytes())
            path.unlink()
            path = path.with_name(f"{path.name}.zstd")
            path.write_bytes(packed)
        names.append(path.name)
    if version:
        counted = [
            {
                "topic_metadata": {"name": name, "type": kind, "serialization_format": "cdr"},
                "message_count": sum(message[0] == name for message in messages),
            }
            for name, kind in topics
        ]
        information = {
            "version": version,
            "storage_identifier": "sqlite3" if storage == "db3" else storage,
            "relative_file_paths": [f"take/{name}" if version < 4 else name for name in names],
            "message_count": len(messages),
            "topics_with_message_count": counted,
        }
        if zstd:
            information |= {"compression_format": "zstd", "compression_mode": zstd.upper()}
        YAML().dump({"rosbag2_bagfile_information": information}, folder / "metadata.yaml")
    return folder


def write_mcap(path, topics, messages, compression=CompressionType.NONE, **options):
    with path.open("wb") as file:
        writer = Writer(file, compression=compression, **{"chunk_size": 4096, **options})
        writer.start(profile="ros2")
        channels = {
            name: writer.register_channel(name, "cdr", writer.register_schema(kind, "", b""))
            for name, kind in topics
        }
        for topic, _, time, data, *_ in messages:
            writer.add_message(channels[topic], time, data, time)
        writer.finish()


def write_db3(path, topics, messages):
    with closing(sqlite3.connect(path)) as database:
        fill(database, topics, messages)


def fill(database, topics, messages):
    database.executescript(f"PRAGMA synchronous = OFF; {TABLES}")
    ids = {name: number for number, (name, _) in enumerate(topics, 1)}
    database.executemany("INSERT INTO topics VALUES (NULL, ?, ?, 'cdr')", topics)
    rows = [(ids[topic], time, data) for topic, _, time, data, *_ in messages]
    database.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)
    database.commit()
