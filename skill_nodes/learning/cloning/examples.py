"""Recorded runs as supervised examples."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skill_nodes.learning.cloning.waits import find_waits
from skill_nodes.options.spec import SkillSpec
from skill_nodes.recording.deriving import unbroken
from skill_nodes.recording.episodes import RecordedRun


class Examples(NamedTuple):
    """One row per observation, with targets for the next `horizon` steps.

    Attributes:
        changes: From each observation to the next.
        stops: 1 where the skill had succeeded by that step.
        acted: 1 where an action was recorded. Where neither is 1, the run had been cut short.
    """

    observations: Tensor
    changes: Tensor
    actions: Tensor
    stops: Tensor
    acted: Tensor

    def take(self, rows: Tensor | slice) -> "Examples":
        return Examples(*(column[rows] for column in self))

    def to(self, device: torch.device) -> "Examples":
        return Examples(*(column.to(device) for column in self))


def make_examples(run: RecordedRun, spec: SkillSpec, horizon: int, stops: bool = True) -> Examples:
    """Without the steps at which the demonstrator only hesitated."""
    pieces = unbroken(run)  # No chunk may span a gap.
    columns = zip(*(_from_run(piece, spec, horizon, stops) for piece in pieces), strict=True)
    return Examples(*(torch.from_numpy(np.concatenate(parts, dtype="f")) for parts in columns))


def _from_run(
    run: RecordedRun, spec: SkillSpec, horizon: int, stops: bool
) -> tuple[np.ndarray, ...]:
    waits = find_waits(run.observations, run.actions, spec)
    kept = np.flatnonzero(~waits.hesitant)
    steps = len(kept)
    # A learned option reports success when it stops, so only successes may teach it to stop.
    succeeded = stops and run.outcome.succeeded
    rows = steps + succeeded
    observations = np.concatenate((run.observations[kept], run.next_observations[-1:]))[:rows]
    changes = np.pad((run.next_observations - run.observations)[kept], ((0, 1), (0, 0)))[:rows]
    # A chunk cannot know when a signal will come. It waits on, or the clone would jump the gun.
    cues = np.searchsorted(kept, np.flatnonzero(waits.cued))
    next_cue = np.append(cues, rows + horizon)[np.searchsorted(cues, np.arange(rows), "right")]
    ahead = np.minimum(np.arange(rows)[:, None] + np.arange(horizon), next_cue[:, None] - 1)
    acted = ahead < steps
    actions = run.actions[kept[np.minimum(ahead, steps - 1)]]
    return observations, changes, actions, ~acted & succeeded, acted
