"""References: texts such as `order.parts.0` that name an argument or a result, or a part of one."""

import re
import reprlib
from collections.abc import Container, Mapping
from typing import Any

from skill_nodes.errors import InputError, unknown

_REFERENCE = re.compile(r"[\w-]+( [\w-]+)*(\.[\w-]+( [\w-]+)*)*")
_INDEX = re.compile(r"-?[0-9]{1,9}")


def require_reference(text: object) -> str:
    """`text`, if it is written as a reference is."""
    if not (isinstance(text, str) and _REFERENCE.fullmatch(text)):
        raise InputError(
            f"{reprlib.repr(text)} names no argument or result; write its name, with a dot before "
            "each key or index inside it, as in order.parts.0"
        )
    return text


def name_in(reference: str, names: Container[str] = ()) -> str:
    """The argument or result that `reference` starts from. One of `names` may have dots itself."""
    return reference if reference in names else reference.partition(".")[0]


def follow(reference: str, offered: Mapping[str, Any]) -> Any:
    """The value in `offered` that `reference` leads to."""
    path = name_in(reference, offered)
    if path not in offered:
        raise unknown("argument", path, offered)
    value = offered[path]
    for word in reference[len(path) :].split(".")[1:]:
        value, path = _part_of(value, word, path), f"{path}.{word}"
    return value


def _part_of(value: Any, word: str, path: str) -> Any:
    if isinstance(value, Mapping):
        if word not in value:
            raise unknown(f"key of {path!r},", word, value)
        return value[word]
    if not isinstance(value, list):
        raise InputError(f"{path!r} is {reprlib.repr(value)}, which has no {word!r} in it")
    if not (_INDEX.fullmatch(word) and -len(value) <= int(word) < len(value)):
        raise InputError(f"{path!r} is a list of {len(value)}, which has no index {word}")
    return value[int(word)]
