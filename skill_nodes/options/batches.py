"""Lets one piece of code serve a single observation and a batch, which has one more first axis.

Arithmetic is written on *components*. Those of one vector are floats, with which Python is several
times faster than NumPy. Those of a batch are arrays with a value per row, though typed as floats.
Each row comes out as it would alone, bit for bit.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from itertools import repeat
from math import hypot
from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray
from numpy.typing import NDArray

Arrays: TypeAlias = Mapping[str, NDArray[Any]]


class Word:
    """A part of a subtask: a preprocessor, an action space, a condition or a reward term."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "takes_batches" not in vars(cls) and not cls.__module__.startswith("skill_nodes."):
            cls.takes_batches = False  # type: ignore[assignment, method-assign]

    @property
    def takes_batches(self) -> bool:
        """Whether it also maps a batch, row by row. A subclass must say so again."""
        return False


def function_takes_batches(function: Callable[..., Any]) -> bool:
    """Whether it, or its own class, says so. `functools.wraps` would pass the claim on."""
    said = {**vars(type(function)), **getattr(function, "__dict__", {})}
    return said.get("takes_batches") is True and "__wrapped__" not in said


def components(values: NDArray[Any]) -> list[float]:
    """Of a vector, or of a batch of vectors."""
    parts: list[float] = values.tolist() if values.ndim == 1 else list(values.T.astype(float, "C"))
    return parts


def picked(values: NDArray[Any], size: int, indices: Sequence[int]) -> list[float]:
    """The components `indices` of an array of any shape with `size` values, or of a batch."""
    if values.size == size:
        return list(map(values.item, indices))
    return list(values.reshape(-1, size).T[indices].astype(float, copy=False))


def vector(parts: Sequence[float]) -> NDArray[np.float64]:
    """The inverse of `components`."""
    return np.array(parts).T


def is_batch(component: Any) -> bool:
    """A batch of one row may as well be treated as a single value."""
    return type(component) is ndarray and component.size > 1


def elementwise(function: Callable[..., float]) -> Callable[..., float]:
    """`function` of floats, for components. If any of them is a batch's, the first must be.

    It serves code that branches, and functions that NumPy would round otherwise than `math` does.
    """

    @wraps(function)
    def mapped(*parts: Any) -> Any:
        if type(parts[0]) is not ndarray:
            return function(*parts)
        columns = [part.tolist() if type(part) is ndarray else repeat(part) for part in parts]
        return np.fromiter(map(function, *columns), float, len(parts[0]))

    return mapped


length = elementwise(hypot)


def row_of(batch: Arrays, row: int) -> dict[str, NDArray[Any]]:
    return {name: values[row] for name, values in batch.items()}


def rows_of(batch: Arrays, rows: Any) -> dict[str, NDArray[Any]]:
    """The smaller batch that a mask, a slice or a list of indices picks."""
    return {name: values[rows] for name, values in batch.items()}


def stacked(rows: Sequence[Arrays]) -> dict[str, NDArray[Any]]:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
