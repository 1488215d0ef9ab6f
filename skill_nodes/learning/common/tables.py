"""Rows that wait on disk, so that memory does not grow with the recordings."""

import os
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import FaultError

Rows: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[np.int64]
_HELD_BYTES = 4 << 20
"""A table up to this size is read whole, which spares a system call for each row."""


class DiskTable:
    """Streams `parts`, which have one dtype, into a nameless file in `folder`.

    Rows are read one by one. The pages of a memory map would stay with the process once read.
    """

    def __init__(self, parts: Iterable[Rows], folder: Path) -> None:
        self._dtype, self._length = np.dtype(np.uint8), 0
        self._held: Rows | None = None
        try:
            with tempfile.TemporaryFile(dir=folder) as file:
                for rows in parts:
                    file.write(rows.tobytes())
                    self._dtype, self._length = rows.dtype, self._length + len(rows)
                file.seek(0)
                if self._length * self._dtype.itemsize <= _HELD_BYTES:
                    self._held = np.frombuffer(file.read(), self._dtype)
                self._file = os.fdopen(os.dup(file.fileno()), "rb", buffering=0)
        except OSError as error:
            raise FaultError(f"cannot unpack the bags in {folder}: {error.strerror}") from error
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._length

    def take(self, indices: Indices) -> Rows:
        if self._held is not None:
            return self._held.take(indices)
        file, size = self._file.fileno(), self._dtype.itemsize
        rows = [os.pread(file, size, offset) for offset in (indices.ravel() * size).tolist()]
        return np.frombuffer(bytearray().join(rows), self._dtype).reshape(indices.shape)
