import signal

import pytest
from rosgraph_msgs.msg import Clock

from skill_nodes.nodes.runtime import private_stack
from skill_nodes.procedures.job import Job
from skill_nodes.recording.episodes import Bag
from tests.nodes.probe import Probe
from tests.support import REPOSITORY


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return tmp_path_factory.mktemp("lockstep") / "bag"


@pytest.fixture(scope="module")
def client(bag):
    with private_stack(Job(str(REPOSITORY / "tests/faults/serial.yaml"), record=bag)) as made:
        made.wait_until_ready()
        yield made


def test_a_frozen_recorder_holds_nothing_up_and_loses_no_step(client, bag):
    recorder = client.stack.processes["recorder"]
    probe = Probe(client)

    recorder.send_signal(signal.SIGSTOP)
    try:
        assert probe.result(probe.send("out", arguments='{"distance": 700}')).result.ticks == 700
    finally:
        recorder.send_signal(signal.SIGCONT)

    client.wait_until_recorded(episodes=0, steps=700)
    assert [(len(run.actions), run.complete) for run in Bag(bag).runs("out")] == [(700, True)]


def test_the_clock_advances_by_exactly_the_steps_taken(client):
    probe = Probe(client)
    clocks = probe.listen(Clock, "clock", 1)

    def settled_time():
        clocks.clear()
        probe.until(lambda: len(clocks) > 2)
        return clocks[-1].clock.sec * 10**9 + clocks[-1].clock.nanosec

    before = settled_time()
    ticks = client.run(0, {"distance": 33}).ticks

    assert (ticks, settled_time() - before) == (99, 99 * 20_000_000)
