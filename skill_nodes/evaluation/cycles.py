"""Cycle time, and how episodes went by the arguments that they were given, such as the part."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, takewhile
from typing import Any

from skill_nodes.evaluation.metrics import MetricChange, changes
from skill_nodes.evaluation.tally import is_setback, overlaps
from skill_nodes.options.context import SkillRun
from skill_nodes.options.orders import INDEX
from skill_nodes.options.result import EpisodeResult, counted

_TIME = "cycle_time"


@dataclass
class ValueTally:
    """The turns of one value of an argument. A turn is the runs in a row that were given it.

    Attributes:
        succeeded: How many ended in a success, and `left_open` how many in nothing known.
        achieved, unjudged: How many were part of a successful episode, or of an unjudged one.
        setbacks: How many of their runs failed, including those that a retry made good.
        ticks: Of each turn that did not fail, if that can be told.
    """

    turns: int = 0
    succeeded: int = 0
    left_open: int = 0
    achieved: int = 0
    unjudged: int = 0
    setbacks: int = 0
    ticks: list[int] = field(default_factory=list)

    def add(self, runs: Sequence[SkillRun], result: EpisodeResult, is_item: bool) -> None:
        """A turn that is the whole episode, and no item of a loop, has the episode's verdict."""
        ticks = [] if overlaps(result) else [sum(run.ticks for run in runs)]
        if len(runs) == len(result.skills) and not is_item:
            succeeded, left_open, ticks = result.success, not result.judged, [result.ticks]
        else:
            last = next((r for r in runs[::-1] if r.outcome.succeeded or is_setback(r)), runs[-1])
            succeeded, left_open = result.credits(last.outcome), result.leaves_open(last.outcome)
        self.turns += 1
        self.succeeded += succeeded
        self.left_open += left_open
        self.achieved += result.success
        self.unjudged += not result.judged
        self.setbacks += sum(map(is_setback, runs))
        self.ticks += ticks if succeeded or left_open else []


def cycle_ticks(results: Iterable[EpisodeResult]) -> list[int]:
    """Of the episodes that did their job. A failure is left out, since it may end at any time."""
    return [result.ticks for result in results if _is_cycle(result)]


def cycle_time_change(
    baseline: Sequence[EpisodeResult], candidate: Sequence[EpisodeResult], rate: float
) -> MetricChange:
    """In s, for the episodes of the same seeds. `candidate` may have none."""
    before, after = (
        [
            replace(each, metrics={_TIME: each.ticks / rate} if _is_cycle(each) else {})
            for each in side
        ]
        for side in (baseline, candidate)
    )
    return changes(before, after).get(_TIME, MetricChange(None, None, None))


def by_argument(results: Iterable[EpisodeResult]) -> dict[str, dict[str, ValueTally]]:
    """For each argument that took several values, each value as JSON, the worst first."""
    tallies: dict[str, dict[str, ValueTally]] = defaultdict(lambda: defaultdict(ValueTally))
    for result in counted(results):
        for name in dict.fromkeys(name for run in result.skills for name in run.arguments):
            for value, runs in _turns(result.skills, name):
                tallies[name][value].add(runs, result, name + INDEX in runs[0].arguments)
    return {
        name: dict(sorted(values.items(), key=lambda pair: (_rank(pair[1]), pair[0])))
        for name, values in tallies.items()
        if len(values) > 1 and not (name.endswith(INDEX) and name.removesuffix(INDEX) in tallies)
    }


def order_of(result: EpisodeResult) -> dict[str, Any]:
    """The arguments that all its runs had, but for loops' items. They include the goal's."""
    first = result.skills[0].arguments if result.skills else {}
    items = {each for name in first if name + INDEX in first for each in (name, name + INDEX)}
    return {
        name: value
        for name, value in first.items()
        if name not in items and all(name in run.arguments for run in result.skills)
    }


def _is_cycle(result: EpisodeResult) -> bool:
    return result.counts and not result.failed


def _turns(runs: Sequence[SkillRun], name: str) -> Iterator[tuple[str, list[SkillRun]]]:
    for key, turn in groupby(runs, lambda run: _turn_of(run.arguments, name)):
        if key:
            yield key[0], list(turn)


def _turn_of(arguments: Mapping[str, Any], name: str) -> tuple[Any, ...]:
    """The value, and the places in the loops around it, which tell two equal items apart."""
    if name not in arguments:
        return ()
    outer = takewhile(lambda other: other != name, arguments)
    places = [arguments[other] for other in outer if other.endswith(INDEX)]
    value = json.dumps(arguments[name], ensure_ascii=False, sort_keys=True)
    return value, places, arguments.get(name + INDEX)


def _rank(tally: ValueTally) -> tuple[float, float]:
    return (tally.succeeded + tally.left_open) / tally.turns, -tally.setbacks / tally.turns
