"""Builds objects from YAML by their signatures, so that files and Python share one vocabulary."""

import inspect
import math
import pkgutil
import traceback
import types
import typing
from collections import abc
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, is_dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from skill_nodes.errors import InputError, choose, users_line, within
from skill_nodes.yaml_files.document import Document, file_path, is_null, kind_of

T = TypeVar("T")
OTHERS = "others"
"""In a class with `takes_others`, the mapping for the entries that name none of its settings."""
_MISSPELT = 0.85
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Family:
    """Classes that a file picks by name, as `name` or as `name: settings`.

    `module:Class` picks any other subclass of the family's base.
    """

    kind: str
    members: Mapping[str, Callable[..., Any]]


@dataclass(frozen=True)
class ReadBy:
    """Says in `Annotated` that a setting has a syntax of its own."""

    read: Callable[["Builder", Node], Any]


class Builder:
    """Turns the nodes of `document` into values of the types asked for.

    Args:
        families: For each abstract base class, the names of its subclasses.
        readers: For each type of value that may name a file, a function of its text and of the
            document's folder. A `Path` is relative to that folder.
    """

    def __init__(
        self,
        document: Document,
        families: Mapping[type, Family] | None = None,
        readers: Mapping[Any, Callable[[str, Path], Any]] | None = None,
    ) -> None:
        self.document = document
        self._families = families or {}
        self._readers = {Path: lambda text, folder: folder / file_path(text), **(readers or {})}

    def top_level(self, version: int) -> dict[str, tuple[Node, Node]]:
        """The file's entries other than `version`, which must not be newer than this one."""
        entries = self.document.entries(self.document.root)
        stated = next((key for key in entries if key.lower() == "version"), None)
        if stated is None:
            raise self.document.error(self.document.root, f"add `version: {version}` at the top")
        _, node = entries.pop(stated)
        if not 1 <= self.build(node, int) <= version:
            problem = f"this release reads up to version {version}, not {node.value}"
            raise self.document.error(node, f"{problem}; correct it or upgrade skill-nodes")
        return entries

    def build(self, node: Node, hint: Any) -> Any:
        with self.document.blaming(node):
            return self._convert(node, hint)

    def call(
        self, factory: Callable[..., T], node: Node, entries: Mapping[str, tuple[Node, Node]]
    ) -> T:
        """`factory` called with `entries` as its keyword arguments."""
        parameters = settings_of(factory)
        arguments: dict[str, Any] = {}
        if getattr(factory, "takes_others", False):
            hint = typing.get_args(parameters.pop(OTHERS).annotation)[1]
            arguments[OTHERS] = others = self._others(entries, parameters, hint)
            entries = {text: pair for text, pair in entries.items() if text not in others}
        for text, (key, value) in entries.items():
            with self.document.blaming(key):
                name = choose("setting", text, parameters)
                if name in arguments:
                    raise InputError(f"{name!r} is given twice; remove one")
            arguments[name] = self.build(value, parameters[name].annotation)
        with self.document.blaming(node):
            for name, parameter in parameters.items():
                if name not in arguments and parameter.default is parameter.empty:
                    raise InputError(f"{name!r} is missing; settings: {', '.join(parameters)}")
            return factory(**arguments)

    def _others(
        self, entries: Mapping[str, tuple[Node, Node]], settings: Collection[str], hint: Any
    ) -> dict[str, Any]:
        """The entries that neither name one of `settings` nor are a misspelling of one."""
        others = {}
        for text, (_, value) in entries.items():
            if text.lower() not in settings:
                try:
                    others[text] = self.build(value, hint)
                except InputError:
                    if not get_close_matches(text.lower(), settings, cutoff=_MISSPELT):
                        raise
        return others

    def _convert(self, node: Node, hint: Any) -> Any:
        origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin is Annotated:
            own = next((part for part in parts if isinstance(part, ReadBy)), None)
            return own.read(self, node) if own else self._convert(node, parts[0])
        if origin in (types.UnionType, typing.Union):
            return self._either(node, parts)
        if origin in self._families:
            return self._member(node, origin)
        if origin in self._readers:
            return self._readers[origin](_text(node), self.document.path.parent)
        if origin is Literal:
            spelled = {str(part): part for part in parts}
            return spelled[choose("value", _text(node), spelled)]
        if origin is abc.Callable:
            return import_named(_text(node))
        if origin in (list, tuple, abc.Sequence):
            return self._items(node, origin, parts)
        if origin in (dict, abc.Mapping):
            entries = self.document.entries(node).items()
            return {key: self.build(value, (*parts, Any, Any)[1]) for key, (_, value) in entries}
        if origin in (str, bool, int, float):
            return _scalar(node, origin)
        if isinstance(origin, type) and is_dataclass(origin):
            return self.call(origin, node, self.document.entries(node))
        return self._untyped(node)

    def _either(self, node: Node, choices: tuple[Any, ...]) -> Any:
        if type(None) in choices and is_null(node):
            return None
        typed = [choice for choice in choices if choice is not type(None)]
        # Settings are meant for the dataclass, and nothing else is, so errors speak of that one.
        has_settings = isinstance(node, MappingNode)
        typed = [choice for choice in typed if is_dataclass(choice) == has_settings] or typed
        for choice in typed[:-1]:
            try:
                return self._convert(node, choice)
            except InputError:
                continue
        return self._convert(node, typed[-1])

    def _items(self, node: Node, origin: Any, parts: tuple[Any, ...]) -> Any:
        # A single item need not be written as a list.
        nodes = node.value if isinstance(node, SequenceNode) else [] if is_null(node) else [node]
        fixed = origin is tuple and parts and parts[-1] is not Ellipsis
        if fixed and len(nodes) != len(parts):
            raise InputError(f"expected a list of {len(parts)} values, not {len(nodes)}")
        hints = parts if fixed else [(*parts, Any)[0]] * len(nodes)
        items = list(map(self.build, nodes, hints))
        return tuple(items) if origin is tuple else items

    def _member(self, node: Node, base: type) -> Any:
        family = self._families[base]
        if isinstance(node, ScalarNode) and not is_null(node):
            key, settings = node, None
        elif isinstance(node, MappingNode) and len(node.value) == 1:
            key, settings = node.value[0]
        else:
            raise InputError(
                f"expected one {family.kind}, as `name` or `name: settings` with the settings "
                f"indented, not {kind_of(node)}; valid choices: {', '.join(family.members)}"
            )
        with self.document.blaming(key):
            factory = _factory(_text(key), base, family)
        if settings is None or is_null(settings):
            return self.call(factory, node, {})
        first = next(iter(settings_of(factory).values()), None)
        if first is None or self._names_settings(settings, factory, first):
            return self.call(factory, node, self.document.entries(settings))
        return self.call(factory, node, {first.name: (key, settings)})

    def _names_settings(
        self, node: Node, factory: Callable[..., Any], first: inspect.Parameter
    ) -> bool:
        """Whether `node` holds named settings, as opposed to the value of the first one."""
        if not isinstance(node, MappingNode):
            return False
        keys = {key.lower() for key in self.document.entries(node)}
        if any(
            hint in self._families
            for hint in (first.annotation, *typing.get_args(first.annotation))
        ):
            return len(keys) != 1 or keys <= settings_of(factory).keys()
        takes_mapping = typing.get_origin(first.annotation) in (dict, abc.Mapping)
        return not takes_mapping or bool(keys & settings_of(factory).keys())

    def _untyped(self, node: Node) -> Any:
        if not isinstance(node, ScalarNode):
            return self._convert(node, list if isinstance(node, SequenceNode) else dict)
        if node.style == "|":  # In a block of text, such as a map, indentation counts.
            return node.value
        tag = str(node.tag).rpartition(":")[2]
        kind = {"bool": bool, "int": int, "float": float}.get(tag, str)
        return None if tag == "null" else _scalar(node, kind)


def import_named(name: str) -> Any:
    """The class or function that `module:name` stands for."""
    try:
        found = pkgutil.resolve_name(name.replace(".py:", ":"))
    except Exception as error:
        theirs = users_line(reversed(list(traceback.walk_tb(error.__traceback__))))
        if isinstance(error, InputError) and theirs:  # It was found, and declares something wrong.
            raise InputError(f"{theirs.filename}, line {theirs.lineno}: {error}") from error
        advice = (
            "write module:name; a module beside this file must not be named as an installed one"
        )
        raise within(f"cannot import {name!r} ({advice})", error) from error
    if not callable(found):
        raise InputError(f"{name!r} is neither a class nor a function; write module:name")
    return found


def _factory(name: str, base: type, family: Family) -> Callable[..., Any]:
    if ":" not in name and "." not in name:
        return family.members[choose(family.kind, name, family.members)]
    found = import_named(name)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{name} must be a subclass of {base.__name__}")
    return found


def settings_of(factory: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The parameters of `factory` that a file can give by name."""
    try:
        signature = inspect.signature(factory, eval_str=True)
    except NameError:  # An annotation that exists for type checkers alone; values then go untyped.
        signature = inspect.signature(factory)
    return {
        name: parameter
        for name, parameter in signature.parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }


def _text(node: Node) -> str:
    if not isinstance(node, ScalarNode) or is_null(node):
        raise InputError(f"expected a single value, not {kind_of(node)}")
    return str(node.value).strip()


def _scalar(node: Node, kind: type) -> Any:
    text = _text(node)
    if kind is str:
        return text
    if kind is bool:
        return _BOOLEANS[choose("truth value", text, _BOOLEANS)]
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"expected a number such as 0.5 or 1e-3, not {text!r}")
    if kind is int and not number.is_integer():
        raise InputError(f"expected a whole number, not {text!r}")
    return kind(number)
