"""What a node may count on, whichever executor it has and whichever rclpy."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import rclpy
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.executors import Executor
from rclpy.parameter import Parameter
from rclpy.subscription import Subscription
from skill_interfaces.action import RunSkill
from std_msgs.msg import Int32
from std_srvs.srv import Trigger

from skill_nodes.errors import InputError
from skill_nodes.nodes.process.environment import EXECUTOR_VARIABLE, private_domain
from skill_nodes.nodes.process.executor import PublicExecutor
from skill_nodes.nodes.process.lean_executor import LeanExecutor
from skill_nodes.nodes.process.node import StackNode, start_ros
from skill_nodes.nodes.protocol import action_endpoint
from skill_nodes.nodes.protocol.goal_server import GoalServer
from skill_nodes.nodes.protocol.goals import GoalCall
from tests.support import REPOSITORY, spawn

EXECUTORS = {"lean": LeanExecutor, "public": PublicExecutor}
NEWER_RCLPY = {"PYTHONPATH": str(Path(__file__).with_name("newer_rclpy"))}


@pytest.fixture(scope="module")
def ros():
    with private_domain() as domain:
        start_ros(args=["--ros-args", "-p", "patience:=7", "-p", "count:=1.5"], domain_id=domain)
        yield
        rclpy.shutdown()


@pytest.fixture(params=EXECUTORS)
def node(ros, request, monkeypatch):
    monkeypatch.setenv(EXECUTOR_VARIABLE, request.param)
    node = StackNode("tested")
    assert type(node.spinner) is EXECUTORS[request.param]
    yield node
    node.destroy_node()


def until(node, ready):
    give_up = time.monotonic() + 10
    while not ready():
        assert time.monotonic() < give_up
        node.spin_once(0.001 + time.monotonic() % 0.01)  # A timeout that changes, as a bridge's.


def loop_back(node, callback):
    node.create_subscription(Int32, "numbers", callback, 100)
    publisher = node.create_publisher(Int32, "numbers", 100)
    until(node, publisher.get_subscription_count)
    return lambda number: publisher.publish(Int32(data=number))


def test_catching_up_delivers_all_that_has_arrived_with_its_info(node):
    heard = []
    say = loop_back(node, lambda message, info: heard.append((message.data, info)))
    for number in range(100):
        say(number)

    node.catch_up()

    assert [number for number, _ in heard] == list(range(100))
    assert all(info["received_timestamp"] for _, info in heard)


def test_a_flood_does_not_keep_a_node_catching_up(node):
    heard = []
    say = loop_back(node, lambda message: (heard.append(message), say(0)))
    say(0)

    node.catch_up()

    assert 100 <= len(heard) < 1000


def test_a_service_may_await_another(node):
    async def relay(request, response):
        node.catch_up()
        return await inner.call_async(request)

    node.create_service(Trigger, "inner", lambda *_: Trigger.Response(message="from within"))
    node.create_service(Trigger, "outer", relay)
    inner, outer = node.create_client(Trigger, "inner"), node.create_client(Trigger, "outer")
    until(node, lambda: inner.service_is_ready() and outer.service_is_ready())

    answer = outer.call_async(Trigger.Request())

    until(node, answer.done)
    assert answer.result().message == "from within"


def serve(node, carry_out, script):
    """Serve goals in `node`, while the generator `script` plays their client in the pauses."""
    server = GoalServer(node)
    server.offer(node, RunSkill, "act", carry_out)
    client = ActionClient(node, RunSkill, "act")
    until(node, client.server_is_ready)
    steps, seen, give_up = script(client), [], time.monotonic() + 30
    awaited = [next(steps)]

    def go_on():
        if time.monotonic() > give_up:
            node.request_stop()
        elif awaited[0].poll() is not None:
            seen.append(awaited[0])
            awaited[0] = next(steps, None)
            if awaited[0] is None:
                node.request_stop()

    server.serve(go_on)
    client.destroy()
    return seen


def test_a_callback_that_raises_ends_the_goal_under_way_and_no_later_one(node):
    say = loop_back(node, lambda message: 1 / 0)

    def carry_out(goal):
        if goal.seed:
            say(0)
            until(node, lambda: False)
        return RunSkill.Result(), True

    def script(client):
        yield GoalCall(client, RunSkill.Goal(seed=1))
        say(0)  # Between goals.
        yield GoalCall(client, RunSkill.Goal())

    broken, following = serve(node, carry_out, script)

    assert broken.status == GoalStatus.STATUS_ABORTED
    assert "ZeroDivisionError" in broken.result.error.text
    assert following.status == GoalStatus.STATUS_SUCCEEDED


def test_results_are_kept_until_they_fill_their_memory(node, monkeypatch):
    monkeypatch.setattr(action_endpoint, "RESULT_MEMORY", 3000)
    calls = []

    def script(client):
        for seed in range(20):
            calls.append(GoalCall(client, RunSkill.Goal(seed=seed)))
            yield calls[-1]
        for call in (calls[15], calls[0]):
            call.result = None  # So it asks again.
            call.heard = call._asked = 0.0
            yield call

    *_, kept, dropped = serve(node, lambda goal: (RunSkill.Result(ticks=goal.seed), True), script)

    assert (kept.status, kept.result.ticks) == (GoalStatus.STATUS_SUCCEEDED, 15)
    assert dropped.status == GoalStatus.STATUS_UNKNOWN
    assert "dropped its result" in dropped.result.error.text


def test_an_integer_gives_a_float_parameter_but_not_the_reverse(node):
    node.setting("gain", 0.5, "", read_only=False)

    assert node.set_parameters([Parameter("gain", value=2)])[0].successful

    assert repr((node.patience, node.get_parameter("gain").value)) == "(7.0, 2.0)"
    assert not node.set_parameters([Parameter("patience", value=1)])[0].successful
    with pytest.raises(InputError, match=r"'count' .* not 1\.5"):
        node.setting("count", 1, "")


@pytest.mark.parametrize("changed", ["_take_subscription", "_take_timer"])
def test_a_node_takes_the_public_path_if_private_parts_have_changed(ros, monkeypatch, changed):
    monkeypatch.delenv(EXECUTOR_VARIABLE, raising=False)
    monkeypatch.setattr("skill_nodes.nodes.process.lean_executor._TRIAL_TURNS", 3)
    monkeypatch.setattr(Executor, changed, lambda self, entity: ("something", "else"))

    node = StackNode("tested")

    assert type(node.spinner) is PublicExecutor
    node.destroy_node()


def test_humble_is_refused_with_the_reason(monkeypatch):
    monkeypatch.delattr(Subscription, "CallbackType")

    with pytest.raises(InputError, match=r"Humble.*use Jazzy"):
        start_ros()


def test_a_missing_middleware_is_named_by_a_command_and_by_a_node():
    for words in (["skill_nodes", "run", "pick_place"], ["skill_nodes.nodes.sequencer"]):
        ended = subprocess.run(
            [sys.executable, "-m", *words],
            env={**os.environ, "RMW_IMPLEMENTATION": "rmw_absent_cpp"},
            capture_output=True,
            text=True,
            timeout=60,
        )

        assert ended.returncode == 2
        assert ended.stderr.startswith("error: RMW_IMPLEMENTATION names 'rmw_absent_cpp'")


@pytest.mark.parametrize("executor", EXECUTORS)
def test_a_stack_works_under_the_newer_rule_for_awaiting(executor, tmp_path):
    procedure = REPOSITORY / "tests/faults/concurrent.yaml"
    environment = {**os.environ, **NEWER_RCLPY, EXECUTOR_VARIABLE: executor}
    words = ["run", procedure, "--episodes", 3, "--record", tmp_path / "bag", "--json"]

    out, err = spawn(*words, env=environment).communicate(timeout=120)

    assert [episode["ticks"] for episode in json.loads(out)["episodes"]] == [15] * 3
    # Neither a lean executor that failed its trial, nor a profile that Fast DDS cannot read.
    assert "WARN" not in err
    assert "Error" not in err
