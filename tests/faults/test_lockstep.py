import json
import signal
import time
from dataclasses import replace

import pytest
from rosgraph_msgs.msg import Clock

from skill_nodes.errors import FaultError
from skill_nodes.nodes.launching.client import private_stack
from skill_nodes.nodes.protocol.recorder_watch import MAX_LEAD_TICKS
from skill_nodes.recording.episodes import Bag
from skill_nodes.runtime.job import Job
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


def test_the_world_waits_for_a_frozen_recorder_and_no_step_is_lost(client, bag):
    recorder = client.stack.processes["recorder"]
    probe, distance = Probe(client), 2 * MAX_LEAD_TICKS
    clocks = probe.listen(Clock, "clock", 1)
    probe.until(lambda: clocks)
    began = seconds(clocks[-1])

    recorder.send_signal(signal.SIGSTOP)
    try:
        goal = probe.send("out", arguments=json.dumps({"distance": distance}))
        until = time.monotonic() + 1
        probe.until(lambda: time.monotonic() > until and clocks[-1] == clocks[-2])
        assert seconds(clocks[-1]) - began <= (MAX_LEAD_TICKS + 1) / 50
    finally:
        recorder.send_signal(signal.SIGCONT)

    assert probe.result(goal).result.ticks == distance
    client.wait_until_recorded(episodes=0, steps=distance)
    assert [(len(run.actions), run.complete) for run in Bag(bag).runs("out")] == [(distance, True)]


def seconds(message):
    return message.clock.sec + message.clock.nanosec / 1e9


def test_the_clock_advances_by_exactly_the_steps_taken_and_one_for_the_reset(client):
    probe = Probe(client)
    clocks = probe.listen(Clock, "clock", 1)

    def settled_time():
        clocks.clear()
        probe.until(lambda: len(clocks) > 2)
        return clocks[-1].clock.sec * 10**9 + clocks[-1].clock.nanosec

    client.run(0, {"distance": 1})
    before = settled_time()
    ticks = client.run(0, {"distance": 33}).ticks

    assert (ticks, settled_time() - before) == (99, 100 * 20_000_000)


def test_a_dead_recorder_ends_the_episode_as_a_fault(client):
    """It comes last, since it leaves the stack without a recorder."""
    stack, probe = client.stack, Probe(client)
    bridge = stack.plans["bridge"]
    stack.plans["bridge"] = replace(bridge, parameters={**bridge.parameters, "patience": 1.0})
    (old := stack.processes.pop("bridge")).terminate()
    old.wait()
    probe.until(lambda: not client.node.count_publishers("clock"))
    clocks = probe.listen(Clock, "clock", 1)
    stack.start("bridge")
    probe.until(lambda: len(clocks) > 10)
    probe.pause(3)  # The new bridge may find the recorder only by its next announcement.
    assert client.run(0, {"distance": 3}).success

    (recorder := stack.processes.pop("recorder")).kill()
    recorder.wait()

    with pytest.raises(FaultError, match="the recorder has been silent for 3 s"):
        client.run(0, {"distance": 2 * MAX_LEAD_TICKS})
