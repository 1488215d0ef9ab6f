"""What the source of one function says: its bare syntax tree, what it reads and changes."""

import ast
import linecache
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

FIRST_ARGUMENT = "_0"
"""Its name in a bare tree."""
_MUTATORS = {"add", "append", "clear", "discard", "extend", "fill", "insert", "pop", "popitem"}
_MUTATORS |= {"remove", "reverse", "setdefault", "sort", "update"}


def file_of(function: FunctionType) -> str:
    file = function.__code__.co_filename
    # So cloudpickle marks a function that was sent from another process.
    return str(function.__globals__.get("__file__", file)) if file == "<dynamic-code>" else file


def source_of(function: FunctionType) -> tuple[str, ast.AST] | None:
    """Its bare tree, as text and as such. None if there is no source to read."""
    return _parsed(function.__code__, file_of(function))


# The cache also keeps what was first read, if the file is edited while its old code runs.
@lru_cache(maxsize=1024)
def _parsed(code: CodeType, file: str) -> tuple[str, ast.AST] | None:
    linecache.checkcache(file)
    try:
        module = ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:
        return None
    if not (found := [node for node in ast.walk(module) if _defines(node, code)]):
        return None
    tree: Any = found[-1]
    # These were evaluated outside the function, and are read from the live one.
    tree.decorator_list = tree.args.defaults = tree.args.kw_defaults = []
    tree = _Bare(tree).visit(tree)
    return ast.dump(tree).replace(", type_params=[]", ""), tree  # Python 3.11 has no such field.


def literal_keys(tree: Any, position: int, returns_view: bool) -> set[object] | None:
    """The keys by which a function uses an argument, if every use is `argument["literal"]`.

    Args:
        returns_view: It must return `{**argument, "literal": ...}` or the like. Those keys count.
    """
    parameters = [*tree.args.posonlyargs, *tree.args.args]
    if position >= len(parameters) or (returns_view and isinstance(tree, ast.Lambda)):
        return None
    argument, uses, keys = parameters[position].arg, 0, set[object]()
    for node in ast.walk(tree):
        match node:
            case ast.Name(name) if name == argument:
                uses += 1
            case ast.Subscript(ast.Name(name), ast.Constant(key)) if name == argument:
                uses -= 1
                keys.add(key)
            case ast.Return(ast.Dict(names, values)) if returns_view:
                for entry in zip(names, values, strict=True):
                    match entry:
                        case ast.Constant(key), _:
                            keys.add(key)
                        case None, ast.Name(name) if name == argument:
                            uses -= 1
                        case _:
                            return None
            case ast.Return() if returns_view:
                return None
    return None if uses else keys


def changes(tree: ast.AST) -> Iterator[tuple[ast.expr, bool]]:
    """What the code changes, and whether it does so in place or by giving it a new value."""
    for node in ast.walk(tree):
        match node:
            case ast.Global(names) | ast.Nonlocal(names):
                yield from ((ast.Name(name), False) for name in names)
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                yield node, False
            case ast.Subscript(holder, _, ast.Store() | ast.Del()):
                yield _whole(holder), True
            case ast.Attribute(holder, call) if call in _MUTATORS:
                yield _whole(holder), True


def _whole(node: ast.expr) -> ast.expr:
    return _whole(node.value) if isinstance(node, ast.Subscript) else node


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
            case ast.JoinedStr(parts):  # Python 3.12 adds empty ones.
                node.values = [part for part in parts if getattr(part, "value", None) != ""]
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
