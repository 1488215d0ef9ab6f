"""Which recorded moments show a success and which do not. A verdict tells only of the end."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from skill_nodes.errors import InputError
from skill_nodes.learning.classifier.config import ClassifierConfig
from skill_nodes.learning.cloning.example_store import ExampleStore
from skill_nodes.learning.cloning.examples import Examples
from skill_nodes.learning.common.tables import Indices
from skill_nodes.options.model_inputs import ModelInputs
from skill_nodes.options.spec import SkillSpec
from skill_nodes.recording.episodes import RecordedRun

FEWEST_EPISODES = 20
"""Of each verdict."""
_FEWEST_HELD_OUT = 3


class MarkedEpisode(NamedTuple):
    """Rows of the examples. `ends` are positives in a success, and all others are negatives."""

    seed: int
    id: int
    bag: str
    success: bool
    before: Indices
    ends: Indices

    @property
    def negatives(self) -> Indices:
        return self.before if self.success else np.concatenate((self.before, self.ends))


class MarkedEpisodes:
    """The last run of the skill in each episode that has a verdict.

    Only the end of a success is a positive, and its early part is negative. What lies between
    may be either, so it is left out. All of a failure is negative: where that is wrong, it makes
    the classifier stricter.

    Attributes:
        examples: All their rows, on disk in `folder`.
        calibration: Held out to choose the threshold.
        test: Held out from that too, so that the errors on them are a fair count.
        left_out: How many episodes tell nothing.
    """

    def __init__(
        self, runs: Iterable[RecordedRun], spec: SkillSpec, config: ClassifierConfig, folder: Path
    ) -> None:
        store, marked, seen, self.steps, first = ExampleStore(folder), [], set(), 0, 0
        for run in runs:
            seen.add(run.episode)
            if run.result and _tells(run, spec.skill):
                self.steps += len(run.ticks)
                before, ends = _moments(run, run.result.success, spec.rate, config)
                store.add(run.episode, _examples(run, np.concatenate((before, ends)), spec))
                rows = np.split(first + np.arange(len(before) + len(ends)), [len(before)])
                first += len(before) + len(ends)
                named = run.result.seed, run.episode, run.bag.name
                marked.append(MarkedEpisode(*named, run.result.success, *rows))
        self.left_out = len(seen) - len(marked)
        self._require_both(marked)
        rng = np.random.default_rng(config.seed)
        store.hold_out(0, rng)
        self.examples = store.training
        self._split(marked, config.validation_share, rng)

    def _split(self, marked: list[MarkedEpisode], share: float, rng: np.random.Generator) -> None:
        self.training: list[MarkedEpisode] = []
        self.calibration: list[MarkedEpisode] = []
        self.test: list[MarkedEpisode] = []
        marked.sort(key=lambda each: (each.seed, each.id))  # The order of the bags must not matter.
        for success in True, False:
            alike = [each for each in marked if each.success == success]
            alike = [alike[index] for index in rng.permutation(len(alike))]
            count = max(round(share / 2 * len(alike)), _FEWEST_HELD_OUT)
            self.calibration += alike[:count]
            self.test += alike[count : 2 * count]
            self.training += alike[2 * count :]

    def _require_both(self, marked: Sequence[MarkedEpisode]) -> None:
        successes = sum(each.success for each in marked)
        if min(successes, failures := len(marked) - successes) < FEWEST_EPISODES:
            unmarked = f", or give the other {self.left_out} a verdict with `bag judge`"
            raise InputError(
                f"a classifier needs {FEWEST_EPISODES} successful and {FEWEST_EPISODES} failed "
                f"episodes, but these bags have {successes} and {failures}; record more, with near "
                f"misses among them{unmarked * bool(self.left_out)}"
            )


def _tells(run: RecordedRun, skill: str) -> bool:
    """Whether the verdict of its episode is about `run`."""
    result = run.result
    if result is None or not result.judged or result.interrupted:
        return False
    if run.run + 1 < sum(each.name == skill for each in result.skills):
        return False
    # After a run that did not succeed, a later skill may have done the job.
    was_last = any((each.name, each.outcome) == (skill, run.outcome) for each in result.skills[-1:])
    return not result.success or run.succeeded or was_last


def _moments(
    run: RecordedRun, success: bool, rate: float, config: ClassifierConfig
) -> tuple[Indices, Indices]:
    """Those that are before the end and negative, and those of the end. 0 is the run's start."""
    steps = len(run.ticks)
    end = max(steps - round(config.final_seconds * rate), 1)
    early = min(math.ceil(config.early_share * steps), end) if success else end
    return np.arange(early), np.arange(end, steps + 1)


def _examples(run: RecordedRun, moments: Indices, spec: SkillSpec) -> Examples:
    """The last of `moments` is the one after the last step."""
    steps, types = moments[:-1], ModelInputs(spec).types

    def picked(before: np.ndarray, after: np.ndarray, dtype: str = "float32") -> torch.Tensor:
        return torch.from_numpy(np.concatenate((before[steps], after[-1:]), dtype=dtype))

    changes, nothing = run.next_observations - run.observations, torch.empty(len(moments), 0)
    return Examples(
        observations=picked(run.observations, run.next_observations),
        changes=picked(changes, changes),
        actions=nothing,
        stops=nothing,
        acted=nothing,
        privileged=nothing,
        images={
            name: picked(run.arrays[name], run.next_arrays[name], types[name].dtype)
            for name in spec.arrays
        },
    )
