"""Durations in seconds, which keep their meaning at any rate and speed scale.

They are seconds of motion at full speed. An arm at a quarter of its speed takes four times as long
for the same motion, so for it they pass four times as slowly.
"""

import math

from skill_nodes.errors import InputError

_LONGEST = 1e9
_DIGITS = 6
"""Ticks are rounded to this many, so that 0.14 s at 50 Hz are 7 ticks and not a hair more."""


def require_seconds(name: str, seconds: float | None) -> None:
    """Stop unless the setting `name` is a duration, or is left out."""
    if seconds is not None and not 0 < seconds <= _LONGEST:
        raise InputError(
            f"{name} must be above 0 s and at most {_LONGEST:g} s, not {seconds}", (name,)
        )


def ticks_in(seconds: float, rate: float) -> int:
    """The fewest ticks that last `seconds` at full speed, and at least one."""
    return max(math.ceil(round(seconds * rate, _DIGITS)), 1)
