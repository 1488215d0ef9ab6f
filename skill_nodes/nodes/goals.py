"""Action servers and clients in which every goal comes to an end."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.task import Future
from skill_interfaces import msg

from skill_nodes.errors import FaultError, InputError, SkillNodesError
from skill_nodes.nodes.lease import InterruptedGoalError
from skill_nodes.nodes.process import StackNode

# Seconds for which a finished goal is kept. Every kept goal slows all later ones.
_RESULT_TIMEOUT = 4
_LAST_WORDS = 0.1
"""How long results get to reach their clients at shutdown, in s."""


def error_message(error: SkillNodesError) -> Any:
    code = msg.Error.BAD_INPUT if isinstance(error, InputError) else msg.Error.FAULT
    return msg.Error(code=code, text=str(error))


def raise_reported(error: Any) -> None:
    """Raise the exception that an Error message stands for, if any."""
    if error.code != msg.Error.NONE:
        raise (InputError if error.code == msg.Error.BAD_INPUT else FaultError)(error.text)


class GoalServer:
    """Carries out one goal at a time, outside any callback. Goals that overlap it are aborted."""

    def __init__(self, node: StackNode, action: Any, name: str) -> None:
        self._node = node
        self._action = action
        self._name = name
        self._goal: Any = None
        self._done = Future()
        self._server = ActionServer(
            node,
            action,
            name,
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=_RESULT_TIMEOUT,
        )

    @property
    def busy(self) -> bool:
        return self._goal is not None

    def serve(self, carry_out: Callable[[Any], tuple[Any, bool]]) -> None:
        """Until the node stops, give each request to `carry_out`: it returns result and success."""
        while not self._node.stopping:
            self._node.spin_once()
            if self.busy and not self._done.done():
                self._done.set_result(carry_out(self._goal.request))
                self._node.executor.wake()
        self._node.spin_for(_LAST_WORDS)

    def publish_feedback(self, **fields: Any) -> None:
        self._goal.publish_feedback(self._action.Feedback(**fields))

    def check(self) -> None:
        """Raise if the present goal must end."""
        if self._goal.is_cancel_requested:
            raise InterruptedGoalError("it was canceled")
        if self._node.stopping:
            raise InterruptedGoalError(f"{self._node.get_name()} is shutting down")

    async def _execute(self, goal: Any) -> Any:
        if self.busy or self._node.stopping:
            goal.abort()
            refusal = FaultError(f"{self._name} is busy with another goal; wait or cancel that one")
            return self._action.Result(error=error_message(refusal))
        self._goal, self._done = goal, Future()
        result, succeeded = await self._done
        if succeeded:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        self._goal = None
        return result


class GoalCall:
    """One goal as its client sees it. It can be canceled even before it is acknowledged.

    Attributes:
        heard: When the server last gave a sign of life, in monotonic s.
    """

    def __init__(self, client: Any, goal: Any) -> None:
        self.feedback: Any = None
        self.result: Any = None
        self.heard = time.monotonic()
        self._client = client
        self._handle: Any = None
        self._canceled = False
        client.send_goal_async(goal, self._on_feedback).add_done_callback(self._on_answer)

    def cancel(self) -> None:
        if not self._canceled and self._handle is not None and self.result is None:
            self._handle.cancel_goal_async()
        self._canceled = True

    def _on_answer(self, answer: Future) -> None:
        self.heard = time.monotonic()
        self._handle = answer.result()
        if self._handle.accepted:
            self._handle.get_result_async().add_done_callback(self._on_result)
            if self._canceled:
                self._handle.cancel_goal_async()

    def _on_feedback(self, message: Any) -> None:
        self.heard = time.monotonic()
        self.feedback = message.feedback

    def _on_result(self, response: Future) -> None:
        self.result = response.result().result
