"""The way of one observation from the true value to the skills."""

import copy
from collections import deque
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.durations import ticks_in
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.options.poses import POSE_NAMES, POSE_SIZE, displaced
from skill_nodes.options.requests import DEPTH
from skill_nodes.options.spec import Array, WorldSpec
from skill_nodes.worlds.imperfections import (
    Imperfections,
    LinearAngular,
    Spread,
    about,
    each_of,
    require_plausible,
    stream,
)

Stamped: TypeAlias = tuple[NDArray[Any], float]
"""A reading, and when it was measured, in s since the reset."""
_POSE_ERROR_UNITS = ("m",) * 3 + ("rad",) * 3
_ROUNDED_AWAY = 0.25
"""An error of whole numbers that is this small is most likely meant as a share of white."""


def ticks_of_delay(seconds: float, rate: float) -> int:
    return ticks_in(seconds, rate) if seconds else 0


class NoisyChannel:
    """Adds bias and noise to each new reading, or loses it, and then holds it back.

    A pose's error is a shift and a turn along the axes of its frame. A copy goes on by itself.
    """

    def __init__(self, name: str, world: WorldSpec, imperfections: Imperfections) -> None:
        self._name, self._kind = name, (kind := world.types[name])
        named_so = name.endswith("_pose") and kind.shape == (POSE_SIZE,) and not kind.names
        self._is_pose = kind.names == POSE_NAMES or named_so
        self._is_rotation = kind.names == POSE_NAMES[3:]
        with about("noise", name):
            self._noise = self._amounts(imperfections.noise.get(name))
        with about("bias", name):
            self._largest_bias = self._amounts(imperfections.bias.get(name))
        self._bias: Array | None = None
        self._dropout = imperfections.dropout.get(name, 0.0)
        self._delay = ticks_of_delay(imperfections.delay.get(name, 0.0), world.rate)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _line=self._line.copy())
        twin._noises, twin._losses = copy.deepcopy((self._noises, self._losses))
        return twin

    def restart(self, seed: int) -> None:
        self._noises = stream(seed, "noise", self._name)
        self._losses = stream(seed, "dropout", self._name)
        self._line: deque[Stamped] = deque(maxlen=1 + self._delay)
        self._last_stamp = -1.0
        self.remove_bias()
        if (largest := self._largest_bias) is not None:
            self._bias = stream(seed, "bias", self._name).uniform(-1, 1, largest.shape) * largest

    def remove_bias(self) -> None:
        self._bias = None

    def carry(self, values: NDArray[Any], stamp: float) -> Stamped:
        """What arrives on the tick that has these true `values`. An episode's first is not lost."""
        line, fresh, self._last_stamp = self._line, stamp != self._last_stamp, stamp
        if fresh:
            # Also for a reading that is lost, so that dropouts leave the others' noise as it is.
            values = self._with_error(values)
            fresh = not (line and self._dropout and self._losses.random() < self._dropout)
        line.append((values, stamp) if fresh else line[-1])
        return line[0]

    def _with_error(self, values: NDArray[Any]) -> NDArray[Any]:
        error, noise = self._bias, self._noise
        if noise is not None:
            shape = noise.shape if len(self._kind.shape) == 1 else self._kind.shape
            error = self._noises.standard_normal(shape) * noise + (0 if error is None else error)
        if error is None:
            return values
        values = np.asarray(values)
        if self._is_pose:
            wrong = np.array(displaced(values.tolist(), error.tolist()))
        elif self._is_rotation:
            wrong = np.array(displaced([0, 0, 0, *values.tolist()], [0, 0, 0, *error.tolist()])[3:])
        else:
            wrong = values + error
        if self._name.endswith(DEPTH) and values.ndim > 1:  # There, 0 means no reading.
            wrong = np.where(values == 0, 0, wrong.clip(0))
        if values.dtype.kind != "f":
            limits = np.iinfo(values.dtype)
            wrong = wrong.round().clip(limits.min, limits.max)
        wrong = wrong.astype(values.dtype, copy=False)
        wrong.setflags(write=False)
        return wrong

    def _amounts(self, spread: Spread | None) -> Array | None:
        """For each value of an error. An image's may be one for all. None if they are all zero."""
        if spread is None:
            return None
        kind = self._kind
        if kind.opaque:
            raise InputError(
                f"its {kind.opaque} space gives indices, to which nothing can be added"
            )
        units = _POSE_ERROR_UNITS if self._is_pose else kind.units
        units = _POSE_ERROR_UNITS[3:] if self._is_rotation else units
        spatial = self._is_pose or _is_spatial(kind)
        if spatial and not isinstance(spread, LinearAngular) and np.size(spread) != len(units):
            spread = LinearAngular(spread)  # No one number suits both m and rad, or N and N m.
        if not isinstance(spread, LinearAngular):
            whole = len(kind.shape) > 1 and isinstance(spread, float)
            amounts = each_of(spread, 1 if whole else len(units))
        elif spatial:
            amounts = np.concatenate([each_of(spread.linear, 3), each_of(spread.angular, 3)])
        else:
            raise InputError("only poses, twists and wrenches take `linear` and `angular`")
        require_plausible(amounts, units)
        if kind.dtype == "uint8" and 0 < (most := amounts.max()) <= _ROUNDED_AWAY:
            raise InputError(
                f"it is in levels from 0 to 255, so {most:g} would be rounded away; for "
                f"{100 * most:g}% of white write {255 * most:.3g}"
            )
        return amounts if amounts.any() else None


def _is_spatial(kind: ObservationSpec) -> bool:
    halves = {"m": "rad", "m/s": "rad/s", "N": "Nm"}
    units = [unit.replace(" ", "") for unit in kind.units]
    linear = units[0] if kind.shape == (6,) else ""
    return units == [linear] * 3 + [halves.get(linear)] * 3
