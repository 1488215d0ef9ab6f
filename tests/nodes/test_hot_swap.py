"""Changing a served skill's model from outside, as `ros2 param` and `ros2 service` do."""

import json
import os
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from onnx import parser
from rcl_interfaces.msg import Log
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from std_srvs.srv import Trigger

from skill_nodes.nodes.launching.client import private_stack
from skill_nodes.nodes.process.node import LATCHED
from skill_nodes.options import Fix
from skill_nodes.policies import onnx_file
from skill_nodes.runtime.job import Job, JobRunner
from tests.models import write_skill
from tests.nodes.probe import Probe
from tests.support import REPOSITORY

JOB = Job(str(REPOSITORY / "tests/faults/serial.yaml"), realtime=True)
SCRIPTED = 1.0


def write_model(path, velocity, **changes):
    """A model that moves at `velocity` and never stops."""
    model = parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 18]>
        steady (float[1, 2] observation) => (float[1, 1, 3] actions, float[1, 1] termination) {{
            actions = Constant <value = float[1, 1, 3] {{{velocity}, 0, 0}}> ()
            termination = Constant <value = float[1, 1] {{0}}> ()
        }}""")
    spec = msgspec.structs.replace(JobRunner(JOB).procedure.skill("out").spec, **changes)
    return write_skill(path, model, spec)


def other_meaning():
    """Of the same sizes and bounds."""
    skill = JobRunner(JOB).procedure.skill("out")
    action = Fix(skill.subtask.action, {})
    return replace(skill.subtask, action=action).prepare("out", skill.world).meaning


class Swapper(Probe):
    def set_model(self, path):
        parameters = [Parameter("model", value=str(path)).to_parameter_msg()]
        answer = self.call(SetParameters, "skill_out/set_parameters", parameters=parameters)
        return answer.results[0]

    def model(self):
        answer = self.call(GetParameters, "skill_out/get_parameters", names=["model"])
        return answer.values[0].string_value

    def roll_back(self):
        return self.call(Trigger, "skills/out/roll_back")

    def velocities(self, meanwhile=lambda: None):
        """The velocities that one goal commands."""
        self.applied.clear()
        goal = self.send("out", arguments='{"distance": 1e6}')
        self.until(lambda: self.applied and self.applied[-1].groups)
        meanwhile()
        ticks = sum(bool(tick.groups) for tick in self.applied)
        self.until(lambda: sum(bool(tick.groups) for tick in self.applied) > ticks + 5)
        goal.cancel_goal_async()
        assert self.result(goal).status == GoalStatus.STATUS_CANCELED
        self.until(lambda: not self.applied[-1].groups)
        return {tick.values[0] for tick in self.applied if tick.groups}


@pytest.fixture(scope="module")
def served():
    with private_stack(JOB) as client:
        client.wait_until_ready()
        yield Swapper(client)


@pytest.fixture
def probe(served):
    while served.roll_back().success:
        pass
    return served


def test_a_model_set_during_a_goal_serves_from_the_next(probe, tmp_path):
    model = write_model(tmp_path / "slow.onnx", 0.5)

    assert probe.velocities(meanwhile=lambda: probe.set_model(model)) == {SCRIPTED}
    assert probe.velocities(meanwhile=lambda: probe.set_model("")) == {0.5}
    assert probe.velocities() == {SCRIPTED}


def test_a_change_of_model_is_logged(probe, tmp_path):
    logs = probe.listen(Log, "/rosout", QoSProfile(depth=100, durability=LATCHED.durability))

    probe.set_model(write_model(tmp_path / "new\nline.onnx", 0.5))

    probe.until(lambda: any(log.msg.startswith(r"out now runs new\nline.onnx@") for log in logs))


def test_each_run_names_the_model_that_it_had(probe, tmp_path):
    path = tmp_path / "model.onnx"

    def first_run(meanwhile):
        goal = probe.send("sequencer", arguments='{"distance": 1e6}')
        probe.until_driven_by("out")
        meanwhile()
        goal.cancel_goal_async()
        run = probe.result(goal).result.episode.skills[0]
        return run.model, run.model_file, json.loads(run.arguments)

    scripted = first_run(lambda: probe.set_model(write_model(path, 0.5)))
    checksum = onnx_file.OnnxOption(path).info.checksum
    learned = first_run(lambda: write_model(path, 0.25))

    assert scripted == ("", "", {"distance": 1e6})
    assert learned == (checksum, "model.onnx", {"distance": 1e6})


def test_during_a_goal_a_file_is_refused_with_the_reason_or_kept_as_it_was_checked(probe, tmp_path):
    model, answers = tmp_path / "model.onnx", []

    def set_both():
        answers.extend(probe.set_model(write_model(model, each)) for each in (0.5, np.nan))

    assert probe.velocities(meanwhile=set_both) == {SCRIPTED}
    assert [answer.successful for answer in answers] == [True, False]
    assert "model.onnx gives NaN" in answers[1].reason
    assert probe.velocities() == {0.5}


def test_each_roll_back_undoes_one_change_even_if_the_file_was_overwritten(probe, tmp_path):
    model = tmp_path / "model.onnx"
    for velocity in (0.5, 0.25):
        assert probe.set_model(write_model(model, velocity)).successful
    assert probe.velocities() == {0.25}

    assert probe.roll_back().success
    assert (probe.velocities(), probe.model()) == ({0.5}, str(model))
    assert probe.roll_back().success
    assert (probe.velocities(), probe.model()) == ({SCRIPTED}, "")
    assert "no earlier model" in probe.roll_back().message


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda path: None, "no model file"),
        (os.mkfifo, "no model file"),
        (lambda path: path.write_bytes(write_model(path, 0.25).read_bytes()[:-9]), "damaged"),
        (lambda path: write_model(path, 0.25, robot="jaco"), "another spec"),
        (lambda path: write_model(path, 0.25, meaning=other_meaning()), "another meaning"),
        (lambda path: write_model(path, np.nan), "NaN"),
    ],
)
def test_a_bad_file_is_refused_and_the_old_one_keeps_serving(probe, tmp_path, make, reason):
    good = write_model(tmp_path / "good.onnx", 0.5)
    probe.set_model(good)
    make(tmp_path / "bad.onnx")

    answer = probe.set_model(tmp_path / "bad.onnx")

    assert not answer.successful
    assert reason in answer.reason
    assert (probe.velocities(), probe.model()) == ({0.5}, str(good))
