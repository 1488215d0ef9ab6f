"""A bag holds each frame once, and gives it back without holding a long run in memory."""

import tracemalloc

import numpy as np
import pytest

import skill_nodes
from skill_nodes import InputError
from skill_nodes.recording import columns, recording
from skill_nodes.recording.episodes import Bag
from skill_nodes.recording.reader import read_messages
from tests.recording.rosbag2_forms import write_bag
from tests.sensing import SHAPE, write_procedure

CAMERA = "/observations/camera"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filmed")
    procedure = write_procedure(folder)
    skill_nodes.run(procedure, runtime="local", episodes=2, record=folder / "bag")
    return procedure, folder / "bag"


def test_each_frame_is_stored_once(recorded):
    large = [each.topic for each in read_messages(recorded[1]) if len(each.data) > np.prod(SHAPE)]

    assert large == [CAMERA] * 6


def test_a_world_that_is_written_in_pieces_is_the_same(recorded, tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "_PIECE_BYTES", 3 * np.prod(SHAPE))

    skill_nodes.run(recorded[0], runtime="local", episodes=2, record=tmp_path)

    def world(bag):
        kept = (m for m in read_messages(bag) if m.type.startswith(("sensor", "std_msgs/msg/F")))
        return sorted((m.topic, m.time, m.data) for m in kept)

    assert world(tmp_path) == world(recorded[1])


@pytest.mark.parametrize("derived", [False, True])
def test_runs_come_one_at_a_time_with_long_columns_on_disk(recorded, derived, monkeypatch):
    skill = (recorded[0], "look") * derived
    _, expected = skill_nodes.load_runs(*skill, bags=recorded[1])
    monkeypatch.setattr(columns, "MAX_IN_MEMORY", 100_000)
    runs = skill_nodes.load_runs(*skill, bags=recorded[1], stream=True)
    next(runs)

    tracemalloc.start()
    run = next(runs)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert held < run.arrays["camera"].nbytes
    assert run.arrays["camera"][:, 0, 0, 0].tolist() == [0] * 5 + [10] * 5 + [20] * 2
    np.testing.assert_equal(run.next_arrays, expected.next_arrays)


def test_a_lost_frame_or_topic_is_not_passed_over(recorded, tmp_path):
    messages = list(read_messages(recorded[1]))
    lost = [each for each in messages if each.topic == CAMERA]

    one = write_bag(tmp_path / "one", [each for each in messages if each is not lost[1]])
    every = write_bag(tmp_path / "all", [each for each in messages if each.topic != CAMERA])

    assert [run.complete for run in Bag(one).runs("look")] == [False, True]
    for skill in (), (recorded[0], "look"):
        with pytest.raises(InputError, match=r"lacks .*'camera'"):
            skill_nodes.load_runs(*skill, bags=every)
