"""The baselines that learn the whole task as one skill: `plain`, `shaping` and `optimistic`."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

import msgspec

from skill_nodes.learning.diversity.learner import Chain
from skill_nodes.learning.diversity.tabular.base import TabularLearner
from skill_nodes.learning.diversity.tabular.optimistic_q import OptimisticQTable
from skill_nodes.learning.diversity.tabular.policy import TabularPolicy
from skill_nodes.learning.diversity.tabular.replay_q import ReplayQTable

_EPISODE_STEPS = 2000
_SHAPING_RATE = 0.1


class _Flat(TabularLearner):
    """The one skill succeeds when the tests of all landmarks that come last pass."""

    STEPS = 500_000

    @abstractmethod
    def _greedy(self) -> dict[int, int]: ...

    def chain(self) -> Chain:
        lasts = [self.sketch.landmarks[name] for name in self.sketch.order.last]
        tests = [landmark.entry["succeed_when"] for landmark in lasts]
        entry = {**lasts[0].entry, "succeed_when": {"all_of": tests}, "max_steps": _EPISODE_STEPS}
        entry.pop("max_seconds", None)
        whole = replace(lasts[0], goal=self._goal, entry=entry, max_steps=_EPISODE_STEPS)
        return [(whole, TabularPolicy(self.world, self._greedy()))]

    def ends(self) -> dict[str, list[int]]:
        return {name: list(self.world.state_table.ways) for name in self.sketch.order.last}

    @cached_property
    def _goal(self) -> frozenset[str]:
        return frozenset(self.sketch.order.last)

    def _judge(self, state: int) -> tuple[int, bool]:
        state_table = self.world.state_table
        done = self._goal <= state_table.holds[state]
        return done and not state_table.refused[state], done or state_table.terminal[state]

    def _conclude(self, state: int, steps: int) -> bool:
        self.progress.steps += steps
        if won := bool(self._judge(state)[0]):
            self.world.note_end(state)
        return won


class FlatMemory(msgspec.Struct):
    table: ReplayQTable
    best_return: int = 0


class Plain(_Flat):
    """Q-learning with the schedules of a published skill, paid at the goal alone."""

    EPISODES = 2000
    memory: FlatMemory

    def _blank_memory(self) -> FlatMemory:
        return FlatMemory(ReplayQTable.blank(self.world.actions))

    def _greedy(self) -> dict[int, int]:
        return self.memory.table.greedy()

    def _episode(self, seed: int) -> bool:
        table, start = self.memory.table, self._reset(seed)
        state, steps = table.run(
            self.world, start, self._judge, _EPISODE_STEPS, self.random, self.config.discount
        )
        if won := self._conclude(state, steps):
            table.succeeded(steps)
        return won


class Shaping(Plain):
    """Paid 1 the first time in an episode that each landmark holds, in any order."""

    EPISODES = 3000

    def _episode(self, seed: int) -> bool:
        table, start = self.memory.table, self._reset(seed)
        holds, reached = self.world.state_table.holds, set[str]()

        def judge(state: int) -> tuple[int, bool]:
            before = len(reached)
            reached.update(holds[state])
            return len(reached) - before, self._judge(state)[1]

        table.epsilon = max(0.05, 0.99**self.progress.episodes)
        discount = self.config.discount
        state, steps = table.run(
            self.world, start, judge, _EPISODE_STEPS, self.random, discount, rate=_SHAPING_RATE
        )
        if len(reached) >= self.memory.best_return:
            self.memory.best_return = len(reached)
            table.keep(steps)
        return self._conclude(state, steps)


class Optimistic(_Flat):
    """The default method's exploration policy on its own, paid 1 at the goal."""

    memory: OptimisticQTable

    def _blank_memory(self) -> OptimisticQTable:
        return OptimisticQTable(self.world.actions, self.config.discount, self.config.learning_rate)

    def _greedy(self) -> dict[int, int]:
        return {state: row.index(max(row)) for state, row in self.memory.values.items()}

    def _episode(self, seed: int) -> bool:
        world, table, state = self.world, self.memory, self._reset(seed)
        steps, final = 0, False
        while not (final or world.ended or steps == _EPISODE_STEPS):
            action = table.act(state, self.random)
            before, state, steps = state, world.step(action), steps + 1
            reward, final = self._judge(state)
            table.learn(before, action, state, float(reward) if final else None)
        return self._conclude(state, steps)
