"""The topics and actions on which controllers take their commands."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from control_msgs.action import GripperCommand, ParallelGripperCommand
from rclpy.action import ActionClient
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray, MultiArrayDimension
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from skill_nodes.nodes.hardware.discovery import endpoints_on
from skill_nodes.nodes.hardware.listening import duration_message, time_message
from skill_nodes.nodes.hardware.rivals import BRIDGE_MARK
from skill_nodes.options.spec import Array
from skill_nodes.robots.hardware.inspection import listeners
from skill_nodes.robots.hardware.limits import Waypoint
from skill_nodes.robots.hardware.sections import COMMAND_TYPES, ArmController, GripperController

INTERFACES = {
    "trajectory": JointTrajectory,
    "velocity": Float64MultiArray,
    "position": Float64MultiArray,
    "gripper_command": GripperCommand,
    "parallel_gripper_command": ParallelGripperCommand,
}
"""The message or action type of each `mode`."""
_DEADBAND = 0.02
"""A change of less than this share of the fingers' travel is not worth a new goal."""
_GOAL_PERIOD = 0.1
_ANSWER_PATIENCE = 1.0
_PAUSE = 0.5
"""After so many s without a command, another program may have moved the fingers."""


class CommandTopic:
    """A controller that listens on a topic."""

    def __init__(self, node: Node, controller: ArmController | GripperController) -> None:
        self._node = node
        self._controller = controller
        # Reliable suits every subscriber, and with a depth of 1 no outdated command is repeated.
        self._publisher = node.create_publisher(INTERFACES[controller.mode], controller.topic, 1)
        self.follow_graph()

    def follow_graph(self) -> None:
        topic, kind = self._publisher.topic_name, COMMAND_TYPES[self._controller.mode]
        self._absence = None
        if not any(end.type == kind for end in listeners(endpoints_on(self._node, topic))):
            self._absence = f"no controller listens for {kind} on {topic}"

    def problem(self) -> str | None:
        return self._absence

    def follow(self, points: Sequence[Waypoint], start: float, deadline: float = math.inf) -> bool:
        message = JointTrajectory(
            joint_names=self._controller.joints, points=[*map(_point, points)]
        )
        message.header.stamp, message.header.frame_id = time_message(start), BRIDGE_MARK
        return self._publish(message, deadline)

    def forward(self, values: Array, deadline: float = math.inf) -> bool:
        message = Float64MultiArray(data=values.tolist())
        size = len(values)
        message.layout.dim = [MultiArrayDimension(label=BRIDGE_MARK, size=size, stride=size)]
        return self._publish(message, deadline)

    def grip(self, position: float) -> None:
        positions = np.full(len(self._controller.joints), position)
        if self._controller.mode == "position":
            self.forward(positions)
        else:
            # Due at once. A trajectory starts from the measured position, so a slow one that is
            # sent on every tick would never press on what the fingers hold.
            self.follow([Waypoint(0.0, positions, 0 * positions)], 0.0)

    def _publish(self, message: Any, deadline: float) -> bool:
        if in_time := time.monotonic() < deadline:
            self._publisher.publish(message)
        return in_time


class GripperAction:
    """A gripper behind an action. It gets a goal only when the wanted position changes.

    Results are not asked for. Stock controllers abort a goal that stalls on the very object that
    it is meant to hold, so the fingers' joint states are the only word on what happened.
    """

    def __init__(self, node: Node, gripper: GripperController) -> None:
        self._gripper = gripper
        self._name = node.resolve_topic_name(gripper.action)
        self._client = ActionClient(node, INTERFACES[gripper.mode], gripper.action)
        self._wanted = self._sent = math.nan
        self._wanted_at = self._sent_at = self._refused_at = -math.inf
        self._answer: Any = None
        self._refusal = ""
        self.follow_graph()

    def follow_graph(self) -> None:
        self._served = self._client.server_is_ready()

    def problem(self) -> str | None:
        if not self._served:
            return f"no controller serves {COMMAND_TYPES[self._gripper.mode]} on {self._name}"
        return self._refusal if time.monotonic() - self._refused_at < _ANSWER_PATIENCE else None

    def grip(self, position: float) -> None:
        now = time.monotonic()
        if now - self._wanted_at > _PAUSE:
            self._sent = math.nan
        self._wanted, self._wanted_at = position, now
        self.poll()

    def withhold(self) -> None:
        """Drop the command that still waits for its turn, if any."""
        self._wanted, self._wanted_at = math.nan, -math.inf

    def poll(self) -> None:
        """Take the answer to the last goal, and send the command that has waited for it."""
        now, gripper = time.monotonic(), self._gripper
        if self._answer and self._answer.done():
            self._settle(None if self._answer.result().accepted else "rejected a goal")
        elif self._answer and now - self._sent_at > _ANSWER_PATIENCE:
            self._answer.cancel()
            self._settle("did not answer a goal")
        if self._answer or math.isnan(self._wanted) or now - self._sent_at < _GOAL_PERIOD:
            return
        at_an_end = self._wanted in (gripper.position(0), gripper.position(1))
        deadband = 0 if at_an_end else _DEADBAND * abs(gripper.closed - gripper.open)
        if not abs(self._wanted - self._sent) <= deadband:
            self._sent, self._sent_at = self._wanted, now
            self._answer = self._client.send_goal_async(self._goal(self._wanted))

    def _settle(self, failure: str | None) -> None:
        self._answer = None
        if failure:
            self._wanted = self._sent = math.nan
            self._refusal, self._refused_at = f"{self._name} {failure}", time.monotonic()

    def _goal(self, position: float) -> Any:
        gripper = self._gripper
        goal = INTERFACES[gripper.mode].Goal()
        # rclpy garbles a whole number in a float field.
        position, effort = float(position), float(gripper.effort or 0)
        if gripper.mode == "gripper_command":
            goal.command.position, goal.command.max_effort = position, effort
        else:
            goal.command.name, goal.command.position = gripper.joints[:1], [position]
            goal.command.effort = [effort] if effort else []
        return goal


def _point(waypoint: Waypoint) -> Any:
    return JointTrajectoryPoint(
        positions=waypoint.position.tolist(),
        velocities=waypoint.velocity.tolist(),
        time_from_start=duration_message(waypoint.time),
    )
