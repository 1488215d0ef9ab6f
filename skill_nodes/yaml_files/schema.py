"""Describes in JSON Schema what a `Builder` reads, from the same signatures."""

import inspect
import re
import types
import typing
from collections import abc
from collections.abc import Callable, Collection, Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

from skill_nodes.yaml_files.builder import Family, settings_of

Schema: TypeAlias = dict[str, Any]
_SCALARS = {str: "string", Path: "string", bool: "boolean", int: "integer", float: "number"}
_IMPORTED = "[:.]"
"""Matches a name such as `module:Class`, whose settings only that class knows."""
_EXPLAINED = re.compile(r"^    (\w+): (.+(?:\n {8}.+)*)", re.MULTILINE)


class SchemaWriter:
    """Turns type hints into schemas, which refer to `definitions` for the families.

    Args:
        open_ended: The families whose members a file may add to.
    """

    def __init__(self, families: Mapping[type, Family], open_ended: Collection[type] = ()) -> None:
        self._families = families
        self._open_ended = open_ended

    def definitions(self) -> dict[str, Schema]:
        return {base.__name__: self._family(base) for base in self._families}

    def settings(self, factory: Callable[..., Any]) -> Schema:
        """A mapping of `factory`'s keyword arguments, explained as its docstring does."""
        explained = dict(_EXPLAINED.findall(inspect.getdoc(factory) or ""))
        properties = {}
        for name, parameter in settings_of(factory).items():
            schema = properties[name] = self.value(parameter.annotation)
            if name in explained:
                schema["description"] = " ".join(explained[name].split())
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        return {**schema, "required": required} if (required := _required(factory)) else schema

    def value(self, hint: Any) -> Schema:
        hint = getattr(hint, "__supertype__", hint)
        origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin in (types.UnionType, typing.Union):
            return {"anyOf": [self.value(part) for part in parts]}
        if origin in self._families:
            # In draft 7, a description cannot stand beside a reference.
            return {"allOf": [{"$ref": f"#/definitions/{origin.__name__}"}]}
        if origin is type(None):
            return {"type": "null"}
        if origin is Literal:
            return {"enum": list(parts)}
        if origin is abc.Callable:
            return {"type": "string", "pattern": _IMPORTED}
        if origin is tuple and parts and parts[-1] is not Ellipsis:
            items, size = [self.value(part) for part in parts], len(parts)
            return {"type": "array", "items": items, "minItems": size, "maxItems": size}
        if origin in (list, tuple, abc.Sequence):
            item = self.value((*parts, Any)[0])
            return {"anyOf": [{"type": ["array", "null"], "items": item}, item]}
        if origin in (dict, abc.Mapping):
            return {"type": "object", "additionalProperties": self.value((*parts, Any, Any)[1])}
        if origin in _SCALARS:
            return {"type": _SCALARS[origin]}
        return self.settings(origin) if isinstance(origin, type) and is_dataclass(origin) else {}

    def _family(self, base: type) -> Schema:
        members = self._families[base].members
        bare = [name for name, factory in members.items() if not _required(factory)]
        other = {} if base in self._open_ended else {"pattern": _IMPORTED}
        with_settings = {
            "type": "object",
            "properties": {name: self._member(factory) for name, factory in members.items()},
            "patternProperties": {_IMPORTED: {}},
            "additionalProperties": False,
            "minProperties": 1,
            "maxProperties": 1,
        }
        return {
            "anyOf": [*[{"enum": bare}] * bool(bare), {"type": "string", **other}, with_settings]
        }

    def _member(self, factory: Callable[..., Any]) -> Schema:
        """Named settings, the value of the first alone, or none."""
        forms, required = [self.settings(factory)], _required(factory)
        for name, first in list(settings_of(factory).items())[:1]:
            if required in ([], [name]):
                forms.append(self.value(first.annotation))
        if not required:
            forms.append({"type": "null"})
        summary = (inspect.getdoc(factory) or "").partition("\n\n")[0]
        return {"description": " ".join(summary.split()), "anyOf": forms}


def _required(factory: Callable[..., Any]) -> list[str]:
    return [name for name, each in settings_of(factory).items() if each.default is each.empty]
