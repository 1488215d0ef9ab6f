"""Sums up the numbers that a task reports of its episodes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, median
from typing import NamedTuple

from skill_nodes.evaluation import intervals
from skill_nodes.evaluation.intervals import Estimate
from skill_nodes.options.result import EpisodeResult, counted


class MetricSummary(NamedTuple):
    """One metric over the `episodes` that report it."""

    mean: float
    median: float
    min: float
    max: float
    episodes: int


class MetricChange(NamedTuple):
    """One metric under two versions of a skill. None where no episode reports it.

    Attributes:
        change: The mean of the candidate's less the baseline's, on the seeds where both report it.
    """

    baseline: MetricSummary | None
    candidate: MetricSummary | None
    change: Estimate | None


def summaries(results: Iterable[EpisodeResult]) -> dict[str, MetricSummary]:
    values = defaultdict(list)
    for result in counted(results):
        for name, value in result.metrics.items():
            values[name].append(value)
    return {
        name: MetricSummary(fmean(each), median(each), min(each), max(each), len(each))
        for name, each in values.items()
    }


def changes(
    baseline: Sequence[EpisodeResult], candidate: Sequence[EpisodeResult]
) -> dict[str, MetricChange]:
    """For the episodes of the same seeds. `candidate` may have none."""
    before, after, found = summaries(baseline), summaries(candidate), {}
    for name in before | after:
        differences = [
            new.metrics[name] - old.metrics[name]
            for old, new in zip(baseline, candidate, strict=False)
            if name in old.metrics and name in new.metrics
        ]
        change = intervals.of_mean(differences) if len(differences) > 1 else None
        found[name] = MetricChange(before.get(name), after.get(name), change)
    return found
