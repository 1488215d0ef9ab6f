"""What keeps the arm safe, with the bridge and the stand-in as real processes."""

import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import qos_profile_action_status_default
from sensor_msgs.msg import JointState
from skill_interfaces import msg
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from skill_nodes.nodes.launching.graph import NodePlan
from skill_nodes.nodes.launching.stack import NodeStack
from skill_nodes.nodes.process.environment import private_domain
from skill_nodes.nodes.process.fast_lane import tick_qos
from skill_nodes.nodes.protocol.lease import COMMANDS
from skill_nodes.options.spec import Layout
from skill_nodes.recording.episodes import Bag
from skill_nodes.robots.hardware import load_hardware
from tests.hardware.cell import PATIENT, SPEED, running_cell
from tests.support import refusal

SAWYER = load_hardware()
BY_VELOCITY = PATIENT.replace(
    "mode: trajectory\n  topic: arm_controller/joint_trajectory",
    "mode: velocity\n  topic: arm_controller/commands",
)


@pytest.fixture(scope="class")
def shared_cell(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cell")
    with running_cell(folder, PATIENT, record=folder / "bag") as cell:
        yield cell


@pytest.fixture
def cell(shared_cell):
    shared_cell.until_ready()
    return shared_cell


class TestTrajectoryMode:
    """Those that kill the bridge come last, because DDS still counts it for many seconds."""

    def test_skills_and_the_bag_see_the_state_of_the_physics(self, cell):
        ended = cell.result(cell.send("grip"))
        assert ended.status == GoalStatus.STATUS_SUCCEEDED
        values = np.array(ended.result.last_observation.values)

        seen = Layout(SAWYER.world_spec().observations).split(values)
        qpos = cell.qpos()
        np.testing.assert_allclose(seen["joint_positions"], qpos[:7], atol=0.005)
        np.testing.assert_allclose(seen["block_pose"], qpos[-7:], atol=0.02)
        assert seen["gripper_position"] > 0.5

        cell.until(lambda: cell.client.recorded.steps >= ended.result.timely_steps > 0)
        (run,) = Bag(Path(cell.client.recorded.bag)).runs("grip", world=True)
        joints = run.world.observations["joint_positions"]
        assert np.array_equal(joints[-1], run.next_observations[-1, :7])
        assert np.array_equal([each["gripper"] for each in run.world.commands], run.actions)
        assert run.world.stamps[-1]["block_pose"] == run.next_stamps["block_pose"][-1]

    def test_an_episode_that_nothing_judged_is_no_success(self, cell):
        ended = cell.result(cell.send("sequencer", arguments='{"grip": true}'))

        assert ended.status == GoalStatus.STATUS_SUCCEEDED
        assert (ended.result.episode.judged, ended.result.episode.success) == (False, False)

    def test_the_speed_scale_changes_while_a_goal_runs(self, cell):
        goal = cell.start_turning()

        for bad in (1.5, -0.1, float("nan"), "slow", True):
            assert "from 0 to 1" in cell.set_parameter("bridge", "speed_scale", bad).reason
        assert cell.set_parameter("bridge", "speed_scale", 0.5).successful
        cell.until(lambda: cell.setpoints[-1].velocity[6] == pytest.approx(SPEED / 2))
        assert cell.set_parameter("bridge", "speed_scale", 0).successful
        cell.until_at_rest()

        assert cell.set_parameter("bridge", "speed_scale", 1).successful
        assert cell.cancel(goal).status == GoalStatus.STATUS_CANCELED

    def test_a_frozen_driver_ends_the_goal(self, cell):
        goal, driver = cell.start_turning(), cell.stack.processes["stand_in"]

        driver.send_signal(signal.SIGSTOP)
        try:
            assert "is stale" in cell.result(goal).result.outcome.text
            assert "is stale" in cell.refusal()
        finally:
            driver.send_signal(signal.SIGCONT)

        cell.until_at_rest()

    @pytest.mark.parametrize("name", ["arm_controller", "gripper_controller"])
    def test_an_inactive_controller_is_named(self, cell, name):
        cell.set_parameter("stand_in", "inactive", name)
        try:
            cell.until_status("not ready")
            assert f"the controller {name} is not ready: it is inactive" in cell.refusal()
        finally:
            cell.set_parameter("stand_in", "inactive", "")

    def test_two_sources_for_a_joint_refuse_goals_even_if_they_agree(self, cell):
        state = JointState(name=["right_j3"], position=[cell.qpos()[3]])
        second = cell.node.create_publisher(JointState, "joint_states", 1)

        with cell.repeating(0.05, lambda: second.publish(state)):
            cell.until_status("two sources")
            cell.pause(0.2)
            assert "joint right_j3 has two sources" in cell.refusal()
        cell.node.destroy_publisher(second)

    def test_a_silent_publisher_is_no_rival_but_one_that_commands_is(self, cell):
        servo = cell.node.create_publisher(JointTrajectory, SAWYER.arm.topic, 1)
        cell.until(lambda: servo.get_subscription_count() == 2)
        goal = cell.start_turning()

        hold = JointTrajectoryPoint(positions=cell.qpos()[:7].tolist())
        hold.time_from_start.nanosec = 200_000_000
        command = JointTrajectory(joint_names=SAWYER.arm.joints, points=[hold])
        with cell.repeating(0.05, lambda: servo.publish(command)):
            ending = cell.result(goal).result.outcome.text
            assert f"{cell.node.get_name()} commands it" in ending
            assert "commands it" in cell.refusal()
        cell.node.destroy_publisher(servo)

    def test_a_goal_of_another_program_on_the_controller_keeps_ours_out(self, cell):
        topic = "arm_controller/follow_joint_trajectory/_action/status"
        status = cell.node.create_publisher(
            GoalStatusArray, topic, qos_profile_action_status_default
        )

        status.publish(
            GoalStatusArray(status_list=[GoalStatus(status=GoalStatus.STATUS_EXECUTING)])
        )
        cell.until_status("another program has a goal")
        assert "follow_joint_trajectory" in cell.refusal()

        status.publish(
            GoalStatusArray(status_list=[GoalStatus(status=GoalStatus.STATUS_SUCCEEDED)])
        )

    def test_one_of_two_stacks_holds_the_arm_even_while_it_stands_still(self, cell):
        second = cell.stack.plans["bridge"]
        names = (*SAWYER.joint_states, *SAWYER.objects.values(), SAWYER.arm.topic)
        rules = [f"{name}:=/{name}" for name in (*names, SAWYER.gripper.topic)]
        commands = cell.node.create_publisher(msg.Command, f"second/{COMMANDS}", tick_qos(1))
        answers = cell.listen(msg.Observation, "second/rival/observation", tick_qos(10))

        def answer_to_claim(lease):
            claim = msg.Command(kind=msg.Command.CLAIM, holder="rival", lease=lease, groups=["arm"])
            with cell.repeating(0.05, lambda: commands.publish(claim)):
                cell.until(lambda: answers and answers[-1].lease == lease, timeout=60)
            return answers[-1]

        leases = iter(range(1, 10_000))
        with NodeStack([second], cell.stack.domain, "second", rules):
            goal = cell.send("wait")
            cell.until(lambda: "another stack" in answer_to_claim(next(leases)).reason, timeout=60)
            assert cell.cancel(goal).status == GoalStatus.STATUS_CANCELED

            cell.until(lambda: answer_to_claim(next(leases)).held)
            cell.until_status("another stack commands it: /second/bridge")
            assert "another stack" in cell.refusal()

    def test_a_stop_ends_goals_and_outlasts_a_restart_until_it_is_reset(self, cell):
        goal = cell.start_turning("sequencer")

        assert cell.call(Trigger, "bridge/stop").success
        ended = cell.result(goal)
        assert ended.status == GoalStatus.STATUS_ABORTED
        assert "a stop was requested" in ended.result.episode.outcome.text
        cell.until_at_rest()

        before = cell.qpos()
        cell.end_bridge(signal.SIGKILL)
        cell.start_bridge()
        cell.reports.clear()
        cell.pause(0.1)
        assert cell.until_status("a stop was requested").level == DiagnosticStatus.ERROR
        cell.reset(seed=5)
        assert "bridge/reset_stop" in cell.refusal()
        cell.call(Trigger, "bridge/reset_stop")
        cell.until_ready()
        np.testing.assert_allclose(cell.qpos()[:7], before[:7], atol=0.002)

    def test_the_arm_stops_when_the_bridge_is_killed(self, cell):
        cell.start_turning()

        cell.end_bridge(signal.SIGKILL)
        killed_at = cell.qpos()[6]

        cell.until_at_rest()
        assert cell.qpos()[6] - killed_at < SPEED / 2


def test_velocity_mode_is_refused_without_a_timeout_in_the_driver(tmp_path):
    (tmp_path / "cell.yaml").write_text(BY_VELOCITY)

    assert "`arm.timeout`" in refusal("serve", "pick_place", "--hardware", tmp_path / "cell.yaml")


def test_velocity_mode_stops_without_its_bridge_and_a_dry_run_moves_nothing(tmp_path):
    profile = BY_VELOCITY.replace("mode: velocity", "mode: velocity\n  timeout: 0.2")
    with running_cell(tmp_path, profile) as cell:
        cell.start_turning()
        cell.end_bridge(signal.SIGKILL)
        killed_at = cell.qpos()[6]
        cell.until_at_rest()
        assert cell.qpos()[6] - killed_at < SPEED / 2

        cell.start_bridge(dry_run=True)
        cell.until_status("dry run")
        cell.setpoints.clear()
        cell.send("turn")
        cell.until(lambda: any(each.velocity[6] == pytest.approx(SPEED) for each in cell.setpoints))
        assert cell.travel(0.3) < SPEED / 100


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"speed_scale": 2}, "from 0 to 1, not 2"), ({"hardware": "absent.yaml"}, "cannot read")],
)
def test_bad_settings_end_a_bridge_that_needs_no_simulator(parameters, message, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    with private_domain() as domain:
        monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
        command = NodePlan("hardware_bridge", "bridge", parameters).command()
        ended = subprocess.run(command, capture_output=True, text=True, timeout=60)

    assert ended.returncode == 2
    assert message in ended.stderr.splitlines()[-1]
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert "rclpy" in imported
    assert not imported & {"mujoco", "torch"}
