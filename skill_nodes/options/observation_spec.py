"""What an observation is: its shape, its type and what its numbers mean."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError, require_choice

Dtype: TypeAlias = Literal["float64", "float32", "int32", "uint16", "uint8"]
MAX_BYTES = 64 << 20


class ObservationSpec(msgspec.Struct, frozen=True, omit_defaults=True):
    """The type of one observation. What is left empty is not stated.

    Attributes:
        unit: Of all its values, or of each along the last axis. "1" is a pure number.
        frame: In which its coordinates are given.
        names: Of its values along the last axis.
        privileged: Only a simulation knows it, so no policy that sees it runs on hardware.
        rate: Readings per second. None is one per tick.
        source: The world's observation whose time stamp it bears. Empty for the tick's own time.
        opaque: The kind of Gymnasium space, such as "Text", if it has no numbers to learn from.
        origin: A digest of the code or the MuJoCo sensor that simulates it.
        field_of_view: Of the camera that took it, across and down, in degrees.
    """

    shape: tuple[int, ...]
    dtype: Dtype = "float64"
    unit: str | tuple[str, ...] = ""
    frame: str = ""
    names: tuple[str, ...] = ()
    privileged: bool = False
    rate: float | None = None
    source: str = ""
    opaque: str = ""
    origin: str = ""
    field_of_view: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        require_choice("dtype", self.dtype, get_args(Dtype))
        shape = self.shape
        if not (shape and type(shape) is tuple and all(type(n) is int and n >= 0 for n in shape)):
            raise InputError(f"a shape is a tuple of lengths, such as (64, 64, 3), not {shape!r}")
        if self.size * np.dtype(self.dtype).itemsize > MAX_BYTES:
            raise InputError(f"{self} is over an observation's limit of {MAX_BYTES >> 20} MiB")
        for what, each in (("names", self.names), ("units", self.units)):
            if each and len(each) != shape[-1]:
                raise InputError(f"{self} needs {shape[-1]} {what}, not {len(each)}")
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise InputError(f"a rate must be above 0 Hz, not {self.rate}")

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.shape))}]"

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_vector(self) -> bool:
        """Vectors are joined into one row in messages and models. Other arrays stay apart."""
        return self.dtype == "float64" and len(self.shape) == 1

    @property
    def units(self) -> tuple[str, ...]:
        """One for each value along the last axis."""
        return (self.unit,) * self.shape[-1] if isinstance(self.unit, str) else self.unit

    def from_bytes(self, data: Any) -> NDArray[Any]:
        """The read-only array that the little-endian buffer `data` holds, row by row."""
        values = np.frombuffer(data, np.dtype(self.dtype).newbyteorder("<")).reshape(self.shape)
        values.setflags(write=False)
        return values


Types: TypeAlias = dict[str, ObservationSpec]
"""The type of each observation, in order."""


def sizes_of(types: Mapping[str, ObservationSpec]) -> dict[str, int]:
    return {name: kind.size for name, kind in types.items()}


def derived(size: int, parts: Iterable[ObservationSpec], **meaning: Any) -> ObservationSpec:
    """A vector that is computed from `parts`. It keeps their stamp if they all have the same."""
    parts = list(parts)
    stamping = {(part.rate, part.source) for part in parts}
    rate, source = stamping.pop() if len(stamping) == 1 else (None, "")
    privileged = any(part.privileged for part in parts)
    return ObservationSpec((size,), privileged=privileged, rate=rate, source=source, **meaning)


def one_unit(units: Iterable[str]) -> str | tuple[str, ...]:
    """`units`, or the one that they all are."""
    units = tuple(units)
    return units if len(set(units)) > 1 else "".join(units[:1])
