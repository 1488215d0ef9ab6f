"""Calls over real DDS to servers in this process, which behave and misbehave."""

import time

import pytest
from control_msgs.action import GripperCommand
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Int32
from std_srvs.srv import SetBool

from skill_nodes.nodes.hosting.lines import line_for
from skill_nodes.nodes.launching.client import StackClient
from skill_nodes.nodes.launching.stack import NodeStack
from skill_nodes.nodes.process.environment import private_domain
from skill_nodes.nodes.process.node import LATCHED
from skill_nodes.nodes.protocol.foreign_goals import ActionWatch, goal_id
from skill_nodes.options.answers import Failure
from skill_nodes.skills.calls import CallAction, CallService, Publish, WaitForTopic

ACTION, SERVICE, TOPIC = "control_msgs/GripperCommand", "std_srvs/SetBool", "std_msgs/Int32"
REJECT, ABORT, HANG = 1.0, 2.0, 3.0
LEASE = 7


@pytest.fixture(scope="module")
def client():
    with private_domain() as domain, StackClient(NodeStack([], domain, "cell")) as client:
        yield client


class Gripper:
    """The position of a goal says what it does with it."""

    def __init__(self, client, name):
        self.goals = []
        self.server = ActionServer(
            client.node,
            GripperCommand,
            name,
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            goal_callback=self._decide,
            handle_accepted_callback=self._take,
            cancel_callback=lambda goal: CancelResponse.ACCEPT,
        )

    def _decide(self, goal):
        return GoalResponse.REJECT if goal.command.position == REJECT else GoalResponse.ACCEPT

    def _take(self, goal):
        self.goals.append(goal)
        if goal.request.command.position != HANG:
            goal.execute()

    def _execute(self, goal):
        (goal.abort if goal.request.command.position == ABORT else goal.succeed)()
        return GripperCommand.Result(position=goal.request.command.position)


def begin(client, call, expected=None, **values):
    line = line_for(client.node, call, lambda: LEASE)
    line.open(values, expected or {})
    return line


def answer(client, line, meanwhile=lambda: None):
    while True:
        line.send()
        meanwhile()
        client.spin_once(0.02)
        if heard := line.poll():
            line.close()
            return heard


@pytest.mark.parametrize(
    ("position", "failure"), [(0.5, None), (REJECT, Failure.REJECTED), (ABORT, Failure.ABORTED)]
)
def test_an_action_ends_as_its_server_says(client, position, failure):
    name = f"says_{int(position)}"
    Gripper(client, name)

    heard = answer(client, begin(client, CallAction(name, ACTION), command={"position": position}))

    assert heard.failure is failure
    assert failure is Failure.REJECTED or heard.result["position"] == position


@pytest.mark.parametrize(
    ("word", "kind"),
    [(CallAction, ACTION), (CallService, SERVICE), (Publish, TOPIC), (WaitForTopic, TOPIC)],
)
def test_nobody_there_is_absent(client, word, kind):
    heard = answer(client, begin(client, word(f"nobody/{word.__name__}", kind, timeout=0.05)))

    assert heard.failure is Failure.ABSENT
    assert f"/cell/nobody/{word.__name__}" in heard.text


def test_a_goal_that_hangs_is_canceled_at_its_timeout(client):
    gripper, began = Gripper(client, "hangs"), time.monotonic()
    line = begin(client, CallAction("hangs", ACTION, {"command.position": HANG}, timeout=0.5))

    assert answer(client, line).failure is Failure.TIMED_OUT
    assert time.monotonic() - began >= 0.5
    client.wait_until(lambda: gripper.goals and gripper.goals[0].is_cancel_requested, "it", 10)


@pytest.mark.parametrize("by", ["skill", "bridge"])
def test_a_goal_that_is_withdrawn_before_it_is_accepted_is_canceled_afterwards(client, by):
    gripper, watch = Gripper(client, by), ActionWatch(client.node, f"/cell/{by}")
    line = begin(client, CallAction(by, ACTION, {"command.position": HANG}))
    client.wait_until(line._is_ready, "the server", 10)

    line.send()
    line.close() if by == "skill" else watch.withdraw(goal_id(LEASE))

    assert not gripper.goals
    client.wait_until(lambda: gripper.goals and gripper.goals[0].is_cancel_requested, "it", 10)
    assert watch.defiant == (by == "bridge")


def test_a_server_that_goes_away_is_lost(client):
    gripper = Gripper(client, "leaves")
    line = begin(client, CallAction("leaves", ACTION, {"command.position": HANG}))

    def leave():
        if gripper.goals:
            gripper.goals.clear()
            gripper.server.destroy()
            gripper.server = None

    assert answer(client, line, leave).failure is Failure.LOST


def test_a_service_answers_and_goes_away(client):
    def serve(request, response):
        return SetBool.Response(success=request.data, message="open")

    service = client.node.create_service(SetBool, "valve", serve)
    call = CallService("valve", SERVICE)
    assert answer(client, begin(client, call, data=True)).result["message"] == "open"

    line = begin(client, call, data=False)
    line.send()
    client.node.destroy_service(service)
    assert answer(client, line).failure is Failure.LOST


def test_a_message_is_published_once(client):
    heard = []
    client.node.create_subscription(Int32, "lamp", heard.append, 10)

    assert answer(client, begin(client, Publish("lamp", TOPIC), data=3)).failure is None

    client.wait_until(lambda: heard, "the message", 10)
    assert heard == [Int32(data=3)]


def test_it_waits_for_the_expected_message_of_a_best_effort_publisher(client):
    publisher = client.node.create_publisher(Int32, "count", qos_profile_sensor_data)
    line, counts = begin(client, WaitForTopic("count", TOPIC), {"data": 2}), iter(range(10_000))

    heard = answer(client, line, lambda: publisher.publish(Int32(data=next(counts) % 3)))

    assert heard.result == {"data": 2}


@pytest.mark.parametrize(("latched", "failure"), [(True, None), (False, Failure.TIMED_OUT)])
def test_an_earlier_message_counts_only_if_asked_for(client, latched, failure):
    client.node.create_publisher(Int32, "door", LATCHED).publish(Int32(data=1))
    call = WaitForTopic("door", TOPIC, latched=latched, timeout=10 if latched else 0.3)

    assert answer(client, begin(client, call)).failure is failure
