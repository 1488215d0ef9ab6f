"""What a world offers, and what a skill sees and does in it."""

from collections.abc import Mapping
from itertools import accumulate
from typing import TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError, unknown

Array: TypeAlias = NDArray[np.float64]
Observation: TypeAlias = Mapping[str, Array]
"""Named, one-dimensional arrays. They are shared, so never change one in place."""
Command: TypeAlias = dict[str, Array]
"""Values for the actuator groups that are driven during one tick."""
Sizes: TypeAlias = dict[str, int]
"""The length of each observation, in order."""


class ActionSpec(msgspec.Struct, frozen=True):
    """Named values with bounds. Discrete values are rounded to whole numbers."""

    names: tuple[str, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]
    discrete: bool = False

    def __str__(self) -> str:
        bounded = zip(self.names, self.low, self.high, strict=True)
        return ", ".join(f"{name} in {low:g}..{high:g}" for name, low, high in bounded)


class WorldSpec(msgspec.Struct, frozen=True):
    """A simulated or real robot with its surroundings.

    Attributes:
        rate: Control ticks per second.
        groups: The actuator groups. Each has at most one owner at a time.
        joint_limits: The lowest and highest value of each of `joint_positions`, in rad.
    """

    robot: str
    rate: float
    observations: Sizes
    groups: dict[str, ActionSpec]
    joint_limits: tuple[tuple[float, float], ...] = ()

    def group(self, name: str) -> ActionSpec:
        if name not in self.groups:
            raise unknown("actuator group", name, self.groups)
        return self.groups[name]


class SkillSpec(msgspec.Struct, frozen=True):
    """A skill's view of a world. It travels in every bag and every ONNX file.

    Attributes:
        rate: Steps per second.
    """

    skill: str
    robot: str
    rate: float
    observations: Sizes
    action: ActionSpec

    @property
    def observation_size(self) -> int:
        return sum(self.observations.values())

    def require_match(self, other: "SkillSpec", source: str) -> None:
        """Stop unless `other`, which `source` was made for, sees and does the same as this."""
        compared = {
            "robot": (other.robot, self.robot),
            "rate": (other.rate, self.rate),
            "observations": (list(other.observations.items()), list(self.observations.items())),
            "action": (other.action, self.action),
        }
        for part, (theirs, ours) in compared.items():
            if theirs != ours:
                raise InputError(
                    f"{source} was made for another spec: it has {part} {theirs}, but skill "
                    f"{self.skill!r} has {part} {ours}; record and train for this skill and robot"
                )


def size_of(name: str, sizes: Sizes, expected: int | None = None) -> int:
    """The length of the observation `name`, which must exist and, if given, be `expected`."""
    if name not in sizes:
        raise unknown("observation", name, sizes)
    if expected is not None and sizes[name] != expected:
        raise InputError(f"observation {name!r} has {sizes[name]} values, not {expected}")
    return sizes[name]


class Layout:
    """Joins named arrays into one vector and splits it again."""

    def __init__(self, sizes: Mapping[str, int]) -> None:
        ends = accumulate(sizes.values())
        self._slices = [
            (name, slice(end - size, end))
            for (name, size), end in zip(sizes.items(), ends, strict=True)
        ]

    def join(self, named: Mapping[str, Array]) -> Array:
        parts = [named[name] for name, _ in self._slices]
        return np.concatenate(parts) if parts else np.empty(0)

    def split(self, vector: Array) -> dict[str, Array]:
        return {name: vector[part] for name, part in self._slices}
