"""A bag that has lost a part is refused. One that a crash cut short gives what it finished."""

import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.opcode import Opcode
from mcap.reader import make_reader

from skill_nodes.errors import InputError
from skill_nodes.recording import messages
from skill_nodes.recording.episodes import Bag, read_runs
from skill_nodes.recording.writer import BagWriter
from tests.recording.rosbag2_forms import first_episodes, write_bag
from tests.support import cli, cli_json, refusal

storages = pytest.mark.parametrize("storage", ["mcap", "db3"])
few = settings(max_examples=12, derandomize=True, deadline=None)


@pytest.fixture(scope="module")
def recorded(align_bag):
    """The first few episodes."""
    return first_episodes(align_bag, 200)


@pytest.fixture(scope="module")
def episodes(align_bag):
    spec = Bag(align_bag).specs["align"]
    return lambda *paths: [run.episode for run in read_runs(paths, spec)]


@storages
@pytest.mark.parametrize("splits", [1, 3])
def test_a_closed_bag_cut_anywhere_is_whole_or_refused(
    tmp_path, recorded, episodes, storage, splits
):
    bag = write_bag(tmp_path / "bag", recorded, storage, splits=splits)
    whole, files = episodes(bag), sorted(bag.glob("take_*"))
    refused = []

    @few
    @given(st.sampled_from(files), st.floats(0, 1), st.booleans())
    def check(file, share, by_file):
        content = file.read_bytes()
        os.truncate(file, int(share * len(content)))
        try:
            assert episodes(*files if by_file and splits == 1 else [bag]) == whole
        except InputError as error:
            refused.append(str(error))
        finally:
            file.write_bytes(content)

    check()
    assert refused
    assert all("copy the bag again" in message for message in refused)


@storages
@pytest.mark.parametrize(("version", "lost"), [(9, 0), (9, 1), (9, 2), (0, 1)])
def test_a_missing_split_is_named(tmp_path, recorded, episodes, storage, version, lost):
    bag = write_bag(tmp_path / "bag", recorded, storage, splits=3, version=version)
    (bag / f"take_{lost}.{storage}").unlink()

    with pytest.raises(InputError, match=f"take_{lost}.{storage}"):
        episodes(bag)
    assert f"take_{lost}.{storage}" in cli_json("bag", "info", bag)["warnings"][0]


@storages
def test_a_crash_explains_only_the_end_of_the_last_file(tmp_path, recorded, episodes, storage):
    bag = write_bag(tmp_path / "bag", recorded, storage, splits=2, version=0)
    whole, (first, last) = episodes(bag), sorted(bag.iterdir())

    os.truncate(last, last.stat().st_size // 2)
    finished = episodes(bag)
    os.truncate(first, first.stat().st_size // 2)

    assert 0 < len(finished) < len(whole)
    assert finished == whole[: len(finished)]
    with pytest.raises(InputError, match=r"take_0\.\w+ ends early"):
        episodes(bag)


def test_a_chunk_that_is_gone_from_a_closed_file_is_noticed_without_metadata(tmp_path, recorded):
    file = write_bag(tmp_path / "bag", recorded, version=0) / "take_0.mcap"
    with file.open("r+b") as stream:
        stream.seek(make_reader(stream).get_summary().chunk_indexes[-1].chunk_start_offset)
        stream.write(bytes([Opcode.ATTACHMENT]))

    assert f"of the {len(recorded)} messages" in refusal("bag", "info", file)


def test_what_was_synced_survives_a_power_cut(tmp_path, recorded, episodes, monkeypatch):
    topics = [messages.spec_topic("align"), messages.steps_topic("align"), messages.EPISODES]
    by_type, synced = {topic.type: topic for topic in topics}, []
    with BagWriter(tmp_path / "live") as writer:
        monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_size))
        for message in recorded:
            writer.write(by_type[message.type], message.data)
            if message.type == messages.EPISODE_TYPE:
                writer.sync()
        monkeypatch.undo()
        bag = shutil.copytree(tmp_path / "live", tmp_path / "cut")
    whole, content = episodes(bag), (bag / "bag_0.mcap").read_bytes()
    assert len(synced) == len(whole) > 2

    @few
    @given(st.integers(synced[0], len(content)), st.booleans())
    def check(length, zeros):
        (bag / "bag_0.mcap").write_bytes(content[:length] + bytes(zeros * (len(content) - length)))
        finished = episodes(bag)
        assert finished == whole[: len(finished)]
        assert len(finished) >= sum(size <= length for size in synced)

    check()


def test_the_command_refuses_half_a_bag_and_its_advice_saves_the_rest(align_bag, tmp_path):
    bag = shutil.copytree(align_bag, tmp_path / "bag")
    os.truncate(bag / "bag_0.mcap", (bag / "bag_0.mcap").stat().st_size // 5)

    words = "train", "pick_place", "align", "--bags", bag, "--out", tmp_path / "a.onnx"
    assert "messages that its metadata counts" in refusal(*words)
    (bag / "metadata.yaml").unlink()
    assert "was never closed" in cli("bag", "info", bag).out
    assert list(read_runs([bag / "bag_0.mcap"], Bag(bag).specs["align"]))


def test_a_bag_keeps_its_identity_in_any_place_and_form(tmp_path, recorded):
    plain = Bag(write_bag(tmp_path / "plain", recorded)).identity
    packed = Bag(write_bag(tmp_path / "packed", recorded, "db3", splits=3, zstd="file")).identity

    assert plain == packed != Bag(write_bag(tmp_path / "shorter", recorded[:-1])).identity


def test_real_time_syncs_each_episode_and_lockstep_does_not_wait_for_the_disk(
    tmp_path, monkeypatch
):
    procedure = tmp_path / "wait.yaml"
    procedure.write_text(
        "version: 1\nenvironment: CartPole-v1\nprocedure: wait\n"
        "skills: {wait: {option: constant, max_steps: 2, learnable: true}}"
    )
    synced = []
    monkeypatch.setattr("skill_nodes.recording.writer._SYNC_PERIOD", 1000)
    monkeypatch.setattr(BagWriter, "sync", lambda bag: synced.append(bag.counts[messages.EPISODES]))
    words = "run", procedure, "--runtime", "local", "--episodes", 2, "--record"

    cli_json(*words, tmp_path / "lockstep")
    cli_json(*words, tmp_path / "real", "--realtime")

    assert synced == [1, 2]


def test_a_bag_without_any_storage_file_is_not_passed_over(align_bag, tmp_path):
    shutil.copytree(align_bag, tmp_path / "bags/whole")
    (shutil.copytree(align_bag, tmp_path / "bags/empty") / "bag_0.mcap").unlink()

    words = (
        "train",
        "pick_place",
        "align",
        "--bags",
        tmp_path / "bags",
        "--out",
        tmp_path / "a.onnx",
    )
    assert "bag_0.mcap" in refusal(*words)
    assert "bag_0.mcap" in cli("bag", "info", tmp_path / "bags").out
