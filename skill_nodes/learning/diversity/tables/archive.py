"""The default method: an archive of end states, with a skill for each.

Giving every end state a skill of its own takes the entropy of the skill, given the end state, to
zero: the limit that the diversity reward aims for. A scout looks for more end states from those
that are known, and the meta-controller decides from which.
"""

import math
from collections.abc import Mapping
from statistics import fmean

import msgspec

from skill_nodes.learning.diversity.learner import Chain
from skill_nodes.learning.diversity.tables.base import TableLearner
from skill_nodes.learning.diversity.tables.experience import Experience, Solution
from skill_nodes.learning.diversity.tables.lookup import Lookup
from skill_nodes.learning.diversity.tables.optimism import Optimist

_FIRST_COST = 50
"""In steps: what scouting from a new station is taken to have cost already."""
_DEPTH_BONUS = math.log(3)
"""A station that is one landmark further on gets three times as many steps."""
_BARREN_COST = math.log(2)
"""Each run in a row that tries nothing new halves a station's share."""
_SCOUTING_SHARE = 0.2
"""Of the steps, once a chain has worked."""


class Lead(msgspec.Struct):
    """The search for one landmark from one station."""

    steps: int = _FIRST_COST
    barren_runs: int = 0


class Station(msgspec.Struct):
    """An end state, and the skill that leads to it. The first is the start, wherever that is.

    Attributes:
        route: The landmarks by which it was first reached, the last from the station `parent`.
        skill: Its actions by state. It is solved again after a run that ended elsewhere.
    """

    state: int
    route: tuple[str, ...]
    parent: int
    leads: dict[str, Lead]
    skill: dict[int, int] | None = None


class Plan(msgspec.Struct):
    """A linearisation, with skills that are paid what the rest of it is worth."""

    value: float
    skills: list[tuple[str, dict[int, int]]]


class Memory(msgspec.Struct):
    """
    Attributes:
        winning: The routes by which the task has been achieved, with the states that they ended in.
        credit: The steps that scouts may still take before the plan is practised again.
    """

    experience: dict[str, Experience]
    scouts: dict[str, Optimist]
    stations: list[Station]
    starts: list[int] = []
    winning: dict[tuple[str, ...], list[int]] = {}
    plan: Plan | None = None
    planned_from: int = 0
    credit: float = 0.0


class Archive(TableLearner):
    memory: Memory

    def chain(self) -> Chain:
        unsolved = Plan(0.0, [(name, {}) for name in self.sketch.order.landmarks])
        skills = (self._best_plan() if self.memory.winning else unsolved).skills
        return [(self.sketch.landmarks[name], Lookup(self.course, skill)) for name, skill in skills]

    def ends(self) -> dict[str, list[int]]:
        ends: dict[str, list[int]] = {name: [] for name in self.sketch.order.landmarks}
        for station in self.memory.stations[1:]:
            if station.state not in ends[station.route[-1]]:
                ends[station.route[-1]].append(station.state)
        return ends

    def _blank_memory(self) -> Memory:
        names = self.sketch.order.landmarks
        return Memory(
            {name: Experience(self.course.actions) for name in names},
            {
                name: Optimist(self.course.actions, self.config.discount, self.config.learning_rate)
                for name in names
            },
            [self._station(-1, (), -1)],
        )

    def _episode(self, seed: int) -> bool:
        memory, steps = self.memory, self.progress.steps
        self._state, self._here = self._reset(seed), 0
        self._route: tuple[str, ...] = ()
        if self._state not in memory.starts:
            memory.starts.append(self._state)
        scouting = not memory.winning or memory.credit > 0
        if scouting:
            self._scout()
        else:
            self._rehearse()
        # An episode costs a step even if every test passes at the start, or none would ever end.
        self.progress.steps = max(self.progress.steps, steps + 1)
        if memory.winning:
            memory.credit += (self.progress.steps - steps) * (_SCOUTING_SHARE - scouting)
        return self._won()

    def _scout(self) -> None:
        """Go to the station that deserves it most, and explore from there while that stays so."""
        stations, steps = self.memory.stations, self.progress.steps
        _, target, name = min(map(self._cheapest_lead, range(len(stations))))
        lead = stations[target].leads[name]
        if not self._travel(target):
            lead.steps += self.progress.steps - steps
            lead.barren_runs += 1
            return
        while True:
            lead, experience = stations[self._here].leads[name], self.memory.experience[name]
            known = experience.pairs
            arrived = self._run(name, {})
            lead.steps += self.progress.steps - steps
            lead.barren_runs = 0 if experience.pairs > known else lead.barren_runs + 1
            cost, _, name = self._cheapest_lead(self._here)
            least = min(map(self._cheapest_lead, range(len(stations))))[0]
            if not (arrived and name) or cost > least + _BARREN_COST:
                return
            steps = self.progress.steps

    def _cheapest_lead(self, number: int) -> tuple[float, int, str]:
        """The logarithm of a station's cost, its number, and the landmark to look for next."""
        station = self.memory.stations[number]
        bonus = _DEPTH_BONUS * len(station.route)
        return min(
            (
                (math.log(lead.steps) + _BARREN_COST * lead.barren_runs - bonus, number, name)
                for name, lead in station.leads.items()
            ),
            default=(math.inf, number, ""),
        )

    def _travel(self, target: int) -> bool:
        if target == 0:
            return True
        station = self.memory.stations[target]
        if not self._travel(station.parent):
            return False
        name = station.route[-1]
        if station.skill is None:
            station.skill = self._solve(name, {station.state: 1.0}).actions
        if not (self._run(name, station.skill) and self._here == target):
            station.skill = None
        return station.skill is not None

    def _rehearse(self) -> None:
        memory = self.memory
        known = sum(len(experience.counts) for experience in memory.experience.values())
        if memory.plan is None or known > 1.02 * memory.planned_from:
            memory.plan, memory.planned_from = self._best_plan(), known
        runs = (self._run(name, skill, thorough=True) for name, skill in memory.plan.skills)
        if not (all(runs) and self._won()):
            memory.plan = None

    def _best_plan(self) -> Plan:
        plans = []
        for route, ends in self.memory.winning.items():
            worth, skills = dict.fromkeys(ends, 1.0), []
            for name in reversed(route):
                holds = self.course.atlas.holds
                ending = {state: value for state, value in worth.items() if name in holds[state]}
                actions, worth = self._solve(name, ending)
                skills.append((name, actions))
            value = fmean(worth.get(state, 0.0) for state in self.memory.starts)
            plans.append(Plan(value, skills[::-1]))
        return max(plans, key=lambda plan: plan.value)

    def _solve(self, name: str, payoffs: Mapping[int, float]) -> Solution:
        experience = self.memory.experience[name]
        return experience.solve(payoffs, self.config.discount, self._max_steps(name))

    def _run(self, name: str, skill: Mapping[int, int], thorough: bool = False) -> bool:
        """Try to reach the landmark `name`. The scout acts wherever `skill` knows no way.

        Args:
            thorough: Also try the doubtful actions on the way, which may be shorter or safer.
        """
        course, atlas, state = self.course, self.course.atlas, self._state
        experience, scout = self.memory.experience[name], self.memory.scouts[name]
        for _ in range(self._max_steps(name)):
            if name in atlas.holds[state] or course.ended:
                break
            action = experience.doubtful(state) if thorough else None
            if action is None:
                action = skill[state] if state in skill else scout.act(state, self.random)
            before, state = state, course.step(action)
            self.progress.steps += 1
            experience.add(before, action, state)
            final = name in atlas.holds[state] or atlas.over[state]
            scout.learn(before, action, state, 0.0 if final else None)
        self._state = state
        if name in atlas.holds[state]:
            self._arrive(name)
        return name in atlas.holds[state]

    def _arrive(self, name: str) -> None:
        stations, state = self.memory.stations, self._state
        self._route += (name,)
        for number, station in enumerate(stations):
            if station.state == state and set(station.route) == set(self._route):
                self._here = number
                break
        else:
            stations.append(self._station(state, (*stations[self._here].route, name), self._here))
            self._here = len(stations) - 1
            self.course.note_end(state)
        if self._won() and state not in self.memory.winning.setdefault(self._route, []):
            self.memory.winning[self._route].append(state)

    def _station(self, state: int, route: tuple[str, ...], parent: int) -> Station:
        return Station(
            state, route, parent, {name: Lead() for name in self.sketch.order.available(route)}
        )

    def _won(self) -> bool:
        complete = len(self._route) == len(self.sketch.landmarks)
        return complete and not self.course.atlas.refused[self._state]
