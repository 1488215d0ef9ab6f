"""What a procedure runs against."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from skill_nodes.errors import InputError
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.spec import Command, Observation, Stamps, WorldSpec


@dataclass(frozen=True)
class Verdict:
    """Whether the task is achieved, whatever the skills believe. None where nothing can tell."""

    success: bool | None = None
    score: float | None = None


class World(ABC):
    """A simulation, a Gymnasium environment or a real robot, advanced one tick at a time.

    Attributes:
        ending: Set once the world has ended by itself.
        stamps: Of its latest observation. It is replaced, never changed.
        lag: As `Episode.lag`.
    """

    spec: WorldSpec
    ending: Outcome | None = None
    stamps: Stamps = {}  # noqa: RUF012
    lag: float = 0.0

    @abstractmethod
    def reset(self, seed: int) -> Observation:
        """Begin an episode that depends on `seed` alone."""

    @abstractmethod
    def step(self, command: Command) -> Observation:
        """Advance one tick. Groups that `command` leaves out stop, or hold their position.

        A simulation that has diverged raises `DivergenceError`, here and from `verdict`, until it
        is reset or restored.
        """

    def verdict(self) -> Verdict:
        return Verdict()

    def qpos(self) -> list[float]:
        """The positions of all joints and objects, for comparing runs."""
        return []

    def save(self) -> Any:
        """A state from which `restore` continues exactly."""
        raise InputError(f"the state of {self.spec.robot} cannot be stored")

    def restore(self, state: Any) -> None:
        raise InputError(f"the state of {self.spec.robot} cannot be restored")

    def close(self) -> None:  # noqa: B027
        """Free what the world holds."""
