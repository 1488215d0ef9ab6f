"""Shows how far a long job is: a bar on a terminal, and a few plain lines anywhere else."""

import sys
import threading
import time
from typing import Any, Self

from tqdm import tqdm

_PARTS = 5
"""A log gets a line for each of this many parts of the work,"""
_SHORTEST_GAP = 5.0
"""unless the last line is younger than this, in s."""
_LONG_SILENCE = 60.0
"""Slow work also gets one after this many s, and then whenever its time has doubled."""
_beats = 0


def beat() -> None:
    """Call this once a tick in work that may last long. A worker that does not is taken to hang."""
    global _beats
    _beats += 1


def beats() -> int:
    return _beats


class _Bar(tqdm):  # type: ignore[type-arg]
    """By default tqdm leaves a thread running, and its lock fixes how `multiprocessing` starts."""

    monitor_interval = 0


_Bar.set_lock(threading.RLock())


class ProgressBar:
    """Writes to standard error, from entering to leaving the context.

    Args:
        unit: What is counted, in the singular.
        done: How much of `total` is done already.

    Attributes:
        note: Figures to show beside the count, from the next `advance` on.
    """

    def __init__(self, title: str, total: int, unit: str, done: int = 0) -> None:
        self.note = ""
        self.done = done
        self._title, self._total, self._unit = title, total, unit
        self._began = time.monotonic()
        self._written: tuple[int, str] | None = None
        self._written_at = 0.0
        self._bar: Any = None
        if sys.stderr is not None and sys.stderr.isatty():
            self._bar = _Bar(
                desc=title, total=total, initial=done, unit=unit, miniters=0, mininterval=0.25
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(self.note, refresh=False)
            self._bar.close()
        elif self._written not in (None, (self.done, self.note)):
            self._write()

    def advance(self, amount: int = 1) -> None:
        self.done += amount
        if self._bar is not None:
            self._bar.set_postfix_str(self.note, refresh=False)
            self._bar.update(amount)
        elif self._line_is_due():
            self._write()

    def _line_is_due(self) -> bool:
        if self._written is None:
            return True
        silence = time.monotonic() - self._began - self._written_at
        if self._part(self.done) > self._part(self._written[0]):
            return silence >= _SHORTEST_GAP
        return silence >= max(_LONG_SILENCE, self._written_at)

    def _part(self, done: int) -> int:
        return done * _PARTS // max(self._total, 1)

    def _write(self) -> None:
        self._written, self._written_at = (self.done, self.note), time.monotonic() - self._began
        count = f"{self.done}/{self._total} {self._unit}s in {self._written_at:.0f} s"
        if sys.stderr is not None:  # Or `print` would use standard output.
            line = f"{self._title}: {count}{self.note and ', '}{self.note}"
            print(line, file=sys.stderr, flush=True)
