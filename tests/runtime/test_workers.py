import pytest

from skill_nodes.recording.episodes import Bag
from tests.nodes.test_runtime import assert_same_steps
from tests.support import cli, cli_json, refusal

FRAGILE = '''
import os, pathlib
from skill_nodes import Option

class Fragile(Option):
    """Kills its process on seed 3, as many times as there are lives."""

    def __init__(self, lives: str):
        self.lives = pathlib.Path(lives)

    def start(self, observation, context):
        self.rng = context.rng
        if context.episode.seed == 3 and (life := next(self.lives.iterdir(), None)):
            life.unlink()
            os.kill(os.getpid(), 9)

    def termination(self, observation):
        return 0.1

    def act(self, observation):
        return self.rng.uniform(-2, 2)
'''


@pytest.fixture
def fragile(tmp_path):
    def write(deaths):
        lives = tmp_path / "lives"
        lives.mkdir()
        for life in range(deaths):
            (lives / str(life)).touch()
        module = f"fragile_{tmp_path.name}"
        (tmp_path / f"{module}.py").write_text(FRAGILE)
        (tmp_path / "swing.yaml").write_text(
            "version: 1\nenvironment: Pendulum-v1\nprocedure: swing\n"
            f"skills: {{swing: {{option: {{'{module}:Fragile': {lives}}}, learnable: true}}}}"
        )
        return "run", tmp_path / "swing.yaml", "--episodes", 8

    return write


def test_a_lost_worker_changes_neither_the_results_nor_the_bag(fragile, tmp_path):
    words = *fragile(deaths=2), "--runtime", "local", "--record"

    shared = cli_json(*words, tmp_path / "shared", "--workers", 2)

    assert not any((tmp_path / "lives").iterdir())
    assert shared["episodes"] == cli_json(*words, tmp_path / "alone")["episodes"]
    assert_same_steps(tmp_path / "shared", tmp_path / "alone", "swing")


def test_an_episode_that_kills_every_worker_is_a_fault(fragile):
    finished = cli(*fragile(deaths=9), "--runtime", "local", "--workers", 2)

    assert finished.status == 1
    assert "lost its worker 3 times" in finished.err


def test_ros_stacks_record_side_by_side_and_train_as_one_data_set(fragile, tmp_path, no_export):
    words, bags = fragile(deaths=1), tmp_path / "bags"

    stacks = cli_json(*words, "--workers", 2, "--record", bags)

    assert stacks["episodes"] == cli_json(*words, "--runtime", "local")["episodes"]
    assert {"stack_0", "stack_1"} <= {path.name for path in bags.iterdir()}
    assert not any((tmp_path / "lives").iterdir())
    recorded = [result.seed for bag in bags.iterdir() for result in Bag(bag).results.values()]
    assert set(recorded) == set(range(8))
    training = "train", words[1], "swing", "--algo", "bc", "--bags", bags, "--updates", 5
    figures = cli_json(*training, "--out", tmp_path / "swing.onnx")
    assert figures["steps"] == sum(episode["ticks"] for episode in stacks["episodes"])


def test_a_ray_address_without_a_port_is_refused():
    assert "no Ray cluster" in refusal("run", "pick_place", "--robot", "jaco", "--ray", "head")
