"""Bags whose messages are laid out otherwise than today's."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from skill_nodes.recording import decoding, messages
from skill_nodes.recording.episodes import Bag
from skill_nodes.recording.reader import read_messages
from skill_nodes.recording.storage.records import RawMessage, Schema
from tests.released.conftest import FILES
from tests.support import REPOSITORY, refusal

ORIGINAL = FILES / "bags/local"
DEFINITIONS = REPOSITORY / "ros_ws/src/skill_interfaces/msg"


def rewritten(folder, old, new, plugin=StoragePlugin.MCAP):
    """The original bag, written by another library with `old` in the definitions changed."""
    types = get_types_from_msg("string data", messages.TEXT_TYPE)
    for name in ("Episode", "Outcome", "Reading", "SkillRun", "Step"):
        text = (DEFINITIONS / f"{name}.msg").read_text().replace(old, new)
        text = text.partition("string model ")[0]  # The original does not say which model ran.
        text = text.replace("uint32 cause\n", "")
        text = text.partition("float64[] stamps")[0]
        types |= get_types_from_msg(text, f"skill_interfaces/msg/{name}")
    store = get_typestore(Stores.EMPTY)
    store.register(types)
    with Writer(folder, version=9, storage_plugin=plugin) as writer:
        links = {}
        for raw in read_messages(ORIGINAL):
            if raw.topic not in links:
                links[raw.topic] = writer.add_connection(raw.topic, raw.type, typestore=store)
            message = decoding.decode(raw)
            fields = {name: getattr(message, name) for name in dir(message) if name[0] != "_"}
            fields |= {"judged": True, "operator": "nobody"}
            data = store.serialize_cdr(SimpleNamespace(**fields), raw.type)
            writer.write(links[raw.topic], raw.time, data)
    return folder


@pytest.mark.parametrize("plugin", StoragePlugin)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("uint64 seed", "string operator\nuint64 seed"),
        ("float64[] action", "string operator\nfloat64[] action"),
        ("uint32 ticks", "uint64 ticks"),
        ("uint64 id\nuint64 seed", "uint64 seed\nuint64 id"),
    ],
)
def test_a_bag_is_decoded_by_its_own_definitions(tmp_path, old, new, plugin):
    changed, original = Bag(rewritten(tmp_path / "bag", old, new, plugin)), Bag(ORIGINAL)

    assert changed.results == original.results
    for run, expected in zip(changed.runs("align"), original.runs("align"), strict=True):
        assert run.actions.tolist() == expected.actions.tolist()


def test_a_field_that_was_added_since_gets_its_value(tmp_path, monkeypatch):
    bag = rewritten(tmp_path / "bag", "float64 score\n", "")
    assert "has no field 'score'" in refusal("bag", "info", bag)

    added = decoding.AddedField(messages.EPISODE_TYPE, "score", 0.5)
    monkeypatch.setattr(decoding, "ADDED_FIELDS", (*decoding.ADDED_FIELDS, added))

    expected = {id: replace(result, score=0.5) for id, result in Bag(ORIGINAL).results.items()}
    assert Bag(bag).results == expected


def test_a_definition_may_be_in_idl():
    idl = "module std_msgs { module msg { struct String { uint32 count; string data; }; }; };"
    schema = Schema("ros2idl", f"{'=' * 80}\nIDL: {messages.TEXT_TYPE}\n{idl}\n".encode())
    data = b"\0\1\0\0\7\0\0\0\3\0\0\0hi\0"

    assert decoding.decode(RawMessage("/say", messages.TEXT_TYPE, 0, data, schema)).data == "hi"
