"""The hardware bridge and the stand-in as real processes. Motion is read from the physics."""

import signal
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from skill_interfaces import srv
from std_srvs.srv import Trigger

from benchmarks.hardware import rehearsal
from skill_nodes.nodes.environment import private_domain
from skill_nodes.nodes.graph import NodePlan
from skill_nodes.options.spec import Layout
from skill_nodes.procedures.job import Job
from skill_nodes.robots.hardware import load_hardware
from tests.nodes.probe import Probe
from tests.robots.test_hardware_profile import SAWYER

SPEED = 0.1
TURN = f"""
version: 1
task: pick_place
skills:
  turn:
    option: {{constant: {{action: [0, 0, 0, 0, 0, 0, {SPEED}, 0]}}}}
    action: actuators
  grip:
    option: {{constant: {{action: [1]}}}}
    action: {{actuators: gripper}}
    succeed_when: {{all_of: [{{steps: 30}}, {{threshold: {{of: gripper_position, above: 0.5}}}}]}}
procedure: {{sequence: [turn, grip]}}
"""
# A loaded machine holds processes up for longer than a real arm may stay silent.
PATIENT = SAWYER.partition("stale_after")[0] + "stale_after: {arm: 1, gripper: 1, objects: 1}"


class Cell(Probe):
    def __init__(self, client):
        super().__init__(client)
        self.stack = client.stack
        self.reports = self.listen(DiagnosticArray, "/diagnostics")
        self.setpoints = self.listen(JointState, "bridge/setpoint")

    def until_status(self, words):
        self.reports.clear()
        self.until(lambda: self.reports and words in self.reports[-1].status[0].message)
        return self.reports[-1].status[0]

    def qpos(self):
        return np.array(self.call(srv.Judge, "stand_in/judge").qpos)

    def travel(self, seconds):
        before = self.qpos()
        self.pause(seconds)
        return np.abs(self.qpos() - before)[:7].max()

    def start_turning(self, server="turn"):
        start, goal = self.qpos(), self.send(server)
        self.until(lambda: self.qpos()[6] > start[6] + SPEED / 5)
        return goal

    def until_at_rest(self):
        self.until(lambda: self.travel(0.3) < SPEED / 100, timeout=10)

    def set_speed_scale(self, value):
        parameters = [Parameter("speed_scale", value=value).to_parameter_msg()]
        return self.call(SetParameters, "bridge/set_parameters", parameters=parameters).results[0]

    def end_bridge(self, number):
        bridge = self.stack.processes.pop("bridge")
        bridge.send_signal(number)
        return bridge.wait(30)

    def start_bridge(self, **parameters):
        plan = self.stack.plans["bridge"]
        self.stack.plans["bridge"] = replace(plan, parameters={**plan.parameters, **parameters})
        self.stack.start("bridge")


@contextmanager
def running_cell(folder, profile):
    procedure, hardware = Path(folder, "turn.yaml"), Path(folder, "cell.yaml")
    procedure.write_text(TURN)
    hardware.write_text(profile)
    with rehearsal(Job(str(procedure)), hardware) as client:
        cell = Cell(client)
        cell.until_status("ready")
        yield cell


@pytest.fixture(scope="class")
def cell(tmp_path_factory):
    with running_cell(tmp_path_factory.mktemp("cell"), PATIENT) as cell:
        yield cell


class TestTrajectoryMode:
    def test_a_stop_ends_goals_and_stays_until_it_is_reset(self, cell):
        goal = cell.start_turning("sequencer")

        assert cell.call(Trigger, "bridge/stop").success
        ended = cell.result(goal)
        assert ended.status == GoalStatus.STATUS_ABORTED
        assert "a stop was requested" in ended.result.episode.outcome.text
        assert cell.until_status("a stop was requested").level == DiagnosticStatus.ERROR
        cell.until_at_rest()

        before = cell.qpos()
        cell.reset(seed=5)
        assert (
            "bridge/reset_stop" in cell.result(cell.send("sequencer")).result.episode.outcome.text
        )
        assert "bridge/reset_stop" in cell.result(cell.send("turn")).result.outcome.text
        assert cell.call(Trigger, "bridge/reset_stop").success
        cell.pause(0.2)
        np.testing.assert_allclose(cell.qpos()[:7], before[:7], atol=0.002)

    def test_skills_see_the_state_of_the_physics(self, cell):
        ended = cell.result(cell.send("grip"))
        assert ended.status == GoalStatus.STATUS_SUCCEEDED
        values = np.array(ended.result.last_observation.values)

        seen = Layout(load_hardware().world_spec().observations).split(values)
        qpos = cell.qpos()
        np.testing.assert_allclose(seen["joint_positions"], qpos[:7], atol=0.005)
        np.testing.assert_allclose(seen["block_pose"], qpos[-7:], atol=0.02)
        assert seen["gripper_position"] > 0.5

    def test_the_speed_scale_changes_while_a_goal_runs(self, cell):
        goal = cell.start_turning()

        for bad in (1.5, -0.1, float("nan"), "slow", True):
            assert "from 0 to 1" in cell.set_speed_scale(bad).reason
        assert cell.set_speed_scale(0.5).successful
        cell.until(lambda: cell.setpoints[-1].velocity[6] == pytest.approx(SPEED / 2))
        assert cell.set_speed_scale(0).successful
        cell.until_at_rest()

        assert cell.set_speed_scale(1).successful
        goal.cancel_goal_async()
        assert cell.result(goal).status == GoalStatus.STATUS_CANCELED

    def test_a_frozen_driver_ends_the_goal(self, cell):
        goal, driver = cell.start_turning(), cell.stack.processes["stand_in"]

        driver.send_signal(signal.SIGSTOP)
        try:
            assert "is stale" in cell.result(goal).result.outcome.text
            assert "is stale" in cell.result(cell.send("turn")).result.outcome.text
        finally:
            driver.send_signal(signal.SIGCONT)

        cell.until_status("ready")
        cell.until_at_rest()

    def test_the_arm_stops_when_the_bridge_is_killed(self, cell):
        cell.start_turning()

        cell.end_bridge(signal.SIGKILL)
        killed_at = cell.qpos()[6]

        cell.until_at_rest()
        assert cell.qpos()[6] - killed_at < SPEED / 2


def test_velocity_mode_needs_a_bridge_to_stop_and_a_dry_run_is_none(tmp_path):
    profile = PATIENT.replace("trajectory", "velocity", 1).replace(
        "mode: trajectory", "mode: position"
    )
    with running_cell(tmp_path, profile.replace("joint_trajectory", "commands")) as cell:

        def runs_on_until_the_next_bridge():
            goal = cell.start_turning()
            cell.end_bridge(signal.SIGKILL)
            cell.pause(0.3)
            travel = cell.travel(0.5)
            cell.start_bridge()
            cell.until_at_rest()
            cell.result(goal)
            cell.until_status("ready")
            return travel > SPEED / 20

        # If the skill is held up just before the kill, the watchdog has already braked the arm.
        assert any(runs_on_until_the_next_bridge() for _ in range(3))

        goal = cell.start_turning()
        assert cell.end_bridge(signal.SIGTERM) == 0
        cell.until_at_rest()
        cell.result(goal)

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
