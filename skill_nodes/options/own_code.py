"""Reads a user's class or function without calling it, to tell when it has changed."""

import ast
import inspect
import sys
import sysconfig
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from skill_nodes.options.meaning import digest
from skill_nodes.options.plain import DEEPEST, name_of, plain
from skill_nodes.options.syntax import FIRST_ARGUMENT, changes, file_of, literal_keys, source_of

_LIBRARIES = (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), "<frozen")
_CONSTRUCTORS = {"__init__", "__post_init__"}
_NO_BEHAVIOUR = {"output_types", "code_version", "takes_batches", "_abc_impl"}


class _Place(NamedTuple):
    """Where a value was found.

    Attributes:
        path: Such as ("config", "gains", 0).
        names: By which code could change it or what holds it: `global`, `Class.name` or `.name`.
    """

    path: tuple[Any, ...] = ()
    names: frozenset[str] = frozenset()

    def at(self, step: Any, names: Iterable[str] = ()) -> "_Place":
        return _Place((*self.path, step), self.names.union(names))


class Code:
    """`subject`, with the functions, classes and constants of the user's that it names.

    Comments, docstrings, annotations, layout and the names of local variables do not count. Nor
    does state that the code changes, or the code of libraries, which an upgrade may rewrite.

    Attributes:
        version: A digest, or the subject's own `code_version`. Empty if there is no source to read.
    """

    def __init__(self, subject: Any) -> None:
        root = subject.func if isinstance(subject, partial) else subject
        self._package = _package_of(inspect.unwrap(root)) if callable(root) else None
        self._seen: dict[int, tuple[Any, _Place]] = {}
        self._found: list[tuple[_Place, Any]] = []
        self._variables: set[str] = set()
        self._sources: list[str | None] = []
        self._folder = ""
        self._pending = deque([(_Place(), subject)])
        while self._pending:
            place, value = self._pending.popleft()
            if self._variables.isdisjoint(place.names):
                self._found.append((place, self._read(value, place)))
        found = {digest([p.path, v]) for p, v in self._found if not self._variables & p.names}
        version = digest(sorted(found)) if self._sources and all(self._sources) else ""
        self.version = str(getattr(subject, "code_version", version))

    def _add(self, place: _Place, value: Any, *names: str) -> None:
        """Code is read before data, because it tells which data is state."""
        # An object of the user's may have an `update` too. Its code tells what that changes.
        in_place = () if self._is_own(_kind(value)) else (f"{name}[]" for name in names)
        entry = _Place(place.path, place.names.union(names, in_place)), value
        (self._pending.appendleft if callable(value) else self._pending.append)(entry)

    def _read(self, value: Any, place: _Place) -> Any:
        """What `value` itself is, as JSON. Its parts are added to what is still to be read."""
        if isinstance(value, str):  # It may have been made from `__file__`.
            return value.replace(self._folder, "") if len(self._folder) > 1 else value
        if isinstance(value, ModuleType):
            return None if self._is_own(value) else value.__name__
        if isinstance(value, dict | list | tuple | set | frozenset):
            return self._container(value, place)
        own = self._is_own(value if isinstance(value, FunctionType) else _kind(value))
        if own or isinstance(value, SimpleNamespace):
            if id(value) in self._seen:
                return self._seen[id(value)][1].path
            self._seen[id(value)] = value, place
        for part in _parts_of(value):
            self._add(place.at(part), getattr(value, part))
        if own and isinstance(value, FunctionType):
            return self._function(value, place)
        if isinstance(value, type):
            self._class(value, place)
        elif (own or isinstance(value, SimpleNamespace)) and not isinstance(value, Enum):
            self._object(value, place)
            return name_of(value)
        return plain(value)

    def _container(self, value: Any, place: _Place) -> Any:
        if self._is_own(type(value)):
            self._add(place.at("__class__"), type(value))
        items = list(value.items() if isinstance(value, dict) else value)
        if isinstance(value, set | frozenset):
            items.sort(key=lambda each: str(plain(each)))
        if len(place.path) > 2 * DEEPEST or all(isinstance(each, int | float) for each in items):
            return plain(items)
        for index, each in enumerate(items):
            self._add(place.at(index), each)
        return len(items)

    def _object(self, value: Any, place: _Place) -> None:
        kind = type(value)
        state = object.__getstate__(value)  # A pair, if it has slots.
        for part in state if isinstance(state, tuple) else [state]:
            for name, each in sorted(dict[str, Any](part or {}).items()):  # type: ignore[arg-type]
                if not isinstance(getattr(kind, name, None), cached_property):
                    self._add(place.at(name), each, *_attribute_names(kind, name))
        self._add(_Place((kind.__name__,)), kind)

    def _class(self, kind: type, place: _Place) -> None:
        settings = {field.name for field in fields(kind)} if is_dataclass(kind) else set()
        left_out = {*(() if place.path else settings), *_NO_BEHAVIOUR}
        for base in filter(self._is_own, kind.__mro__):
            for name, member in vars(base).items():
                # Python adds such members itself, and each release adds others.
                special = name.startswith("__") or name[0] == name[-1] == "_"
                if name not in left_out and (not special or self._is_written(member)):
                    self._add(
                        place.at([base.__name__, name]), member, *_attribute_names(kind, name)
                    )

    def _is_written(self, member: Any) -> bool:
        function = inspect.unwrap(member)
        if not (isinstance(function, FunctionType) and self._is_own(function)):
            return False
        return source_of(function) is not None

    def _function(self, function: FunctionType, place: _Place) -> str | None:
        code = function.__code__
        text, tree = source_of(function) or (None, ast.Pass())
        self._sources.append(text)
        if not self._folder and (file := Path(file_of(function))).is_absolute():
            self._folder = str(file.parent)
        self._add(place.at("defaults"), [function.__defaults__, function.__kwdefaults__])
        scope = function.__globals__ | self._imported(tree, function.__globals__)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The cell is still empty.
                scope[name] = cell.cell_contents
        for node in ast.walk(tree):
            match node:
                case ast.Name(name) if name in scope and not name.startswith("__"):
                    self._add(_Place((*place.path, name)), scope[name], name)
                case ast.Attribute(holder, name) if not name.startswith("__"):
                    module = _named(holder, scope)
                    if isinstance(module, ModuleType) and self._is_own(module):
                        path = (*place.path, ast.unparse(node))
                        self._add(_Place(path), vars(module).get(name), name)
        for target, in_place in changes(tree):
            if changed := _variable(target, function, scope):
                self._variables.add(changed + "[]" * in_place)
        return text

    def _imported(self, tree: ast.AST, scope: dict[str, Any]) -> dict[str, Any]:
        """What a function imports from the user's modules. Libraries are slow to import."""
        names: dict[str, Any] = {}
        for node in ast.walk(tree):
            with suppress(ImportError, ValueError):  # The function meets that itself, or copes.
                match node:
                    case ast.Import(aliases):
                        for each in (each for each in aliases if self._finds_own(each.name)):
                            top = __import__(each.name)
                            module = sys.modules[each.name] if each.asname else top
                            names[each.asname or top.__name__] = module
                    case ast.ImportFrom(name, aliases, up) if up or self._finds_own(name or ""):
                        module = __import__(name or "", scope, None, [a.name for a in aliases], up)
                        names |= {a.asname or a.name: vars(module).get(a.name) for a in aliases}
        return names

    def _finds_own(self, module: str) -> bool:
        spec = find_spec(package := module.partition(".")[0])
        places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
        return any(self._lies_with_user(package, place) for place in places if place)

    def _is_own(self, subject: Any) -> bool:
        if isinstance(subject, FunctionType):
            file = file_of(subject)
        else:
            file = getattr(inspect.getmodule(subject), "__file__", None) or ""
        return self._lies_with_user(_package_of(subject), file)

    def _lies_with_user(self, package: str, file: str) -> bool:
        if package in ("skill_nodes", "abc", *sys.builtin_module_names) or file == "frozen":
            return False
        if package.startswith(("_cython", "pybind11_")):  # Their types have no file either.
            return False
        return package == self._package or not file.startswith(_LIBRARIES)


def inputs_of(subject: Any, names: Iterable[str]) -> list[str]:
    """Those of `names` that a function, or a preprocessor's class, uses. All, if in any doubt."""
    function, position, is_step = subject, 0, isinstance(subject, type)
    if isinstance(function, partial):
        position, function = len(function.args), function.func
    if isinstance(function, MethodType):
        function, position = function.__func__, position + 1
    elif not isinstance(function, FunctionType):
        function, position = inspect.getattr_static(function, "__call__", None), position + 1
    source = source_of(function) if isinstance(function, FunctionType) else None
    keys = literal_keys(source[1], position, is_step) if source else None
    return [name for name in names if keys is None or name in keys]


def _kind(value: Any) -> type:
    return value if isinstance(value, type) else type(value)


def _parts_of(value: Any) -> list[str]:
    """The attributes that hold what a wrapper wraps."""
    match value:
        case MethodType():
            return ["__func__", "__self__"]
        case BuiltinMethodType() if not isinstance(value.__self__, ModuleType):
            return ["__self__"]
        case property():
            return ["fget", "fset"]
        case cached_property():
            return ["func"]
        case partial():
            return ["func", "args", "keywords"]
        case Enum():
            return ["value"]
    return ["__wrapped__"] if not isinstance(value, type) and hasattr(value, "__wrapped__") else []


def _attribute_names(kind: type, name: str) -> list[str]:
    return [f".{name}", *(f"{base.__name__}.{name}" for base in kind.__mro__)]


def _named(node: ast.expr, scope: dict[str, Any]) -> Any:
    """What `name` or `module.name` stands for. None if it is local, or any other expression."""
    match node:
        case ast.Name(name):
            return scope.get(name)
        case ast.Attribute(holder, name) if isinstance(module := _named(holder, scope), ModuleType):
            return vars(module).get(name)
    return None


def _variable(target: ast.expr, function: FunctionType, scope: dict[str, Any]) -> str | None:
    """One of a place's `names`, for what `function` changes. A constructor only sets up."""
    *_, owner, method = "<locals>", *function.__qualname__.split(".")
    match target:
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name(holder), name) if (
            holder == FIRST_ARGUMENT and owner != "<locals>"
        ):
            return None if method in _CONSTRUCTORS else f"{owner}.{name}"
        case ast.Attribute(node, name):
            if isinstance(found := _named(node, scope), ModuleType):
                return name
            return f".{name}" if found is None else f"{_kind(found).__name__}.{name}"
    return None


def _package_of(subject: Any) -> str:
    if isinstance(subject, FunctionType):  # A wrapper's `__module__` is that of what it wraps.
        module = subject.__globals__.get("__name__")
    else:
        module = getattr(subject, "__name__" if inspect.ismodule(subject) else "__module__", "")
    return str(module).partition(".")[0]
