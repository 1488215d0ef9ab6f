"""What can be told about a script from its class, without running it."""

import dis
import inspect
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from numbers import Number
from pathlib import PurePath
from types import CodeType, NoneType
from typing import NamedTuple

from skill_nodes.options.context import Context
from skill_nodes.options.option import Option
from skill_nodes.options.spec import SkillSpec

_UNCHANGING = (NoneType, Number, str, tuple, frozenset, PurePath, Context, SkillSpec)


class _Attributes(NamedTuple):
    """The names that some methods use on `self`, and those of them that they assign."""

    used: set[str]
    assigned: set[str]


def overrides(script: Option, method: str) -> bool:
    return getattr(type(script), method) is not getattr(Option, method)


def reports(script: Option) -> bool:
    """Whether `script` ends its runs with an outcome of its own."""
    return overrides(script, "outcome") and overrides(script, "termination")


def reports_from_memory(script: Option) -> bool:
    """Whether the started `script`'s outcome uses an attribute that may change during the run."""
    if not reports(script):
        return False
    kind: type = type(script)
    read, running = _attributes(kind, "outcome"), _attributes(kind, "termination", "act")
    state = vars(script)
    return bool(read.used & running.assigned) or any(
        not isinstance(state.get(name), _UNCHANGING) for name in read.used & running.used
    )


def mentions(script: Option, text: str) -> bool:
    """Whether the string `text` stands in the code of `script`'s class."""
    kind: type = type(script)
    return any(text in code.co_consts for name in dir(kind) for code in _code_of(kind, name))


@cache
def _attributes(kind: type, *methods: str) -> _Attributes:
    """Of `methods`, and of the methods and properties that they use in turn."""
    found, waiting = _Attributes(set(), set()), list(methods)
    while waiting:
        for code in _code_of(kind, waiting.pop()):
            for owner, access in pairwise(dis.get_instructions(code)):
                if owner.argval == "self" and access.opname.endswith(("_ATTR", "_METHOD")):
                    if access.argval not in found.used:
                        waiting.append(access.argval)
                    found.used.add(access.argval)
                    if access.opname == "STORE_ATTR":
                        found.assigned.add(access.argval)
                elif access.opname == "STORE_ATTR" and owner.opname == "SWAP":  # As in `+=`.
                    found.assigned.add(access.argval)
    return found


def _code_of(kind: type, name: str) -> Iterator[CodeType]:
    """Of each method or property `name` in `kind` and its bases, and of the functions in it."""
    members = (vars(base).get(name) for base in kind.__mro__)
    functions = (each.fget if isinstance(each, property) else each for each in members)
    waiting = [inspect.unwrap(each).__code__ for each in functions if inspect.isfunction(each)]
    while waiting:
        yield (code := waiting.pop())
        waiting += filter(inspect.iscode, code.co_consts)
