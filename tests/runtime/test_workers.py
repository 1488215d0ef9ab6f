import os
import re
import signal
import time
from contextlib import closing
from functools import partial
from itertools import count, repeat
from types import SimpleNamespace

import cloudpickle
import pytest

from skill_nodes.progress import beat
from skill_nodes.recording.episodes import Bag
from skill_nodes.runtime.workers import hangs
from skill_nodes.runtime.workers.hangs import PATIENCE_VARIABLE, HangDetector, Pulse
from skill_nodes.runtime.workers.processes import ProcessWorker
from skill_nodes.runtime.workers.worker import WorkerLostError
from tests.nodes.test_runtime import assert_same_steps
from tests.support import cli, cli_json, refusal

FRAGILE = '''
import os, pathlib, threading
from skill_nodes import Option

class Fragile(Option):
    """Each file in `lives` names a seed, and what befalls the process there once."""

    def __init__(self, lives: str):
        self.lives = pathlib.Path(lives)

    def start(self, observation, context):
        self.rng = context.rng
        if life := min(self.lives.glob(f"{context.episode.seed}*"), default=None):
            life.unlink()
            getattr(self, life.suffix[1:])()

    def die(self):
        os.kill(os.getpid(), 9)

    def freeze(self):
        os.kill(os.getpid(), 19)

    def deadlock(self):
        threading.Event().wait()

    def spin(self):
        while True: pass

    def termination(self, observation):
        return 0.1

    def act(self, observation):
        return self.rng.uniform(-2, 2)
'''


@pytest.fixture
def fragile(tmp_path):
    def write(*mishaps):
        lives = tmp_path / "lives"
        lives.mkdir()
        for mishap in mishaps:
            (lives / mishap).touch()
        module = f"fragile_{tmp_path.name}"
        (tmp_path / f"{module}.py").write_text(FRAGILE)
        (tmp_path / "swing.yaml").write_text(
            "version: 1\nenvironment: Pendulum-v1\nprocedure: swing\n"
            f"skills: {{swing: {{option: {{'{module}:Fragile': {lives}}}, learnable: true}}}}"
        )
        return "run", tmp_path / "swing.yaml", "--episodes", 8

    return write


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setenv(PATIENCE_VARIABLE, "0.5")


def test_a_dead_or_hung_worker_changes_neither_results_nor_bag(fragile, impatient, tmp_path):
    words = *fragile("2.die", "3.freeze", "5.deadlock"), "--runtime", "local", "--record"

    shared = cli_json(*words, tmp_path / "shared", "--workers", 2)

    assert not any((tmp_path / "lives").iterdir())
    assert shared["episodes"] == cli_json(*words, tmp_path / "alone")["episodes"]
    assert_same_steps(tmp_path / "shared", tmp_path / "alone", "swing")


def test_an_episode_that_loses_every_worker_is_a_fault_that_says_where(fragile, impatient):
    finished = cli(*fragile("3a.die", "3b.die", "3c.spin"), "--runtime", "local", "--workers", 2)

    assert finished.status == 1
    assert "the episode with seed 3 lost its worker 3 times" in finished.err
    assert re.search(r"hung: .* in spin \(.*fragile_\w+\.py, line 27\)", finished.err)


def idler():
    """A worker whose object needs no slow import."""

    class Idler:
        def tick(self, seconds, *ballast):
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                time.sleep(0.01)
                beat()
            return "done"

        def close(self):
            pass

    worker = ProcessWorker(cloudpickle.dumps(Idler))
    worker.receive()
    return worker


def test_a_request_may_last_longer_than_the_patience_while_it_ticks(monkeypatch):
    monkeypatch.setenv(PATIENCE_VARIABLE, "1")
    with closing(idler()) as worker:
        worker.send("tick", 1.4)

        assert worker.receive() == "done"


def test_a_long_message_does_not_wait_for_ever_on_a_stopped_worker(monkeypatch):
    monkeypatch.setenv(PATIENCE_VARIABLE, "0.2")
    with closing(idler()) as worker:
        os.kill(worker.process.pid, signal.SIGSTOP)
        worker.send("tick", 0, bytes(10**7))

        with pytest.raises(WorkerLostError, match="hung in the middle of a message"):
            worker.receive()
        assert worker.process.returncode == -signal.SIGKILL


@pytest.mark.parametrize(
    ("gap", "pulses", "checks"),
    [
        pytest.param(1, repeat(None), 61, id="stopped"),
        pytest.param(1, repeat(Pulse(7, 0, "")), 62, id="stuck"),
        pytest.param(1, (Pulse(7, 0.75 * n, "") for n in count()), 242, id="a quarter of a core"),
        pytest.param(3600, repeat(None), 31, id="suspended again and again"),
        pytest.param(1, (Pulse(n // 50, 0, "") for n in count()), None, id="slow ticks"),
    ],
)
def test_only_time_in_which_a_worker_could_have_ticked_counts(gap, pulses, checks, monkeypatch):
    monkeypatch.setattr(hangs, "time", SimpleNamespace(monotonic=partial(next, count(0, gap))))
    detector = HangDetector(partial(next, pulses))
    detector.restart()

    assert next((n for n in range(1, 1000) if detector.is_overdue()), None) == checks


def test_a_patience_that_is_no_time_is_refused(fragile, monkeypatch):
    monkeypatch.setenv(PATIENCE_VARIABLE, "1 min")

    assert "must be above 0 s" in refusal(*fragile(), "--runtime", "local", "--workers", 2)


def test_ros_stacks_record_side_by_side_and_train_as_one_data_set(fragile, tmp_path, no_export):
    words, bags = fragile("3.deadlock"), tmp_path / "bags"

    stacks = cli_json(*words, "--workers", 2, "--record", bags)

    assert stacks["episodes"] == cli_json(*words, "--runtime", "local")["episodes"]
    assert {"stack_0", "stack_1"} <= {path.name for path in bags.iterdir()}
    assert not any((tmp_path / "lives").iterdir())
    recorded = [result.seed for bag in bags.iterdir() for result in Bag(bag).results.values()]
    assert set(recorded) == set(range(8))
    training = "train", words[1], "swing", "--algo", "bc", "--bags", bags, "--updates", 5
    figures = cli_json(*training, "--set=evaluation_episodes=0", "--out", tmp_path / "swing.onnx")
    assert figures["steps"] == sum(episode["ticks"] for episode in stacks["episodes"])
