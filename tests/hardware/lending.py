"""A procedure that lends the arm to its controller's action, drives it itself and opens a valve."""

import json

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from control_msgs.msg import JointTrajectoryControllerState
from rclpy.qos import qos_profile_action_status_default
from rclpy.serialization import deserialize_message
from std_srvs.srv import SetBool

from skill_nodes.nodes.hardware.listening import seconds
from skill_nodes.nodes.process.fast_lane import tick_qos
from tests.hardware.cell import Cell

CONTROLLER = "arm_controller/follow_joint_trajectory"


def lending_procedure(joints, own):
    """`own` is the entry of the skill that follows the loan."""
    return f"""
version: 1
skills:
  move:
    option:
      call_action:
        name: {CONTROLLER}
        type: control_msgs/action/FollowJointTrajectory
        fields: {{trajectory.joint_names: [{", ".join(joints)}]}}
        fields_from: {{trajectory.points: points}}
        lend: arm
  own: {own}
  valve:
    option:
      call_service: {{name: valve, type: std_srvs/srv/SetBool, fields: {{data: true}}}}
procedure:
  sequence: [move, own, valve]
"""


class LendingCell(Cell):
    """It serves the valve, and hears all that the arm's controller does."""

    def __init__(self, client, joints):
        super().__init__(client, joints)
        self.opened, self._states = [], []
        self.node.create_service(SetBool, "valve", self._on_valve)
        status = f"{CONTROLLER}/_action/status"
        self._goals = self.listen(GoalStatusArray, status, qos_profile_action_status_default)
        kind, topic = JointTrajectoryControllerState, "arm_controller/controller_state"
        self.node.create_subscription(kind, topic, self._states.append, tick_qos(500), raw=True)
        self.until(lambda: self._states)

    @property
    def setpoint(self):
        return np.array(self._decoded(self._states[-1]).reference.positions)

    @property
    def goal_status(self):
        """Of the controller's latest goal."""
        goals = self._goals[-1].status_list if self._goals else []
        newest = max(goals, key=lambda goal: seconds(goal.goal_info.stamp), default=None)
        return newest.status if newest else GoalStatus.STATUS_UNKNOWN

    def move_to(self, end, duration, server="sequencer"):
        """Send a goal whose trajectory goes from rest to rest."""
        self._states[:-1] = []
        points = [
            {"positions": at.tolist(), "velocities": [0] * self.joints, "time_from_start": time}
            for at, time in ((self.setpoint, 0), (end, duration))
        ]
        return self.send(server, arguments=json.dumps({"points": points}))

    def turn_by(self, angle, duration, server="sequencer"):
        return self.move_to(self.setpoint + angle * np.eye(self.joints)[-1], duration, server)

    def start_turning(self, server="sequencer"):
        start, goal = self.setpoint[-1], self.turn_by(-0.8, 12, server)
        result = goal.get_result_async()
        self.until(lambda: result.done() or abs(self.setpoint[-1] - start) > 0.002)
        assert not result.done(), result.result().result
        return goal

    def until_canceled(self):
        self.until(lambda: self.goal_status == GoalStatus.STATUS_CANCELED, timeout=10)

    def history(self):
        """Since `move_to`: the controller's times, and the positions and speeds of its setpoint."""
        states = [*map(self._decoded, self._states)]
        return (
            np.array([seconds(state.header.stamp) for state in states]),
            np.array([state.reference.positions for state in states]),
            np.array([state.reference.velocities for state in states]),
        )

    def largest_jump(self, part=slice(None)):
        """In rad: the most by which a step of the setpoint differs from what its speeds explain."""
        times, positions, speeds = (each[part] for each in self.history())
        explained = np.diff(times)[:, None] * (speeds[1:] + speeds[:-1]) / 2
        return np.abs(np.diff(positions, axis=0) - explained).max()

    def _decoded(self, data):
        return deserialize_message(data, JointTrajectoryControllerState)

    def _on_valve(self, request, response):
        self.opened.append(request.data)
        return SetBool.Response(success=True, message="open")
