"""Plays recorded ticks through a skill, whose subtask makes steps of them as it would live."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from skill_nodes.options import Context, Observation, Option, Outcome, Skill
from skill_nodes.options.context import Episode
from skill_nodes.options.outcome import Cause
from skill_nodes.options.spec import Array, Command, WorldSpec
from skill_nodes.recording.curation import UNMARKED
from skill_nodes.recording.importing.inversion import Inverse
from skill_nodes.recording.importing.mapping import Marks
from skill_nodes.recording.importing.series import stretches
from skill_nodes.recording.importing.signals import Signals
from skill_nodes.recording.importing.timeline import Ticks
from skill_nodes.recording.stretch import Moment, Stretch

_GAP = Outcome.interruption("the recording has a gap", Cause.INTERRUPTION)
HOLE = Outcome.interruption("the recording has a hole", Cause.INTERRUPTION)
_CUT = Outcome.interruption("the recording ends first", Cause.INTERRUPTION)


class Span(NamedTuple):
    """A marked episode, in s."""

    start: float
    end: float
    outcome: Outcome


def marked_spans(signals: Signals, marks: Marks, extent: tuple[float, float]) -> Iterator[Span]:
    """No mark counts from beyond a hole, since it may be that of a later episode."""
    starts, ends = [extent[0]], [extent[1]]
    if signals.active:
        times, values = signals.active
        changes = times[np.flatnonzero(np.diff(values[:, 0], prepend=0))].tolist()
        starts, ends = changes[::2], changes[1::2]
    judged = signals.success
    for start, end, following in zip_longest(starts, ends, starts[1:], fillvalue=np.inf):
        hole = float(signals.holes[signals.holes >= start].min(initial=np.inf))
        said = [] if marks.success else [True]
        if judged:
            own = (start < judged.times) & (judged.times <= min(following, hole))
            said = judged.values[own, 0].tolist()
        if hole < end or (hole < following and not said):
            yield Span(start, min(hole, end), HOLE)
        elif end == np.inf:
            yield Span(start, extent[1], _CUT)
        elif said and said[-1]:
            yield Span(start, end, Outcome.success())
        else:
            yield Span(start, end, UNMARKED)


class _Operator(Option):
    """Stands for whoever drove the arm, and stops when they did."""

    action: Array
    ending: Outcome | None = None

    def termination(self, observation: Observation) -> float:
        return float(self.ending is not None)

    def outcome(self, observation: Observation) -> Outcome:
        assert self.ending is not None
        return self.ending

    def act(self, observation: Observation) -> Array:
        return self.action


class SkillReplay:
    """Prepares `skill` without its own option. Its observers then get the recorded steps.

    Attributes:
        played: The world during the latest episode, from each gap until its run ended.
    """

    def __init__(self, skill: Skill, world: WorldSpec) -> None:
        self.skill, self.world = skill, world
        self.played: list[Stretch] = []
        self._operator = skill.option = _Operator()
        skill.prepare(world)
        self.inverse = Inverse(skill.subtask.action, skill.spec.action)

    def play(self, ticks: Ticks, marked: Outcome, episode: Episode) -> Outcome | None:
        """A run for each stretch between gaps. Returns how the last ended; None without a step."""
        outcome, self.played = None, []
        for stretch in stretches(~np.any(list(ticks.missing.values()), axis=0)):
            ending = marked if stretch.stop == len(ticks.times) else _GAP
            self._moments: list[Moment] = []
            outcome = self._run(ticks, stretch, ending, episode) or outcome
            self.played.append(Stretch.of(self.world, stretch.start, self._moments))
            if outcome not in (None, _GAP):
                break
        return outcome

    def _run(
        self, ticks: Ticks, stretch: range, ending: Outcome, episode: Episode
    ) -> Outcome | None:
        skill, running = self.skill, False
        self._operator.ending = None
        command: Command = {}
        for tick in stretch:
            observation, episode.tick = ticks.observe(tick), tick
            episode.stamps = ticks.stamps(tick)
            self._moments.append((command, observation, episode.stamps, 0.0))
            command = ticks.command(tick, observation)
            if not running:
                skill.start(observation, Context(episode))
            if tick == stretch[-1] and ending.truncated:
                episode.ending = ending
            elif tick == stretch[-1]:
                self._operator.ending = ending
            outcome, episode.ending = skill.advance(observation), None
            running = outcome is None
            if running:
                self._operator.action = self.inverse.action(command, observation)
                skill.act()
            elif skill.steps:
                return outcome
            else:  # Its start condition does not hold yet, so this was no run.
                episode.runs.pop()
                episode.starts[skill.name] -= 1
        return None
