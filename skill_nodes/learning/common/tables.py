"""Rows that wait on disk, so that memory does not grow with the recordings."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import FaultError, InputError

Rows: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[np.int64]
_HELD_BYTES = 4 << 20
"""A table up to this size is read whole, which spares a system call for each row."""


class DiskTable:
    """Streams `parts`, which have one dtype, into a file in `folder`.

    Rows are read one by one. The pages of a memory map would stay with the process once read.

    Args:
        name: Of the file. Without one it is gone with the table.
    """

    def __init__(self, parts: Iterable[Rows], folder: Path, name: str | None = None) -> None:
        self._folder, self._name = folder, name
        self._dtype, self._length = np.dtype(np.uint8), 0
        self._held: Rows | None = None
        for rows in parts:
            self.append(rows)

    def __len__(self) -> int:
        return self._length

    def append(self, rows: Rows) -> None:
        with self._writing(), open(self._file, "wb", closefd=False) as file:
            file.seek(self._bytes)
            file.write(rows.tobytes())
        self._dtype, self._length, self._held = rows.dtype, self._length + len(rows), None

    def take(self, indices: Indices) -> Rows:
        if self._held is None and self._bytes <= _HELD_BYTES:
            self._held = np.frombuffer(os.pread(self._file, self._bytes, 0), self._dtype)
        if self._held is not None:
            return self._held.take(indices)
        file, size = self._file, self._dtype.itemsize
        rows = [os.pread(file, size, offset) for offset in (indices.ravel() * size).tolist()]
        return np.frombuffer(bytearray().join(rows), self._dtype).reshape(indices.shape)

    def state(self) -> dict[str, Any]:
        """What `restore` needs besides the named file, whose rows are on the disk by then."""
        with self._writing():
            os.fsync(self._file)
        return {"dtype": np.lib.format.dtype_to_descr(self._dtype), "length": self._length}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Rows that were added after `state` will be written over."""
        self._dtype = np.lib.format.descr_to_dtype(state["dtype"])
        self._length, self._held = state["length"], None
        with self._writing():
            if os.fstat(self._file).st_size < self._bytes:
                path = self._folder / str(self._name)
                raise InputError(f"{path} has lost examples of this run; leave --resume out")

    @property
    def _bytes(self) -> int:
        return self._length * self._dtype.itemsize

    @cached_property
    def _file(self) -> int:
        if self._name:
            descriptor = os.open(self._folder / self._name, os.O_RDWR | os.O_CREAT, 0o666)
        else:
            with tempfile.TemporaryFile(dir=self._folder) as file:
                descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, descriptor)
        return descriptor

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            problem = f"cannot store the examples in {self._folder}: {error.strerror}"
            raise FaultError(problem) from error
