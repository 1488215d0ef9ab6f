"""Carries out a process's goals one at a time, and sees to it that each gets a result."""

import time
from collections.abc import Callable
from typing import Any

from skill_nodes.errors import FaultError, describe
from skill_nodes.nodes.process.node import POLL_PERIOD, StackNode
from skill_nodes.nodes.protocol.action_endpoint import ActionEndpoint, GoalHandle
from skill_nodes.nodes.protocol.goals import error_message
from skill_nodes.nodes.protocol.lease import InterruptedGoalError
from skill_nodes.options.interventions import CANCELED, shutdown_of
from skill_nodes.options.outcome import Outcome

CarryOut = Callable[[Any], tuple[Any, bool]]
"""Takes a goal's request, and returns its result and whether it succeeded."""
_LAST_WORDS = 0.1
"""How long results get to reach their clients at shutdown, in s."""
_OVERLAP = 0.25
"""How long a goal waits for the one before it to end or to be canceled, in s."""


class GoalServer:
    """Runs goals outside any callback. A goal that overlaps another is aborted.

    A goal ends only once the function that carries it out has returned or raised. So whatever
    goes wrong, nothing is left that could drive for it.
    """

    def __init__(self, node: StackNode) -> None:
        self._node = node
        self._offers: dict[ActionEndpoint, tuple[StackNode, CarryOut]] = {}
        self._goal: GoalHandle | None = None
        self._waiting: dict[GoalHandle, float] = {}

    @property
    def busy(self) -> bool:
        return self._goal is not None or bool(self._waiting)

    def offer(self, node: StackNode, action: Any, name: str, carry_out: CarryOut) -> None:
        """Serve the action `name` from `node`, which is in this process."""
        self._offers[ActionEndpoint(node, action, name, self._on_goal)] = node, carry_out

    def serve(self, when_idle: Callable[[], None] = lambda: None) -> None:
        """Until the node stops."""
        while not self._node.stopping:
            try:
                self._node.spin_once(0 if self._waiting else POLL_PERIOD)
                if not self._waiting:
                    when_idle()
            except Exception as error:  # One callback's mistake must not cost the next goal.
                self._node.get_logger().error(describe(error), throttle_duration_sec=1)
                time.sleep(0 if self._waiting else POLL_PERIOD)
            if self._waiting:
                self._carry_out(next(iter(self._waiting)))
        give_up = time.monotonic() + _LAST_WORDS
        while time.monotonic() < give_up:
            for goal in list(self._waiting):
                self._refuse(goal, self._farewell(goal).text)
            self._node.spin_once()

    def publish_feedback(self, **fields: Any) -> None:
        assert self._goal is not None
        self._goal.endpoint.publish_feedback(self._goal, **fields)

    def check(self) -> None:
        """Raise if the present goal must end."""
        assert self._goal is not None
        if self._waiting:
            self._refuse_overlapping(self._goal)
        if self._goal.canceling:
            raise InterruptedGoalError(CANCELED)
        if self._node.stopping:
            raise InterruptedGoalError(self._farewell(self._goal))

    def _on_goal(self, goal: GoalHandle) -> None:
        self._waiting[goal] = time.monotonic()

    def _carry_out(self, goal: GoalHandle) -> None:
        del self._waiting[goal]
        self._goal, endpoint = goal, goal.endpoint
        _, carry_out = self._offers[endpoint]
        try:
            result, succeeded = carry_out(goal.request)
        except Exception as error:  # Even its cleaning up may fail.
            result, succeeded = endpoint.action.Result(error=error_message(error)), False
        self._refuse_overlapping(goal)
        self._goal = None
        endpoint.end(goal, result, succeeded)

    def _refuse_overlapping(self, present: GoalHandle) -> None:
        longest = self._node.patience if present.canceling else _OVERLAP
        for goal, arrived in list(self._waiting.items()):
            if time.monotonic() - arrived > longest:
                busy = f"{present.endpoint.name} is busy with another goal"
                self._refuse(goal, f"{busy}; wait or cancel that one")

    def _refuse(self, goal: GoalHandle, reason: str) -> None:
        del self._waiting[goal]
        result = goal.endpoint.action.Result(error=error_message(FaultError(reason)))
        goal.endpoint.end(goal, result, succeeded=False)

    def _farewell(self, goal: GoalHandle) -> Outcome:
        node, _ = self._offers[goal.endpoint]
        return shutdown_of(node.get_name())
