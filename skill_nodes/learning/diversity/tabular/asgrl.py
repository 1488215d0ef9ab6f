"""ASGRL as published (Guan et al., 2022): `standard`, `curriculum`, and `single` with one skill."""

from collections.abc import Sequence
from functools import cached_property

import msgspec

from skill_nodes.learning.diversity.learner import Chain
from skill_nodes.learning.diversity.tabular.base import TabularLearner
from skill_nodes.learning.diversity.tabular.meta_controller import Decision, MetaController, QValues
from skill_nodes.learning.diversity.tabular.policy import TabularPolicy
from skill_nodes.learning.diversity.tabular.skill_set import SkillSet

_EVALUATE_EVERY, _STREAK_TO_STOP = 5, 21


class AsgrlMemory(msgspec.Struct):
    """`streak` counts successes in the episodes in which the meta-controller does not explore."""

    skill_sets: dict[str, SkillSet]
    meta: MetaController
    streak: int = 0


class Asgrl(TabularLearner):
    STEPS, EPISODES = 500_000, 2000
    memory: AsgrlMemory

    @property
    def stops_early(self) -> bool:
        return self.memory.streak >= _STREAK_TO_STOP or super().stops_early

    def chain(self) -> Chain:
        meta, chain = self.memory.meta, []
        history: tuple[int, ...] = ()
        state = self.world.reset(seed=0)
        for name in self._linearisations[meta.linearisations.best(len(self._linearisations))]:
            skill_set = self.memory.skill_sets[name]
            skill = meta.preferred(self._meta_state(history, state), name, len(skill_set.tables))
            policy = TabularPolicy(self.world, skill_set.tables[skill].greedy())
            chain.append((self.sketch.landmarks[name], policy))
            # The next choice may depend on where this one leads.
            state = self._rollout(chain, seed=0)[1].get(name, state)
            history = self._extended(history, name, skill)
        return chain

    def ends(self) -> dict[str, list[int]]:
        return {
            name: [end for _, end in sorted(skill_set.usual_ends.items())]
            for name, skill_set in self.memory.skill_sets.items()
        }

    @cached_property
    def _linearisations(self) -> list[tuple[str, ...]]:
        return self.sketch.order.linearisations()

    def _blank_memory(self) -> AsgrlMemory:
        method, actions = self.config.method, self.world.actions
        curriculum = method == "curriculum"
        skill_sets = {
            name: SkillSet.of(1 if method == "single" else mark.skills, curriculum, actions)
            for name, mark in self.sketch.landmarks.items()
        }
        return AsgrlMemory(skill_sets, MetaController(QValues([0.0] * len(self._linearisations))))

    def _episode(self, seed: int) -> bool:
        memory, meta, state = self.memory, self.memory.meta, self._reset(seed)
        evaluating = self.progress.episodes % _EVALUATE_EVERY == _EVALUATE_EVERY - 1

        def pick(choices: QValues, count: int) -> int:
            return choices.pick(count, not evaluating and self.random.random() < meta.epsilon)

        def row(landmark: str) -> int:
            skills = memory.skill_sets[landmark].size
            return meta.row(self._meta_state(history, state), landmark, skills)

        linearisation = pick(meta.linearisations, len(self._linearisations))
        sequence, decisions = self._linearisations[linearisation], []
        history: tuple[int, ...] = ()
        for done, name in enumerate(sequence, 1):
            number = row(name)
            skill = pick(meta.rows[number], len(memory.skill_sets[name].tables))
            state, reached = self._run(name, skill, state, sequence[done:])
            history = self._extended(history, name, skill)
            following = self.sketch.order.available(sequence[:done]) if reached else []
            decisions.append(Decision(number, skill, float(reached), tuple(map(row, following))))
            meta.learn(decisions[-1], self.random)
            if not reached:
                break
        meta.conclude(linearisation, decisions, reached)
        if evaluating:
            memory.streak = memory.streak + 1 if reached else 0
        return reached

    def _run(self, name: str, skill: int, state: int, later: Sequence[str]) -> tuple[int, bool]:
        """One skill's run: where it ended, and whether that is at its landmark."""
        skill_set, state_table = self.memory.skill_sets[name], self.world.state_table
        watched = frozenset([name, *later])

        def reached(state: int) -> bool:
            return name in state_table.holds[state] and bool(
                later or not state_table.refused[state]
            )

        def judge(state: int) -> tuple[int, bool]:
            final = state_table.terminal[state] or not watched.isdisjoint(state_table.holds[state])
            return final and reached(state), final

        steps, limit = 0, self.sketch.landmarks[name].max_steps
        if name not in state_table.holds[state]:
            table, bonuses = skill_set.tables[skill], skill_set.bonuses(skill)
            state, steps = table.run(
                self.world, state, judge, limit, self.random, self.config.discount, bonuses
            )
        self.progress.steps += steps
        skill_set.record(skill, state if judge(state)[1] else None, steps, reached(state))
        if reached(state):
            self.world.note_end(state)
        return state, reached(state)

    def _meta_state(self, history: tuple[int, ...], state: int) -> tuple[int, ...]:
        return history if self.config.meta_state == "history" else (state,)

    def _extended(self, history: tuple[int, ...], name: str, skill: int) -> tuple[int, ...]:
        return *history, self.sketch.order.landmarks.index(name), skill
