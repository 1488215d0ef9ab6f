"""Breaks into users' code that does not return, which would hang its goal and its node."""

import signal
import traceback
from types import FrameType

from skill_nodes.errors import FaultError, InputError, users_line


class TimeLimit:
    """A reusable context in which the main thread may spend `seconds` at most."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._expired = seconds, False
        signal.signal(signal.SIGALRM, self._on_alarm)

    def __enter__(self) -> None:
        self._expired = False
        # It repeats, in case that code swallows the exception.
        signal.setitimer(signal.ITIMER_REAL, self._seconds, self._seconds)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        # A skill takes any error for a mistake in its code, but a hang may not happen again.
        if self._expired and isinstance(error, InputError):
            raise FaultError(str(error)) from error

    def _on_alarm(self, number: int, frame: FrameType | None) -> None:
        self._expired = True
        theirs = users_line(traceback.walk_stack(frame))
        where = f" ({theirs.filename}, line {theirs.lineno})" if theirs else ""
        raise FaultError(
            f"it did not return within {self._seconds:g} s{where}; "
            "make it quicker, or raise the nodes' `patience`"
        )
