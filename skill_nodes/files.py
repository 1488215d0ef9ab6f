"""Reads users' files up to a limit, and writes files whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skill_nodes.errors import InputError

_UNITS = {"GiB": 1 << 30, "MiB": 1 << 20, "KiB": 1 << 10, "bytes": 1}


def read_file(path: Path, limit: int, *, kind: str = "", fix: str = "") -> bytes:
    """The content of `path`, unless it has more than `limit` bytes.

    Args:
        kind: What errors call the file, such as "model".
        fix: What to do about a file that is too large.
    """
    name = f"the {kind} {path}" if kind else str(path)
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # Zero for a pipe or a device.
            content = b"" if size > limit else file.read(size or limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from error
    if max(size, len(content)) > limit:
        unit = next(unit for unit, step in _UNITS.items() if limit % step == 0)
        problem = f"{name} is larger than the limit of {limit // _UNITS[unit]} {unit}"
        raise InputError(f"{problem}; {fix}" if fix else problem)
    return content


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write. It takes the place of `path` only if the block ends without an error."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            yield draft
            draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
