"""Makes `tool_wrench` of what a simulated or a real force sensor measures.

A wrench is a force in N, then a torque in N m. It is plain floats, as poses are.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import sub
from typing import NamedTuple, TypeAlias

from skill_nodes.errors import InputError
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.options.poses import Vector, rotate
from skill_nodes.options.requests import TARE
from skill_nodes.options.spec import Command

Wrench: TypeAlias = tuple[float, ...]
NO_WRENCH: Wrench = (0.0,) * 6
WRENCH_TYPE = ObservationSpec(
    (6,), unit=("N",) * 3 + ("N m",) * 3, frame="tool", names=("fx", "fy", "fz", "tx", "ty", "tz")
)
_SLOWEST_FILTER = 0.2
"""In s. A slower one would keep a collision from the force limit for too long."""
_TARE_TICKS = 4
"""A tare that goes on is an average over about so many ticks."""


@dataclass(frozen=True, kw_only=True)
class WrenchSettings:
    """How `tool_wrench` is processed.

    Attributes:
        filter: The time constant of a first-order low-pass, in s. 0 for none.
    """

    filter: float = 0.01

    def __post_init__(self) -> None:
        if not 0 <= self.filter <= _SLOWEST_FILTER:
            problem = f"`filter` is a time constant from 0 to {_SLOWEST_FILTER:g} s"
            raise InputError(f"{problem}, not {self.filter:g}", ("filter",))


class Payload(NamedTuple):
    """What hangs from the sensor: its mass in kg, and its centre in the tool's frame, in m."""

    mass: float = 0.0
    centre: Vector = (0.0, 0.0, 0.0)

    def weight(self, gravity: Sequence[float]) -> Wrench:
        """At the tool point. `gravity` is along the tool's axes, in m/s²."""
        force = [self.mass * part for part in gravity]
        return *force, *cross(self.centre, force)


NO_PAYLOAD = Payload()


class ToolWrench:
    """What the surroundings put on the tool, at the tool point and along the tool's axes.

    Its attributes are replaced and never changed, so a shallow copy holds its state.

    Args:
        tool: What the sensor weighs along with that.

    Attributes:
        offset: What the sensor reads with no load at all.
        unfiltered: The latest measurement, less `offset` and the tool's weight.
        load: The same after the low-pass. No tare changes it, so it is what a limit watches.
    """

    def __init__(self, settings: WrenchSettings, tool: Payload = NO_PAYLOAD) -> None:
        self._filter, self._tool = settings.filter, tool
        self.offset = self.unfiltered = self.load = NO_WRENCH
        self._gravity: Sequence[float] = (0.0, 0.0, 0.0)
        self.restart()

    @property
    def value(self) -> Wrench:
        """The observation: `load`, less the tare."""
        value = minus(self.load, self._bias)
        return minus(value, self._held.weight(self._gravity)) if self._held.mass else value

    def update(self, measured: Wrench, gravity: Sequence[float], elapsed: float = math.inf) -> None:
        """Take a measurement in the tool's frame, `elapsed` s after the last one.

        Args:
            gravity: Along the tool's axes, in m/s².
        """
        if self._tool.mass:
            measured = minus(measured, self._tool.weight(gravity))
        self._gravity = gravity
        self.unfiltered = measured if self.offset is NO_WRENCH else minus(measured, self.offset)
        share = -math.expm1(-elapsed / self._filter) if self._filter else 1.0
        self.load = blend(self.load, self.unfiltered, share)

    def restart(self, drift: Wrench = NO_WRENCH) -> None:
        """Begin an episode, with no tare but the `drift` of the sensor's offset."""
        self._drift = self._bias = drift
        self._held, self._tared, self._tare_ticks = NO_PAYLOAD, NO_WRENCH, 0

    def obey(self, command: Command) -> None:
        """Tare if this tick's `command` says so.

        The part that points down is taken for the weight of what the tool holds, level with the
        tool point, and so stays out as the tool turns. The rest turns with the tool.
        """
        if not asks_to_tare(command):
            self._tare_ticks = 0
            return
        self._tare_ticks = min(self._tare_ticks + 1, _TARE_TICKS)
        self._tared = blend(self._tared, self.load, 1 / self._tare_ticks)
        gravity, gained = self._gravity, minus(self._tared, self._drift)
        pull = sum(force * down for force, down in zip(gained, gravity, strict=False))
        self._held = NO_PAYLOAD
        if pull > 0:
            x, y, z = (part / pull for part in cross(gravity, gained[3:]))
            self._held = Payload(pull / math.hypot(*gravity) ** 2, (x, y, z))
        self._bias = minus(self._tared, self._held.weight(gravity))


def asks_to_tare(command: Command) -> bool:
    return TARE in command and command[TARE].item() >= 0.5


def transformed(wrench: Sequence[float], position: Vector, rotation: Sequence[float]) -> Wrench:
    """`wrench`, which is given in a frame of this pose, in the frame that the pose is given in."""
    force = rotate(rotation, wrench[:3])
    (x, y, z), (dx, dy, dz) = rotate(rotation, wrench[3:]), cross(position, force)
    return *force, x + dx, y + dy, z + dz


def cross(first: Sequence[float], second: Sequence[float]) -> Vector:
    (ax, ay, az), (bx, by, bz) = first, second
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx


def minus(first: Wrench, second: Wrench) -> Wrench:
    return tuple(map(sub, first, second))


def blend(old: Wrench, new: Wrench, share: float) -> Wrench:
    if share == 1:
        return new
    return tuple([was + share * (now - was) for was, now in zip(old, new, strict=True)])
