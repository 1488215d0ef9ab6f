"""Declares an observation beyond those that every arm has."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.observation_spec import ObservationSpec

# Its name becomes part of a ROS topic's.
_NAME = re.compile(r"[A-Za-z](_?[A-Za-z0-9]){0,59}")


@dataclass(frozen=True)
class Sensor:
    """What a sensor gives, and how a simulation reads it from its task and MuJoCo's data."""

    type: ObservationSpec
    function: Callable[[Any, Any], ArrayLike]

    def read(self, task: Any, data: Any) -> NDArray[Any]:
        """A read-only copy of the present reading. Nothing is rounded or wrapped to fit."""
        given, kind = np.atleast_1d(self.function(task, data)), self.type
        if given.shape != kind.shape or given.dtype.kind not in "biuf":
            raise InputError(f"it is declared as {kind}, but gave {given.dtype}{list(given.shape)}")
        with np.errstate(invalid="ignore", over="ignore"):
            values = given.astype(kind.dtype, order="C")
        if values.dtype.kind == "f":
            if not np.isfinite(values).all():
                raise InputError("it gave NaN or infinity")
        elif given.dtype != values.dtype and not np.array_equal(given, values):
            raise InputError(f"it gave values that {kind.dtype} cannot hold; round and clip them")
        values.setflags(write=False)
        return values


def sensor(
    shape: int | Sequence[int],
    dtype: DTypeLike = "float64",
    *,
    rate: float | None = None,
    unit: str | Sequence[str] = "",
    frame: str = "",
    names: Sequence[str] = (),
    privileged: bool = False,
) -> Callable[[Callable[[Any, Any], ArrayLike]], Sensor]:
    """Makes a `Task`'s method `name(self, data)` the observation `name`.

    Args:
        rate: Readings per second, at most the robot's rate. By default one per tick.
        unit: Of all its values, or of each along the last axis.
        frame: In which its coordinates are given.
        names: Of its values along the last axis.
        privileged: No real robot could know it.
    """
    if callable(shape):
        raise InputError("a sensor needs a shape, as in @sensor(3) or @sensor((8, 8), 'uint8')")
    lengths = tuple(np.atleast_1d(shape).tolist())
    units = unit if isinstance(unit, str) else tuple(unit)
    try:
        named: Any = np.dtype(dtype).name
        kind = ObservationSpec(lengths, named, units, frame, tuple(names), privileged, rate)
    except TypeError as error:
        problem = "a sensor takes a dtype such as 'uint8', and a rate that is a number"
        raise InputError(f"{problem}: {error}") from error
    return lambda function: Sensor(kind, function)


def sensors_of(task: type) -> dict[str, Sensor]:
    """By name, in the order declared, and those of base classes first."""
    members = {name: member for base in task.__mro__[::-1] for name, member in vars(base).items()}
    found = {name: member for name, member in members.items() if isinstance(member, Sensor)}
    for name in found:
        if not _NAME.fullmatch(name):
            raise InputError(
                f"{name!r} cannot name a sensor: start with a letter, then use letters, digits "
                "and single underscores, 60 at most"
            )
    return found
