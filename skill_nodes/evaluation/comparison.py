"""Whether one version of a skill is no worse than another, judged on the same seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from skill_nodes.errors import InputError
from skill_nodes.evaluation import intervals
from skill_nodes.evaluation.intervals import Estimate
from skill_nodes.evaluation.tally import how_to_check, what_would_judge
from skill_nodes.options.replacement import reports
from skill_nodes.options.result import EpisodeResult
from skill_nodes.options.skill import Skill
from skill_nodes.options.world import Verdict

Measure = Literal["success", "score"]
PROMOTED = ("better", "no worse")


@dataclass(frozen=True)
class Comparison:
    """
    Attributes:
        change: The candidate's measure minus the baseline's.
        tolerated: The largest loss that still counts as no worse, in the measure's units.
        gained: The seeds on which the candidate did better, the largest difference first.
        lost: Those on which it did worse, likewise.
        enough: The episodes are so many that a loss which none of them shows must be rare.
    """

    baseline: Estimate
    candidate: Estimate
    change: Estimate
    tolerated: float
    gained: list[int]
    lost: list[int]
    enough: bool = True

    @property
    def verdict(self) -> Literal["better", "no worse", "worse", "undecided"]:
        if self.change.low > 0:
            return "better"
        if self.enough and self.change.low >= -self.tolerated and self.change.high >= 0:
            return "no worse"
        return "worse" if self.change.high < 0 else "undecided"

    @property
    def promote(self) -> bool:
        """The burden of proof is the candidate's, so too few episodes never promote it."""
        return self.verdict in PROMOTED


def usual_measure(skill: Skill, verdict: Verdict) -> Measure:
    """What tells two versions of `skill` apart, in a world that ended an episode with `verdict`.

    Raises:
        InputError: Nothing does, so that any model which stops would count as a success.
    """
    if verdict.success is not None or skill.has_goal:
        return "success"
    if verdict.score is not None:
        return "score"
    if reports(skill.script):
        return "success"
    raise InputError(how_to_check(skill.name))


def fitting_measure(usual: Measure, results: Sequence[EpisodeResult]) -> Measure:
    """`usual`, unless success says less about these episodes than their scores do.

    Raises:
        InputError: Some have neither.
    """
    unjudged = [result for result in results if not result.judged]
    if unjudged and not any(result.scored for result in unjudged):
        raise InputError(what_would_judge(unjudged))
    hopeless = not any(result.success for result in results)
    scores = any(result.score != result.success for result in results)
    return "score" if unjudged or (hopeless and scores) else usual


def estimate(results: Sequence[EpisodeResult], measure: Measure) -> Estimate:
    values = [float(getattr(each, measure)) for each in results]
    shares = {*values} <= {0, 1}
    return (
        intervals.of_share(int(sum(values)), len(values)) if shares else intervals.of_mean(values)
    )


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
    if not {*old, *new} <= {0, 1}:
        before, after, change = map(intervals.of_mean, (old, new, changes))
        # A bootstrap cannot draw the bad case that no seed happened to meet.
        enough = intervals.of_share(0, len(old)).high <= margin
        return Comparison(before, after, change, margin * abs(before.value), gained, lost, enough)
    before, after = (intervals.of_share(int(sum(side)), len(side)) for side in (old, new))
    change = intervals.of_paired_shares(len(gained), len(lost), len(old))
    tolerated = margin * before.value if measure == "score" else margin
    return Comparison(before, after, change, tolerated, gained, lost)
