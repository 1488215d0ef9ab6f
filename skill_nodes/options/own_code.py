"""Reads a user's class or function without running it, to tell when it has changed."""

import ast
import hashlib
import inspect
import linecache
import os
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cached_property, lru_cache, partial
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from skill_nodes.options.meaning import digest

_LIBRARIES = (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), "<frozen")
_MUTATORS = {"add", "append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"}
_CALLED = {"__init__", "__post_init__", "__call__"}
_LONGEST_LIST = 64
_DEEPEST = 8


class Code:
    """`subject`, with the functions, classes and constants of the user's that it names.

    Comments, docstrings, annotations, layout and the names of local variables do not count. Nor
    does the code of this package or of other libraries, which an upgrade may rewrite.

    Attributes:
        version: A digest, or the subject's own `code_version`. Empty if there is no source to read.
    """

    def __init__(self, subject: Any) -> None:
        root = subject.func if isinstance(subject, partial) else subject
        self._package = _package_of(inspect.unwrap(root))
        self._seen: dict[int, Any] = {}
        self._sources: set[str] = set()
        self._values: list[tuple[str, Any]] = []
        self._variables: set[str] = set()
        self._words: set[str] = set()
        self._reads_all = self._unreadable = False
        self._visit(subject)
        constants = [[name, plain(v)] for name, v in self._values if name not in self._variables]
        self._words.update(words_in([value for _, value in constants]))
        readable = self._sources and not self._unreadable
        found = digest([sorted(self._sources), sorted(set(map(digest, constants)))])
        self.version = str(getattr(subject, "code_version", found if readable else ""))

    def reads(self, names: Mapping[str, Any], settings: Any = None) -> list[str]:
        """Those of `names` that it or its `settings` spell. All, if that cannot be told."""
        words = {*self._words, *words_in(settings)}
        # As in f"{side}_pose".
        starts = tuple(word for word in words if word.endswith("_"))
        ends = tuple(word for word in words if word.startswith("_"))
        read = [name for name in names if name in words or name.startswith(starts)]
        read += [name for name in names if name.endswith(ends) and name not in read]
        return read if read and not self._reads_all else list(names)

    def _visit(self, subject: Any, name: str = "") -> None:
        if isinstance(subject, staticmethod | classmethod | MethodType):
            self._visit(subject.__func__)
            self._visit(getattr(subject, "__self__", None))
        elif isinstance(subject, property):
            self._visit(subject.fget)
        elif isinstance(subject, cached_property):
            self._visit(subject.func)
        elif isinstance(subject, partial):
            self._visit(subject.func)
            self._values.append((name, [subject.args, subject.keywords]))
        elif not callable(subject) and (name or subject is None):
            if not isinstance(subject, ModuleType | None):
                self._values.append((name, subject))
        elif id(subject) not in self._seen:
            self._seen[id(subject)] = subject
            if isinstance(subject, FunctionType):
                self._function(subject)
            elif isinstance(subject, type):
                self._class(subject)
            elif self._is_own(type(subject)):
                self._visit(type(subject))
                for attribute, value in getattr(subject, "__dict__", {}).items():
                    self._visit(value, attribute)
            self._visit(getattr(subject, "__wrapped__", None))

    def _class(self, kind: type) -> None:
        settings = {field.name for field in fields(kind)} if is_dataclass(kind) else set()
        for base in filter(self._is_own, kind.__mro__):
            for name, member in vars(base).items():
                special = name.startswith(("__", "_abc_")) and name not in _CALLED
                generated = name == "__init__" and is_dataclass(base) and _is_generated(member)
                if not (special or generated or name in {*settings, "output_types"}):
                    self._visit(member, name)

    def _function(self, function: FunctionType) -> None:
        code = function.__code__
        own = self._is_own(function)
        if not own and len(self._seen) > 1:
            return
        for inner in _nested(code):
            self._words.update(words_in(inner.co_consts))
            self._reads_all |= not {"items", "keys", "values"}.isdisjoint(inner.co_names)
        if not own:
            return
        if (source := _source(code)) is None:
            self._unreadable = True
            return
        text, tree = source
        self._sources.add(text)
        self._variables.update(_assigned(tree))
        self._values.append(("", [function.__defaults__, function.__kwdefaults__]))
        scope = dict(function.__globals__)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The cell is still empty.
                scope[name] = cell.cell_contents
        parameters = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
        for node in ast.walk(tree):
            match node:
                case ast.Name(name) if name in scope and not name.startswith("__"):
                    self._visit(scope[name], name)
                case ast.For(iter=ast.Name(name)) | ast.comprehension(iter=ast.Name(name)):
                    self._reads_all |= name in parameters
                case ast.Attribute(ast.Name(holder), name):
                    module = scope.get(holder)
                    if isinstance(module, ModuleType) and self._is_own(module):
                        self._visit(vars(module).get(name), name)

    def _is_own(self, subject: Any) -> bool:
        package = _package_of(subject)
        if package in ("skill_nodes", "builtins", "abc"):
            return False
        if isinstance(subject, FunctionType):
            file = subject.__code__.co_filename
        else:
            file = getattr(inspect.getmodule(subject), "__file__", None) or ""
        return package == self._package or not file.startswith(_LIBRARIES)


def name_of(subject: Any) -> str:
    """Without its module, so that it may move."""
    if isinstance(subject, partial):
        return name_of(subject.func)
    return getattr(subject, "__name__", type(subject).__name__)


def plain(value: Any, depth: int = _DEEPEST) -> Any:
    """`value` as JSON, in one form however it was written. An object gives its type's name."""
    if isinstance(value, np.ndarray) and value.size > _LONGEST_LIST and value.dtype.kind in "biuf":
        return f"{value.size} values ({hashlib.sha256(value.tobytes()).hexdigest()[:16]})"
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, PurePath) or (isinstance(value, str) and _is_path(value)):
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
    return str(value) if isinstance(value, slice) else name_of(value)


def words_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from words_in(list(value.items()))
    elif isinstance(value, list | tuple | frozenset):
        for each in value:
            yield from words_in(each)


def _is_path(text: str) -> bool:
    """A topic's name or a unit may hold a slash too."""
    with suppress(OSError):  # Such as a name that is too long.
        return len(text) > 1 and (os.sep in text or "." in text) and Path(text).exists()
    return False


def _package_of(subject: Any) -> str:
    if isinstance(subject, FunctionType):  # A wrapper's `__module__` is that of what it wraps.
        module = subject.__globals__.get("__name__")
    else:
        module = getattr(subject, "__name__" if inspect.ismodule(subject) else "__module__", "")
    return str(module).partition(".")[0]


def _is_generated(function: Any) -> bool:
    return not hasattr(function, "__wrapped__") and function.__code__.co_filename == "<string>"


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


# The cache also keeps what was first read, if the file is edited while its old code runs.
@lru_cache(maxsize=1024)
def _source(code: CodeType) -> tuple[str, ast.AST] | None:
    linecache.checkcache(code.co_filename)
    try:
        module = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:
        return None
    if not (found := [node for node in ast.walk(module) if _defines(node, code)]):
        return None
    tree: Any = found[-1]
    # These were evaluated outside the function, and are read from the live one.
    tree.decorator_list = tree.args.defaults = tree.args.kw_defaults = []
    tree = _Bare(tree).visit(tree)
    return ast.dump(tree).replace(", type_params=[]", ""), tree  # Python 3.11 has no such field.


def _defines(node: ast.AST, code: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
        return (node.name, first) == (code.co_name, code.co_firstlineno)
    if not (isinstance(node, ast.Lambda) and code.co_name == "<lambda>"):
        return False
    body = node.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    # One line may hold several. Instructions that the compiler adds have no width.
    return node.lineno == code.co_firstlineno and all(
        start <= (line or 0, column or 0) <= end
        for line, _, column, last_column in code.co_positions()
        if column != last_column
    )


def _assigned(tree: ast.AST) -> Iterator[str]:
    """The names of what the code changes, which is state and no constant."""
    for node in ast.walk(tree):
        match node:
            case ast.Global(names) | ast.Nonlocal(names):
                yield from names
            case ast.Attribute(_, name, ast.Store()):
                yield name
            case ast.Subscript(ast.Name(name) | ast.Attribute(_, name), _, ast.Store()):
                yield name
            case ast.Attribute(ast.Name(name) | ast.Attribute(_, name), call) if call in _MUTATORS:
                yield name


class _Bare(ast.NodeTransformer):
    """Strips a function to what it does, and numbers its local names."""

    def __init__(self, function: ast.AST) -> None:
        self._local = set[str]()
        for node in ast.walk(function):
            match node:
                case ast.arg(name) | ast.Name(name, ast.Store()):
                    self._local.add(name)
        self._numbers: dict[str, int] = {}

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Expr(ast.Constant()) | ast.Pass() | ast.AnnAssign(value=None):
                return None
            case ast.AnnAssign(target, _, ast.expr() as value):
                node = ast.Assign([target], value)
            case ast.FunctionDef():
                node.returns = None
            case ast.arg():
                node.arg, node.annotation = self._numbered(node.arg), None
            case ast.Name():
                node.id = self._numbered(node.id)
        return self.generic_visit(node)

    def _numbered(self, name: str) -> str:
        if name not in self._local:
            return name
        return f"_{self._numbers.setdefault(name, len(self._numbers))}"
