"""The examples of all episodes, on disk. A frame is stored once, however many ticks show it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from skill_nodes.learning.cloning.examples import Examples
from skill_nodes.learning.common.tables import DiskTable, Indices, Rows

_FRAMES = "frames"
"""The column that says which frame of each image a row shows."""


class ExampleSet:
    """Some of a table's rows.

    Args:
        frames: A table for each image.
        spans: For each run its episode's number, its first row and its number of rows.
    """

    def __init__(self, table: DiskTable, frames: Mapping[str, DiskTable], spans: Indices) -> None:
        episodes, starts, lengths = spans.T
        self.episodes = len(np.unique(episodes))
        self._table, self._frames, self._ends = table, frames, lengths.cumsum()
        self._shifts = starts + lengths - self._ends

    def __len__(self) -> int:
        return int(self._ends[-1]) if self.episodes else 0

    def draw(self, count: int, rng: np.random.Generator) -> Examples:
        return self.take(rng.integers(len(self), size=count))

    def sample(self, most: int, images: bool = True) -> Examples:
        """All, or else `most` of them that are the same each time.

        Up to one in 64 is a run's last, since a stop is too rare to be left to chance.
        """
        if len(self) <= most:
            return self.take(np.arange(len(self)), images)
        last = self._ends[:: -(-len(self._ends) * 64 // most)] - 1
        others = np.random.default_rng(0).choice(len(self), most - len(last), replace=False)
        return self.take(np.sort(np.concatenate((last, others))), images)

    def take(self, indices: Indices, images: bool = True) -> Examples:
        """Those at `indices`, which count its rows in the order in which they were added."""
        rows = self._table.take(indices + self._shifts[self._ends.searchsorted(indices, "right")])
        shown = {
            name: torch.from_numpy(table.take(rows[_FRAMES][:, camera])[_FRAMES])
            for camera, (name, table) in enumerate(self._frames.items() if images else ())
        }
        columns = {name: torch.from_numpy(rows[name].copy()) for name in Examples._fields[:-1]}
        return Examples(**columns, images=shown)


class ExampleStore:
    """Takes examples run by run. They are in neither of its two sets until `hold_out` says which.

    Args:
        kept: Its files have names and outlast it, so that it can be restored.
        encode: From an image's name and frames to what is stored in their place.
    """

    def __init__(
        self,
        folder: Path,
        kept: bool = False,
        encode: Callable[[str, Tensor], Tensor] | None = None,
    ) -> None:
        self._folder, self._kept, self._encode = folder, kept, encode
        self._table, self._frames = self._new_table("examples"), dict[str, DiskTable]()
        self._numbers: dict[int, int] = {}
        self._spans: list[tuple[int, int, int]] = []
        self._held_out: list[bool] = []
        self._split()

    def add(self, episode: int, examples: Examples) -> None:
        """One run of the episode with that ID."""
        if not (length := len(examples.observations)):
            return
        shown = np.zeros((length, len(examples.images)), np.int64)
        for camera, (name, images) in enumerate(examples.images.items()):
            shown[:, camera] = self._add_frames(name, images)
        number = self._numbers.setdefault(episode, len(self._numbers))
        self._spans.append((number, len(self._table), length))
        columns = {name: getattr(examples, name).numpy() for name in Examples._fields[:-1]}
        self._table.append(_as_rows({**columns, _FRAMES: shown}))

    def hold_out(self, share: float, rng: np.random.Generator) -> None:
        """Set aside `share` of the new episodes, whole, since neighbouring steps are alike."""
        new = len(self._numbers) - len(self._held_out)
        wanted = int(np.ceil(share * len(self._numbers))) - sum(self._held_out)
        chosen = rng.permutation(new)[: max(min(wanted, new - 1), 0)]
        self._held_out += np.isin(np.arange(new), chosen).tolist()
        self._split()

    def state(self) -> dict[str, Any]:
        return {
            "table": self._table.state(),
            "frames": {name: table.state() for name, table in self._frames.items()},
            "episodes": list(self._numbers),
            "spans": list(self._spans),
            "held_out": list(self._held_out),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._table.restore(state["table"])
        for name, table in state["frames"].items():
            self._frames_of(name).restore(table)
        self._numbers = {episode: number for number, episode in enumerate(state["episodes"])}
        self._spans, self._held_out = list(state["spans"]), list(state["held_out"])
        self._split()

    def _split(self) -> None:
        spans = np.array(self._spans, np.int64).reshape(-1, 3)
        spans = spans[spans[:, 0] < len(self._held_out)]
        held_out = np.array(self._held_out, bool)[spans[:, 0]]
        self.training = ExampleSet(self._table, self._frames, spans[~held_out])
        self.validation = ExampleSet(self._table, self._frames, spans[held_out])

    def _add_frames(self, name: str, images: Tensor) -> Indices:
        """Returns where each of `images` is."""
        table, pixels = self._frames_of(name), images.numpy().reshape(len(images), -1)
        new = np.append(True, (pixels[1:] != pixels[:-1]).any(1))
        places: Indices = len(table) + new.cumsum() - 1
        frames = torch.from_numpy(images.numpy()[new])
        stored = self._encode(name, frames) if self._encode else frames
        table.append(_as_rows({_FRAMES: stored.numpy()}))
        return places

    def _frames_of(self, name: str) -> DiskTable:
        if name not in self._frames:
            self._frames[name] = self._new_table(f"frames_{len(self._frames)}")
        return self._frames[name]

    def _new_table(self, name: str) -> DiskTable:
        return DiskTable((), self._folder, f"{name}.rows" if self._kept else None)


def _as_rows(columns: Mapping[str, NDArray[Any]]) -> Rows:
    dtype = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    rows = np.empty(len(columns[_FRAMES]), dtype)
    for name, column in columns.items():
        rows[name] = column
    return rows
