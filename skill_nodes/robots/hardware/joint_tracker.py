"""Follows one joint from report to report: through its wrap at ±π, and past a second source."""

import math
from typing import Any

from skill_nodes.robots.hardware.clocks import Envelope
from skill_nodes.robots.parts import UNLIMITED, Joint

_NOISE = 0.05
"""A jump that a coarse encoder or a bunched message may cause, in rad or m."""
_LONGEST_STEP = 0.1
"""Stamps that are further apart, in s, may be of two clocks and do not excuse a jump."""
_DOUBT, _DISTRUST = 0.1, 2.0
"""How long a joint is not trusted after one contradiction and after several, in s."""


class JointTracker:
    """Of a `joint` that may move within `allowed`, in rad.

    Attributes:
        position: Without jumps of a whole turn.
        contradicted_until: In monotonic s.
    """

    def __init__(self, joint: Joint, allowed: tuple[float, float], slides: bool) -> None:
        self.position = 0.0
        self.contradicted_until = -math.inf
        self._joint, self._slides = joint, slides
        # A joint with ends may well stand outside a narrower range that a profile gives it.
        self._allowed = allowed if joint.range == UNLIMITED else joint.range
        self._last: Envelope | None = None
        self._contradicted = -math.inf

    def hear(self, reported: float, envelope: Envelope) -> None:
        last, self._last = self._last, envelope
        if last is None:
            self.position = self.first_turn(reported)
            return
        step = reported - self.position
        if not self._slides:
            step = math.remainder(step, math.tau)
        by_stamps = min(abs(envelope.stamp - last.stamp), _LONGEST_STEP)
        elapsed = max(envelope.departed - last.departed, by_stamps)
        jumped = abs(step) > longest_step(self._joint.speed, elapsed)
        if jumped or elapsed > _DISTRUST:
            self.position = self.first_turn(reported)
        else:
            self.position = reported + _turns(self.position + step - reported)
        # Each publisher counts its own messages, so two of them cannot keep one rising count.
        recounted = bool(envelope.sequence and last.sequence and envelope.sequence <= last.sequence)
        if jumped or recounted or envelope.topic != last.topic:
            now = envelope.departed
            # A restarted driver contradicts itself once. Two drivers do so again and again.
            again = now - self._contradicted < _DISTRUST
            self._contradicted = now
            self.contradicted_until = now + (_DISTRUST if again else _DOUBT)

    def first_turn(self, reported: float) -> float:
        """A wrapped angle does not say which turn the joint is on: take the allowed one, or else
        the one nearest to home, as skills saw it in simulation.
        """
        # Drivers wrap at ±π, or count from 0 to a whole turn.
        if (
            self._allowed == UNLIMITED
            and not self._slides
            and -math.pi - 1e-3 < reported < math.tau
        ):
            return reported + _turns(self._joint.home - reported)
        if self._slides or abs(reported) > math.pi + 1e-3:
            return reported
        low, high = self._allowed
        fitting = (reported + turn for turn in (0, math.tau, -math.tau))
        return next(
            (angle for angle in fitting if low - _NOISE <= angle <= high + _NOISE), reported
        )


def longest_step(speed: Any, elapsed: Any) -> Any:
    """How far apart two true readings of a joint of this top `speed` can be. Arrays work too."""
    return _NOISE + 2 * speed * elapsed


def _turns(angle: float) -> float:
    """The nearest whole number of turns, in rad."""
    return math.tau * round(angle / math.tau)
