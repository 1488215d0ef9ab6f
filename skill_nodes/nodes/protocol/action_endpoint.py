"""The server's end of a ROS action: its three services and two topics.

rclpy's `ActionServer` lists every goal whose result it keeps in every status message, so each kept
result slows all later goals, for the server and its clients. Here a result costs only its bytes.
"""

from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.task import Future

from skill_nodes.errors import FaultError
from skill_nodes.nodes.protocol.goals import error_message

RESULT_MEMORY = 4 << 20
"""How many bytes of results an action keeps. The oldest go first."""
_ENTRY_BYTES = 200
"""What Python needs to keep a result, besides its content."""
_LISTED_ENDINGS = 4
"""A client may miss a status message, so each repeats this many of the latest endings."""


@dataclass(eq=False)
class GoalHandle:
    """An accepted goal that has not ended."""

    endpoint: "ActionEndpoint"
    request: Any
    state: GoalStatus
    reply: Future = field(default_factory=Future)

    @property
    def canceling(self) -> bool:
        return bool(self.state.status == GoalStatus.STATUS_CANCELING)


class ActionEndpoint:
    """Accepts every goal and every cancel for `action`, whose result has an `error`.

    Args:
        on_goal: Is given each new goal, which it must see to `end`.
    """

    def __init__(
        self, node: Node, action: Any, name: str, on_goal: Callable[[GoalHandle], None]
    ) -> None:
        self.action, self.name = action, name
        self._clock = node.get_clock()
        self._on_goal = on_goal
        self._open: dict[bytes, GoalHandle] = {}
        self._endings: deque[GoalStatus] = deque(maxlen=_LISTED_ENDINGS)
        self._results: OrderedDict[bytes, bytes] = OrderedDict()
        self._result_bytes = 0

        parts, prefix = action.Impl, f"{name}/_action"
        self._reply_type = parts.GetResultService.Response
        node.create_service(parts.SendGoalService, f"{prefix}/send_goal", self._on_send_goal)
        node.create_service(CancelGoal, f"{prefix}/cancel_goal", self._on_cancel_goal)
        node.create_service(parts.GetResultService, f"{prefix}/get_result", self._on_get_result)
        self._feedback = node.create_publisher(parts.FeedbackMessage, f"{prefix}/feedback", 10)
        self._status = node.create_publisher(
            GoalStatusArray, f"{prefix}/status", qos_profile_action_status_default
        )

    def publish_feedback(self, goal: GoalHandle, **fields: Any) -> None:
        message = self.action.Impl.FeedbackMessage(
            goal_id=goal.state.goal_info.goal_id, feedback=self.action.Feedback(**fields)
        )
        self._feedback.publish(message)

    def end(self, goal: GoalHandle, result: Any, succeeded: bool) -> None:
        failure = GoalStatus.STATUS_CANCELED if goal.canceling else GoalStatus.STATUS_ABORTED
        goal.state.status = GoalStatus.STATUS_SUCCEEDED if succeeded else failure
        reply = self._reply_type(status=goal.state.status, result=result)
        key = _key(goal.state.goal_info)
        self._keep(key, serialize_message(reply))
        del self._open[key]
        goal.reply.set_result(reply)
        self._endings.append(goal.state)
        self._publish_status()

    def _keep(self, key: bytes, reply: bytes) -> None:
        self._results[key] = reply
        self._result_bytes += len(reply) + _ENTRY_BYTES
        while self._result_bytes > RESULT_MEMORY and len(self._results) > 1:
            _, oldest = self._results.popitem(last=False)
            self._result_bytes -= len(oldest) + _ENTRY_BYTES

    def _publish_status(self) -> None:
        states = [*self._endings, *(goal.state for goal in self._open.values())]
        self._status.publish(GoalStatusArray(status_list=states))

    def _on_send_goal(self, request: Any, response: Any) -> Any:
        key = _key(request)
        if key not in self._open and key not in self._results:
            response.accepted, response.stamp = True, self._clock.now().to_msg()
            info = GoalInfo(goal_id=request.goal_id, stamp=response.stamp)
            state = GoalStatus(goal_info=info, status=GoalStatus.STATUS_EXECUTING)
            self._open[key] = goal = GoalHandle(self, request.goal, state)
            self._on_goal(goal)
            self._publish_status()
        return response

    def _on_cancel_goal(self, request: Any, response: Any) -> Any:
        """An ID names one goal, a stamp all that were accepted until then, and neither all."""
        key, until = _key(request.goal_info), _time(request.goal_info)
        for own, goal in self._open.items():
            earlier = _time(goal.state.goal_info) <= until if any(until) else not any(key)
            if own == key or earlier:
                goal.state.status = GoalStatus.STATUS_CANCELING
                response.goals_canceling.append(goal.state.goal_info)
        if response.goals_canceling:
            self._publish_status()
        elif key in self._results:
            response.return_code = CancelGoal.Response.ERROR_GOAL_TERMINATED
        elif any(key):
            response.return_code = CancelGoal.Response.ERROR_UNKNOWN_GOAL_ID
        else:
            response.return_code = CancelGoal.Response.ERROR_REJECTED
        return response

    async def _on_get_result(self, request: Any, response: Any) -> Any:
        key = _key(request)
        if key in self._open:
            return await self._open[key].reply
        if key in self._results:
            return deserialize_message(self._results[key], self._reply_type)
        response.status = GoalStatus.STATUS_UNKNOWN
        response.result.error = error_message(
            FaultError(f"the goal was lost: {self.name} has restarted, or has dropped its result")
        )
        return response


def _key(message: Any) -> bytes:
    return bytes(message.goal_id.uuid)


def _time(info: GoalInfo) -> tuple[int, int]:
    return info.stamp.sec, info.stamp.nanosec
