"""A folder of output that appears whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from skill_nodes.errors import InputError
from skill_nodes.files import sync
from skill_nodes.recording.writer import require_unused


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """A draft to fill. It becomes `out`, which must be new or empty, if the block ends well."""
    try:
        require_unused(out)
        place = out.resolve()
        nearest = next(parent for parent in place.parents if parent.exists())
        with TemporaryDirectory(prefix=f".{place.name}-", dir=nearest) as scratch:
            (draft := Path(scratch, place.name)).mkdir()
            yield draft
            for path in draft.rglob("*"):
                sync(path)
            place.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(place)  # Fails if someone has put a file there meanwhile.
    except OSError as error:
        problem = f"cannot create {out}: {error.strerror or error}; choose another folder"
        raise InputError(problem) from error
