"""Late commands: the rule itself, and what a real stack makes of them."""

import signal
import time

import numpy as np
import pytest

from skill_nodes.nodes.hosting.punctuality import Punctuality
from skill_nodes.nodes.launching.client import private_stack
from skill_nodes.recording.episodes import Bag
from skill_nodes.runtime.job import Job
from tests.support import REPOSITORY

ON_TIME = (0.001, 1, 0)


def verdict(steps):
    """Of a goal at 50 Hz. A step is its seconds of computing, its ticks, and the lost of those."""
    account = Punctuality("move", 50)
    for seconds, ticks, lost in steps:
        if failure := account.failure(ended=False):
            return failure
        account.note(seconds, ticks, ticks == 1 and not lost, lost)
    return account.failure(ended=True)


@pytest.mark.parametrize(
    "steps",
    [
        [*[ON_TIME] * 20, (0.001, 8, 6), *[ON_TIME] * 20],
        [*[ON_TIME] * 999, (0.001, 8, 6)] * 20,
        [ON_TIME, ON_TIME, (0.001, 2, 0)] * 100,
        [(0.8, 41, 41), *[ON_TIME] * 10],
        [(0.001, 2, 1)],
    ],
    ids=["a hiccup", "rare hiccups", "jitter", "a slow first chunk", "a claim just before a tick"],
)
def test_a_goal_that_was_only_held_up_stands(steps):
    assert verdict(steps) is None


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([(0.15, 8, 8)] * 100, "in 150.0 ms on average, and a tick lasts 20 ms; make it quicker"),
        ([(0.15, 8, 8)], "8 of 8 ticks had no command"),
        ([(0.03, 2, 0)] * 100, "9 of 10 steps missed their tick"),
        ([(0.03, 2, 0)] * 4, "3 of 4 steps missed their tick"),
        ([*[ON_TIME] * 280, (0.001, 12, 10)], "10 of 292 ticks had no command"),
        ([*[ON_TIME] * 3, (0.001, 7, 5)], "a node was frozen"),
        ([(0.001, 16, 16), *[ON_TIME] * 4], "16 of 16 ticks"),
    ],
    ids=[
        "slow",
        "never obeyed",
        "behind",
        "briefly behind",
        "a long gap",
        "half a move",
        "no start",
    ],
)
def test_a_goal_that_lost_a_real_part_fails_with_the_figures(steps, words):
    failure = verdict(steps)

    assert (failure.succeeded, failure.truncated) == (False, True)
    assert "skill 'move' came too late" in failure.text
    assert words in failure.text


def test_a_bag_holds_only_steps_that_drove_their_own_tick(tmp_path):
    job = Job(str(REPOSITORY / "tests/faults/serial.yaml"), realtime=True, record=tmp_path)
    with private_stack(job) as client:
        client.wait_until_ready()
        skill = client.stack.processes["skill_out"]
        call = client.begin(0, {"distance": 10**6})
        client.wait_until(lambda: call.feedback, "the goal", 30)
        for frozen in (0.05, 0.05, 0.5):
            for number, seconds in ((signal.SIGCONT, 0.3), (signal.SIGSTOP, frozen)):
                skill.send_signal(number)
                time.sleep(seconds)
        skill.send_signal(signal.SIGCONT)
        client.wait_until(call.poll, "the result", 30)
        result = client.conclude(call)
        client.wait_until_recorded(1, client.recordable_steps)

    (run,) = Bag(tmp_path).runs("out", world=True)
    assert "skill 'out' came too late" in result.outcome.text
    assert (run.complete, run.succeeded) == (True, False)
    assert len(run.actions) == client.recordable_steps < result.skills[0].ticks
    assert np.diff(run.ticks).max() > 1
    # The carriage moves by its velocity on each tick that it is driven.
    assert np.array_equal((run.next_observations - run.observations)[:, 0], run.actions[:, 0])
