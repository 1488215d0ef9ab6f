"""Tells a worker that hangs from one that is slow: a slow one still gets from tick to tick."""

import math
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from skill_nodes import progress
from skill_nodes.errors import InputError, users_line

PATIENCE_VARIABLE = "SKILL_NODES_WORKER_PATIENCE"
_DEFAULT_PATIENCE = 60.0
START_ALLOWANCE = 60.0
"""How much longer a worker may take to start than over a tick, in s."""
_LONGEST_PERIOD = 1.0


class Pulse(NamedTuple):
    """How a worker's working thread is doing, as told by another thread.

    Attributes:
        queued: How long it has waited for a core in all, in s. 0 where the system does not say.
        place: The line that it is at, in the user's code if it is in any.
    """

    beats: int
    queued: float
    place: str

    @classmethod
    def of(cls, thread: threading.Thread) -> "Pulse":
        try:
            statistics = Path(f"/proc/self/task/{thread.native_id}/schedstat").read_text("ascii")
            queued = int(statistics.split()[1]) / 1e9
        except OSError:
            queued = 0.0
        frame = sys._current_frames().get(thread.ident or 0)
        at = users_line(traceback.walk_stack(frame)) or traceback.extract_stack(frame, 1)[0]
        return cls(progress.beats(), queued, f"{at.name} ({at.filename}, line {at.lineno})")


def read_patience() -> float:
    """How long one tick may take a worker, in s."""
    text = os.environ.get(PATIENCE_VARIABLE) or _DEFAULT_PATIENCE
    try:
        patience = float(text)
    except ValueError:
        patience = math.nan
    if not patience > 0:
        raise InputError(f"{PATIENCE_VARIABLE} must be above 0 s, or inf, not {text!r}")
    return patience


class HangDetector:
    """Adds up the time that a worker spends on one tick, for as long as somebody waits for it.

    A worker that replies within a period is never asked for its pulse.

    Args:
        next_pulse: Gives the answer to its last call, if that has come, and then asks again.

    Attributes:
        period: How often to call `is_overdue`, in s.
    """

    def __init__(self, next_pulse: Callable[[], Pulse | None]) -> None:
        self.patience = read_patience()
        self.period = min(self.patience / 10, _LONGEST_PERIOD)
        self._next_pulse = next_pulse
        self.restart()
        self._limit += START_ALLOWANCE

    def restart(self) -> None:
        self._limit = self.patience
        self._checked = time.monotonic()
        self._stalled = self._silent = 0.0
        self._pulse: Pulse | None = None

    def is_overdue(self) -> bool:
        now = time.monotonic()
        if now - self._checked >= self.period:
            # A longer gap means that we were suspended, and the worker may have been too.
            self._count(min(now - self._checked, 2 * self.period), self._next_pulse())
            self._checked = now
        return self._stalled > self._limit

    def diagnosis(self) -> str:
        if self._pulse is None or self._silent > self._limit / 2:
            how = "it is stopped, out of reach, or inside one call of compiled code"
        else:
            how = f"it is in {self._pulse.place}"
        return (
            f"hung: it finished no tick in {self._limit:g} s, and {how}; "
            f"if it is only slow, raise {PATIENCE_VARIABLE}"
        )

    def _count(self, seconds: float, pulse: Pulse | None) -> None:
        if pulse is None:
            self._stalled += seconds
            self._silent += seconds
            return
        if self._pulse is None or pulse.beats != self._pulse.beats:
            self._stalled = 0.0
        else:
            self._stalled = max(self._stalled + seconds - (pulse.queued - self._pulse.queued), 0.0)
        self._pulse, self._silent = pulse, 0.0
