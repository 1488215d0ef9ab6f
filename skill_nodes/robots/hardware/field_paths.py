"""Finds numbers in a message of rclpy or of a bag, by a path such as `poses[0].position`."""

import re
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError, require_choice

_STEP = re.compile(r"([a-z]\w*)(?:\[(\d{1,6})(?::(\d{1,6}))?\])?", re.ASCII)
_NO_PAYLOAD = ("header", "layout")


class FieldStep(NamedTuple):
    """A field, and the element or the elements to take if it is an array."""

    name: str
    part: int | slice | None = None


@cache
def parse_path(path: str) -> tuple[FieldStep, ...]:
    steps = []
    for text in path.split("."):
        if not (match := _STEP.fullmatch(text)):
            problem = (
                f"{path!r} is not a field; write one like wrench.force.z, data[2] or data[0:3]"
            )
            raise InputError(problem, ("field",))
        name, start, stop = match.groups()
        part = slice(int(start), int(stop)) if stop else int(start) if start else None
        steps.append(FieldStep(name, part))
    return tuple(steps)


def fields_of(message: Any) -> list[str]:
    """Those that hold its content; none if it is no message. A quaternion's begin with w."""
    if hasattr(message, "get_fields_and_field_types"):
        names = list(message.get_fields_and_field_types())
    else:
        names = [field.name for field in fields(message)] if is_dataclass(message) else []
    names = [name for name in names if name[0].islower() and name not in _NO_PAYLOAD]
    return list("wxyz") if names == list("xyzw") else names


def header_of(message: Any) -> Any:
    """None unless it has a standard one."""
    header = getattr(message, "header", None)
    return header if hasattr(header, "stamp") and hasattr(header, "frame_id") else None


def paths_in(message: Any, paths: Sequence[str]) -> Sequence[str]:
    """`paths` or, without any, the only field that `message` has."""
    if not paths and len(paths := fields_of(message)) != 1:
        raise InputError(f"set its `field` to one of {', '.join(paths)}")
    return paths


def numbers_at(message: Any, paths: Sequence[str]) -> NDArray[Any]:
    """All the numbers at or below each of `paths`, joined."""
    parts = []
    for path in paths_in(message, paths):
        value = message
        for name, part in parse_path(path):
            require_choice("field", name, fields_of(value))
            value = getattr(value, name)
            if part is not None:
                if not hasattr(value, "__len__"):
                    raise InputError(f"the field {name!r} is no array; leave out its index")
                if len(value) < (part.stop if isinstance(part, slice) else part + 1):
                    raise InputError(f"{name!r} has {len(value)} elements, too few for {path}")
                value = value[part]
        parts += _numbers(value, path)
    return np.concatenate(parts) if parts else np.empty(0)


def _numbers(value: Any, path: str) -> list[NDArray[Any]]:
    if names := fields_of(value):
        return [each for name in names for each in _numbers(getattr(value, name), f"{path}.{name}")]
    if isinstance(value, list) and value and fields_of(value[0]):
        return [each for element in value for each in _numbers(element, path)]
    if (numbers := np.ravel(value)).dtype.kind not in "biuf":
        raise InputError(f"the field {path!r} holds no numbers")
    return [numbers]
