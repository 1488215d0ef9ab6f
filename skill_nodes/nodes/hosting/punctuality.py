"""Judges whether a goal's commands came in time. This is a rule book, free of ROS."""

import math

from skill_nodes.options.outcome import Outcome, Status

_HICCUP = 0.16
"""For how long in all a busy machine may stop a goal's actuators, in s."""
_SHARE_OF_A_LONG_GOAL = 0.02
_SHARE_OF_A_SHORT_GOAL = 0.25
_SHARE_OF_LATE_STEPS = 0.5


class Punctuality:
    """The account of one goal of `skill`, in a world of `rate` Hz.

    A step is *late* unless its command drove the very tick that it answered, and the next step
    followed from there. A tick is *lost* if the bridge had no fresh command to obey.
    The time that the first step takes to compute is not held against a goal: nothing moves yet.
    """

    def __init__(self, skill: str, rate: float) -> None:
        self._skill, self._rate = skill, rate
        self._hiccup = max(_HICCUP * rate, 2)
        self._steps = self._late = self._ticks = self._lost = self._excused = 0
        self._seconds = 0.0

    def note(self, seconds: float, ticks: int, timely: bool, lost: int) -> None:
        """A step took `seconds` to compute and lasted `ticks`, of which `lost` were lost."""
        if not self._steps and seconds * self._rate > 1:
            self._excused = min(lost, math.ceil(seconds * self._rate))
        else:
            self._late += not timely
        self._steps += 1
        self._seconds += seconds
        self._ticks += ticks
        self._lost += lost

    def failure(self, ended: bool) -> Outcome | None:
        """How the goal must end if it is too late. It counts as short only once `ended`."""
        if not (self._late or self._lost):
            return None
        ticks, lost = self._ticks - self._excused, self._lost - self._excused
        hiccup = self._hiccup
        if ended:
            hiccup = min(hiccup, max(_SHARE_OF_A_SHORT_GOAL * ticks, 1))
        never_obeyed = ended and self._lost == self._ticks
        stopped = lost > max(hiccup, _SHARE_OF_A_LONG_GOAL * ticks)
        # On a busy machine every step of a short goal can be late, through no fault of the skill.
        slow = ended and self._seconds * self._rate > self._steps
        lagging = self._late > max(0 if slow else self._hiccup, _SHARE_OF_LATE_STEPS * self._steps)
        if never_obeyed or stopped or lagging:
            return Outcome(Status.FAILED, self._reason(), truncated=True)
        return None

    def _reason(self) -> str:
        step, tick = 1e3 * self._seconds / self._steps, 1e3 / self._rate
        advice = (
            "make it quicker, or have it return chunks of actions"
            if step > tick / 2
            else "so a node was frozen, or the machine or the network is overloaded"
        )
        return (
            f"the commands of skill {self._skill!r} came too late: {self._late} of {self._steps} "
            f"steps missed their tick, and {self._lost} of {self._ticks} ticks had no command. "
            f"It computes a step in {step:.1f} ms on average, and a tick lasts {tick:g} ms; "
            + advice
        )
