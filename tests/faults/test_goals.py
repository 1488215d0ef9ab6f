"""What becomes of a goal under particular faults, as docs/reference/faults.md promises."""

import signal
import subprocess
import time

import pytest
from action_msgs.msg import GoalStatus
from skill_interfaces import msg

from skill_nodes.nodes.protocol import goals
from tests.faults.rail import BREAKING_SEED
from tests.faults.rail_bed import ENDLESS
from tests.nodes.probe import Probe
from tests.support import eventually


def velocities(bed):
    return {tick.velocity for tick in bed.ticks()} - {0}


def test_a_skill_halted_before_it_acknowledged_never_drives(bed):
    with bed.frozen("skill_out"):
        goal = bed.send("sequencer", ENDLESS)
        bed.until(lambda: goal.call.feedback)
        goal.call.cancel()
        bed.result(goal)

    assert goal.call.status == GoalStatus.STATUS_CANCELED
    bed.result(bed.send("out", distance=0))  # It comes after the halted goal.
    assert not velocities(bed)


def test_a_goal_that_was_given_up_cannot_drive_beside_its_successor(bed):
    with bed.frozen("skill_out"):
        assert "silent" in bed.result(bed.send("sequencer", ENDLESS)).error.text
        successor = bed.send("back", distance=25)
        bed.until_moving()

    assert bed.result(successor).outcome.status == msg.Outcome.SUCCEEDED
    assert velocities(bed) == {-1}


def test_a_result_can_be_fetched_long_after_its_goal_and_after_others(bed):
    probe = Probe(bed.client)
    goal = probe.send("out", arguments='{"distance": 30}')
    probe.until(lambda: goal.status == GoalStatus.STATUS_SUCCEEDED)
    for _ in range(50):
        bed.result(bed.send("out", distance=0))

    assert probe.result(goal).result.outcome.status == msg.Outcome.SUCCEEDED


@pytest.mark.parametrize("node", ["bridge", "sequencer"])
def test_a_frozen_node_is_the_one_that_is_blamed(bed, node):
    goal = bed.send("sequencer", ENDLESS)
    bed.until_moving()

    with bed.frozen(node):
        assert [plan.name for plan in eventually(bed.stack.frozen)] == [node]
        bed.pause(bed.patience + 0.5)

    reason = bed.result(goal).episode.outcome.text
    assert [name for name in ("bridge", "sequencer", "skill") if name in reason] == [node]


@pytest.mark.parametrize("server", ["out", "sequencer"])
def test_cancels_that_race_acceptance_all_work(bed, server):
    for delay in range(12):
        goal = bed.send(server, ENDLESS)
        bed.pause(delay / 2000)
        goal.call.cancel()
        bed.result(goal)
        assert goal.call.status == GoalStatus.STATUS_CANCELED


def test_a_goal_sent_right_after_a_cancel_is_not_refused_as_busy(bed):
    first = bed.send("out", ENDLESS)
    bed.until(lambda: first.call.feedback)
    with bed.frozen("bridge"):  # So that the first goal is slow to end.
        with bed.frozen("skill_out"):
            first.call.cancel()
            second = bed.send("out", distance=1)
        bed.pause(0.4)

    assert bed.result(second).outcome.status == msg.Outcome.SUCCEEDED


def test_a_dead_skill_stops_the_arm_and_ends_the_procedure(bed):
    goal = bed.send("sequencer", ENDLESS)
    bed.until_moving()

    bed.end("skill_out", signal.SIGKILL)

    bed.until_still()
    assert "skill 'out' has been silent" in bed.result(goal).error.text
    assert goal.call.status == GoalStatus.STATUS_ABORTED


def test_after_a_restart_a_lost_goal_is_sent_again_unless_it_had_begun(bed, monkeypatch):
    monkeypatch.setattr(goals, "_RESEND_WITHIN", 60)  # However long the restart takes.
    begun = bed.send("out", ENDLESS)
    bed.until(lambda: begun.call.feedback)
    bed.end("skill_out", signal.SIGKILL)
    unheard = bed.send("out", distance=1)

    bed.restart("skill_out")

    assert "the goal was lost" in bed.result(begun).error.text
    assert bed.result(unheard).outcome.status == msg.Outcome.SUCCEEDED


@pytest.mark.parametrize("node", ["skill_out", "sequencer"])
def test_ctrl_c_stops_the_arm_ends_the_goal_and_exits(bed, node):
    goal = bed.send("sequencer", ENDLESS)
    bed.until(lambda: goal.call.feedback)
    bed.until_moving()

    assert bed.end(node, signal.SIGINT) == 0

    bed.until_still()
    assert bed.result(goal).episode.outcome.text == f"{node} is shutting down"


@pytest.mark.parametrize("cause", ["cancel", "reset", "raise", "hang"])
def test_a_skill_cleans_up_however_it_is_stopped(bed, tmp_path, cause):
    proof = tmp_path / "cleaned"
    if cause in ("raise", "hang"):
        goal = bed.send("out", distance=4, misbehave=cause, clean_up=str(proof))
        assert "rail.py, line" in bed.result(goal).error.text
    else:
        goal = bed.send("sequencer", ENDLESS, clean_up=str(proof))
        bed.until_moving()
        goal.call.cancel() if cause == "cancel" else bed.reset()
        assert not bed.result(goal).episode.success

    bed.until(proof.exists)


def test_a_world_that_raises_is_a_fault_that_says_where(bed):
    error = bed.result(bed.send("sequencer", distance=5, seed=BREAKING_SEED)).error

    assert (error.code, bed.end("bridge")) == (msg.Error.FAULT, 1)
    assert "the world failed: RuntimeError: the rail broke" in error.text


def test_a_node_with_shared_memory_of_its_own_gets_data(bed):
    """As in a container that shares the host's network, but not its IPC."""
    script = 'mount -t tmpfs tmpfs /dev/shm && exec "$@"'
    apart = ["unshare", "--mount", "--ipc", "sh", "-c", script, "sh"]
    if subprocess.run(["env", *apart, "true"], capture_output=True).returncode:
        pytest.skip("needs the privilege to make a mount namespace")

    bed.end("skill_back", signal.SIGTERM)
    bed.restart("skill_back", prefix=apart)

    assert bed.result(bed.send("sequencer", distance=2)).episode.success


def test_a_dead_sequencers_skill_has_stopped_by_the_time_that_its_successor_ends_the_goal(bed):
    goal = bed.send("sequencer", ENDLESS)
    bed.until_moving()

    bed.end("sequencer", signal.SIGKILL)
    bed.restart("sequencer")
    assert "restart" in bed.result(goal).error.text
    ended = time.monotonic()

    bed.until_still()
    assert max(tick.time for tick in bed.ticks() if tick.run) < ended
