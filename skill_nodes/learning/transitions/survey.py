"""Plays a procedure as it is, to see which hand-overs fail and where each skill starts well."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from skill_nodes.environments.procedure_fleet import Member, ProcedureFleet
from skill_nodes.learning.transitions.trial import Run
from skill_nodes.options import Observation
from skill_nodes.options.concurrent import OUTRUN
from skill_nodes.options.context import SkillRun

_GLIMPSE_INTERVAL = 4


class HandOverRate(NamedTuple):
    """How often `skill` succeeded after `previous`, which is empty at an episode's start."""

    previous: str
    skill: str
    successes: int
    runs: int


class HandOverSurvey:
    """
    Attributes:
        glimpses: Observations of the world, from any phase.
    """

    def __init__(self, fleet: ProcedureFleet, seeds: Iterable[int]) -> None:
        self.runs: dict[str, list[Run]] = defaultdict(list)
        self.glimpses: list[Observation] = []
        self._fleet = fleet
        self._open: dict[tuple[Member, str], Run] = defaultdict(Run)
        self._latest: dict[Member, tuple[str, Run]] = {}
        fleet.on_run, fleet.on_divergence = self._close, self._forget
        deque(fleet.play(seeds, self._watch), maxlen=0)
        self.steps = fleet.steps

    def hand_overs(self) -> list[HandOverRate]:
        outcomes: dict[tuple[str, str], list[bool]] = defaultdict(list)
        for name, runs in self.runs.items():
            for run in runs:
                outcomes[run.previous[0] if run.previous else "", name].append(run.success)
        return [HandOverRate(*pair, sum(found), len(found)) for pair, found in outcomes.items()]

    def _watch(self) -> None:
        for member in self._fleet.members:
            if not member.playing:
                continue
            if member.runtime.episode.tick % _GLIMPSE_INTERVAL == 0:
                self.glimpses.append(member.runtime.observation)
            for name, skill in member.skills.items():
                if skill.running:
                    run = self._open[member, name]
                    run.note(member.runtime.observation, skill.context)
                    if name in member.policies:
                        run.actions.append(member.policies[name].action)

    def _forget(self, member: Member) -> None:
        for name in member.skills:
            self._open.pop((member, name), None)

    def _close(self, member: Member, ended: SkillRun) -> None:
        run = self._open.pop((member, ended.name), Run())
        if never_had_a_chance(member, ended):
            return
        run.success = member.succeeded(ended)
        self.runs[ended.name].append(run)
        if ended is not member.runtime.episode.runs[0]:
            run.previous = self._latest[member]
        self._latest[member] = ended.name, run


def never_had_a_chance(member: Member, run: SkillRun) -> bool:
    """Whether `run` began in a world that had already ended, or was cut short by a sibling."""
    return run.outcome == OUTRUN or (run.ticks == 0 and member.runtime.world.ending is not None)
