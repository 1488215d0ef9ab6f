"""Episodes on a stack whose judge answers as a real arm's bridge does."""

import math
import os
import subprocess

import pytest
from action_msgs.msg import GoalStatus
from skill_interfaces import msg, srv

from skill_nodes.nodes.launching.client import StackClient
from skill_nodes.nodes.launching.graph import NodePlan, plan_nodes
from skill_nodes.nodes.launching.stack import NodeStack
from skill_nodes.nodes.process.environment import private_domain
from skill_nodes.recording.episodes import Bag
from tests.nodes.probe import Probe

PROCEDURE = """
version: 1
environment: tests.learning.latch:Anywhere
skills:
  rest:
    option: {constant: {steps: 2}}
    learnable: true
    fail_when: {threshold: {of: observation, below: 0}}
procedure: rest
"""
FINISHES, FAILS = 0, 2
"""Seeds that start above and below zero."""


class Cell(Probe):
    """`answer` holds the fields of the judge's response."""

    def __init__(self, client, bag):
        super().__init__(client)
        self.bag, self.answer = bag, {}
        client.node.create_service(srv.Judge, "test/judge", self._judge)

    def _judge(self, request, response):
        return srv.Judge.Response(score=math.nan, **self.answer)


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cell")
    (folder / "rest.yaml").write_text(PROCEDURE)
    plans = plan_nodes(folder / "rest.yaml", record=folder / "bag", realtime=False)
    with (
        private_domain() as domain,
        NodeStack(plans, domain, remappings=["sequencer:bridge/judge:=test/judge"]) as stack,
        StackClient(stack) as client,
    ):
        cell = Cell(client, folder / "bag")
        client.wait_until_ready()
        yield cell


@pytest.mark.parametrize(
    ("answer", "seed", "success", "judged", "status"),
    [
        ({"real": True}, FINISHES, False, False, GoalStatus.STATUS_SUCCEEDED),
        ({"real": True}, FAILS, False, True, GoalStatus.STATUS_ABORTED),
        ({"real": True, "judged": True}, FINISHES, False, True, GoalStatus.STATUS_ABORTED),
        (
            {"real": True, "judged": True, "success": True},
            *(FINISHES, True, True, GoalStatus.STATUS_SUCCEEDED),
        ),
        (
            {"real": True, "error": msg.Error(code=msg.Error.FAULT, text="the judge failed")},
            *(FINISHES, False, True, GoalStatus.STATUS_ABORTED),
        ),
        ({}, FINISHES, True, True, GoalStatus.STATUS_SUCCEEDED),
        ({}, FAILS, False, True, GoalStatus.STATUS_ABORTED),
    ],
)
def test_on_a_real_arm_only_a_verdict_makes_a_success(cell, answer, seed, success, judged, status):
    cell.answer = answer

    response = cell.result(cell.send("sequencer", seed=seed))

    episode = response.result.episode
    assert (episode.success, episode.judged, response.status) == (success, judged, status)
    cell.until(lambda: episode.id in Bag(cell.bag).results)
    stored = Bag(cell.bag).results[episode.id]
    assert (stored.success, stored.judged, stored.score) == (success, judged, float(success))


def test_the_episode_runner_tells_unjudged_from_failed(cell):
    cell.answer = {"real": True}
    command = NodePlan("episode_runner", "episode_runner", {"episodes": 3}).command()
    environment = {**os.environ, "ROS_DOMAIN_ID": str(cell.client.stack.domain)}

    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as runner:
        try:
            cell.until(lambda: runner.poll() is not None, timeout=90)
        finally:
            runner.kill()
        lines = runner.stdout.read().splitlines()

    assert lines[:2] == ["seed 0: unjudged", "seed 1: unjudged"]
    assert lines[2].startswith("seed 2: failure")
    assert lines[3:] == ["success 0/3 (2 unjudged)"]
