"""The skills of one landmark, and the reward that drives them to different end states."""

import math

import msgspec

from skill_nodes.learning.diversity.tabular.replay_q import ReplayQTable

_WEIGHT, _LOWEST, _DELTA = 0.2, -5.0, 1e-6
_SETTLED_EPSILON = 0.3


def diversity_reward(probability: float) -> float:
    """For a skill that has this `probability`, given the state in which it ended."""
    return min(max(_WEIGHT * math.log(probability), _LOWEST), 0.0)


class SkillSet(msgspec.Struct):
    """In the standard variant all skills exist from the start. A curriculum adds them one by one.

    Attributes:
        arrivals: For each skill, how often it ended in each state. A curriculum counts successes.
        runs: For each skill, since the last one was added. They start at 1.
        usual_ends: For each skill, where it last succeeded.
    """

    size: int
    curriculum: bool
    tables: list[ReplayQTable] = []
    arrivals: list[dict[int, int]] = []
    runs: list[int] = []
    end_states: dict[int, None] = {}
    usual_ends: dict[int, int] = {}

    @classmethod
    def of(cls, size: int, curriculum: bool, actions: int) -> "SkillSet":
        skill_set = cls(size, curriculum)
        for _ in range(1 if curriculum else size):
            skill_set._add(actions)
        return skill_set

    def bonuses(self, skill: int) -> dict[int, float]:
        """The diversity reward of `skill` for each end state, from the counts as they are now."""
        if len(self.tables) == 1:
            return {}
        share = self._curriculum_share if self.curriculum else self._standard_share
        return {state: diversity_reward(share(skill, state)) for state in self.end_states}

    def record(self, skill: int, end: int | None, steps: int, success: bool) -> None:
        """Take in a run. `end` is None if it ran out of time."""
        table, arrivals = self.tables[skill], self.arrivals[skill]
        self.runs[skill] += 1
        if end is not None and (success or not self.curriculum):
            arrivals[end] = arrivals.get(end, 0) + 1
            self.end_states[end] = None
        if not success or end is None:
            return
        self.usual_ends[skill], before = end, table.epsilon
        table.succeeded(steps)
        if self.curriculum and table.epsilon < _SETTLED_EPSILON <= before:
            arrivals.clear()  # As the original does, though it then punishes what it has learned.
            if skill == len(self.tables) - 1 and len(self.tables) < self.size:
                self._add(len(table.q))

    def _standard_share(self, skill: int, state: int) -> float:
        counts = [arrivals.get(state, 0) + _DELTA for arrivals in self.arrivals]
        return counts[skill] / sum(counts)

    def _curriculum_share(self, skill: int, state: int) -> float:
        weights = [
            arrivals.get(state, 0) / max(1, sum(arrivals.values())) * runs / sum(self.runs)
            for arrivals, runs in zip(self.arrivals, self.runs, strict=True)
        ]
        # The original counts the skill's own weight twice.
        return weights[skill] / (sum(weights) + weights[skill] + _DELTA) + _DELTA

    def _add(self, actions: int) -> None:
        self.tables.append(ReplayQTable.blank(actions))
        self.arrivals.append({})
        self.runs = [1] * len(self.tables)
