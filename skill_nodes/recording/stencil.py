"""Encodes or decodes many messages of one topic at once."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skill_nodes.recording.mcap_writer import Bytes, Times
from skill_nodes.recording.world_topics import Codec

_MARK = 0x11
_MARKED_STAMP = 0x11111111 * (10**9 + 1)
"""In ns. Every byte of its seconds and of its nanoseconds is `_MARK`."""
_WORD = 8


class Stencil:
    """A codec's messages differ only in their values, so each is a blank one with those filled in.

    Where they go is found by having the codec encode marked values.
    """

    def __init__(self, codec: Codec) -> None:
        self.topic, self._codec = codec.topic, codec
        zeros = [np.zeros(shape, dtype) for shape, dtype in codec.arrays.values()]

        def encoded(stamp: int, which: int = -1, values: Any = None) -> Bytes:
            arrays = [values if index == which else zero for index, zero in enumerate(zeros)]
            return np.frombuffer(codec.encode(stamp, arrays), np.uint8)

        self._blank = encoded(0)
        self._stamps = np.flatnonzero(encoded(_MARKED_STAMP) != self._blank)[::_WORD].tolist()
        self._copies: list[list[tuple[int, int, int]]] = []
        for index, zero in enumerate(zeros):
            marked = np.full(zero.nbytes, _MARK, np.uint8).view(zero.dtype)
            changed = encoded(0, index, marked) != self._blank
            if zero.itemsize == _WORD:  # They may be fields, in any order, as in a quaternion.
                numbered = encoded(0, index, np.arange(zero.size, dtype=zero.dtype))
                sources = numbered[changed].view(zero.dtype).astype(int) * _WORD
                self._copies.append(_joined(np.flatnonzero(changed)[::_WORD], sources))
            else:
                self._copies.append([(int(changed.argmax()), 0, zero.nbytes)] * bool(changed.any()))
        self._fixed = np.ones(len(self._blank), bool)
        for target, _, size in chain(*self._copies, ((at, 0, _WORD) for at in self._stamps)):
            self._fixed[target : target + size] = False

    def fill(self, stamps: Times, columns: Sequence[NDArray[Any]]) -> Bytes:
        """A row of CDR for each of `stamps`, from the same row of each of the codec's arrays."""
        rows = np.empty((len(stamps), len(self._blank)), np.uint8)
        rows[:] = self._blank
        if self._stamps:
            headers = np.column_stack(np.divmod(stamps, 10**9)).astype("<u4").view(np.uint8)
            for target in self._stamps:
                rows[:, target : target + _WORD] = headers
        for column, copies in zip(columns, self._copies, strict=True):
            values = np.ascontiguousarray(column).reshape(len(stamps), -1).view(np.uint8)
            for target, source, size in copies:
                rows[:, target : target + size] = values[:, source : source + size]
        return rows

    def read(self, messages: Sequence[bytes]) -> dict[str, NDArray[Any]]:
        """Each of the codec's arrays, with a row for each of one or more `messages`."""
        if (rows := self._fitting(messages)) is None:  # Another program has encoded them anew.
            decoded = list(map(self._codec.decode, messages))
            return {name: np.array([each[name] for each in decoded]) for name in decoded[0]}
        columns = {}
        for (name, kind), copies in zip(self._codec.arrays.items(), self._copies, strict=True):
            columns[name] = np.empty((len(rows), *kind[0]), kind[1])
            values = columns[name].reshape(len(rows), -1).view(np.uint8)
            for target, source, size in copies:
                values[:, source : source + size] = rows[:, target : target + size]
        return columns

    def _fitting(self, messages: Sequence[bytes]) -> Bytes | None:
        """As rows, if they differ from the blank one only in their stamps and values."""
        if set(map(len, messages)) != {len(self._blank)}:
            return None
        rows = np.frombuffer(b"".join(messages), np.uint8).reshape(len(messages), -1)
        return rows if (rows[:, self._fixed] == self._blank[self._fixed]).all() else None


def _joined(targets: NDArray[Any], sources: NDArray[Any]) -> list[tuple[int, int, int]]:
    """Words that are neighbours on both sides, as one copy: its target, source and size."""
    breaks = np.flatnonzero((np.diff(targets) != _WORD) | (np.diff(sources) != _WORD)) + 1
    return [
        (int(targets[first]), int(sources[first]), (stop - first) * _WORD)
        for first, stop in pairwise([0, *breaks.tolist(), len(targets)])
        if stop > first
    ]
