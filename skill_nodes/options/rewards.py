"""Terms of a skill's reward. Each is computed from the observation that follows a step."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skill_nodes.options.conditions import Condition, pick_indices
from skill_nodes.options.context import Context
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.spec import Observation, Sizes, WorldSpec, size_of


class Reward(ABC):
    """A term without memory: it is only computed while someone records or learns."""

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:  # noqa: B027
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

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        self._indices = pick_indices(self.of, self.index, sizes)
        if isinstance(self.to, str):
            pick_indices(self.to, self._indices, sizes)
        elif self.to is not None:
            size_of("to", {"to": len(self.to)}, len(self._indices))

    def __call__(
        self, observation: Observation, context: Context, outcome: Outcome | None
    ) -> float:
        here = map(observation[self.of].item, self._indices)
        if self.to is None:
            return -self.weight * math.hypot(*here)
        there = (
            map(observation[self.to].item, self._indices) if isinstance(self.to, str) else self.to
        )
        return -self.weight * math.dist(tuple(here), tuple(there))


@dataclass
class ConditionReward(Reward):
    """Pays `amount` on each step after which `condition` holds."""

    condition: Condition
    amount: float = 1.0

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        self.condition.prepare(sizes, world)

    def __call__(
        self, observation: Observation, context: Context, outcome: Outcome | None
    ) -> float:
        return self.amount if self.condition(observation, context) else 0.0


@dataclass
class ObservedReward(Reward):
    """Pays `weight` times the single value of the observation `of`."""

    of: str = "reward"
    weight: float = 1.0

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        size_of(self.of, sizes, 1)

    def __call__(
        self, observation: Observation, context: Context, outcome: Outcome | None
    ) -> float:
        return self.weight * float(observation[self.of].item())


@dataclass
class ComputedReward(Reward):
    """Pays `function(observation)`."""

    function: Callable[[Observation], float]

    def __call__(
        self, observation: Observation, context: Context, outcome: Outcome | None
    ) -> float:
        return float(self.function(observation))
