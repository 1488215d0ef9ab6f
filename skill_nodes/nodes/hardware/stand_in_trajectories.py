"""The action of the stand-in's trajectory controller, on which planners send their motions."""

from typing import Any

import numpy as np
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node
from rclpy.task import Future

from skill_nodes.nodes.hardware.listening import seconds
from skill_nodes.robots.hardware.limits import Waypoint
from skill_nodes.worlds.stand_in import StandIn


def follow(arm: StandIn, group: str, trajectory: Any) -> None:
    """Give a JointTrajectory to a controller. Raises ValueError if that refuses it."""
    points = [*map(_waypoint, trajectory.points)]
    arm.follow(group, trajectory.joint_names, points, seconds(trajectory.header.stamp))


class TrajectoryAction:
    """Like the stock controller's, but it checks no tolerances.

    A cancel holds the arm where it was last measured. A trajectory on the topic takes a goal's
    place without ending it, and the goal then succeeds at that one's end.
    """

    def __init__(self, node: Node, name: str, arm: StandIn) -> None:
        self._node, self._arm = node, arm
        self._running: tuple[Any, Future] | None = None
        self._server = ActionServer(
            node,
            FollowJointTrajectory,
            name,
            self._execute,
            goal_callback=self._on_goal,
            cancel_callback=lambda goal: CancelResponse.ACCEPT,
        )

    def poll(self) -> None:
        if self._running is None:
            return
        goal, _ = self._running
        if goal.is_cancel_requested:
            self._arm.hold()
            self._end(goal.canceled)
        elif self._arm.arrived:
            self._end(goal.succeed)

    def _on_goal(self, request: Any) -> Any:
        try:
            follow(self._arm, "arm", request.trajectory)
        except ValueError as error:
            self._node.get_logger().error(f"refused a goal for the arm: {error}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    async def _execute(self, goal: Any) -> Any:
        if self._running:
            self._end(self._running[0].abort)
        ended = Future()
        self._running = goal, ended
        await ended
        return FollowJointTrajectory.Result()

    def _end(self, settle: Any) -> None:
        assert self._running
        (_, ended), self._running = self._running, None
        settle()
        ended.set_result(None)


def _waypoint(point: Any) -> Waypoint:
    velocities = point.velocities or [0.0] * len(point.positions)
    return Waypoint(seconds(point.time_from_start), np.array(point.positions), np.array(velocities))
