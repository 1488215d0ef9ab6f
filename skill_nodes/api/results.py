"""What `run`, `train` and `compare` return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skill_nodes.evaluation import tally
from skill_nodes.evaluation.intervals import Estimate
from skill_nodes.evaluation.metrics import MetricChange, MetricSummary, summaries
from skill_nodes.evaluation.replay import Replay
from skill_nodes.options.result import EpisodeResult, counted


@dataclass(frozen=True, repr=False)
class RunResult:
    """Episodes in the order of their seeds. Those interrupted or taken over count in no figure.

    Attributes:
        seconds: Their wall time, without start-up.
        replay: What it takes to run one of them again.
        rate: How many of an episode's `ticks` make a second of its world.
    """

    episodes: list[EpisodeResult]
    seconds: float
    replay: Replay
    rate: float

    def __repr__(self) -> str:
        figures = f"success_rate={self.success_rate}, mean_score={self.mean_score}"
        return f"RunResult({figures}, {len(self.episodes)} episodes)"

    @property
    def success_rate(self) -> float | None:
        """From 0 to 1. None if an episode is unjudged, or if none counts."""
        return tally.success_rate(self.episodes)

    @property
    def mean_score(self) -> float | None:
        """None if no episode counts."""
        return tally.mean_score(self.episodes)

    @property
    def metrics(self) -> dict[str, MetricSummary]:
        """The `mean`, `median`, `min` and `max` of each number that the task reports."""
        return summaries(self.episodes)

    @property
    def successes(self) -> int:
        return sum(episode.success for episode in counted(self.episodes))

    @property
    def ticks_per_second(self) -> float:
        return sum(episode.ticks for episode in self.episodes) / self.seconds


@dataclass(frozen=True)
class TrainingResult:
    """
    Attributes:
        model: The ONNX file.
        figures: The losses or the success, the steps and more, as `train --json` names them.
    """

    model: Path
    figures: dict[str, Any]


@dataclass(frozen=True)
class ComparisonResult:
    """Each estimate has a `value`, and the `low` and `high` ends of its 95% interval.

    Attributes:
        verdict: "better", "no worse", "worse" or "undecided".
        promote: Whether the verdict is one of the first two.
        by: What was compared: "success" or "score".
        episodes: How many each version ran.
        change: The candidate's measure minus the baseline's.
        tolerated_loss: The largest loss that still counts as no worse, in the measure's units.
        better_seeds: Those on which the candidate did better, the largest difference first.
        worse_seeds: Those on which it did worse, likewise.
        metrics: Each that the task reports, with its `baseline`, `candidate` and `change`.
        cycle_time: Likewise, in s, of the episodes that did not fail.
        replay: What it takes to run one of the candidate's episodes again.
    """

    verdict: str
    promote: bool
    by: str
    episodes: int
    first_seed: int
    baseline: Estimate
    candidate: Estimate
    change: Estimate
    tolerated_loss: float
    better_seeds: list[int]
    worse_seeds: list[int]
    metrics: dict[str, MetricChange]
    cycle_time: MetricChange
    replay: Replay = field(repr=False)
