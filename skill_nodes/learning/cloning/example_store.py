"""The examples of all recorded episodes, on disk."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch

from skill_nodes.learning.cloning.examples import Examples
from skill_nodes.learning.common.tables import DiskTable, Indices, Rows


class ExampleSet:
    """Some of a table's rows.

    Args:
        spans: For each run its episode's number, its first row and its number of rows.
    """

    def __init__(self, table: DiskTable, spans: Indices) -> None:
        episodes, starts, lengths = spans.T
        self.episodes = len(np.unique(episodes))
        self._table, self._ends = table, lengths.cumsum()
        self._shifts = starts + lengths - self._ends

    def __len__(self) -> int:
        return int(self._ends[-1]) if self.episodes else 0

    def draw(self, count: int, rng: np.random.Generator) -> Examples:
        return self._take(rng.integers(len(self), size=count))

    def sample(self, most: int) -> Examples:
        """All, or else `most` of them that are the same each time.

        Up to one in 64 is a run's last, since a stop is too rare to be left to chance.
        """
        if len(self) <= most:
            return self._take(np.arange(len(self)))
        last = self._ends[:: -(-len(self._ends) * 64 // most)] - 1
        others = np.random.default_rng(0).choice(len(self), most - len(last), replace=False)
        return self._take(np.sort(np.concatenate((last, others))))

    def _take(self, indices: Indices) -> Examples:
        rows = self._table.take(indices + self._shifts[self._ends.searchsorted(indices, "right")])
        return Examples(*(torch.from_numpy(rows[name].copy()) for name in Examples._fields))


def store_examples(
    runs: Iterable[tuple[int, Examples]],
    folder: Path,
    validation_share: float,
    rng: np.random.Generator,
) -> tuple[ExampleSet, ExampleSet]:
    """Training and validation examples. Neighbouring steps are alike, so episodes stay whole.

    Args:
        runs: The ID of each run's episode, and its examples.
    """
    numbers: dict[int, int] = {}
    noted: list[tuple[int, int, int]] = []

    def parts() -> Iterator[Rows]:
        start = 0
        for episode, examples in runs:
            if len(rows := _as_rows(examples)):
                noted.append((numbers.setdefault(episode, len(numbers)), start, len(rows)))
                start += len(rows)
                yield rows

    table = DiskTable(parts(), folder)
    spans = np.array(noted, np.int64).reshape(-1, 3)
    count = min(int(np.ceil(validation_share * len(numbers))), len(numbers) - 1)
    held_out = np.isin(spans[:, 0], rng.permutation(len(numbers))[:count])
    return ExampleSet(table, spans[~held_out]), ExampleSet(table, spans[held_out])


def _as_rows(examples: Examples) -> Rows:
    columns = {name: column.numpy() for name, column in examples._asdict().items()}
    dtype = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    rows = np.empty(len(examples.observations), dtype)
    for name, column in columns.items():
        rows[name] = column
    return rows
