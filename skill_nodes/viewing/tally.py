"""Counts what happened in episodes: by skill, by hand-over and by cause of failure."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from skill_nodes.options.context import SkillRun
from skill_nodes.options.result import EpisodeResult


@dataclass
class Tally:
    """Some runs of one skill.

    Attributes:
        achieved: How many of them were part of a successful episode.
        unjudged: How many were part of an episode that nothing judged.
    """

    runs: int = 0
    succeeded: int = 0
    achieved: int = 0
    unjudged: int = 0
    ticks: int = 0

    def add(self, run: SkillRun, result: EpisodeResult) -> None:
        self.runs += 1
        self.succeeded += result.credits(run.outcome)
        self.achieved += result.success
        self.unjudged += not result.judged
        self.ticks += run.ticks


def by_skill(results: Iterable[EpisodeResult]) -> dict[str, Tally]:
    tallies: dict[str, Tally] = defaultdict(Tally)
    for result in results:
        for run in result.skills:
            tallies[run.name].add(run, result)
    return dict(tallies)


def by_hand_over(results: Iterable[EpisodeResult]) -> dict[tuple[str, str], Tally]:
    """For each pair of skills, the runs of the second that came right after the first."""
    tallies: dict[tuple[str, str], Tally] = defaultdict(Tally)
    for result in results:
        if not overlaps(result):
            for before, run in pairwise(result.skills):
                tallies[before.name, run.name].add(run, result)
    return dict(tallies)


def by_cause(results: Iterable[EpisodeResult]) -> dict[str, list[int]]:
    """The seeds that failed for each cause, the commonest cause first."""
    seeds: dict[str, list[int]] = defaultdict(list)
    for result in results:
        if result.failed:
            seeds[cause_of_failure(result)].append(result.seed)
    return dict(sorted(seeds.items(), key=lambda pair: -len(pair[1])))


def cause_of_failure(result: EpisodeResult) -> str:
    outcome = result.outcome
    if outcome.succeeded:
        return "the procedure finished, but the task is not achieved"
    cause = f"{outcome.status.name.lower()}: {outcome.text or 'no reason given'}"
    setbacks = [run for run in result.skills if not run.outcome.succeeded]
    # A concurrent skill that the failure preempted ends later than the one that caused it.
    culprits = [run for run in setbacks if run.outcome == outcome] or setbacks
    return f"{culprits[-1].name} {cause}" if culprits else cause


def overlaps(result: EpisodeResult) -> bool:
    """Whether skills ran side by side. The order in which they ended then shows no hand-over."""
    return sum(run.ticks for run in result.skills) > result.ticks
