"""A node's private line to the program that started it, where that is a `NodeStack`."""

import os
import sys
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from types import TracebackType

from skill_nodes.errors import describe

LINE_VARIABLE = "SKILL_NODES_LINE"
"""The file descriptor of the node's end. Nobody else holds either end."""
_LONGEST_TEXT = 10_000
"""It fits the socket's buffer, so a node can end before anyone has read it."""


class LastWords(str):
    """Why a node ends."""


@cache
def line_to_launcher() -> Connection | None:
    descriptor = os.environ.pop(LINE_VARIABLE, None)
    if descriptor is None:
        return None
    os.set_inheritable(int(descriptor), False)
    return Connection(int(descriptor))


def report_crashes() -> None:
    """Take the line before a child can inherit it, and tell it of any error that is not caught."""

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        tell_launcher(error)
        sys.__excepthook__(kind, error, trace)

    if line_to_launcher():
        sys.excepthook = hook


def tell_launcher(error: BaseException) -> None:
    if line := line_to_launcher():
        with suppress(OSError):  # It may have ended first.
            line.send(LastWords(describe(error)[:_LONGEST_TEXT]))
