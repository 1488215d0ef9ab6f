"""Plays a procedure as it is, to see which hand-overs fail and where each skill starts well."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from skill_nodes.environments.fleet import Fleet, Member
from skill_nodes.learning.reinforcement.problem import Floats
from skill_nodes.options import Observation
from skill_nodes.options.context import SkillRun

_GLIMPSE_INTERVAL = 4


class HandOver(NamedTuple):
    """How often `skill` succeeded after `previous`, which is empty at an episode's start."""

    previous: str
    skill: str
    successes: int
    runs: int


@dataclass
class Run:
    """What a transition to the skill would have seen on each step, and what the skill did.

    `actions` stays empty unless the skill is a network, whose actions follow from what it sees.
    """

    views: list[Observation] = field(default_factory=list)
    actions: list[Any] = field(default_factory=list)
    success: bool = False

    def opening(self, share: float) -> list[Observation]:
        return self.views[: math.ceil(share * len(self.views))]


class Survey:
    """
    Args:
        observe: The world's observations that transitions see. By default each sees as its skill.

    Attributes:
        glimpses: Observations of the world, from any phase.
    """

    def __init__(self, fleet: Fleet, seeds: Iterable[int], observe: Sequence[str]) -> None:
        self.runs: dict[str, list[Run]] = defaultdict(list)
        self.glimpses: list[Observation] = []
        self._fleet, self._observe = fleet, observe
        self._open: dict[tuple[Member, str], Run] = defaultdict(Run)
        self._outcomes: Counter[tuple[str, str, bool]] = Counter()
        fleet.on_run = self._close
        self.results = list(fleet.play(seeds, self._watch))
        self.steps = fleet.steps

    def hand_overs(self) -> list[HandOver]:
        pairs, count = dict.fromkeys(key[:2] for key in self._outcomes), self._outcomes
        return [
            HandOver(*pair, count[*pair, True], count[*pair, True] + count[*pair, False])
            for pair in pairs
        ]

    def _watch(self) -> None:
        for member in self._fleet.members:
            if not member.playing:
                continue
            if member.runtime.episode.tick % _GLIMPSE_INTERVAL == 0:
                self.glimpses.append(member.runtime.observation)
            for name, skill in member.skills.items():
                if skill.running:
                    run = self._open[member, name]
                    run.views.append(view_before(member, name, self._observe))
                    if name in member.puppets:
                        run.actions.append(member.puppets[name].action)

    def _close(self, member: Member, ended: SkillRun) -> None:
        run = self._open.pop((member, ended.name), Run())
        if never_had_a_chance(member, ended):
            return
        run.success = member.succeeded(ended)
        self.runs[ended.name].append(run)
        earlier = member.runtime.episode.runs
        index = next(index for index, other in enumerate(earlier) if other is ended)
        self._outcomes[earlier[index - 1].name if index else "", ended.name, run.success] += 1


def view_before(member: Member, skill: str, observe: Sequence[str]) -> Observation:
    """What a transition to the running `skill` would see now."""
    return member.runtime.observation if observe else member.skills[skill].view


def never_had_a_chance(member: Member, run: SkillRun) -> bool:
    """Whether `run` began in a world that had already ended."""
    return run.ticks == 0 and member.runtime.world.ending is not None


def joined(views: Sequence[Observation], names: Sequence[str]) -> Floats:
    """One row per view. There must be at least one."""
    values = np.concatenate([view[name] for view in views for name in names], dtype=np.float32)
    return values.reshape(len(views), -1)
