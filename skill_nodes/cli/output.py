"""What a command prints on standard output."""

import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple


class Output(NamedTuple):
    """`text` for people, `data` for `--json`."""

    text: str
    data: dict[str, Any] | None = None
    exit_status: int = 0


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)


def share(count: int, total: int) -> str:
    return f"{count}/{total} ({count / total:.0%})" if total else "0/0"


def command(*words: object) -> str:
    """A call of this program, to paste into a shell."""
    return shlex.join(["skill-nodes", *map(str, words)])


def serving_advice(skill: str, model: object) -> str:
    return f"saved; serve it with --use {shlex.quote(f'{skill}={model}')}"
