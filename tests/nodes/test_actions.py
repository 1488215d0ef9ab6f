"""The ROS interfaces of a real-time stack, from outside."""

import signal
from itertools import pairwise
from pathlib import Path

import psutil
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from skill_interfaces import msg
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from skill_nodes.nodes.launching.client import private_stack
from skill_nodes.nodes.process.node import LATCHED
from skill_nodes.runtime.job import Job
from tests.nodes.probe import Probe


@pytest.fixture(scope="module")
def served(align_model):
    with private_stack(Job("pick_place", use={"align": align_model}, realtime=True)) as client:
        client.wait_until_ready()
        yield Probe(client)


@pytest.fixture
def probe(served):
    served.reset()
    return served


def test_any_client_can_drive_a_skill_with_an_empty_goal(probe):
    feedback = []

    response = probe.result(probe.send("approach", feedback))

    assert response.status == GoalStatus.STATUS_SUCCEEDED
    assert response.result.outcome.status == msg.Outcome.SUCCEEDED
    progress = [message.progress for message in feedback]
    assert progress == sorted(progress)
    assert any(0.2 < share < 0.9 for share in progress)
    assert feedback[0].termination_probability == 0


def test_a_failure_aborts_the_goal(probe):
    response = probe.result(probe.send("grasp"))

    assert response.status == GoalStatus.STATUS_ABORTED
    assert response.result.outcome.text == "the block did not come up"


def test_bad_arguments_abort_the_goal_and_say_why(probe):
    response = probe.result(probe.send("approach", arguments="{oops"))

    assert response.status == GoalStatus.STATUS_ABORTED
    assert response.result.error.code == msg.Error.BAD_INPUT


@pytest.mark.parametrize("server", ["approach", "sequencer", "approach", "sequencer"])
def test_every_cancel_ends_the_goal_and_stops_the_arm(probe, server):
    goal = probe.send(server)
    probe.until_driven_by("approach")

    goal.cancel_goal_async()

    assert probe.result(goal).status == GoalStatus.STATUS_CANCELED
    probe.pause(0.2)
    probe.applied.clear()  # A bridge that was held up may not have ticked since.
    probe.until(lambda: probe.applied)
    assert not probe.applied[-1].groups


@pytest.mark.parametrize(("rival", "reason"), [("grasp", "owned by"), ("approach", "busy")])
def test_a_second_goal_cannot_take_the_arm(probe, rival, reason):
    owner = probe.send("approach")
    probe.until_driven_by("approach")

    refused = probe.result(probe.send(rival))

    assert refused.status == GoalStatus.STATUS_ABORTED
    assert reason in refused.result.outcome.text + refused.result.error.text
    assert probe.result(owner).status == GoalStatus.STATUS_SUCCEEDED
    assert {holder for tick in probe.applied for holder in tick.holders} == {"skills/approach"}


def test_the_watchdog_stops_the_arm_when_its_owner_freezes(probe):
    goal = probe.send("approach")
    probe.until_driven_by("approach")
    process = probe.client.stack.processes["skill_approach"]

    process.send_signal(signal.SIGSTOP)
    try:
        probe.until(lambda: sum(not tick.groups for tick in probe.applied[-15:]) == 15)
    finally:
        process.send_signal(signal.SIGCONT)

    assert max(tick.tick - answered for tick in probe.applied for answered in tick.answered) <= 3
    response = probe.result(goal)
    assert response.status == GoalStatus.STATUS_ABORTED
    assert "skill 'approach' came too late" in response.result.outcome.text


def test_a_reset_aborts_the_goal_under_way(probe):
    goal = probe.send("sequencer")
    probe.until_driven_by("approach")

    probe.reset()

    response = probe.result(goal)
    assert response.status == GoalStatus.STATUS_ABORTED
    assert response.result.episode.outcome.text == "the world was reset"


def test_the_sequencer_announces_each_skill_while_state_and_time_are_published(probe):
    every_name = QoSProfile(depth=100, durability=LATCHED.durability)
    active = probe.listen(String, "sequencer/active_skill", every_name)
    states, clocks = probe.listen(JointState, "joint_states"), probe.listen(Clock, "clock")
    frames, poses = (
        probe.listen(TFMessage, "tf"),
        probe.listen(PoseStamped, "observations/block_pose"),
    )
    probe.until(lambda: active and states and clocks and frames and poses)

    response = probe.result(probe.send("sequencer", seed=3))

    assert response.status == GoalStatus.STATUS_SUCCEEDED
    assert [name.data for name in active if name.data] == ["approach", "align", "grasp", "place"]
    assert states[-1].name == [f"right_j{number}" for number in range(7)]
    assert [each.child_frame_id for each in frames[-1].transforms][:2] == ["tool", "block"]
    assert poses[-1].header.frame_id == frames[-1].transforms[1].header.frame_id
    times = [tick.clock.sec * 10**9 + tick.clock.nanosec for tick in clocks]
    assert min(later - earlier for earlier, later in pairwise(times)) == 20_000_000


def test_a_learned_skill_is_served_without_torch_or_the_simulator(probe):
    process = probe.client.stack.processes["skill_align"]
    mappings = psutil.Process(process.pid).memory_maps()
    libraries = {part for mapping in mappings for part in Path(mapping.path).parts}

    assert "onnxruntime" in libraries
    assert not libraries & {"torch", "mujoco"}
    assert 'skill:="align"' in process.args


def test_a_refused_goal_is_no_episode(probe):
    episodes = probe.listen(msg.Episode, "sequencer/episodes")
    probe.until(lambda: probe.client.node.count_publishers("sequencer/episodes"))

    refused = probe.result(probe.send("sequencer", seed=1, arguments="{oops"))
    taken = probe.send("sequencer", seed=2)
    probe.until_driven_by("approach")
    probe.wait(taken.cancel_goal_async())
    probe.until(lambda: episodes)

    assert refused.status == GoalStatus.STATUS_ABORTED
    assert refused.result.error.code == msg.Error.BAD_INPUT
    assert [episode.seed for episode in episodes] == [2]
