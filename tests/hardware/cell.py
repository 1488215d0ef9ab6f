"""The hardware bridge and the stand-in as real processes. Motion is read from the physics."""

import re
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from skill_interfaces import srv

from skill_nodes.runtime.job import Job
from tests.hardware.rehearsal import rehearsal
from tests.nodes.probe import Probe
from tests.robots.test_hardware_profile import SAWYER

SPEED = 0.1
# A loaded machine holds processes up for longer than a real arm may stay silent.
LENIENT = "stale_after: {arm: 1, gripper: 1, objects: 1}\n"
PATIENT = SAWYER.partition("stale_after")[0] + LENIENT


def turning_procedure(joints, speed=SPEED):
    """`turn` turns the last joint for ever, `grip` closes the fingers, and `wait` does nothing."""
    return f"""
version: 1
task: pick_place
skills:
  turn:
    option: {{constant: {{action: {[0] * (joints - 1) + [speed]}}}}}
    action: {{actuators: arm}}
  grip:
    option: {{constant: {{action: [1]}}}}
    action: {{actuators: gripper}}
    learnable: true
    # A shorter goal may miss only a tick or two, which a loaded machine cannot promise.
    succeed_when: {{all_of: [{{threshold: {{of: gripper_position, above: 0.5}}}}, {{steps: 32}}]}}
  wait:
    option: {{constant: {{action: [0]}}}}
    action: {{actuators: gripper}}
procedure:
  if: {{condition: {{flag: grip}}, then: grip, otherwise: {{sequence: [turn, wait]}}}}
"""


class Cell(Probe):
    def __init__(self, client, joints):
        super().__init__(client)
        self.stack, self.node, self.joints = client.stack, client.node, joints
        self.reports = self.listen(DiagnosticArray, "/diagnostics")
        self.setpoints = self.listen(JointState, "bridge/setpoint")

    def until_status(self, pattern):
        def said():
            statuses = (report.status[0] for report in self.reports)
            return [each for each in statuses if each.name == "bridge: arm"][-1:]

        self.reports.clear()
        self.until(lambda: any(re.search(pattern, status.message) for status in said()))
        return said()[0]

    def until_ready(self):
        self.until_status("^ready$")

    def qpos(self):
        return np.array(self.call(srv.Judge, "stand_in/judge").qpos)

    def travel(self, seconds):
        before = self.qpos()
        self.pause(seconds)
        return np.abs(self.qpos() - before)[: self.joints].max()

    def start_turning(self, server="turn"):
        last, goal = self.joints - 1, self.send(server)
        start = self.qpos()[last]
        self.until(lambda: self.qpos()[last] > start + SPEED / 5)
        return goal

    def refusal(self, skill="turn"):
        return self.result(self.send(skill)).result.outcome.text

    def cancel(self, goal):
        goal.cancel_goal_async()
        return self.result(goal)

    def until_at_rest(self):
        self.until(lambda: self.travel(0.3) < SPEED / 100, timeout=10)

    def set_parameter(self, node, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]

    def end_bridge(self, number):
        bridge = self.stack.processes.pop("bridge")
        bridge.send_signal(number)
        return bridge.wait(30)

    def start_bridge(self, **parameters):
        plan = self.stack.plans["bridge"]
        self.stack.plans["bridge"] = replace(plan, parameters={**plan.parameters, **parameters})
        self.stack.start("bridge")

    @contextmanager
    def repeating(self, period, action):
        timer = self.node.create_timer(period, action)
        try:
            yield
        finally:
            self.node.destroy_timer(timer)


@contextmanager
def running_cell(folder, profile, joints=7, driver=None, prepare=None, record=None):
    """`driver` is another profile for the stand-in. `prepare` is given the client at once."""
    procedure, hardware, own = (Path(folder, f"{name}.yaml") for name in ("turn", "cell", "driver"))
    procedure.write_text(turning_procedure(joints))
    hardware.write_text(profile)
    own.write_text(driver or profile)
    with rehearsal(Job(str(procedure), record=record), hardware, own) as client:
        if prepare:
            prepare(client)
        client.wait_until_ready()
        cell = Cell(client, joints)
        cell.until_ready()
        yield cell
