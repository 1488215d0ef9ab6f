"""What two bags of the same episodes have in common."""

import hashlib
from collections import defaultdict

from skill_nodes.recording.decoding import decode
from skill_nodes.recording.episodes import Bag
from skill_nodes.recording.messages import typestore
from skill_nodes.recording.reader import read_messages


def without_episode_ids(bag, but=()):
    """By topic, each message's log time and a digest of its bytes. IDs are drawn at random.

    Of the topics that end in `but`, only the times count.
    """
    ids = [episode.to_bytes(8, "little") for episode in Bag(bag).results]
    topics = defaultdict(list)
    for message in read_messages(bag):
        data = message.data
        if message.type in typestore().fielddefs:  # rclpy leaves anything in the padding.
            data = bytes(typestore().serialize_cdr(decode(message), message.type))
        data = b"" if message.topic.endswith(but) else data
        for number, episode in enumerate(ids):
            data = data.replace(episode, number.to_bytes(8))
        topics[message.topic, message.type].append((message.time, hashlib.sha256(data).digest()))
    return dict(topics)
