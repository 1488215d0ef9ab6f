"""Skill diversity where end states are continuous, with a meta-controller over their clusters."""

import math
from functools import partial
from typing import TypeAlias

import msgspec
import numpy as np
from PIL import Image

from skill_nodes.environments.divergences import Divergences
from skill_nodes.errors import DivergenceError, InputError, within
from skill_nodes.learning.diversity.config import DiscoveryConfig
from skill_nodes.learning.diversity.continuous.controller import (
    PController,
    random_parameters,
    require_controllable,
)
from skill_nodes.learning.diversity.continuous.population import Arrival, Population
from skill_nodes.learning.diversity.learner import Chain, DiscoveryLearner
from skill_nodes.learning.diversity.picture import Panel, contact_sheet, scatter
from skill_nodes.learning.diversity.sketch import Sketch
from skill_nodes.options import Skill
from skill_nodes.options.conditions import pick_indices
from skill_nodes.options.context import Context, Episode
from skill_nodes.options.spec import Layout

_SETTLING_RUNS = 40
_REFINING_SHARE = 0.25
"""A skill that has followers is varied in its first runs, and then in this share of them."""
_UCB_WEIGHT = 1.0
_BORROWED_SHARE = 0.5
"""Until exploration first arrives, it tries this often what works after another history."""

History: TypeAlias = tuple[tuple[str, int], ...]
"""The landmarks so far, each with the skill that was used. -1 stands for exploring."""


class SuccessCount(msgspec.Struct):
    """Of the episodes that began with one history."""

    runs: int = 0
    successes: int = 0


class SearchMemory(msgspec.Struct, forbid_unknown_fields=True):
    """`populations` are filed by the history before them and their landmark."""

    populations: dict[tuple[History, str], Population] = {}
    tallies: dict[History, SuccessCount] = {}


class PolicySearch(DiscoveryLearner):
    """Every history has skills of its own for the next landmark.

    The meta-controller is a bandit at each history, paid for achieving the whole task.
    """

    STEPS = 200_000

    def __init__(self, sketch: Sketch, config: DiscoveryConfig) -> None:
        super().__init__(sketch, config)
        self.memory: SearchMemory = SearchMemory()
        self._divergences = Divergences()
        self._ends_by = {}
        for name, landmark in sketch.landmarks.items():
            spec, seen = landmark.skill.spec, f"what {landmark.skill} observes"
            require_controllable(spec)
            try:
                indices = pick_indices(seen, landmark.ends_by, {seen: spec.observation_size})
            except InputError as error:
                raise within(f"`ends_by` of {name}", error) from error
            self._ends_by[name] = indices

    def chain(self) -> Chain:
        chain: Chain = []
        before: History = ()
        for name, skill in self._best_history():
            landmark = self.sketch.landmarks[name]
            spec = landmark.skill.spec
            if skill < 0:
                parameters = random_parameters(spec, 1.0, np.random.default_rng(0))
            else:
                parameters, _ = self.memory.populations[before, name].fit(skill)
            chain.append((landmark, PController(spec, parameters)))
            before += ((name, skill),)
        return chain

    def succeeds(self, chain: Chain, seed: int) -> bool:
        self._reset(seed)
        return all(self._run(link.skill, policy) for link, policy in chain) and self._accepted()

    def skill_counts(self) -> dict[str, int]:
        counts = dict.fromkeys(self.sketch.landmarks, 0)
        for (_, name), population in self.memory.populations.items():
            counts[name] += len(population.centres)
        return counts

    def picture(self) -> Image.Image:
        best = self._best_history()
        rows: dict[str, list[Panel]] = {}
        for (before, name), population in self.memory.populations.items():
            earlier = " and ".join(f"skill {skill + 1} of {done}" for done, skill in before)
            title = f"{name}, after {earlier}" if before else name
            sizes = self.sketch.landmarks[name].skill.spec.observations.items()
            labels = [f"{part}[{index}]" for part, size in sizes for index in range(size)]
            shown, ends = [labels[index] for index in self._ends_by[name]], population.ends()
            if len(ends) and not population.centres:
                rows[title] = [Panel(scatter(ends, ends, shown), "still exploring", False)]
            panels = rows.setdefault(title, [])
            for skill in range(len(population.centres)):
                history = (*before, (name, skill))
                tally = self._tally(history)
                image = scatter(ends, ends[population.posterior(ends).argmax(1) == skill], shown)
                caption = (
                    f"skill {skill + 1}: task done in {tally.successes} of {tally.runs} trials"
                )
                panels.append(Panel(image, caption, history == best[: len(history)]))
        return contact_sheet(rows or {name: [] for name in self.sketch.landmarks})

    def _episode(self, seed: int) -> bool:
        self._divergences.episodes += 1
        try:
            return self._trial(seed)
        except DivergenceError as error:
            self._divergences.forgive(error)
            return False

    def _trial(self, seed: int) -> bool:
        self._reset(seed)
        history: History = ()
        going, settling = True, False
        while going and len(history) < len(self.sketch.landmarks):
            choice = max(self._choices(history), key=partial(self._ucb, history))
            going, settling = self._practise(history, *choice)
            history += (choice,)
        # A skill that is still settling says nothing yet about what can follow it.
        for length in range(len(history) + 1 - settling):
            tally = self.memory.tallies.setdefault(history[:length], SuccessCount())
            tally.runs, tally.successes = tally.runs + 1, tally.successes + going
        self.progress.steps += max(1, self._clock.tick)
        return going

    def _practise(self, history: History, name: str, skill: int) -> tuple[bool, bool]:
        """Run one skill. Returns whether the episode goes on, and whether the skill is settling."""
        landmark, last = self.sketch.landmarks[name], len(history) + 1 == len(self.sketch.landmarks)
        spec, began = landmark.skill.spec, self._clock.tick
        if (history, name) not in self.memory.populations:
            # No later skill could care where the last one ends.
            skills = 1 if last or self.config.method == "single" else landmark.skills
            scale = self._scale(landmark.skill)
            self.memory.populations[history, name] = Population(skills, scale, self._ends_by[name])
        population = self.memory.populations[history, name]
        settled = skill >= 0 and not last and population.variations[skill] >= _SETTLING_RUNS
        if settled and self.rng.random() >= _REFINING_SHARE:
            return self._run(landmark.skill, PController(spec, population.fit(skill)[0])), False

        donor = self._donor(name)
        if skill >= 0:
            parameters = population.vary(skill, spec, self.rng)
        elif not population.arrivals and donor and self.rng.random() < _BORROWED_SHARE:
            parameters, _ = donor.fit(int(self.rng.integers(len(donor.centres))))
        else:
            parameters = population.explore(spec, self.rng)
        arrived = self._run(landmark.skill, PController(spec, parameters)) and (
            not last or self._accepted()
        )
        if arrived:
            end = Layout(spec.observations).join(landmark.skill.view)[population.ends_by]
            population.add(Arrival(parameters, end, self._clock.tick - began))
        return arrived and last, skill >= 0 and not last

    def _donor(self, name: str) -> Population | None:
        """The population that has reached the landmark most often, of those that have skills."""
        populations = [
            population
            for (_, own), population in self.memory.populations.items()
            if own == name and population.centres
        ]
        return max(populations, key=lambda population: len(population.arrivals), default=None)

    def _choices(self, history: History) -> list[tuple[str, int]]:
        choices = []
        for name in self.sketch.order.available([done for done, _ in history]):
            population = self.memory.populations.get((history, name))
            skills = range(len(population.centres)) if population and population.centres else [-1]
            choices += [(name, skill) for skill in skills]
        return choices

    def _ucb(self, history: History, choice: tuple[str, int]) -> float:
        """An upper confidence bound on the chance of achieving the task."""
        tally, total = self._tally((*history, choice)), self._tally(history).runs
        if not tally.runs:
            return math.inf
        return tally.successes / tally.runs + _UCB_WEIGHT * math.sqrt(math.log(total) / tally.runs)

    def _best_history(self) -> History:
        history: History = ()
        while choices := self._choices(history):
            tallies = {choice: self._tally((*history, choice)) for choice in choices}
            history += (max(choices, key=lambda choice: tallies[choice].successes),)
        return history

    def _tally(self, history: History) -> SuccessCount:
        return self.memory.tallies.get(history, SuccessCount())

    def _reset(self, seed: int) -> None:
        self._clock, self._observation = Episode(seed), self.sketch.world.reset(seed)
        self._clock.stamps = self.sketch.world.stamps

    def _run(self, skill: Skill, policy: PController) -> bool:
        world, clock = self.sketch.world, self._clock
        skill.use(policy)
        skill.start(self._observation, Context(clock))
        while (outcome := skill.advance(self._observation)) is None:
            self._observation = world.step(skill.act())
            clock.tick, clock.stamps, clock.ending = clock.tick + 1, world.stamps, world.ending
        return outcome.succeeded

    def _accepted(self) -> bool:
        return self.sketch.world.verdict().success is not False

    def _scale(self, skill: Skill) -> float:
        skill.subtask.start(Context(self._clock))
        seen = Layout(skill.spec.observations).join(skill.subtask.view(self._observation))
        return float(np.linalg.norm(seen)) or 1.0
