"""Reads users' files up to a limit, writes files whole or not at all, and destroys no work."""

import errno
import filecmp
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from skill_nodes.errors import InputError

EARLIER = "earlier"
"""The folder, beside a command's outputs, that keeps what they replaced."""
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
    """A draft to write. It takes the place of `path` only if the block ends without an error.

    A different file that was there is set aside first. Every command writes its outputs so.
    """
    with overwriting(path) as draft:
        yield draft
        sync(draft)
        if path.is_file() and not _same(path, draft):
            set_aside(path)


@contextmanager
def overwriting(path: Path) -> Iterator[Path]:
    """Like `replacing`, but keeps nothing. It is for a node's own state, which is nobody's work."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            yield draft
            draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def require_writable_folder(folder: Path) -> None:
    """Stop before long work, not after it, if its result could not be saved there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error


def set_aside(*paths: Path) -> Path | None:
    """Keep those of `paths` that exist together in a new folder, and say so. They are siblings.

    A folder is moved. A file is copied, so that whatever uses it works until it is replaced.

    Returns:
        The new folder, which is named after the first path; None if there was nothing to keep,
        or if an earlier call has kept just these files.
    """
    present = [path for path in dict.fromkeys(paths) if path.exists()]
    where = paths[0].parent / EARLIER
    if not present or any(_holds(folder, present) for folder in where.glob("*")):
        return None
    names = ", ".join(path.name for path in present)
    try:
        kept = _new_folder(where, paths[0].stem)
        for path in sorted(present, key=Path.is_dir):  # If a copy fails, nothing has moved yet.
            if path.is_dir():
                path.rename(kept / path.name)
            else:
                sync(Path(shutil.copy2(path, kept)))
        sync(kept)
    except OSError as error:
        raise InputError(
            f"cannot keep the earlier {names} in {where}: {error.strerror}; write somewhere else"
        ) from error
    print(f"kept the earlier {names} in {kept}", file=sys.stderr)
    return kept


def training_folder(out: Path) -> Path:
    """Where the checkpoint and the curves of the run that writes `out` are."""
    return out.parent / f"{out.stem}.training"


def set_training_aside(out: Path) -> None:
    """Before a model from elsewhere replaces `out`, so that no old curves pass for its own."""
    if (folder := training_folder(out)).is_dir():
        set_aside(out, folder)


def put_back(kept: Path) -> None:
    """Undo `set_aside`. A folder whose place is taken, or a file that has changed, stays kept."""
    with suppress(OSError):
        for entry in list(kept.iterdir()):
            place = kept.parent.parent / entry.name
            if not place.exists():
                entry.rename(place)
            elif _same(entry, place):
                entry.unlink()
        kept.rmdir()
        print(f"put back what was kept in {kept}", file=sys.stderr)
        kept.parent.rmdir()


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # Some file systems cannot sync a folder.
            raise
    finally:
        os.close(descriptor)


def _new_folder(parent: Path, stem: str) -> Path:
    parent.mkdir(exist_ok=True)
    numbers = count(1)
    while True:
        with suppress(FileExistsError):
            (folder := parent / f"{stem}-{next(numbers)}").mkdir()
            return folder


def _holds(folder: Path, files: list[Path]) -> bool:
    return all(_same(file, folder / file.name) for file in files)


def _same(first: Path, second: Path) -> bool:
    """Whether they are two files with one content. A link to a file is no copy of it."""
    distinct = first.is_file() and second.is_file() and not first.samefile(second)
    filecmp.clear_cache()  # It trusts sizes and times, which a quick rewrite leaves as they were.
    return distinct and filecmp.cmp(first, second, shallow=False)
