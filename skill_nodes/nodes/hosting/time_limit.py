"""Breaks into users' code that does not return, which would hang its goal and its node."""

import signal
from types import FrameType

from skill_nodes.errors import FaultError


class TimeLimit:
    """A reusable context in which the main thread may spend `seconds` at most."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        signal.signal(signal.SIGALRM, self._on_alarm)

    def __enter__(self) -> None:
        # It repeats, in case that code swallows the exception.
        signal.setitimer(signal.ITIMER_REAL, self._seconds, self._seconds)

    def __exit__(self, *error: object) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)

    def _on_alarm(self, number: int, frame: FrameType | None) -> None:
        where = f" ({frame.f_code.co_filename}, line {frame.f_lineno})" if frame else ""
        raise FaultError(
            f"it did not return within {self._seconds:g} s{where}; "
            "make it quicker, or raise the nodes' `patience`"
        )
