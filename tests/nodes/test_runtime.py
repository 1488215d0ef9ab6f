"""The `ros` runtime as users meet it: whole commands, on real processes."""

import json
import signal

import numpy as np
import psutil
import pytest
from rosbags.rosbag2 import Reader

from skill_nodes.recording.episodes import Bag
from tests.recording.comparing import without_episode_ids
from tests.support import REPOSITORY, cli_json, eventually, is_gone, spawn


def assert_same_steps(first, second, skill="align"):
    pairs = list(zip(Bag(first).runs(skill), Bag(second).runs(skill), strict=True))
    assert pairs
    for one, other in pairs:
        assert one.complete
        assert one.outcome.status == other.outcome.status
        for column in ("ticks", "observations", "actions", "rewards", "next_observations"):
            assert np.array_equal(getattr(one, column), getattr(other, column))
    # A skill's node is not told why it is canceled, so a last step may word its outcome otherwise.
    assert without_episode_ids(first, but="/steps") == without_episode_ids(second, but="/steps")


def test_both_runtimes_agree_exactly_even_with_two_runs_at_once(align_model, tmp_path):
    jobs = {
        "jaco": ["--robot", "jaco", "--seed", 7],
        "learned": ["--use", f"align={align_model}", "--seed", 70],
    }
    words = {name: ["run", "pick_place", "--episodes", 3, *job] for name, job in jobs.items()}
    runs = {name: spawn(*words[name], "--json", "--record", tmp_path / name) for name in jobs}

    for name, process in runs.items():
        local_bag = tmp_path / f"local_{name}"
        local = cli_json(*words[name], "--runtime", "local", "--record", local_bag)
        out, err = process.communicate(timeout=120)
        assert process.returncode == 0, err
        assert json.loads(out)["episodes"] == local["episodes"]
        assert_same_steps(tmp_path / name, local_bag)
        steps = sum(episode["skills"][1]["ticks"] for episode in local["episodes"])
        assert Bag(tmp_path / name).topics["/skills/align/steps"] == steps


@pytest.mark.parametrize(
    ("runtime", "number"),
    [("ros", signal.SIGINT), ("ros", signal.SIGKILL), ("local", signal.SIGINT)],
)
def test_ending_the_command_closes_the_bag_and_leaves_no_process(tmp_path, runtime, number):
    bag = tmp_path / "bag"
    process = spawn("run", "pick_place", "--runtime", runtime, "--episodes", 10**6, "--record", bag)
    try:
        eventually(lambda: (bag / "metadata.yaml").exists() and Bag(bag).results)
        nodes = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        _, err = process.communicate(timeout=30)
    finally:
        process.kill()

    assert len(nodes) == (8 if runtime == "ros" else 0)
    assert process.returncode == (130 if number == signal.SIGINT else -number), err
    assert "Traceback" not in err
    eventually(lambda: all(map(is_gone, nodes)), timeout=10)
    with Reader(bag) as reader:
        assert reader.message_count == Bag(bag).topics.total() > 0


def test_a_node_that_dies_is_a_fault_that_names_it():
    process = spawn("run", REPOSITORY / "tests/faults/serial.yaml", "--episodes", 10**6)
    try:
        eventually(lambda: "success" in process.stderr.readline())
        nodes = psutil.Process(process.pid).children()
        next(node for node in nodes if "__node:=skill_back" in node.cmdline()).kill()
        _, err = process.communicate(timeout=30)
    finally:
        process.kill()

    assert process.returncode == 1
    assert "error: the node skill_back ended with SIGKILL" in err
    assert all(map(is_gone, nodes))
