"""The default method: an archive of end states, with a skill for each.

Giving every end state a skill of its own takes the entropy of the skill, given the end state, to
zero: the limit that the diversity reward aims for. An exploration policy looks for more end states
from those that are known, and the meta-controller decides from which.
"""

import math
from collections.abc import Mapping
from statistics import fmean

import msgspec

from skill_nodes.learning.diversity.learner import Chain
from skill_nodes.learning.diversity.tabular.base import TabularLearner
from skill_nodes.learning.diversity.tabular.empirical_model import EmpiricalModel, Solution
from skill_nodes.learning.diversity.tabular.optimistic_q import OptimisticQTable
from skill_nodes.learning.diversity.tabular.policy import TabularPolicy

_FIRST_COST = 50
"""In steps: what exploring from a new cell is taken to have cost already."""
_DEPTH_BONUS = math.log(3)
"""A cell that is one landmark further on gets three times as many steps."""
_BARREN_COST = math.log(2)
"""Each run in a row that tries nothing new halves a cell's share."""
_EXPLORATION_SHARE = 0.2
"""Of the steps, once a chain has worked."""


class Frontier(msgspec.Struct):
    """The search for one landmark from one cell."""

    steps: int = _FIRST_COST
    barren_runs: int = 0

    def log_cost(self) -> float:
        return math.log(self.steps) + _BARREN_COST * self.barren_runs


class ArchiveCell(msgspec.Struct):
    """An end state, and the skill that leads to it. The first is the start, wherever that is.

    Attributes:
        route: The landmarks by which it was first reached, the last from the cell `parent`.
        skill: Its actions by state. It is solved again after a run that ended elsewhere.
    """

    state: int
    route: tuple[str, ...]
    parent: int
    frontiers: dict[str, Frontier]
    skill: dict[int, int] | None = None


class Plan(msgspec.Struct):
    """A linearisation, with skills that are paid what the rest of it is worth."""

    value: float
    skills: list[tuple[str, dict[int, int]]]


class ArchiveMemory(msgspec.Struct):
    """
    Attributes:
        winning: The routes by which the task has been achieved, with the states that they ended in.
        credit: The steps that exploration may still take before the plan is practised again.
    """

    models: dict[str, EmpiricalModel]
    explorers: dict[str, OptimisticQTable] = msgspec.field(name="scouts")  # As stored.
    cells: list[ArchiveCell]
    starts: list[int] = []
    winning: dict[tuple[str, ...], list[int]] = {}
    plan: Plan | None = None
    planned_from: int = 0
    credit: float = 0.0


class Archive(TabularLearner):
    memory: ArchiveMemory

    def chain(self) -> Chain:
        unsolved = Plan(0.0, [(name, {}) for name in self.sketch.order.landmarks])
        skills = (self._best_plan() if self.memory.winning else unsolved).skills
        return [
            (self.sketch.landmarks[name], TabularPolicy(self.world, skill))
            for name, skill in skills
        ]

    def ends(self) -> dict[str, list[int]]:
        ends: dict[str, list[int]] = {name: [] for name in self.sketch.order.landmarks}
        for cell in self.memory.cells[1:]:
            if cell.state not in ends[cell.route[-1]]:
                ends[cell.route[-1]].append(cell.state)
        return ends

    def _blank_memory(self) -> ArchiveMemory:
        names, actions = self.sketch.order.landmarks, self.world.actions
        discount, rate = self.config.discount, self.config.learning_rate
        models = {name: EmpiricalModel(actions) for name in names}
        explorers = {name: OptimisticQTable(actions, discount, rate) for name in names}
        return ArchiveMemory(models, explorers, [self._cell(-1, (), -1)])

    def _episode(self, seed: int) -> bool:
        memory, steps = self.memory, self.progress.steps
        self._state, self._here = self._reset(seed), 0
        self._route: tuple[str, ...] = ()
        if self._state not in memory.starts:
            memory.starts.append(self._state)
        exploring = not memory.winning or memory.credit > 0
        if exploring:
            self._explore()
        else:
            self._exploit()
        # An episode costs a step even if every test passes at the start, or none would ever end.
        self.progress.steps = max(self.progress.steps, steps + 1)
        if memory.winning:
            memory.credit += (self.progress.steps - steps) * (_EXPLORATION_SHARE - exploring)
        return self._succeeded()

    def _explore(self) -> None:
        """Go to the cell that deserves it most, and explore from there while that stays so."""
        cells, steps = self.memory.cells, self.progress.steps
        _, target, name = min(map(self._cheapest_frontier, range(len(cells))))
        frontier = cells[target].frontiers[name]
        if not self._return_to(target):
            frontier.steps += self.progress.steps - steps
            frontier.barren_runs += 1
            return
        while True:
            frontier, model = cells[self._here].frontiers[name], self.memory.models[name]
            known = model.pairs
            arrived = self._run(name, {})
            frontier.steps += self.progress.steps - steps
            frontier.barren_runs = 0 if model.pairs > known else frontier.barren_runs + 1
            cost, _, name = self._cheapest_frontier(self._here)
            least = min(map(self._cheapest_frontier, range(len(cells))))[0]
            if not (arrived and name) or cost > least + _BARREN_COST:
                return
            steps = self.progress.steps

    def _cheapest_frontier(self, number: int) -> tuple[float, int, str]:
        """The logarithm of a cell's cost, its number, and the landmark to look for next."""
        cell = self.memory.cells[number]
        bonus = _DEPTH_BONUS * len(cell.route)
        costs = [(each.log_cost() - bonus, number, name) for name, each in cell.frontiers.items()]
        return min(costs, default=(math.inf, number, ""))

    def _return_to(self, target: int) -> bool:
        if target == 0:
            return True
        cell = self.memory.cells[target]
        if not self._return_to(cell.parent):
            return False
        name = cell.route[-1]
        if cell.skill is None:
            cell.skill = self._solve(name, {cell.state: 1.0}).actions
        if not (self._run(name, cell.skill) and self._here == target):
            cell.skill = None
        return cell.skill is not None

    def _exploit(self) -> None:
        memory = self.memory
        known = sum(len(model.counts) for model in memory.models.values())
        if memory.plan is None or known > 1.02 * memory.planned_from:
            memory.plan, memory.planned_from = self._best_plan(), known
        runs = (self._run(name, skill, thorough=True) for name, skill in memory.plan.skills)
        if not (all(runs) and self._succeeded()):
            memory.plan = None

    def _best_plan(self) -> Plan:
        plans = []
        for route, ends in self.memory.winning.items():
            values, skills = dict.fromkeys(ends, 1.0), []
            for name in reversed(route):
                holds = self.world.state_table.holds
                ends_at = {state: value for state, value in values.items() if name in holds[state]}
                actions, values = self._solve(name, ends_at)
                skills.append((name, actions))
            value = fmean(values.get(state, 0.0) for state in self.memory.starts)
            plans.append(Plan(value, skills[::-1]))
        return max(plans, key=lambda plan: plan.value)

    def _solve(self, name: str, rewards: Mapping[int, float]) -> Solution:
        horizon = self.sketch.landmarks[name].max_steps
        return self.memory.models[name].value_iteration(rewards, self.config.discount, horizon)

    def _run(self, name: str, skill: Mapping[int, int], thorough: bool = False) -> bool:
        """Try to reach the landmark `name`. The explorer acts wherever `skill` knows no way.

        Args:
            thorough: Also try the seldom tried actions on the way, which may be shorter or safer.
        """
        world, state_table, state = self.world, self.world.state_table, self._state
        model, explorer = self.memory.models[name], self.memory.explorers[name]
        for _ in range(self.sketch.landmarks[name].max_steps):
            if name in state_table.holds[state] or world.ended:
                break
            action = model.least_tried(state) if thorough else None
            if action is None:
                action = skill[state] if state in skill else explorer.act(state, self.random)
            before, state = state, world.step(action)
            self.progress.steps += 1
            model.add(before, action, state)
            final = name in state_table.holds[state] or state_table.terminal[state]
            explorer.learn(before, action, state, 0.0 if final else None)
        self._state = state
        if name in state_table.holds[state]:
            self._arrive(name)
        return name in state_table.holds[state]

    def _arrive(self, name: str) -> None:
        cells, state = self.memory.cells, self._state
        self._route += (name,)
        for number, cell in enumerate(cells):
            if cell.state == state and set(cell.route) == set(self._route):
                self._here = number
                break
        else:
            cells.append(self._cell(state, (*cells[self._here].route, name), self._here))
            self._here = len(cells) - 1
            self.world.note_end(state)
        if self._succeeded() and state not in self.memory.winning.setdefault(self._route, []):
            self.memory.winning[self._route].append(state)

    def _cell(self, state: int, route: tuple[str, ...], parent: int) -> ArchiveCell:
        frontiers = {name: Frontier() for name in self.sketch.order.available(route)}
        return ArchiveCell(state, route, parent, frontiers)

    def _succeeded(self) -> bool:
        complete = len(self._route) == len(self.sketch.landmarks)
        return complete and not self.world.state_table.refused[self._state]
