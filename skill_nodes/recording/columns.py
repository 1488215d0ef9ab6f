"""Arrays with a row per tick. Those of large images lie in a temporary file, and not in memory."""

import os
from collections.abc import Sequence
from tempfile import TemporaryFile, gettempdir
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import FaultError
from skill_nodes.options.observation_spec import ObservationSpec

MAX_IN_MEMORY = 256 << 20
"""Of one column, in bytes."""


class GrowingColumn:
    """Takes rows of one kind, however many."""

    def __init__(self, kind: ObservationSpec) -> None:
        self._kind, self._length = kind, 0
        self._memory = bytearray()
        self._file: Any = None

    def append(self, row: NDArray[Any]) -> None:
        self._memory += np.ascontiguousarray(row, self._kind.dtype).reshape(-1).view(np.uint8).data
        self._length += 1
        if self._file or len(self._memory) > MAX_IN_MEMORY:
            try:
                self._file = self._file or TemporaryFile()  # noqa: SIM115
                self._file.write(self._memory)
                self._file.flush()
            except OSError as error:
                raise FaultError(
                    f"cannot keep images in {gettempdir()}: {os.strerror(error.errno or 0)}; "
                    "set TMPDIR to a folder with more room"
                ) from error
            self._memory = bytearray()

    def finish(self) -> NDArray[Any]:
        """All rows, read-only. The file goes when they do."""
        shape, dtype = (self._length, *self._kind.shape), self._kind.dtype
        if self._file:
            with self._file:
                return np.asarray(np.memmap(self._file, dtype, "r", shape=shape))
        rows = np.frombuffer(self._memory, dtype).reshape(shape)
        rows.setflags(write=False)
        return rows


def before_and_after(
    before: Sequence[NDArray[Any]], after: Sequence[NDArray[Any]], kind: ObservationSpec
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Two columns. They share their rows if each step begins with the array that ended the last."""
    if all(one is other for one, other in zip(before[1:], after, strict=False)):
        rows = _column([before[0], *after], kind)
        return rows[:-1], rows[1:]
    return _column(before, kind), _column(after, kind)


def _column(rows: Sequence[NDArray[Any]], kind: ObservationSpec) -> NDArray[Any]:
    column = GrowingColumn(kind)
    for row in rows:
        column.append(row)
    return column.finish()
