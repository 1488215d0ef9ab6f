"""The bridge's ends of single topics and actions, against plain rclpy in this process."""

import time

import pytest
from control_msgs.action import GripperCommand
from control_msgs.msg import JointTrajectoryControllerState
from rclpy.action import ActionServer, GoalResponse
from rclpy.serialization import serialize_message
from std_msgs.msg import Float64

from skill_nodes.nodes.hardware.controller_state import ControllerStateReader
from skill_nodes.nodes.hardware.outlets import GripperAction
from skill_nodes.nodes.launching.client import StackClient
from skill_nodes.nodes.launching.stack import NodeStack
from skill_nodes.nodes.process.environment import private_domain
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.live_sensors import LiveSensors
from skill_nodes.robots.hardware.sections import GripperController

SAWYER = load_hardware()
HAND = GripperController(
    mode="gripper_command", action="hand/grip", joints=("finger",), open=1, closed=0, effort=7
)


@pytest.fixture
def client():
    with private_domain() as domain, StackClient(NodeStack([], domain)) as client:
        yield client


def state(joints=SAWYER.arm.joints, position=0.0):
    message = JointTrajectoryControllerState(joint_names=joints, speed_scaling_factor=1.0)
    message.reference.positions = [position] * len(joints)
    return serialize_message(message)


def reading(client, controller_type):
    sensors = LiveSensors(SAWYER)
    reader = ControllerStateReader(client.node, SAWYER.arm, sensors)
    reader.expect(controller_type)
    topic = "arm_controller/controller_state"
    return reader, sensors, client.node.create_publisher(JointTrajectoryControllerState, topic, 1)


def repeat_until(client, act, ready):
    client.wait_until(lambda: (act(), ready())[-1], "the test's condition", 20)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (state()[:100], "cannot be decoded"),
        (state([*SAWYER.arm.joints, "head_pan"]), "its joints are"),
        (state(position=float("nan")), "NaN"),
    ],
    ids=["older control_msgs", "other joints", "NaN"],
)
def test_a_controller_whose_state_is_not_understood_is_not_driven(client, data, complaint):
    reader, _, states = reading(client, "joint_trajectory_controller/JointTrajectoryController")
    assert "nothing has been heard" in reader.problem()

    repeat_until(
        client, lambda: (states.publish(data), reader.read()), lambda: complaint in reader.problem()
    )
    repeat_until(
        client, lambda: (states.publish(state()), reader.read()), lambda: not reader.problem()
    )


def test_a_urs_slider_is_read_from_its_broadcaster_and_must_keep_coming(client):
    reader, sensors, states = reading(client, "ur_controllers/ScaledJointTrajectoryController")
    slider = client.node.create_publisher(
        Float64, "speed_scaling_state_broadcaster/speed_scaling", 1
    )

    def report():
        slider.publish(Float64(data=30.0))
        states.publish(state())
        reader.read()

    repeat_until(client, report, lambda: not reader.problem() and sensors.controller.scaling == 0.3)
    client.wait_until(reader.problem, "the slider to lapse", 20)
    assert "speed slider is not heard" in reader.problem()


def gripping(client, answer):
    goals = []
    ActionServer(
        client.node,
        GripperCommand,
        HAND.action,
        goal_callback=lambda goal: goals.append(goal.command) or answer,
        execute_callback=lambda goal: goal.abort() or GripperCommand.Result(stalled=True),
    )
    gripper = GripperAction(client.node, HAND)
    repeat_until(client, gripper.follow_graph, lambda: not gripper.problem())
    return gripper, goals


def test_a_gripper_gets_one_goal_for_each_change_and_none_that_waited_through_a_stop(client):
    gripper, goals = gripping(client, GoalResponse.ACCEPT)

    gripper.grip(0.0)
    gripper.grip(1.0)
    gripper.withhold()
    end = time.monotonic() + 0.3
    repeat_until(client, gripper.poll, lambda: goals and time.monotonic() > end)
    assert [(goal.position, goal.max_effort) for goal in goals] == [(0, 7)]

    repeat_until(client, lambda: gripper.grip(0.5), lambda: len(goals) > 1)
    gripper.grip(0.51)
    assert [goal.position for goal in goals] == [0, 0.5]
    assert gripper.problem() is None


def test_a_goal_that_the_gripper_rejects_is_a_problem(client):
    gripper, _ = gripping(client, GoalResponse.REJECT)

    gripper.grip(0.0)

    repeat_until(client, gripper.poll, gripper.problem)
    assert gripper.problem() == "/hand/grip rejected a goal"
