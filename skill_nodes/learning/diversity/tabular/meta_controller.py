"""The meta-controller of Guan et al. (2022), which picks a linearisation and then each skill."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import msgspec

_RATE, _DISCOUNT = 0.5, 0.99
_DECAY, _LEAST_EPSILON = 0.9, 0.05
_QUEUE, _BATCHES, _BATCH = 100, 5, 32


class QValues(msgspec.Struct):
    """A value for each choice. Exploring takes them in turn."""

    values: list[float]
    latest: int = -1

    def best(self, count: int) -> int:
        return self.values.index(max(self.values[:count]))

    def pick(self, count: int, explore: bool) -> int:
        """One of the first `count`."""
        self.latest = (self.latest + 1) % count if explore else self.best(count)
        return self.latest

    def move(self, choice: int, target: float) -> None:
        self.values[choice] += _RATE * (target - self.values[choice])


class Decision(NamedTuple):
    """`following` has the rows that may come next: none after a failure or the last landmark."""

    row: int
    skill: int
    reward: float
    following: tuple[int, ...]


class MetaController(msgspec.Struct):
    """Q-learning over skills, paid 1 for each landmark.

    Attributes:
        numbers: Of the rows, by the state and the landmark to reach.
        best: The decisions of episodes that matched or beat `best_score`.
    """

    linearisations: QValues
    numbers: dict[tuple[tuple[int, ...], str], int] = {}
    rows: list[QValues] = []
    recent: list[Decision] = []
    best: list[Decision] = []
    best_score: int = 0
    epsilon: float = 0.5

    def row(self, state: tuple[int, ...], landmark: str, skills: int) -> int:
        if (state, landmark) not in self.numbers:
            self.numbers[state, landmark] = len(self.rows)
            self.rows.append(QValues([0.0] * skills))
        return self.numbers[state, landmark]

    def preferred(self, state: tuple[int, ...], landmark: str, skills: int) -> int:
        number = self.numbers.get((state, landmark))
        return 0 if number is None else self.rows[number].best(skills)

    def learn(self, decision: Decision, random: Random) -> None:
        self.recent = [*self.recent, decision][-_QUEUE:]
        replayed = [decision]
        for _ in range(_BATCHES):
            for queue in (self.recent, self.best):
                replayed += random.choices(queue, k=min(_BATCH, len(queue)))
        rows = self.rows
        for row, skill, reward, following in replayed:
            later = max([max(rows[number].values) for number in following]) if following else 0.0
            rows[row].move(skill, reward + _DISCOUNT * later)

    def conclude(self, linearisation: int, decisions: Sequence[Decision], success: bool) -> None:
        score = sum(decision.reward > 0 for decision in decisions)
        self.linearisations.move(linearisation, score)
        if score >= self.best_score:
            self.best_score, self.best = score, [*self.best, *decisions][-_QUEUE:]
        if success:
            self.epsilon = max(_LEAST_EPSILON, self.epsilon * _DECAY)
