"""Settings and constants as JSON, in a form that is the same on every machine."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import partial
from numbers import Number
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any

import numpy as np

from skill_nodes.options.meaning import digest

DEEPEST = 8
_LONGEST_LIST = 64
_TOLD_BY_TEXT = (slice, bytes, Number, np.dtype)


def name_of(subject: Any) -> str:
    """Without its module, so that it may move."""
    if isinstance(subject, partial):
        return name_of(subject.func)
    return getattr(subject, "__name__", type(subject).__name__)


def plain(value: Any, depth: int = DEEPEST) -> Any:
    """`value` as JSON, in one form however it was written. Other objects give their name."""
    if hasattr(type(value), "as_matrix"):  # SciPy's rotations. Last digits differ by machine.
        value = np.round(value.as_matrix(), 9) + 0.0
    if isinstance(value, SimpleNamespace):
        value = vars(value)
    if isinstance(value, np.ndarray) and value.size > _LONGEST_LIST and value.dtype.kind in "biuf":
        return f"{value.size} values ({hashlib.sha256(value.tobytes()).hexdigest()[:16]})"
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, PurePath):
        return "a file"
    if isinstance(value, float):
        return int(value) if value.is_integer() else value if np.isfinite(value) else str(value)
    if value is None or isinstance(value, int | str):
        return value
    if depth and is_dataclass(value) and not isinstance(value, type):
        named = {field.name: getattr(value, field.name, None) for field in fields(value)}
        return {name_of(value): plain(named, depth - 1)}
    if depth and isinstance(value, Mapping):
        return {str(plain(key)): plain(each, depth - 1) for key, each in value.items()}
    if depth and isinstance(value, set | frozenset):
        return sorted((plain(each, depth - 1) for each in value), key=str)
    if depth and isinstance(value, list | tuple | range):
        items = [plain(each, depth - 1) for each in value]
        return items if len(items) <= _LONGEST_LIST else f"{len(items)} values ({digest(items)})"
    return str(value) if isinstance(value, _TOLD_BY_TEXT) else name_of(value)


def words_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from words_in(list(value.items()))
    elif isinstance(value, list | tuple | frozenset):
        for each in value:
            yield from words_in(each)
