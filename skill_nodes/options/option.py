"""The option contract: a start condition, a policy and a termination probability."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from numpy.typing import ArrayLike

from skill_nodes.options.context import Context
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.spec import Observation, SkillSpec


class Chunk(NamedTuple):
    """Actions for the next steps, with the probability of stopping before each."""

    actions: ArrayLike
    termination: ArrayLike


class Option(ABC):
    """Subclass this to write a skill. Only `act` is required.

    A run is `can_start`, `start`, then on each tick `termination` and, unless that stops it,
    `act`. `outcome` follows if the option stopped itself, and `stop` follows in every case.

    Attributes:
        horizon: If set, `act` returns that many actions at once: one row each, or a `Chunk`.
        stops_in_batches: `termination` depends on the observation alone, and also maps a batch of
            them, row by row. A vector environment in which a learner acts in this option's place
            is then much faster. A subclass must say so again.
    """

    horizon: int | None = None
    stops_in_batches: ClassVar[bool] = False

    @property
    def _endless(self) -> bool:
        """Whether it is known never to stop itself."""
        return type(self).termination is Option.termination

    def prepare(self, spec: SkillSpec) -> None:  # noqa: B027
        """Called once before anything moves. Raise `InputError` if `spec` does not suit."""

    def can_start(self, observation: Observation) -> bool:
        """The start condition. A skill that cannot start fails without taking a step."""
        return True

    def start(self, observation: Observation, context: Context) -> None:  # noqa: B027
        """Begin a run. Reset all state here, and draw random numbers from `context.rng`."""

    def termination(self, observation: Observation) -> float:
        """The probability of stopping now, before acting."""
        return 0.0

    @abstractmethod
    def act(self, observation: Observation) -> ArrayLike | Chunk:
        """The next action. Values beyond the action space's bounds are clipped."""

    def outcome(self, observation: Observation) -> Outcome:
        """How it went, once `termination` has stopped the run."""
        return Outcome.success()

    def progress(self, observation: Observation) -> float | None:
        """From 0 to 1, for action feedback. By default, the share of its time limit used."""
        return None

    def stop(self) -> None:  # noqa: B027
        """Clean up after a run, however it ended."""
