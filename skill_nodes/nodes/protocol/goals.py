"""Goals as their clients see them, and the errors that travel in results."""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action.client import ClientGoalHandle
from rclpy.task import Future
from skill_interfaces import msg
from unique_identifier_msgs.msg import UUID

from skill_nodes.errors import DivergenceError, FaultError, InputError, describe

_RESEND_WITHIN = 4.0
"""A goal that got lost is sent again only while it is this young, in s."""
# Seconds of silence after which a client asks again. Feedback comes at least once a second.
_ASK_AGAIN = 1.5
_ASK_AGAIN_IN_DOUBT = 0.2
_ERRORS: dict[int, type[Exception]] = {
    msg.Error.BAD_INPUT: InputError,
    msg.Error.DIVERGENCE: DivergenceError,
}


def error_message(error: Exception) -> Any:
    codes = (code for code, kind in _ERRORS.items() if isinstance(error, kind))
    return msg.Error(code=next(codes, msg.Error.FAULT), text=describe(error))


def raise_reported(error: Any) -> None:
    """Raise the exception that an Error message stands for, if any."""
    if error.code != msg.Error.NONE:
        raise _ERRORS.get(error.code, FaultError)(error.text)


class GoalCall:
    """One goal as its client sees it. It can be canceled even before it is acknowledged.

    Attributes:
        status: The GoalStatus that came with the result.
        heard: When the server last gave a sign of life, in monotonic s.
    """

    def __init__(self, client: Any, goal: Any) -> None:
        self.feedback: Any = None
        self.result: Any = None
        self.status = GoalStatus.STATUS_UNKNOWN
        self.heard = self._asked = self._began = time.monotonic()
        self._client, self._goal = client, goal
        self._handle = ClientGoalHandle(client, UUID(uuid=list(os.urandom(16))), None)
        self._requests: list[Future] = []
        self._acknowledged = self._canceled = self._lost = False
        self._send()

    def cancel(self) -> None:
        if not self._canceled and self._acknowledged and self.result is None:
            self._requests.append(self._handle.cancel_goal_async())
        self._canceled = True

    def poll(self) -> Any:
        """The result, or None. It asks a silent server again: a restart can lose any message."""
        period = _ASK_AGAIN if self._acknowledged and not self._lost else _ASK_AGAIN_IN_DOUBT
        if self.result is None and time.monotonic() - max(self.heard, self._asked) > period:
            if self._lost and self._young():
                self._send()
            else:
                self._ask()
        return self.result

    def abandon(self) -> None:
        """Stop waiting. rclpy would keep unanswered requests, and be slowed by them, for ever."""
        self.cancel()
        if self.result is None:
            for request in self._requests:
                request.cancel()

    def _young(self) -> bool:
        return time.monotonic() - self._began < _RESEND_WITHIN

    def _send(self) -> None:
        """The ID stays the same, so a server never takes the goal twice."""
        self._asked, self._lost = time.monotonic(), False
        answer = self._client.send_goal_async(self._goal, self._on_feedback, self._handle.goal_id)
        self._expect(answer, self._on_sign_of_life)

    def _ask(self) -> None:
        self._asked, self._lost = time.monotonic(), False
        if self._canceled:
            self._requests.append(self._handle.cancel_goal_async())
        early = not self._acknowledged and self._young()
        self._expect(self._handle.get_result_async(), partial(self._on_result, early))

    def _expect(self, request: Future, on_reply: Callable[[Any], None]) -> None:
        self._requests.append(request)
        request.add_done_callback(lambda _: on_reply(request.result()) if request.done() else None)

    def _on_sign_of_life(self, _: Any) -> None:
        self.heard = time.monotonic()
        if not self._acknowledged:
            self._acknowledged = True
            self._ask()

    def _on_feedback(self, message: Any) -> None:
        self.feedback = message.feedback
        self._on_sign_of_life(message)

    def _on_result(self, early: bool, reply: Any) -> None:
        """To an `early` question, "unknown" means that the goal had not arrived."""
        if self.result is not None:
            return
        if early and reply.status == GoalStatus.STATUS_UNKNOWN:
            self.heard, self._lost = time.monotonic(), True
            return
        self.result, self.status = reply.result, reply.status
