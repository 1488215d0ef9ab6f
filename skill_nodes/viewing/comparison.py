"""Whether one version of a skill is no worse than another, judged on the same seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from skill_nodes.options.result import EpisodeResult
from skill_nodes.viewing import intervals
from skill_nodes.viewing.intervals import Estimate

Measure = Literal["success", "score"]


@dataclass(frozen=True)
class Comparison:
    """
    Attributes:
        change: The candidate's measure minus the baseline's.
        tolerated: The largest loss that still counts as no worse, in the measure's units.
        gained: The seeds on which the candidate did better, the largest difference first.
        lost: Those on which it did worse, likewise.
    """

    baseline: Estimate
    candidate: Estimate
    change: Estimate
    tolerated: float
    gained: list[int]
    lost: list[int]

    @property
    def verdict(self) -> Literal["better", "no worse", "worse", "undecided"]:
        if self.change.low > 0:
            return "better"
        if self.change.low >= -self.tolerated and self.change.high >= 0:
            return "no worse"
        return "worse" if self.change.high < 0 else "undecided"

    @property
    def promote(self) -> bool:
        """The burden of proof is the candidate's, so too few episodes never promote it."""
        return self.verdict in ("better", "no worse")


def compare(
    baseline: Sequence[EpisodeResult],
    candidate: Sequence[EpisodeResult],
    measure: Measure,
    margin: float,
) -> Comparison:
    """Compare the episodes of the same seeds.

    Args:
        margin: The loss to tolerate, as a share of the episodes or of the baseline's mean score.
    """
    old, new = ([float(getattr(each, measure)) for each in side] for side in (baseline, candidate))
    changes = [after - before for before, after in zip(old, new, strict=True)]
    ranked = sorted(zip(changes, baseline, strict=True), key=lambda pair: -abs(pair[0]))
    gained = [result.seed for change, result in ranked if change > 0]
    lost = [result.seed for change, result in ranked if change < 0]
    if measure == "score":
        before, after, change = map(intervals.of_mean, (old, new, changes))
        return Comparison(before, after, change, margin * abs(before.value), gained, lost)
    before, after = (intervals.of_share(int(sum(side)), len(side)) for side in (old, new))
    change = intervals.of_paired_shares(len(gained), len(lost), len(old))
    return Comparison(before, after, change, margin, gained, lost)
