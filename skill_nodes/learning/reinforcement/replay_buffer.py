"""Episodes as rows of one table, in memory or on disk."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import FaultError
from skill_nodes.learning.common.tables import DiskTable

Rows = NDArray[Any]
Indices = NDArray[np.int64]


class Trajectory(NamedTuple):
    """One run of a skill. There is one more observation than there are steps.

    Attributes:
        success: None if nothing can tell, or not yet.
        goes_on: It is only a piece of a run, which has not ended.
    """

    observations: Rows
    actions: Rows
    rewards: Rows
    terminated: bool
    success: bool | None
    goes_on: bool = False


def row_type(observation_size: int, action_size: int) -> np.dtype[Any]:
    """`earlier` and `later` count the episode's other steps."""
    return np.dtype(
        [
            ("observation", "f4", (observation_size,)),
            ("action", "f4", (action_size,)),
            ("reward", "f4"),
            ("next_observation", "f4", (observation_size,)),
            ("terminated", "f4"),
            ("earlier", "i4"),
            ("later", "i4"),
        ]
    )


def as_rows(trajectory: Trajectory) -> Rows:
    observations, actions, rewards, terminated, *_ = trajectory
    rows = np.zeros(len(actions), row_type(observations.shape[1], actions.shape[1]))
    rows["observation"], rows["next_observation"] = observations[:-1], observations[1:]
    rows["action"], rows["reward"], rows["terminated"][-1] = actions, rewards, terminated
    rows["earlier"] = np.arange(len(rows))
    rows["later"] = rows["earlier"][::-1]
    return rows


class ReplayBuffer:
    """A ring of steps. An index counts all steps ever added, so it stays valid as the ring turns.

    Attributes:
        end: One more than the newest step's index.
    """

    def __init__(self, rows: Rows | DiskTable, end: int = 0) -> None:
        self._rows, self.end = rows, end

    @classmethod
    def in_memory(cls, dtype: np.dtype[Any], capacity: int) -> "ReplayBuffer":
        """Memory is only taken as it fills."""
        try:
            return cls(np.zeros(capacity, dtype))
        except MemoryError as error:
            raise FaultError(f"{capacity} steps do not fit in memory; lower replay_size") from error

    @classmethod
    def on_disk(cls, trajectories: Iterable[Trajectory], folder: Path) -> "ReplayBuffer":
        """Streams one or more `trajectories` into a nameless file. Nothing can be added later."""
        table = DiskTable(map(as_rows, trajectories), folder)
        return cls(table, len(table))

    def __len__(self) -> int:
        return min(self.end, len(self._rows))

    def __getitem__(self, indices: Indices) -> Rows:
        return self._rows.take(indices % len(self._rows))

    @property
    def start(self) -> int:
        """The index of the oldest step that is still held."""
        return self.end - len(self)

    def add(self, rows: Rows) -> None:
        assert not isinstance(self._rows, DiskTable)
        self.end += len(rows)
        kept = rows[-len(self._rows) :]
        self._rows[np.arange(self.end - len(kept), self.end) % len(self._rows)] = kept

    def draw(self, count: int, rng: np.random.Generator) -> Indices:
        return rng.integers(self.start, self.end, count)

    def held(self) -> Rows:
        """All steps, oldest first."""
        return self[np.arange(self.start, self.end)]
