"""Recorded runs as supervised examples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skill_nodes.recording.deriving import unbroken
from skill_nodes.recording.episodes import RecordedRun


class Examples(NamedTuple):
    """One row per observation, with targets for the next `horizon` steps.

    Attributes:
        stops: 1 where the skill had succeeded by that step.
        acted: 1 where an action was recorded. Where neither is 1, the run had been cut short.
    """

    observations: Tensor
    actions: Tensor
    stops: Tensor
    acted: Tensor

    def take(self, rows: Tensor | slice) -> "Examples":
        return Examples(*(column[rows] for column in self))

    def to(self, device: torch.device) -> "Examples":
        return Examples(*(column.to(device) for column in self))


def make_examples(runs: Sequence[RecordedRun], horizon: int, stops: bool = True) -> Examples:
    pieces = (piece for run in runs for piece in unbroken(run))  # No chunk may span a gap.
    columns = zip(*(_from_run(piece, horizon, stops) for piece in pieces), strict=True)
    return Examples(*(torch.from_numpy(np.concatenate(parts, dtype="f")) for parts in columns))


def _from_run(run: RecordedRun, horizon: int, stops: bool) -> tuple[np.ndarray, ...]:
    steps = len(run.actions)
    # A learned option reports success when it stops, so only successes may teach it to stop.
    succeeded = stops and run.outcome.succeeded
    observations = np.concatenate((run.observations, run.next_observations[-1:]))
    observations = observations[: steps + succeeded]
    ahead = np.arange(len(observations))[:, None] + np.arange(horizon)
    acted = ahead < steps
    return observations, run.actions[np.minimum(ahead, steps - 1)], ~acted & succeeded, acted
