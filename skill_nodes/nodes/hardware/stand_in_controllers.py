"""The stand-in's controllers as ros2_control offers them: topics, actions and a manager."""

import time
from functools import partial
from typing import Any

import numpy as np
from control_msgs.msg import JointTrajectoryControllerState
from controller_manager_msgs.msg import ControllerState
from controller_manager_msgs.srv import ListControllers
from rclpy.action import ActionServer
from rclpy.task import Future

from skill_nodes.nodes.hardware.discovery import controllers_of
from skill_nodes.nodes.hardware.listening import listen
from skill_nodes.nodes.hardware.outlets import INTERFACES
from skill_nodes.nodes.hardware.stand_in_trajectories import TrajectoryAction, follow
from skill_nodes.nodes.process.node import StackNode
from skill_nodes.robots.hardware import Hardware
from skill_nodes.robots.hardware.clocks import Envelope
from skill_nodes.worlds.stand_in import DelayLine, StandIn

_GOAL_TOLERANCE, _STALL_TIMEOUT = 0.05, 1.0
"""Of a gripper's goal: a share of the travel, and s."""


class StandInControllers:
    """Commands come in through `inward`, which holds them back as a network would."""

    def __init__(
        self, node: StackNode, hardware: Hardware, arm: StandIn, inward: DelayLine[tuple[str, Any]]
    ) -> None:
        self._node = node
        self._hardware = hardware
        self._arm = arm
        self._inward = inward
        self._goal: tuple[Future, float, float] | None = None
        self._controllers: dict[str, Any] = {"arm": hardware.arm}
        if gripper := hardware.gripper:
            self._controllers["gripper"] = gripper
            if gripper.takes_goals:
                self._server = ActionServer(
                    node, INTERFACES[gripper.mode], gripper.action, self._execute
                )
        for group, controller in self._controllers.items():
            if controller.topic:
                take = partial(self._on_command, group)
                listen(node, INTERFACES[controller.mode], controller.topic, 10, take)

        places = controllers_of(node, hardware)
        self._names = {group: name for group, (_, name) in places.items()}
        namespace, name = places["arm"]
        node.setting("inactive", "", "The name of a controller that is not active", read_only=False)
        service = f"{namespace}/controller_manager/list_controllers"
        node.create_service(ListControllers, service, self._on_list)
        self._state_publisher = self._trajectories = None
        if hardware.arm.mode == "trajectory" and name:
            topic = f"{namespace}/{name}/controller_state"
            self._state_publisher = node.create_publisher(JointTrajectoryControllerState, topic, 1)
            action = f"{namespace}/{name}/follow_joint_trajectory"
            self._trajectories = TrajectoryAction(node, action, arm)

    def obey(self, now: float) -> None:
        """Give the controllers what has reached them by `now`, in monotonic s."""
        for group, command in self._inward.due(now):
            try:
                if isinstance(command, np.ndarray):
                    self._arm.forward(group, command)
                else:
                    follow(self._arm, group, command)
            except ValueError as error:
                self._node.get_logger().error(
                    f"refused a command for the {group}: {error}", throttle_duration_sec=1
                )
        if self._trajectories:
            self._trajectories.poll()
        if self._goal:
            ended, closure, give_up = self._goal
            reached = abs(self._arm.closure() - closure) < _GOAL_TOLERANCE
            if reached or now > give_up:
                self._goal = None
                ended.set_result(reached)

    def reports(self, stamp: Any) -> list[tuple[Any, Any]]:
        """The arm controller's state, if it gives one, with its publisher."""
        if self._state_publisher is None or not self._is_active("arm"):
            return []
        setpoint = self._arm.setpoint
        state = JointTrajectoryControllerState(joint_names=self._hardware.arm.joints)
        state.header.stamp, state.speed_scaling_factor = stamp, self._arm.speed_scaling
        state.reference.positions = setpoint.position.tolist()
        state.reference.velocities = setpoint.velocity.tolist()
        return [(self._state_publisher, state)]

    def _is_active(self, group: str) -> bool:
        inactive = self._node.get_parameter("inactive").value
        return not inactive or inactive != self._names[group]

    def _on_command(self, group: str, message: Any, envelope: Envelope) -> None:
        if self._is_active(group):
            command = message if hasattr(message, "points") else np.array(message.data)
            self._inward.put((group, command), envelope.departed)

    async def _execute(self, goal: Any) -> Any:
        """Like the stock controllers, it aborts a goal that stalls, and keeps pressing."""
        gripper, now = self._controllers["gripper"], time.monotonic()
        position = float(np.mean(goal.request.command.position))  # One number, or a list of one.
        self._inward.put(("gripper", np.full(len(gripper.joints), position)), now)
        if self._goal:
            self._goal[0].set_result(False)
        ended = Future()
        self._goal = ended, gripper.closure(position), now + _STALL_TIMEOUT
        reached = await ended
        (goal.succeed if reached else goal.abort)()
        return INTERFACES[gripper.mode].Result(reached_goal=reached, stalled=not reached)

    def _on_list(self, request: Any, response: Any) -> Any:
        for group, controller in self._controllers.items():
            interface = "velocity" if controller.mode == "velocity" else "position"
            claimed = [f"{joint}/{interface}" for joint in controller.joints]
            active = self._is_active(group)
            state = ControllerState(
                name=self._names[group],
                type="skill_nodes/StandIn",
                state="active" if active else "inactive",
                required_command_interfaces=claimed,
                claimed_interfaces=claimed if active else [],
            )
            response.controller.append(state)
        return response
