"""A parsed YAML file that remembers where everything stands."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from skill_nodes.errors import InputError, describe
from skill_nodes.files import read_file

MAX_BYTES = 256 * 1024
MAX_DEPTH = 64
MAX_VALUES = 50_000
"""Counted with every alias expanded."""


class LocatedError(InputError):
    """A mistake whose message already gives the file and the line."""


class Document:
    """The tree of one YAML file. Scalars stay text until it is known what they should be."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.root = self._parse()
        self._check_extent()

    def error(self, node: Node, message: str) -> LocatedError:
        return LocatedError(f"{self.path}, line {node.start_mark.line + 1}: {message}")

    @contextmanager
    def blaming(self, node: Node) -> Iterator[None]:
        """Give any error raised inside a line: `node`'s, or that of the error's trail below it."""
        try:
            yield
        except LocatedError:
            raise
        except Exception as error:
            culprit = _follow(node, getattr(error, "trail", ()))
            raise self.error(culprit, describe(error)) from error

    def entries(self, node: Node) -> dict[str, tuple[Node, Node]]:
        """The key and value nodes of a mapping, by the key's text."""
        if not isinstance(node, MappingNode):
            raise self.error(node, f"expected `key: value` pairs, not {kind_of(node)}")
        merged: dict[str, tuple[Node, Node]] = {}
        own: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise self.error(key, f"a key must be a word, not {kind_of(key)}")
            if key.value == "<<":
                for base in value.value if isinstance(value, SequenceNode) else [value]:
                    merged = {**self.entries(base), **merged}
            elif key.value in own:
                raise self.error(key, f"{key.value!r} is given twice; remove one")
            else:
                own[key.value] = key, value
        return {**merged, **own}

    def _read(self) -> bytes:
        return read_file(self.path, MAX_BYTES)

    def _parse(self) -> Node:
        content = self._read()
        try:
            root = _compose(content)
        except MaxDepthExceededError as error:
            raise InputError(f"{self.path} is nested deeper than {MAX_DEPTH} levels") from error
        except MarkedYAMLError as error:
            problem = " ".join(filter(None, (error.context, error.problem)))
            fix = "; indent with spaces, not tabs" if "'\\t'" in problem else ""
            if "\N{NO-BREAK SPACE}".encode() in content:
                fix = "; the file has non-breaking spaces in it, so replace them with plain ones"
            line = (error.problem_mark or error.context_mark).line + 1
            raise LocatedError(f"{self.path}, line {line}: bad YAML: {problem}{fix}") from error
        except YAMLError as error:
            raise InputError(
                f"{self.path} is not plain text, or has another encoding; save it as UTF-8"
            ) from error
        if root is None:
            raise InputError(f"{self.path} is empty")
        return root

    def _check_extent(self) -> None:
        """Aliases can make a small file endless or enormous."""
        unseen = [(self.root, 1)]
        for _ in range(MAX_VALUES):
            if not unseen:
                return
            node, depth = unseen.pop()
            if depth > MAX_DEPTH:
                raise self.error(node, f"nested deeper than {MAX_DEPTH} levels")
            unseen += [(child, depth + 1) for child in _children(node)]
        raise InputError(f"{self.path} holds more than {MAX_VALUES} values with aliases expanded")


class Snippet(Document):
    """One value in YAML that was given outside any file. Errors call it by its `title`."""

    def __init__(self, title: str, text: str) -> None:
        self._title, self._text = title, text
        super().__init__(Path(title))
        self.path = Path.cwd() / "-"  # Paths in it are relative to the working directory.

    def error(self, node: Node, message: str) -> LocatedError:
        return LocatedError(f"{self._title}: {message}")

    def _read(self) -> bytes:
        return self._text.encode(errors="replace")


def file_path(text: str) -> Path:
    """A path as people write it into a file, with `~` or with the backslashes of Windows."""
    return Path(text.replace("\\", "/")).expanduser()


def is_null(node: Node) -> bool:
    return str(node.tag).endswith(":null")


def kind_of(node: Node) -> str:
    if isinstance(node, ScalarNode):
        return "an empty value" if is_null(node) else repr(node.value)
    return "a list" if isinstance(node, SequenceNode) else "a mapping"


@lru_cache(16)
def _compose(content: bytes) -> Node | None:
    """One command reads its procedure and its profile several times. Nobody changes a tree."""
    parser = YAML(typ="safe", pure=True)
    parser.max_depth = MAX_DEPTH
    root: Node | None = parser.compose(content)
    return root


def _children(node: Node) -> list[Node]:
    if isinstance(node, MappingNode):
        return [part for pair in node.value for part in pair]
    return list(node.value) if isinstance(node, SequenceNode) else []


def _follow(node: Node, trail: tuple[str, ...]) -> Node:
    """The place that the words of `trail` lead to, each sought below the one before."""
    found = node
    for word in trail:
        level = [node]
        for candidate in level:
            if isinstance(candidate, ScalarNode) and candidate.value == word:
                found = node = candidate
                break
            pairs = candidate.value if isinstance(candidate, MappingNode) else []
            if pair := next((pair for pair in pairs if pair[0].value == word), None):
                found, node = pair
                break
            level += _children(candidate)
    return found
