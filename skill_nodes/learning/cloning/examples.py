"""Recorded runs as supervised examples."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skill_nodes.learning.cloning.waits import SkippedWait, find_waits
from skill_nodes.learning.vision.images import Images, glimpse
from skill_nodes.options.model_inputs import ModelInputs
from skill_nodes.options.spec import SkillSpec
from skill_nodes.recording.deriving import unbroken
from skill_nodes.recording.episodes import RecordedRun


class Examples(NamedTuple):
    """One row per observation, with targets for the next `horizon` steps.

    Attributes:
        changes: From each observation to the next.
        stops: 1 where the skill had succeeded by that step.
        acted: 1 where an action was recorded. Where neither is 1, the run had been cut short.
        privileged: What the teacher alone knew when the images were taken. It may have no columns.
    """

    observations: Tensor
    changes: Tensor
    actions: Tensor
    stops: Tensor
    acted: Tensor
    privileged: Tensor
    images: Images

    def take(self, rows: Tensor | slice) -> "Examples":
        return self._each(lambda column: column[rows])

    def to(self, device: torch.device) -> "Examples":
        return self._each(lambda column: column.to(device))

    def _each(self, change: Callable[[Tensor], Tensor]) -> "Examples":
        columns = {name: change(getattr(self, name)) for name in self._fields[:-1]}
        return Examples(**columns, images={name: change(x) for name, x in self.images.items()})


def make_examples(
    run: RecordedRun,
    spec: SkillSpec,
    horizon: int,
    stops: bool = True,
    skipped: list[SkippedWait] | None = None,
) -> Examples:
    """Without the steps at which the demonstrator only hesitated, which are noted in `skipped`."""
    pieces = unbroken(run)  # No chunk may span a gap.
    columns, images = zip(
        *(_from_run(each, spec, horizon, stops, skipped) for each in pieces), strict=True
    )
    types = ModelInputs(spec).types
    return Examples._make(
        (
            *(_joined(parts, "float32") for parts in zip(*columns, strict=True)),
            {name: _joined([of[name] for of in images], types[name].dtype) for name in spec.arrays},
        )
    )


def _joined(parts: Sequence[np.ndarray], dtype: str) -> Tensor:
    return torch.from_numpy(np.concatenate(parts, dtype=dtype))


def _from_run(
    run: RecordedRun, spec: SkillSpec, horizon: int, stops: bool, skipped: list[SkippedWait] | None
) -> tuple[tuple[np.ndarray, ...], dict[str, np.ndarray]]:
    glimpses = [glimpse(run.arrays[name], kind) for name, kind in spec.arrays.items()]
    waits = find_waits(np.hstack([run.observations, *glimpses]), run.actions, spec)
    if skipped is not None:
        skipped += waits.skipped
    kept = np.flatnonzero(~waits.hesitant)
    steps = len(kept)
    # A learned option reports success when it stops, so only successes may teach it to stop.
    succeeded = stops and run.outcome.succeeded
    rows = steps + succeeded
    observations = np.concatenate((run.observations[kept], run.next_observations[-1:]))[:rows]
    images = {
        name: np.concatenate((run.arrays[name][kept], run.next_arrays[name][-1:]))[:rows]
        for name in spec.arrays
    }
    changes = np.pad((run.next_observations - run.observations)[kept], ((0, 1), (0, 0)))[:rows]
    # A chunk cannot know when a signal will come. It waits on, or the clone would jump the gun.
    cues = np.searchsorted(kept, np.flatnonzero(waits.cued))
    next_cue = np.append(cues, rows + horizon)[np.searchsorted(cues, np.arange(rows), "right")]
    ahead = np.minimum(np.arange(rows)[:, None] + np.arange(horizon), next_cue[:, None] - 1)
    acted = ahead < steps
    actions = run.actions[kept[np.minimum(ahead, steps - 1)]]
    return (observations, changes, actions, ~acted & succeeded, acted, np.empty((rows, 0))), images
