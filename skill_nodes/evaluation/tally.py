"""Counts what happened in episodes: by skill, by hand-over and by cause of failure.

Episodes that were interrupted or taken over count nowhere.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from statistics import fmean
from typing import NamedTuple

from skill_nodes.errors import InputError
from skill_nodes.options.bridged import transition_name
from skill_nodes.options.concurrent import OUTRUN
from skill_nodes.options.context import SkillRun
from skill_nodes.options.outcome import Cause, Outcome
from skill_nodes.options.result import EpisodeResult, counted


@dataclass
class Tally:
    """Some runs of one skill.

    Attributes:
        achieved: How many of them were part of a successful episode.
        unjudged: How many were part of an episode that nothing judged.
        left_open: How many lasted until such an episode ended, and neither succeeded nor failed.
    """

    runs: int = 0
    succeeded: int = 0
    achieved: int = 0
    unjudged: int = 0
    ticks: int = 0
    left_open: int = 0

    def add(self, run: SkillRun, result: EpisodeResult) -> None:
        self.runs += 1
        self.succeeded += result.credits(run.outcome)
        self.achieved += result.success
        self.unjudged += not result.judged
        self.left_open += result.leaves_open(run.outcome)
        self.ticks += run.ticks


class HandOver(NamedTuple):
    """From one skill to the next, through the transition `via` if there is one."""

    first: str
    second: str
    via: str = ""


def success_rate(results: Iterable[EpisodeResult]) -> float | None:
    """None if no episode counts, or if one that does is unjudged."""
    rated = counted(results)
    judged = rated and all(result.judged for result in rated)
    return fmean(result.success for result in rated) if judged else None


def mean_score(results: Iterable[EpisodeResult]) -> float | None:
    """None if no episode counts."""
    rated = counted(results)
    return fmean(result.score for result in rated) if rated else None


def by_skill(results: Iterable[EpisodeResult]) -> dict[str, Tally]:
    tallies: dict[str, Tally] = defaultdict(Tally)
    for result in counted(results):
        for run in result.skills:
            tallies[run.name].add(run, result)
    return dict(tallies)


def by_hand_over(results: Iterable[EpisodeResult]) -> dict[HandOver, Tally]:
    """How the second skill of each hand-over did, the worst first.

    A transition is part of a hand-over, which has failed if the transition has.
    """
    serial = [result for result in counted(results) if not overlaps(result)]
    targets = _transitions(serial)
    tallies: dict[HandOver, Tally] = defaultdict(Tally)
    for result in serial:
        for hand_over, run in _hand_overs(result.skills, targets):
            if not result.leaves_open(run.outcome):
                tallies[hand_over].add(run, result)
    return dict(sorted(tallies.items(), key=lambda pair: pair[1].succeeded / pair[1].runs))


def by_cause(results: Iterable[EpisodeResult]) -> dict[str, list[int]]:
    """The seeds that failed for each cause, the commonest cause first."""
    seeds: dict[str, list[int]] = defaultdict(list)
    for result in counted(results):
        if result.failed:
            seeds[cause_of_failure(result)].append(result.seed)
    return dict(sorted(seeds.items(), key=lambda pair: -len(pair[1])))


def cause_of_failure(result: EpisodeResult) -> str:
    outcome = result.outcome
    if outcome.succeeded:
        if (skipped := next(_passed_over(result.skills), None)) is None:
            return "the procedure finished, but the task is not achieved"
        return f"{skipped.name} {_cause(skipped.outcome)}; the procedure went on"
    setbacks = [run for run in result.skills if not run.outcome.succeeded]
    # A concurrent skill that the failure preempted ends later than the one that caused it.
    culprits = [run for run in setbacks if run.outcome == outcome] or setbacks
    return f"{culprits[-1].name} {_cause(outcome)}" if culprits else _cause(outcome)


def why_not_counted(result: EpisodeResult) -> str:
    return "interrupted" if result.interrupted else "taken over" if result.taken_over else ""


def not_counted(results: Iterable[EpisodeResult]) -> str:
    """Such as "2 interrupted and 1 taken over, not counted". Empty if all of them count."""
    reasons = Counter(filter(None, map(why_not_counted, results)))
    parts = [f"{count} {reason}" for reason, count in sorted(reasons.items())]
    return f"{' and '.join(parts)}, not counted" if parts else ""


def overlaps(result: EpisodeResult) -> bool:
    """Whether skills ran side by side. The order in which they ended then shows no hand-over."""
    return sum(run.ticks for run in result.skills) > result.ticks


def is_setback(run: SkillRun) -> bool:
    """Whether it failed or ran out of time, as opposed to giving way to a person or a phase."""
    outcome = run.outcome
    gave_way = outcome == OUTRUN or outcome.interrupted or outcome.cause is Cause.TAKE_OVER
    return not (outcome.succeeded or gave_way)


def _cause(outcome: Outcome) -> str:
    return f"{outcome.status.name.lower()}: {outcome.text or 'no reason given'}"


def _passed_over(runs: Sequence[SkillRun]) -> Iterator[SkillRun]:
    """The runs that did not succeed, and that the procedure did not try again at once."""
    for run, following in zip_longest(runs, runs[1:]):
        if not (run.outcome.succeeded or run.outcome == OUTRUN or _retries(following, run)):
            yield run


def _retries(run: SkillRun | None, before: SkillRun) -> bool:
    again = run is not None and (run.name, run.arguments) == (before.name, before.arguments)
    return again and not before.outcome.succeeded


def _transitions(results: Sequence[EpisodeResult]) -> dict[str, str]:
    """The skill that each transition leads to. One that merely has such a name leads elsewhere."""
    targets = {transition_name(run.name): run.name for result in results for run in result.skills}
    for result in results:
        for run, following in pairwise(result.skills):
            if run.outcome.succeeded and targets.get(run.name) != following.name:
                targets.pop(run.name, None)
    return targets


def _hand_overs(
    runs: Sequence[SkillRun], targets: Mapping[str, str]
) -> Iterator[tuple[HandOver, SkillRun]]:
    """Each hand-over, with the run that decided it. A retry is none."""
    before, via = None, ""
    for run in runs:
        if run.name in targets:
            via = run.name
            if run.outcome.succeeded:
                continue
        if before is not None and not _retries(run, before):
            yield HandOver(before.name, targets.get(run.name, run.name), via), run
        before, via = before if run.name in targets else run, ""


def what_would_judge(results: Iterable[EpisodeResult]) -> str:
    """For the episodes that are unjudged because of a model's stop. Empty if there are none."""
    runs = (run for result in results if not result.judged for run in result.skills)
    return next((how_to_check(run.name) for run in runs if run.outcome.unchecked), "")


def how_to_check(skill: str) -> str:
    return (
        f"nothing checks the work of skill {skill!r}, so any model that stops would pass; give it "
        "a `succeed_when`, or give the procedure a `task` with a verdict"
    )


def checked_success_rate(results: Sequence[EpisodeResult]) -> float:
    """For a training that chooses by it, and so cannot do with a model's unchecked stop."""
    if advice := what_would_judge(results):
        raise InputError(advice)
    return sum(result.success for result in results) / len(results)
