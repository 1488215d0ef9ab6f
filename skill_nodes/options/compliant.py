"""The compliant action space: tool velocities, and how the tool gives way to forces."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.cartesian import Cartesian, require_plausible_speed
from skill_nodes.options.requests import TOOL_WRENCH
from skill_nodes.options.spec import ActionSpec, Array, Command, Observation, WorldSpec

COMPLIANCE = "compliance"
"""The actuator group that takes `Gains`. The law that obeys them runs beneath the skills."""
_AXES = ("x", "y", "z", "rx", "ry", "rz")
_NAMES = (
    *(f"{gain}_{axis}" for gain in ("stiffness", "damping") for axis in _AXES),
    *("max_force", "max_torque", "in_tool_frame"),
)
_UNITS = {
    "linear_stiffness": "N/m",
    "angular_stiffness": "N m/rad",
    "linear_damping": "N s/m",
    "angular_damping": "N m s/rad",
    "max_force": "N",
    "max_torque": "N m",
}
"""The settings, in the order of the group's values."""
_LEAST_DAMPING = (500.0,) * 3 + (1.0,) * 3
"""With less, a simulated or real arm bounces on all but the softest surfaces."""
_LEAST_EXTERNAL_STIFFNESS = (1000.0,) * 3 + (20.0,) * 3
"""The usual `max_force` and `max_torque` then keep the tool near the reference that was checked."""
_MOST_GAIN = (1e6,) * 3 + (1e4,) * 3


class Gains(NamedTuple):
    """The values of the group `compliance`. Lists go along x, y and z, and then about them."""

    stiffness: list[float]
    damping: list[float]
    max_wrench: list[float]
    in_tool_frame: bool

    @classmethod
    def of(cls, values: Array) -> Self:
        *gains, force, torque, in_tool_frame = values.tolist()
        return cls(gains[:6], gains[6:], [force] * 3 + [torque] * 3, in_tool_frame > 0.5)


def compliance_group(force: float, torque: float, external_frame: str | None = None) -> ActionSpec:
    """For an arm with a limit of `force` N and `torque` N m.

    Args:
        external_frame: That of the arm's own admittance controller, if one applies the law.
    """
    stiffness = _LEAST_EXTERNAL_STIFFNESS if external_frame else (0.0,) * 6
    low = (force / 1000, torque / 1000, float(external_frame == "tool"))
    high = (float(force), float(torque), float(external_frame != "base"))
    return ActionSpec(_NAMES, stiffness + _LEAST_DAMPING + low, 2 * _MOST_GAIN + high)


@dataclass(frozen=True, kw_only=True)
class Chosen:
    """A stiffness or a damping that the skill chooses for each axis, from `low` to `high`."""

    low: float
    high: float


Gain: TypeAlias = float | Sequence[float] | Chosen


@dataclass
class Compliant(Cartesian):
    """Like `cartesian`, but the tool gives way to `tool_wrench` as a spring and a damper would.

    A stiffness or a damping is one value, one for each of x, y and z in `frame`, or a range. A
    range adds three actions, such as `damping_x` or `stiffness_rz`, after the velocities.

    Attributes:
        linear_stiffness: In N/m. With 0 the tool stays where it was pushed.
        angular_stiffness: In N m/rad.
        linear_damping: In N s/m.
        angular_damping: In N m s/rad.
        max_force: The hardest that the tool keeps pressing along each axis, in N.
        max_torque: Likewise about each axis, in N m.
    """

    linear_speed: float = 0.05
    angular_speed: float = 0.5
    linear_stiffness: Gain = 0.0
    angular_stiffness: Gain = 0.0
    linear_damping: Gain = 20_000.0
    angular_damping: Gain = 1000.0
    max_force: float = 15.0
    max_torque: float = 1.5
    sensors = (TOOL_WRENCH,)
    takes_batches = False

    def prepare(self, world: WorldSpec) -> ActionSpec:
        twist = super().prepare(world)
        for name in "linear_speed", "angular_speed":
            require_plausible_speed(name, getattr(self, name), name == "angular_speed", (name,))
        if COMPLIANCE not in world.groups:
            raise InputError(f"`compliant` needs an arm that measures {TOOL_WRENCH}")
        self.groups, allowed = ("arm", COMPLIANCE), world.groups[COMPLIANCE]
        if not allowed.low[-1] <= (self.frame == "tool") <= allowed.high[-1]:
            problem = f"this cell's admittance_controller does not act in the {self.frame} frame"
            raise InputError(f"{problem}; change `frame` here, or in the cell", ("frame",))
        ranges: list[tuple[float, float]] = []
        for name in _UNITS:
            first = len(ranges)
            ranges += self._ranges_of(name, allowed.low[first], allowed.high[first])
        self._gains = np.array([low for low, _ in ranges] + [self.frame == "tool"], np.float64)
        self._chosen = [index for index, (low, high) in enumerate(ranges) if low < high]
        return ActionSpec(
            twist.names + tuple(_NAMES[index] for index in self._chosen),
            twist.low + tuple(ranges[index][0] for index in self._chosen),
            twist.high + tuple(ranges[index][1] for index in self._chosen),
        )

    def command(self, action: Array, observation: Observation) -> Command:
        gains = self._gains.copy()
        if self._chosen:
            gains[self._chosen] = action[6:]
        return {**super().command(action[:6], observation), COMPLIANCE: gains}

    def _ranges_of(self, name: str, least: float, most: float) -> list[tuple[float, float]]:
        """The lowest and the highest of each value that the setting `name` gives."""
        setting, count = getattr(self, name), 1 if name.startswith("max_") else 3
        if isinstance(setting, Chosen):
            if not setting.low < setting.high:
                raise InputError(f"{name} needs `low` to be less than `high`", (name,))
            ranges = [(float(setting.low), float(setting.high))]
        else:
            ranges = [(value, value) for value in np.ravel(setting).astype(float).tolist()]
        if len(ranges) not in (1, count):
            problem = f"{name} needs one value, or one for each of x, y and z, not {len(ranges)}"
            raise InputError(problem, (name,))
        for value in np.ravel(ranges):
            if not least <= value <= most:
                problem = f"{name} must be from {least:g} to {most:g} {_UNITS[name]}, not {value:g}"
                raise InputError(problem + _reason(name, value, least), (name,))
        return ranges * (count // len(ranges))


def _reason(name: str, value: float, least: float) -> str:
    if name.endswith("stiffness") and 0 <= value < least:
        return "; this cell's admittance_controller needs a spring to hold the tool to its path"
    if name.endswith("damping") and value < least:
        return "; with less the tool would bounce on whatever it touches"
    if name.startswith("max_") and value > least:
        return "; lower it, or raise the `force_limit`"
    return ""
