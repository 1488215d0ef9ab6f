"""Fills in the messages of any installed ROS type from plain values, and reads them back.

Generated classes check little: a whole number in a float field is garbled, and a value out of range
can end the process. So every value is checked here, against the class's own description.
"""

import math
import re
import reprlib
from collections.abc import Mapping
from functools import cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from skill_nodes.errors import InputError, require_choice, unknown, within
from skill_nodes.options.answers import MAX_ANSWER_CHARACTERS, flattened
from skill_nodes.options.call import Call
from skill_nodes.options.spec import SkillSpec

_SEQUENCE = re.compile(r"sequence<(.+?)(?:, (\d+))?>")
_ARRAY = re.compile(r"(.+)\[(\d+)\]")
_TEXT = re.compile(r"w?string(?:<(\d+)>)?")
_INDEX = re.compile(r"[0-9]{1,6}")
_FLOATS: dict[str, Any] = {"float": np.float32, "double": np.float64}
_TIMES = ("builtin_interfaces/Duration", "builtin_interfaces/Time")
_PARTS = {"action": ("Goal", "Result"), "srv": ("Request", "Response")}


class _FieldType(NamedTuple):
    """A field's type. A list has from `least` to `most` of `element`."""

    element: str
    is_list: bool = False
    least: int = 0
    most: float = math.inf

    @property
    def single(self) -> "_FieldType":
        return _FieldType(self.element)

    @property
    def is_message(self) -> bool:
        return "/" in self.element and not self.is_list


@cache
def interface(name: str) -> Any:
    """The class of a type such as std_srvs/srv/SetBool."""
    package, kind, own = name.split("/")
    try:
        module = import_module(f"{package}.{kind}")
    except ImportError as error:
        problem = f"the type {name} is not installed; source its workspace, or correct `type`"
        raise InputError(problem, ("type",)) from error
    if not isinstance(found := getattr(module, own, None), type):
        names = (each for each in vars(module) if each[0].isupper() and "_" not in each)
        raise unknown(f"type in {package}/{kind},", own, names)
    return found


def outgoing(call: Call, values: Mapping[str, Any]) -> Any:
    """The message that `call` sends, with its own `fields` and then `values`, by path."""
    return _filled(_classes(call.type)[0], {**flattened(call.fields), **flattened(values)})


def check_call(call: Call, spec: SkillSpec) -> None:
    """Stop at a wrong type, field or constant, and let `call` check the values that come later.

    The package of a call that is only stood in for need not be installed.
    """
    if not call.live and find_spec(call.type.partition("/")[0]) is None:
        return
    sent, answer = _classes(call.type)
    call.checker = partial(_require_fit, call.type)
    observed = dict(call.observed({n: np.zeros(kind.shape) for n, kind in spec.types.items()}))
    call.checker(flattened(call.fields) | observed, flattened(call.expect))
    for message_class, paths in ((sent, call.fields_from), (answer, call.expect_from)):
        for path in paths:
            _kind_at(message_class, path)
    if not call.fields_from:
        outgoing(call, observed)
    try:
        _filled(answer, call.stand_in.result if call.stand_in else {})
    except InputError as error:
        raise within("its stand-in's result", error, "stand_in") from error


def plain_fields(message: Any) -> dict[str, Any]:
    """`message` as JSON holds it. NaN, infinity and a list that could never fit become None."""
    kinds = _kinds(message.__class__).items()
    return {name: _plain(getattr(message, name), kind) for name, kind in kinds}


def _classes(name: str) -> tuple[Any, Any]:
    """For the type `name`: of what is sent, and of what comes back."""
    whole, parts = interface(name), _PARTS.get(name.split("/")[1])
    return (getattr(whole, parts[0]), getattr(whole, parts[1])) if parts else (whole, whole)


def _require_fit(name: str, values: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
    sent, answer = _classes(name)
    for path, value in values.items():
        _converted(_kind_at(sent, path), value, path)
    for path, value in expected.items():
        kind = _kind_at(answer, path)
        if "/" in kind.element:
            raise InputError(f"{path!r} is no plain value; expect fields inside it", (path,))
        if kind.is_list and not isinstance(value, list):
            raise _misfit(path, "a list", value)
        _converted(kind, value, path)


@cache
def _kinds(message_class: Any) -> dict[str, _FieldType]:
    def parsed(text: str) -> _FieldType:
        if sequence := _SEQUENCE.fullmatch(text):
            return _FieldType(sequence[1], True, 0, int(sequence[2]) if sequence[2] else math.inf)
        if array := _ARRAY.fullmatch(text):
            return _FieldType(array[1], True, int(array[2]), int(array[2]))
        return _FieldType(text)

    return {name: parsed(text) for name, text in message_class.get_fields_and_field_types().items()}


def _class_of(kind: _FieldType) -> Any:
    return interface(kind.element.replace("/", "/msg/"))


def _kind_at(message_class: Any, path: str) -> _FieldType:
    name, *rest = path.split(".")
    require_choice("field", name, _kinds(message_class))
    kind = _kinds(message_class)[name]
    for word in rest:
        if kind.is_message:
            kind = _kind_at(_class_of(kind), word)
        elif kind.is_list and _INDEX.fullmatch(word) and int(word) < kind.most:
            kind = kind.single
        else:
            what = "a list, which takes an index such as 0," if kind.is_list else "a single value"
            raise InputError(
                f"in the field {path!r}, {name} is {what} and has no {word!r}", (path,)
            )
        name = word
    return kind


def _filled(message_class: Any, values: Mapping[str, Any], prefix: str = "") -> Any:
    message = message_class()
    flat = flattened(values)
    # A whole comes before its parts, and elements come in their order.
    for path in sorted(flat, key=lambda path: [word.zfill(6) for word in path.split(".")]):
        converted = _converted(_kind_at(message_class, path), flat[path], prefix + path)
        _put(message, path.split("."), converted)
    return message


def _put(message: Any, words: list[str], value: Any) -> None:
    name, *rest = words
    kind = _kinds(message.__class__)[name]
    if rest and not kind.is_list:
        _put(getattr(message, name), rest, value)
        return
    if rest:
        items, index = getattr(message, name), int(rest[0])
        items = items.tolist() if hasattr(items, "tolist") else list(items)
        if index > len(items):  # A zero in its place could be a joint's angle.
            raise InputError(f"{name}.{index} is given, but {name}.{len(items)} is not; add it")
        if index == len(items):
            items.append(_class_of(kind)() if kind.single.is_message else None)
        if rest[1:]:
            _put(items[index], rest[1:], value)
        else:
            items[index] = value
        value = items
    setattr(message, name, value)


def _converted(kind: _FieldType, value: Any, path: str) -> Any:
    """`value` as a field of that kind takes it. An array is an observation."""
    if kind.is_message:
        return _message(kind, value, path)
    if isinstance(value, np.ndarray):
        value = value.item() if value.size == 1 and not kind.is_list else value.ravel().tolist()
    if not kind.is_list:
        return _scalar(kind.element, value, path)
    items = value if isinstance(value, list | tuple) else [value]
    if not kind.least <= len(items) <= kind.most:
        count = f"{kind.most}" if kind.least else f"at most {kind.most}"
        raise _misfit(path, f"a list of {count}", value)
    return [_converted(kind.single, item, f"{path}.{index}") for index, item in enumerate(items)]


def _message(kind: _FieldType, value: Any, path: str) -> Any:
    message_class = _class_of(kind)
    if kind.element in _TIMES and type(value) in (int, float):
        seconds, nanoseconds = divmod(round(_scalar("double", value, path) * 1e9), 10**9)
        value = {"sec": seconds, "nanosec": nanoseconds}
    leaves = _numeric_leaves(message_class)
    # A list cannot say whether a quaternion begins or ends with w, as an observation does.
    is_point = isinstance(value, list | tuple) and leaves == ["x", "y", "z"]
    if leaves and (is_point or isinstance(value, np.ndarray)):
        numbers = value.ravel().tolist() if isinstance(value, np.ndarray) else value
        if len(numbers) != len(leaves):
            raise _misfit(path, f"{len(leaves)} numbers ({', '.join(leaves)})", numbers)
        value = dict(zip(leaves, numbers, strict=True))
    if not isinstance(value, Mapping):
        raise _misfit(path, f"a mapping with the fields {', '.join(_kinds(message_class))}", value)
    return _filled(message_class, value, f"{path}.")


@cache
def _numeric_leaves(message_class: Any) -> list[str]:
    """The paths of its numbers, in an observation's order. Empty if it holds anything else."""
    kinds, leaves = _kinds(message_class), list[str]()
    for name in "wxyz" if list(kinds) == list("xyzw") else kinds:
        kind = kinds[name]
        if kind.is_message and (inner := _numeric_leaves(_class_of(kind))):
            leaves += [f"{name}.{leaf}" for leaf in inner]
        elif kind.element in _FLOATS and not kind.is_list:
            leaves.append(name)
        else:
            return []
    return leaves


def _scalar(element: str, value: Any, path: str) -> Any:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if element == "boolean":
        if isinstance(value, bool) or (is_number and value in (0, 1)):
            return bool(value)
        raise _misfit(path, "true or false", value)
    if text := _TEXT.fullmatch(element):
        if not isinstance(value, str) or "\0" in value:
            raise _misfit(path, "text, in quotes if it looks like anything else", value)
        if text[1] and len(value.encode()) > int(text[1]):
            raise _misfit(path, f"text of {text[1]} bytes at most", value)
        return value
    if element in _FLOATS:
        if is_number and abs(value) <= float(np.finfo(_FLOATS[element]).max):
            return float(value)
        raise _misfit(path, "a finite number", value)
    bounds = np.iinfo("uint8" if element == "octet" else element)
    if not (is_number and bounds.min <= value <= bounds.max and value == int(value)):
        raise _misfit(path, f"a whole number from {bounds.min} to {bounds.max}", value)
    return bytes([int(value)]) if element == "octet" else int(value)


def _misfit(path: str, wanted: str, value: Any) -> InputError:
    problem = f"the field {path!r} must be {wanted}, not {reprlib.repr(value)}"
    return InputError(problem, (path, *path.split(".")))


def _plain(value: Any, kind: _FieldType) -> Any:
    if kind.is_list:
        fits = 2 * len(value) < MAX_ANSWER_CHARACTERS
        return [_plain(item, kind.single) for item in value] if fits else None
    if kind.is_message:
        return plain_fields(value)
    if kind.element in _FLOATS:
        # By its shortest digits, a float32 that was written as 0.1 is 0.1 again.
        return float(str(_FLOATS[kind.element](value))) if math.isfinite(value) else None
    if isinstance(value, bytes):
        return value[0]
    return value.item() if isinstance(value, np.generic) else value
