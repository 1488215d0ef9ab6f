"""Terms of a skill's reward. Each is computed from the observation that follows a step."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import sub
from typing import cast

import numpy as np

from skill_nodes.options.batches import Word, function_takes_batches, is_batch, length, picked
from skill_nodes.options.conditions import Condition, pick_indices
from skill_nodes.options.context import Context
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.spec import Observation, Sizes, WorldSpec, size_of


class Reward(Word, ABC):
    """A term without memory: it is only computed while someone records or learns."""

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        """Check the observations that the term will be given."""

    @abstractmethod
    def __call__(
        self, observation: Observation, context: Context, outcome: Outcome | None
    ) -> float:
        """`outcome` is set on the run's last step."""


@dataclass
class SuccessReward(Reward):
    """Pays `amount` on the step at which the skill succeeds."""

    amount: float = 1.0
    takes_batches = True

    def __call__(
        self, observation: Observation, context: Context, outcome: Outcome | None
    ) -> float:
        return self.amount if outcome is not None and outcome.succeeded else 0.0


@dataclass
class DistanceReward(Reward):
    """Costs `weight` times the distance between the values `index` of `of` and of `to`.

    `to` is another observation or fixed values, and zero by default.
    """

    of: str
    to: str | Sequence[float] | None = None
    index: Sequence[int] | None = None
    weight: float = 1.0
    takes_batches = True

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        self._indices, self._sizes = pick_indices(self.of, self.index, sizes), sizes
        if isinstance(self.to, str):
            pick_indices(self.to, self._indices, sizes)
        elif self.to is not None:
            size_of("to", {"to": len(self.to)}, len(self._indices))

    def __call__(
        self, observation: Observation, context: Context, outcome: Outcome | None
    ) -> float:
        offsets, there = picked(observation[self.of], self._sizes[self.of], self._indices), self.to
        if isinstance(there, str):
            there = picked(observation[there], self._sizes[there], self._indices)
        return -self.weight * length(*(offsets if there is None else map(sub, offsets, there)))


@dataclass
class ConditionReward(Reward):
    """Pays `amount` on each step after which `condition` holds."""

    condition: Condition
    amount: float = 1.0

    @property
    def takes_batches(self) -> bool:
        return self.condition.takes_batches

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        self.condition.prepare(sizes, world)

    def __call__(
        self, observation: Observation, context: Context, outcome: Outcome | None
    ) -> float:
        holds = self.condition(observation, context)
        if is_batch(holds):
            return cast(float, np.where(holds, self.amount, 0.0))
        return self.amount if holds else 0.0


@dataclass
class ObservedReward(Reward):
    """Pays `weight` times the single value of the observation `of`."""

    of: str = "reward"
    weight: float = 1.0
    takes_batches = True

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        size_of(self.of, sizes, 1)

    def __call__(
        self, observation: Observation, context: Context, outcome: Outcome | None
    ) -> float:
        return self.weight * picked(observation[self.of], 1, [0])[0]


@dataclass
class ComputedReward(Reward):
    """Pays `function(observation)`."""

    function: Callable[[Observation], float]

    @property
    def takes_batches(self) -> bool:
        return function_takes_batches(self.function)

    def __call__(
        self, observation: Observation, context: Context, outcome: Outcome | None
    ) -> float:
        paid = self.function(observation)
        return paid if is_batch(paid) else float(np.asarray(paid).item())
