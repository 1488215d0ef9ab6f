"""The base of preprocessors and action spaces, which say what they do for a skill's meaning."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
from functools import wraps
from pathlib import PurePath
from typing import Any

from skill_nodes.options.batches import Word
from skill_nodes.options.meaning import CODE, FIELD_OF_VIEW, ORIGIN, TOOL, WORLD, Term, Trace
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.options.own_code import Code
from skill_nodes.options.plain import plain

Traces = dict[str, Trace]
"""How each observation is made, in order."""
_OF_THE_TOOL = ("tool_pose", "tool_jacobian", "tool_wrench")


class Traced(Word):
    """Its settings are a dataclass's fields, and the arguments of a constructor of its own."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "__init__" in vars(cls):
            cls.__init__ = _noting_arguments(vars(cls)["__init__"])  # type: ignore[method-assign]


def is_built_in(part: object) -> bool:
    return type(part).__module__.startswith("skill_nodes.")


def term_of(part: Traced, *, without: tuple[str, ...] = (), **instead: Any) -> Term:
    """`part` with its settings, but for those `without`, and with some given `instead`."""
    kind: Any = type(part)
    values, usual = dict[str, Any](), dict[str, Any]()
    for field in fields(kind) if is_dataclass(kind) else ():
        if field.init and field.name not in without:
            values[field.name] = _setting(getattr(part, field.name), field.type)
            if field.default is not MISSING:
                usual[field.name] = _setting(field.default, field.type)
    values |= vars(part).get("_noted_arguments", {}) | plain(instead)
    if not is_built_in(part):
        return Term(kind.__name__, values, facts={CODE: Code(kind).version})
    defaults = {name: value for name, value in usual.items() if values[name] == value}
    settings = {name: value for name, value in values.items() if name not in defaults}
    return Term(re.sub(r"\B([A-Z])", r"_\1", kind.__name__).lower(), settings, defaults=defaults)


def facts_of(kind: ObservationSpec) -> dict[str, Any]:
    return {
        "type": str(kind),
        "unit": plain(kind.units[0] if len(set(kind.units)) == 1 else kind.units),
        "frame": kind.frame,
        "layout": plain(kind.names),
    }


def world_term(name: str, kind: ObservationSpec, tool: Sequence[float]) -> Term:
    facts = {"rate": plain(kind.rate), TOOL: plain(tool) if name in _OF_THE_TOOL else None}
    facts |= {ORIGIN: kind.origin, FIELD_OF_VIEW: plain(kind.field_of_view)}
    return Term(WORLD, {"name": name}, facts=facts_of(kind) | facts)


def from_world(types: Mapping[str, ObservationSpec], tool: Sequence[float]) -> Traces:
    return {name: Trace.of(world_term(name, kind, tool)) for name, kind in types.items()}


def _setting(value: Any, annotation: Any = None) -> Any:
    if isinstance(value, str) and re.search(r"\b(Pure)?Path(Like)?\b", str(annotation)):
        return plain(PurePath(value))
    if isinstance(value, Traced):
        term = term_of(value)
        return {term.kind: term.settings | {k: v for k, v in term.facts.items() if v}}
    if isinstance(value, list | tuple) and any(isinstance(each, Traced | str) for each in value):
        return plain([_setting(each, annotation) for each in value])
    if version := Code(value).version:
        return f"{plain(value)} ({version})"
    return plain(value)


def _noting_arguments(constructor: Callable[..., None]) -> Callable[..., None]:
    """A constructor may keep its arguments under any name, or not at all."""

    @wraps(constructor)
    def noting(self: Traced, *arguments: Any, **named: Any) -> None:
        constructor(self, *arguments, **named)
        bound = inspect.signature(constructor).bind(self, *arguments, **named)
        bound.apply_defaults()
        _, *given = bound.arguments.items()
        kinds = constructor.__annotations__
        vars(self)["_noted_arguments"] = {name: _setting(v, kinds.get(name)) for name, v in given}

    return noting
