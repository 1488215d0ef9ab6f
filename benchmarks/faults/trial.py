"""Does one fault, and checks what came of it against the world's own log."""

import signal
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from pathlib import Path
from random import Random

from action_msgs.msg import GoalStatus

from benchmarks.faults.bed import ENDLESS, Bed, Goal, open_bed
from benchmarks.faults.kinds import ACROSS_A_LINK, ON_ONE_MACHINE
from benchmarks.faults.rail import Tick
from skill_nodes.errors import SkillNodesError

_KINDS = ON_ONE_MACHINE | ACROSS_A_LINK
_MOST_TICKS_OBEYED = 7
"""A command lasts 70 ms, and a late bridge still leaves 10 ms between ticks."""


@dataclass
class Trial:
    """One fault.

    Attributes:
        stops: For each stop, the time since the skill made its last command, in s.
        succeeded: How many of the goals succeeded in spite of the fault.
        recovery: How long the next goal took, in s.
    """

    kind: str
    seed: int
    victim: str | None = None
    violations: list[str] = field(default_factory=list)
    stops: list[float] = field(default_factory=list)
    goals: int = 0
    succeeded: int = 0
    recovery: float = 0.0


def run_trials(
    procedure: str, far: Sequence[str], patience: float, faults: Sequence[tuple[str, int]]
) -> list[Trial]:
    """One stack takes all `faults`, which are kinds and seeds, so any damage adds up."""
    with (
        tempfile.TemporaryDirectory() as folder,
        open_bed(procedure, Path(folder), patience, far, faults[0][1]) as bed,
    ):
        return [run_trial(bed, kind, seed) for kind, seed in faults]


def run_trial(bed: Bed, kind: str, seed: int) -> Trial:
    trial = Trial(kind, seed)
    bed.forget()
    try:
        bed.reset()
        trial.victim = _KINDS[kind][0](bed, Random(seed))
        for goal in bed.goals:
            bed.result(goal)
        trial.goals, trial.succeeded = len(bed.goals), sum(map(_succeeded, bed.goals))
        if any(goal.distance == ENDLESS for goal in bed.goals):
            bed.until_still()  # Now, because the next goal's reset would hide an orphan.
        began = time.monotonic()
        following = bed.result(bed.send("sequencer", distance=2))
        trial.recovery = time.monotonic() - began
        if not following.episode.success:
            reason = following.error.text or following.episode.outcome.text
            trial.violations.append(f"the next goal failed: {reason}")
        bed.until_still()
    except SkillNodesError as error:
        trial.violations.append(f"hang or crash: {error}")
        _start_afresh(bed)
    ticks = bed.ticks()
    trial.violations += audit(ticks, bed.goals)
    if any(len(tick.holders) != len(tick.groups) for tick in bed.applied):
        trial.violations.append("two skills drove one actuator")
    if trial.victim != "bridge":  # Without its bridge, a simulated world stands still.
        trial.stops = [b.time - a.made for a, b in pairwise(ticks) if a.run and not b.run]
    return trial


def audit(ticks: Sequence[Tick], goals: Sequence[Goal]) -> Iterator[str]:
    driven = [tick for tick in ticks if tick.run]
    turns = [run for run, _ in groupby(tick.run for tick in driven)]
    if len(turns) != len(set(turns)):
        yield "two skills drove one actuator"
    if max(Counter(tick.made for tick in driven).values(), default=0) > _MOST_TICKS_OBEYED:
        yield "a stale command was obeyed"
    if any(abs(tick.velocity) != 1 for tick in driven):
        yield "a malformed command reached the world"
    for goal in filter(_succeeded, goals):
        own = [tick for tick in ticks if goal.server != "sequencer" or tick.seed == goal.seed]
        path = iter(tick.position for tick in own)
        ends = {"out": [1], "back": [-1], "sequencer": [1, -1]}[goal.server]
        if not all(any(end * position >= goal.distance for position in path) for end in ends):
            yield f"a false success of {goal.server}"


def _succeeded(goal: Goal) -> bool:
    return goal.call.status == GoalStatus.STATUS_SUCCEEDED


def _start_afresh(bed: Bed) -> None:
    if bed.link:
        bed.link.lose(0)
    for node in list(bed.stack.processes):
        bed.end(node, signal.SIGKILL)
    for node in bed.stack.plans:
        bed.restart(node)
