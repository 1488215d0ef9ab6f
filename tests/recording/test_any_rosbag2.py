import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.writer import CompressionType
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from skill_nodes.errors import InputError
from skill_nodes.recording import messages
from skill_nodes.recording.decoding import decode
from skill_nodes.recording.episodes import Bag, read_runs
from skill_nodes.recording.reader import read_messages
from skill_nodes.recording.storage import records
from tests.recording.rosbag2_forms import fill, first_episodes, write_bag
from tests.support import REPOSITORY, cli, cli_json, refusal

MESSAGES = [
    (*topic, 1000 + number, b"\0\1\0\0" + number.to_bytes(4) * 20, None)
    for number in range(600)
    for topic in [("/odd", "acme/msg/Odd") if number % 3 else ("/camera", "acme/msg/Image")]
]
SILENT = ("/silent", "std_msgs/msg/Empty")
COUNTS = {"/camera": 200, "/odd": 400, "/silent": 0}
FORMS = {
    "mcap": {},
    "mcap without chunks": {"use_chunking": False},
    "mcap with lz4 chunks": {"compression": CompressionType.LZ4},
    "mcap with zstd chunks": {"compression": CompressionType.ZSTD},
    "mcap, split, zstd per file": {"splits": 12, "zstd": "file"},
    "mcap, split, zstd per message, no metadata": {"splits": 12, "zstd": "message", "version": 0},
    "sqlite3": {"storage": "db3", "version": 5},
    "sqlite3, split, old metadata": {"storage": "db3", "splits": 12, "version": 2},
    "sqlite3, zstd per file, no metadata": {"storage": "db3", "zstd": "file", "version": 0},
    "sqlite3, zstd per message": {"storage": "db3", "zstd": "message"},
}
forms = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
storages = pytest.mark.parametrize("storage", ["mcap", "db3"])


def snapshot(folder):
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    return files, folder.stat().st_mtime_ns


@pytest.fixture(scope="module")
def steps(align_bag):
    """The first few episodes, under a namespace as a robot would have them."""
    kept = first_episodes(align_bag, 400)
    return [message._replace(topic=f"/cell{message.topic}") for message in kept]


@forms
def test_every_form_gives_every_message_in_order_and_is_left_untouched(tmp_path, form):
    bag = write_bag(tmp_path / "a bag? #1 100%", MESSAGES, silent=[SILENT], **form)
    before = snapshot(bag)

    info = cli_json("bag", "info", bag)

    assert list(read_messages(bag)) == MESSAGES
    assert (info["topics"], info["types"]["/odd"]) == (COUNTS, "acme/msg/Odd")
    assert len(info["warnings"]) == (form.get("version") == 0)
    assert snapshot(bag) == before


@forms
def test_our_steps_read_from_every_form(tmp_path, align_bag, steps, form):
    bag = write_bag(tmp_path / "bag", [*MESSAGES[:9], *steps], **form)
    original = Bag(align_bag)

    runs = list(read_runs([bag], original.specs["align"]))

    assert len(runs) == Counter(message.type for message in steps)[messages.EPISODE_TYPE] > 2
    for run, expected in zip(runs, original.runs("align"), strict=False):
        assert np.array_equal(run.actions, expected.actions)
        assert run.result == expected.result


def test_steps_out_of_order_make_whole_runs_and_a_lost_one_makes_a_partial_run(tmp_path, steps):
    shuffled = [steps[index] for index in np.random.default_rng(0).permutation(len(steps))]
    whole = cli_json("bag", "info", write_bag(tmp_path / "whole", steps))
    lossy = cli_json("bag", "info", write_bag(tmp_path / "lossy", steps[:5] + steps[6:]))
    mixed = cli_json("bag", "info", write_bag(tmp_path / "shuffled", shuffled))

    assert {**mixed, "bags": whole["bags"]} == whole
    assert (whole["partial_episodes"], lossy["partial_episodes"]) == (0, 1)


@pytest.mark.parametrize("mode", [CompressionMode.FILE, CompressionMode.MESSAGE])
@pytest.mark.parametrize("plugin", StoragePlugin)
def test_what_another_library_wrote_reads(tmp_path, plugin, mode):
    writer = Writer(tmp_path / "bag", version=9, storage_plugin=plugin)
    writer.set_compression(mode, CompressionFormat.ZSTD)
    with writer:
        link = writer.add_connection("/say", messages.TEXT_TYPE, typestore=messages.typestore())
        writer.write(link, 7, b"\0\1\0\0\3\0\0\0hi\0")

    [message] = read_messages(tmp_path / "bag")

    assert (message.time, decode(message).data) == (7, "hi")


@pytest.mark.parametrize(
    ("name", "total"), [("wbag", 6074), ("talker", 20), ("mcap_zstd", 6), ("db3_zstd", 6)]
)
def test_public_bags_match_their_own_metadata(name, total):
    bag = REPOSITORY.parent / "shared" / "bags" / name
    if not bag.exists():
        pytest.skip("the public sample bags are not beside the checkout")

    info = cli_json("bag", "info", bag)

    assert (sum(info["topics"].values()), info["warnings"]) == (total, [])


@storages
def test_one_storage_file_is_read_alone(tmp_path, storage):
    bag = write_bag(tmp_path / "bag", MESSAGES, storage, splits=3, zstd="file")

    assert sum(cli_json("bag", "info", bag / f"take_1.{storage}.zstd")["topics"].values()) == 200
    assert sum(cli_json("bag", "info", bag / "metadata.yaml")["topics"].values()) == 600


@pytest.mark.parametrize("text", [b"", b"\xff\0\1", b"a: [", b"rosbag2_bagfile_information: 3"])
def test_damaged_metadata_costs_only_a_warning(tmp_path, text):
    bag = write_bag(tmp_path / "bag", MESSAGES, splits=11)
    (bag / "metadata.yaml").write_bytes(text)

    assert list(read_messages(bag)) == MESSAGES
    assert "metadata.yaml cannot be read" in cli("bag", "info", bag).out


def test_stale_metadata_is_reported_and_the_files_count(tmp_path):
    bag = write_bag(tmp_path / "bag", MESSAGES, splits=12)
    shutil.copy(write_bag(tmp_path / "early", MESSAGES[:50]) / "metadata.yaml", bag)
    holed = write_bag(tmp_path / "holed", MESSAGES, splits=3)
    (holed / "take_1.mcap").unlink()

    assert list(read_messages(bag)) == MESSAGES
    assert "counts 50 messages, but the files hold 600" in cli("bag", "info", bag).out
    assert "lists take_1.mcap, which the folder lacks" in cli("bag", "info", holed).out


def test_a_split_left_in_both_forms_is_read_once_from_the_whole_one(tmp_path):
    crashed = write_bag(tmp_path / "crashed", MESSAGES, version=0)
    plain = (crashed / "take_0.mcap").read_bytes()
    (crashed / "take_0.mcap.zstd").write_bytes(zstandard.compress(plain)[:100])
    played = write_bag(tmp_path / "played", MESSAGES, zstd="file")
    (played / "take_0.mcap").write_bytes(plain[:9000])

    assert list(read_messages(crashed)) == list(read_messages(played)) == MESSAGES


@storages
def test_a_file_cut_anywhere_gives_a_sound_beginning(tmp_path, storage):
    path = write_bag(tmp_path / "bag", MESSAGES, storage) / f"take_0.{storage}"
    content = path.read_bytes()

    @given(st.integers(0, len(content) - 1))
    def check(length):
        path.write_bytes(content[:length])
        read = list(read_messages(path))
        assert read == MESSAGES[: len(read)]
        assert len(read) >= 600 * length / len(content) - 150

    check()
    path.with_name("metadata.yaml").unlink()
    assert "was never closed" in cli("bag", "info", path).out


@storages
def test_a_compressed_file_cut_short_gives_a_sound_beginning(tmp_path, storage):
    noise = np.random.default_rng(0)
    written = [(*message[:3], message[3] + noise.bytes(1000), None) for message in MESSAGES]
    path = write_bag(tmp_path / "bag", written, storage, zstd="file") / f"take_0.{storage}.zstd"
    path.write_bytes(path.read_bytes()[:400_000])

    read = list(read_messages(path))

    assert 200 < len(read) < 600
    assert read == written[: len(read)]


@storages
def test_a_changed_byte_never_gives_a_traceback(tmp_path, storage):
    path = write_bag(tmp_path / "bag", MESSAGES[:60], storage) / f"take_0.{storage}"
    content = path.read_bytes()

    @settings(max_examples=25)
    @given(st.integers(0, len(content) - 1), st.integers(0, 255))
    def check(index, value):
        path.write_bytes(content[:index] + bytes([value]) + content[index + 1 :])
        assert cli("bag", "info", path).status in (0, 2)

    check()


def test_messages_left_in_a_write_ahead_log_are_read(tmp_path):
    (tmp_path / "live").mkdir()
    with closing(sqlite3.connect(tmp_path / "live" / "take_0.db3")) as database:
        database.execute("PRAGMA journal_mode = WAL")
        fill(database, list({message[:2] for message in MESSAGES}), MESSAGES)
        bag = shutil.copytree(tmp_path / "live", tmp_path / "crashed")
    before = snapshot(bag)

    assert list(read_messages(bag)) == MESSAGES
    assert snapshot(bag) == before


@pytest.mark.parametrize(
    "form",
    [
        {"compression": CompressionType.ZSTD},
        {"compression": CompressionType.LZ4},
        {"zstd": "message"},
        {"zstd": "file", "storage": "db3"},
    ],
    ids=["zstd chunk", "lz4 chunk", "message", "file"],
)
def test_unpacking_stops_at_the_limit(tmp_path, monkeypatch, form):
    bag = write_bag(tmp_path / "bag", [("/zeros", "acme/msg/Image", 0, bytes(1 << 22))], **form)
    monkeypatch.setattr(records, "MAX_RECORD_BYTES", 1 << 20)
    monkeypatch.setattr(records, "MAX_EXPANSION", 10)

    with pytest.raises(InputError, match=r"over the limit of 1 MiB|over 10 times its size"):
        list(read_messages(bag))


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("x.mcap", "not begin like an MCAP"),
        ("x.db3", "not begin like a sqlite3"),
        ("x.db3.zstd", "is damaged"),
        ("x.bag", "ROS 1"),
        ("x.txt", "holds no bag"),
    ],
)
def test_what_is_no_bag_is_refused(tmp_path, name, problem):
    (tmp_path / name).write_text("just some text, and enough of it for a header")

    assert problem in refusal("bag", "info", tmp_path / name)
