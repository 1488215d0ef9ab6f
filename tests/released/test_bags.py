"""The first release's bags give the values that it read from them."""

import shutil

import numpy as np
import pytest

from skill_nodes.evaluation.replay import Replay
from skill_nodes.recording.episodes import Bag
from skill_nodes.recording.reader import read_messages
from tests.recording.rosbag2_forms import write_bag
from tests.released.conftest import FILES
from tests.support import cli_json

BAGS = FILES / "bags"
# The seed, each skill's ticks, the first joint's last position, and for `align` the sums of the
# absolute observations, actions, rewards and next observations.
SIMULATED = [
    (7, [44, 74, 38, 87], [0.265807], [184.097164, 82.633717, 1.721501, 183.584737]),
    (8, [51, 65, 38, 91], [0.291995], [161.82872, 70.580234, 1.585156, 160.939807]),
]
EPISODES = {
    "local": SIMULATED,
    "ros": SIMULATED,
    "hardware": [(7, [44, 67, 42, 84], [0.265515], [171.204875, 88.350489, 1.838183, 170.678515])],
    "imported": [(0, [74], [], [184.146354, 83.475187, 1.723561, 183.633197])],
}


def sums(run):
    columns = run.observations, run.actions, run.rewards, run.next_observations
    return [np.abs(column).sum() for column in columns]


@pytest.mark.parametrize("name", EPISODES)
@pytest.mark.parametrize("definitions", [True, False])
def test_a_bag_gives_every_episode_and_step(name, definitions, tmp_path):
    folder = BAGS / name
    if not definitions:
        folder = write_bag(tmp_path / "bag", list(read_messages(folder)), "db3", version=5)
    bag = Bag(folder)

    assert (bag.warnings, len(bag.results)) == ([], len(EPISODES[name]))
    assert bag.specs["align"].observations == {"block_in_tool": 9}
    for run, (seed, ticks, qpos, totals) in zip(bag.runs("align"), EPISODES[name], strict=True):
        result = run.result
        assert (result.seed, [skill.ticks for skill in result.skills]) == (seed, ticks)
        assert (result.ticks, result.outcome.succeeded) == (sum(ticks), True)
        judged = name != "hardware"  # That release called it a success, though nothing had looked.
        assert (result.judged, result.success, result.score) == (judged, judged, float(judged))
        assert result.final_qpos[:1] == pytest.approx(qpos, abs=1e-6)
        assert (run.terminated, run.succeeded) == (True, True)
        assert len(run.actions) == {skill.name: skill.ticks for skill in result.skills}["align"]
        assert sums(run) == pytest.approx(totals, abs=1e-6)


@pytest.mark.parametrize("name", ["local", "ros"])
def test_a_bag_still_says_how_to_replay_it(name):
    assert Replay.read(BAGS / name).command(8) == "skill-nodes run pick_place --seed 8 --view"


def test_a_simulated_bag_without_its_replay_file_is_not_taken_for_a_real_arms(tmp_path):
    shutil.copy(BAGS / "ros/bag_0.mcap", tmp_path)

    assert [result.success for result in Bag(tmp_path).results.values()] == [True, True]


def test_old_and_new_bags_train_together(tmp_path, no_export):
    cli_json("run", "pick_place", "--runtime", "local", "--seed", 8, "--record", tmp_path / "new")
    bags = "--bags", *(BAGS / name for name in EPISODES), tmp_path / "new"

    figures = cli_json(
        "train", "pick_place", "align", *bags, "--updates", 1, "--out", tmp_path / "align.onnx"
    )

    [new] = Bag(tmp_path / "new").runs("align")
    assert figures["steps"] == 2 * (74 + 65) + 67 + 74 + len(new.actions)


def test_a_mapping_imports_what_it_did(tmp_path):
    sources = "--bags", BAGS / "teleoperated", "--mapping", FILES / "mapping.yaml"

    cli_json("bag", "import", "pick_place", "align", *sources, "--out", tmp_path / "out")

    [run], [expected] = (Bag(bag).runs("align") for bag in (tmp_path / "out", BAGS / "imported"))
    assert run.observations == pytest.approx(expected.observations, abs=1e-6)
    assert run.actions == pytest.approx(expected.actions, abs=1e-6)
    assert run.result.success
