"""The admittance law: how fast the tool moves, from its reference velocity and the wrench on it."""

import math
from collections.abc import Sequence

from skill_nodes.options.compliant import Gains
from skill_nodes.options.poses import inverse, rotate

Spatial = Sequence[float]
"""A twist, a wrench or a small displacement: three linear values, then three angular ones."""
ZERO = (0.0,) * 6
_FREE = 0.2
"""Below this share of the most force, the tool counts as free: a sensor's error may be as large."""


def turned(rotation: Sequence[float], values: Spatial) -> Spatial:
    return rotate(rotation, values[:3]) + rotate(rotation, values[3:])


class Admittance:
    """Along each axis, `damping * (velocity - reference) + stiffness * offset = force`.

    It has no mass, which would only add to the lag that an arm already has.

    Args:
        period: Of a tick, in s.
        external: The arm's own controller applies the law, so only the reference is bounded here.

    Attributes:
        offset: Of the tool from where the reference velocities would have taken it, in the base's
            axes, in m and rad.
    """

    def __init__(self, period: float, external: bool = False) -> None:
        self.offset: Spatial = ZERO
        self._period, self._external = period, external

    def twist(
        self,
        reference: Spatial,
        wrench: Spatial,
        gains: Gains,
        rotation: Sequence[float],
        pace: float = 1.0,
    ) -> Spatial:
        """The twist to command for one tick. It and `reference` are in the base's axes.

        Args:
            wrench: On the tool, in its own axes.
            rotation: The tool's.
            pace: The share of that twist that the arm will follow.
        """
        has_spring = any(gains.stiffness)
        offsets = self.offset if has_spring else ZERO
        if gains.in_tool_frame:
            reference = turned(inverse(rotation), reference)
            offsets = turned(inverse(rotation), offsets) if has_spring else ZERO
        else:
            wrench = turned(rotation, wrench)

        twist, moved, period = [], [], self._period
        for wanted, force, offset, stiffness, damping, most in zip(
            reference, wrench, offsets, *gains[:3], strict=True
        ):
            # Implicit Euler, which no stiffness makes unstable.
            give = (force - stiffness * offset) / (damping + stiffness * period)
            if self._external:
                velocity = _bounded(wanted, force, stiffness * offset, most, damping)
                offset += give * period
            else:
                velocity = _bounded(wanted + give, force, force, most, damping)
                # A spring that is stretched to `most` drags its reference along.
                reach = most / stiffness if stiffness else 0.0
                offset = min(max(offset + (velocity - wanted) * pace * period, -reach), reach)
            twist.append(velocity)
            moved.append(offset)

        if not gains.in_tool_frame:
            self.offset = moved
            return twist
        self.offset = turned(rotation, moved) if has_spring else ZERO
        return turned(rotation, twist)


def _bounded(velocity: float, force: float, lasting: float, most: float, damping: float) -> float:
    """`velocity`, slowed against `force` so that the `lasting` part of that settles at `most`.

    Near `most` the bound is the damper's own law, so it is as stable. It widens as the force
    falls, so it does not slow a free tool.
    """
    felt = abs(force) - _FREE * most
    if felt <= 0:
        return velocity
    away = math.copysign(1.0, force)
    excess = away * lasting - most
    if excess < 0:
        excess *= max(1.0, (1 - _FREE) * most / felt)
    return away * max(away * velocity, excess / damping)
