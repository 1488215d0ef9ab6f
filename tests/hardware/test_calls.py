"""Real nodes lend the stand-in's arm to its trajectory action. The tests share them, in order."""

import json
import signal

import pytest
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Duration
from control_msgs.action import FollowJointTrajectory, GripperCommand
from rclpy.action import ActionClient, ActionServer
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectoryPoint

from skill_nodes.robots.hardware import load_hardware
from skill_nodes.runtime.job import Job
from tests.hardware.cell import PATIENT
from tests.hardware.lending import CONTROLLER, LendingCell, lending_procedure
from tests.hardware.rehearsal import rehearsal

JOINTS = load_hardware("sawyer").arm.joints
TURN = (
    "{option: {constant: {action: [0, 0, 0, 0, 0, 0, 0.1], steps: 32}}, action: {actuators: arm}}"
)
PLAN = """{option: {call_action:
    {name: planner, type: control_msgs/GripperCommand, lend: arm, timeout: 1}}}"""


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    procedure, hardware = folder / "lend.yaml", folder / "cell.yaml"
    text = lending_procedure(JOINTS, TURN).replace("skills:\n", f"skills:\n  plan: {PLAN}\n")
    unused = "[{if: {condition: {flag: planned}, then: plan}}, move"
    procedure.write_text(text.replace("[move", unused) + "task: pick_place\n")
    hardware.write_text(PATIENT)
    with rehearsal(Job(str(procedure)), hardware) as client:
        client.wait_until_ready()
        cell = LendingCell(client, len(JOINTS))
        cell.until_ready()
        yield cell


def test_a_trajectory_a_skill_and_a_service_follow_each_other_without_a_jump(cell):
    start = cell.setpoint[-1]

    result = cell.result(cell.turn_by(-0.2, 0.6))

    assert result.status == GoalStatus.STATUS_SUCCEEDED, result.result
    move, _, valve = (json.loads(run.outcome.data or "{}") for run in result.result.episode.skills)
    assert (move["result"]["error_code"], valve["result"]["message"]) == (0, "open")
    assert cell.opened == [True]
    assert cell.history()[1][:, -1].min() == pytest.approx(start - 0.2, abs=1e-3)
    assert cell.setpoint[-1] > start - 0.2 + 0.02
    assert cell.largest_jump() < 0.01


def test_a_cancel_of_the_procedure_cancels_the_goal(cell):
    assert cell.cancel(cell.start_turning()).status == GoalStatus.STATUS_CANCELED

    cell.until_canceled()


def test_a_stop_cancels_the_goal(cell):
    goal = cell.start_turning("move")

    cell.call(Trigger, "bridge/stop")

    assert "the arm is stopped" in cell.result(goal).result.outcome.text
    cell.until_canceled()
    assert cell.call(Trigger, "bridge/reset_stop").success


def test_a_motion_that_is_too_fast_fails_and_is_canceled(cell):
    cell.set_parameter("bridge", "speed_scale", 0.01)
    outcome = cell.result(cell.turn_by(-0.5, 3, "move")).result.outcome
    cell.set_parameter("bridge", "speed_scale", 1.0)

    assert "stopped at the speed limit of right_j6" in outcome.text
    cell.until_canceled()


def test_a_planner_that_ignores_its_cancel_cannot_move_the_arm_later(cell):
    goals, start = [], cell.setpoint
    ActionServer(cell.node, GripperCommand, "planner", print, handle_accepted_callback=goals.append)
    controller = ActionClient(cell.node, FollowJointTrajectory, CONTROLLER)
    while not goals:  # Until it is discovered.
        outcome = cell.result(cell.send("plan")).result.outcome
    assert outcome.text.startswith("timed_out")
    cell.pause(0.5)

    plan = FollowJointTrajectory.Goal()
    plan.trajectory.joint_names = JOINTS
    end = JointTrajectoryPoint(positions=(start + 0.1).tolist(), time_from_start=Duration(sec=8))
    plan.trajectory.points = [end]
    reply = cell.result(cell.wait(controller.send_goal_async(plan)))

    assert reply.status == GoalStatus.STATUS_CANCELED
    cell.until_ready()


def test_the_goal_is_canceled_even_if_its_skills_node_is_killed(cell):
    cell.start_turning("move")

    process = cell.stack.processes.pop("skill_move")
    process.send_signal(signal.SIGKILL)
    process.wait()

    cell.until_canceled()
