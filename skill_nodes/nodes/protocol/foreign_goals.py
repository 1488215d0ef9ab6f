"""Sees to it that a goal which a skill sent to another program ends with that skill's lease.

The bridge does this, because the skill's node may have died. Canceling a goal and hearing its
status take the same types for every action, and the goal's ID follows from the lease's.
"""

import re
from collections import deque
from collections.abc import Sequence
from typing import Any

from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default
from unique_identifier_msgs.msg import UUID

_RUNNING = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)
_REMEMBERED = 64
_ACTION = re.compile(r"(?=.{1,222}$)(/[A-Za-z_]\w*)+", re.ASCII)


def action_in(groups: Sequence[str]) -> str:
    """The action that a claim names after its groups, if any."""
    return next(filter(_ACTION.fullmatch, groups), "")


def goal_id(lease: int) -> Any:
    """Of the one goal that the holder of `lease` may send."""
    return UUID(uuid=list(lease.to_bytes(8, "big") + b"skillnod"))


class ActionWatch:
    """Hears which goals of the action `name` are running, and cancels them."""

    def __init__(self, node: Node, name: str) -> None:
        self._node = node
        self._topic = f"{name}/_action/status"
        self._running: dict[bytes, int] = {}
        self._unwanted: deque[bytes] = deque(maxlen=_REMEMBERED)
        self._request: Any = None
        self._cancel = node.create_client(CancelGoal, f"{name}/_action/cancel_goal")
        qos = qos_profile_action_status_default
        node.create_subscription(GoalStatusArray, self._topic, self._on_status, qos)

    @property
    def busy(self) -> bool:
        """Whether any goal is running."""
        return bool(self._running)

    @property
    def defiant(self) -> bool:
        """Whether a goal that was withdrawn is still running, on a server that is still there."""
        running = any(key in self._running for key in self._unwanted)
        return running and bool(self._node.count_publishers(self._topic))

    def withdraw(self, goal: Any) -> None:
        """Cancel the goal with that ID: now, and whenever a slow server gets round to it."""
        self._unwanted.append(key := bytes(goal.uuid))
        if key in self._running:
            self._ask(goal)

    def cancel_all(self) -> None:
        self._ask(UUID())

    def forget(self) -> None:
        """Its server has died, and its goals with it."""
        self._running = {}

    def _ask(self, goal: Any) -> None:
        if self._request:  # No answer is read, and rclpy would wait for each for ever.
            self._cancel.remove_pending_request(self._request)
        self._request = self._cancel.call_async(
            CancelGoal.Request(goal_info=GoalInfo(goal_id=goal))
        )

    def _on_status(self, message: Any) -> None:
        running = (goal for goal in message.status_list if goal.status in _RUNNING)
        self._running = {bytes(goal.goal_info.goal_id.uuid): goal.status for goal in running}
        for key in self._unwanted:
            if self._running.get(key) not in (None, GoalStatus.STATUS_CANCELING):
                self._ask(UUID(uuid=list(key)))
