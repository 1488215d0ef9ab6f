"""What another program answers to a call, and the outcome that this makes."""

import json
import reprlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import deepcopy
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.outcome import Outcome, Status
from skill_nodes.options.payload import MAX_PAYLOAD_CHARACTERS
from skill_nodes.options.references import follow

MAX_ANSWER_CHARACTERS = MAX_PAYLOAD_CHARACTERS // 2
"""As JSON. The rest is room for the data that is passed on beside it."""
_MAX_DATA_CHARACTERS = MAX_PAYLOAD_CHARACTERS * 9 // 10
CALL_FAILED = "call_failed"
"""In the data of a failed call, it holds the flag that says why."""


class Failure(StrEnum):
    """Why a call failed. The name begins the outcome's text, and is a flag in `CALL_FAILED`."""

    ABSENT = "absent"
    REJECTED = "rejected"
    ABORTED = "aborted"
    UNEXPECTED = "unexpected"
    TIMED_OUT = "timed_out"
    LOST = "lost"


class Answer(NamedTuple):
    """How a call ended. `result` holds the fields of the message that came back, if one did."""

    failure: Failure | None = None
    text: str = ""
    result: Mapping[str, Any] | None = None


class Line(Protocol):
    """The way to one action, service or topic. It carries one call at a time, and never waits."""

    def open(self, values: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
        """Get a call ready, with `values` in these fields besides the constant ones."""

    def send(self) -> None:
        """Make the call, if the other side is there and it has not been made."""

    def poll(self) -> Answer | None:
        """The answer, once there is one or the time is up."""

    def close(self) -> None:
        """Withdraw the call, if it is still under way."""


def flattened(fields: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """`fields` with paths such as `pose.position.x` in place of nested mappings."""
    flat: dict[str, Any] = {}
    for key, value in fields.items():
        path = f"{prefix}{key}"
        flat |= flattened(value, f"{path}.") if isinstance(value, Mapping) else {path: value}
    return flat


def nested(fields: Mapping[str, Any]) -> Any:
    """`fields` as a message holds them: with mappings and lists in place of paths.

    Of a whole and its parts, the whole stands.
    """
    parts: dict[str, dict[str, Any]] = defaultdict(dict)
    wholes = {}
    for path, value in flattened(fields).items():
        name, dot, rest = path.partition(".")
        if dot:
            parts[name][rest] = value
        else:
            wholes[name] = value
    made = {name: nested(inner) for name, inner in parts.items()} | wholes
    indices = [str(index) for index in range(len(made))]
    return [made[index] for index in indices] if made and made.keys() == set(indices) else made


def mismatch(result: Mapping[str, Any], expected: Mapping[str, Any]) -> str:
    """The first field that is not as `expected`, in words."""
    for path, wanted in expected.items():
        try:
            value = follow(path, result)
        except InputError:
            return f"nothing of {path}"
        if value != wanted:
            return f"{path} is {reprlib.repr(value)}, not {reprlib.repr(wanted)}{reason_in(result)}"
    return ""


def reason_in(result: Mapping[str, Any]) -> str:
    """What a server says in the fields where ROS types explain themselves, to add to a text."""
    reasons = (result.get(name) for name in ("message", "error_string", "error_msg"))
    return next((f" ({each:.200})" for each in reasons if each and isinstance(each, str)), "")


def as_numbers(value: Any) -> Any:
    """A point, a quaternion or a pose in an answer as an observation has it, or else `value`."""
    if isinstance(value, Mapping):
        for names in ("xyz", "wxyz", ("position", "orientation"), ("translation", "rotation")):
            if value.keys() == set(names):
                return np.hstack([as_numbers(value[name]) for name in names])
    return value


def as_outcome(answer: Answer, name: str, earlier: Mapping[str, Any]) -> Outcome:
    """It has the result as `name`, less its longest lists and texts if it is too large.

    It passes the `earlier` data on, so that a call can be put between any two skills.
    """
    failure, text, result = answer
    data = {key: value for key, value in earlier.items() if key not in (name, CALL_FAILED)}
    if result is not None:
        room = min(MAX_ANSWER_CHARACTERS, _MAX_DATA_CHARACTERS - _size(data))
        data[name] = result = deepcopy(dict(result))
        left_out = []
        while result and _size(result) > room:
            _, path, holder, key = max(_parts(result, name), key=lambda part: part[0])
            del holder[key]
            left_out.append(path)
        if left_out:
            text = f"{text}; too large to pass on: {', '.join(left_out)}".removeprefix("; ")
    if failure is None:
        return Outcome(Status.SUCCEEDED, text, data)
    data[CALL_FAILED] = {failure.value: True}
    return Outcome(Status.FAILED, f"{failure}: {text}", data, failure is Failure.TIMED_OUT)


def _size(value: Any) -> int:
    return len(json.dumps(value))


def _parts(fields: dict[str, Any], path: str) -> Iterator[tuple[int, str, dict[str, Any], str]]:
    """Each value that is no mapping: its size, its path, and where it is held."""
    for key, value in fields.items():
        if isinstance(value, dict) and value:
            yield from _parts(value, f"{path}.{key}")
        else:
            yield _size(value), f"{path}.{key}", fields, key
