"""Tests on the force and the torque at the tool."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from skill_nodes.errors import InputError, choose, require_choice
from skill_nodes.options.conditions import Condition
from skill_nodes.options.context import Context
from skill_nodes.options.poses import POSE_SIZE, Vector, rotate
from skill_nodes.options.requests import TOOL_WRENCH
from skill_nodes.options.spec import Observation, Sizes, WorldSpec, size_of

Direction: TypeAlias = str | tuple[float, ...]
"""An axis such as `x` or `-z`, or three numbers."""
_AXES: dict[str, Vector] = {
    f"{sign}{name}": (one * (name == "x"), one * (name == "y"), one * (name == "z"))
    for sign, one in (("", 1.0), ("-", -1.0))
    for name in "xyz"
}


def unit_vector(setting: str, direction: Direction) -> Vector:
    if isinstance(direction, str):
        return _AXES[choose("direction", direction, _AXES)]
    if len(direction) != 3 or not 0 < (length := math.hypot(*direction)) < math.inf:
        problem = f"{setting} must be an axis such as -z, or three numbers that are not all zero"
        raise InputError(problem, (setting,))
    x, y, z = direction
    return x / length, y / length, z / length


@dataclass
class _OnWrench(Condition):
    above: float = -math.inf
    below: float = math.inf
    along: Direction | None = None
    frame: Literal["base", "tool"] = "base"
    sensors = (TOOL_WRENCH,)
    _part: ClassVar[slice]
    _unit: ClassVar[str]

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        subject = f"the condition on {type(self).__name__.lower()}"
        require_choice("frame", self.frame, ("base", "tool"))
        if (self.above, self.below) == (-math.inf, math.inf):
            raise InputError(f"{subject} needs `above`, `below` or both, in {self._unit}")
        if not self.above < self.below:
            raise InputError(f"{subject} needs `above` to be less than `below`")
        if self.along is None and (-math.inf < self.above < 0 or self.below <= 0):
            raise InputError(f"{subject} tests a magnitude, which is never negative; give `along`")
        self._axis = None if self.along is None else unit_vector("along", self.along)
        size_of(TOOL_WRENCH, sizes, 6)
        size_of("tool_pose", sizes, POSE_SIZE)

    def __call__(self, observation: Observation, context: Context) -> bool:
        vector = observation[TOOL_WRENCH].tolist()[self._part]
        if self._axis is None:
            return self.above < math.hypot(*vector) < self.below
        if self.frame == "base":
            vector = rotate(observation["tool_pose"].tolist()[3:], vector)
        level: float = sum(part * share for part, share in zip(vector, self._axis, strict=True))
        return self.above < level < self.below

    def __str__(self) -> str:
        axis = "" if self.along is None else f" along the {self.frame}'s {self.along}"
        bounds = [
            f"{word} {bound:g} {self._unit}"
            for word, bound in (("above", self.above), ("below", self.below))
            if math.isfinite(bound)
        ]
        return f"the {type(self).__name__.lower()}{axis} is {' and '.join(bounds)}"


class Force(_OnWrench):
    """The force on the tool lies strictly `above` and `below` the bounds given, in N.

    It counts by its magnitude, or by its part `along` a direction in `frame`.
    """

    _part, _unit = slice(3), "N"


class Torque(_OnWrench):
    """The torque on the tool lies strictly `above` and `below` the bounds given, in N m.

    It counts by its magnitude, or by its part `along` an axis of rotation in `frame`.
    """

    _part, _unit = slice(3, 6), "N m"
