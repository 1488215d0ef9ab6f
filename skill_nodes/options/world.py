"""What a procedure runs against."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from skill_nodes.errors import InputError
from skill_nodes.options.conditions import Condition
from skill_nodes.options.context import Context, Episode
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.spec import Command, Observation, Stamps, WorldSpec


@dataclass(frozen=True)
class Verdict:
    """Whether the task is achieved, whatever the skills believe. None where nothing can tell.

    Attributes:
        metrics: A world adds those that its task reports.
    """

    success: bool | None = None
    score: float | None = None
    metrics: Mapping[str, float] = field(default_factory=dict, hash=False)


class World(ABC):
    """A simulation, a Gymnasium environment or a real robot, advanced one tick at a time.

    Attributes:
        ending: Set once the world has ended by itself.
        trip: How the skill that drove the arm must end, if the last tick tripped a guard such as
            the force limit. The world goes on.
        stamps: Of its latest observation. It is replaced, never changed.
        lag: As `Episode.lag`.
    """

    spec: WorldSpec
    ending: Outcome | None = None
    trip: Outcome | None = None
    stamps: Stamps = {}  # noqa: RUF012
    lag: float = 0.0

    def fingerprint(self) -> dict[str, float]:
        """Sums that differ if this new world was built from other files than another."""
        return {}

    def require_same(self, fingerprint: Mapping[str, float]) -> None:
        """Stop unless this new world, in a worker, is the one that gave `fingerprint`."""
        own = self.fingerprint()
        for name, value in fingerprint.items():
            # Machines round differently when they compile a model.
            if not math.isclose(own.get(name, math.nan), value, rel_tol=1e-6, abs_tol=1e-9):
                raise InputError(
                    f"a worker built another world, which differs in {name}; give every machine "
                    "the same files for the robot and the scene, and keep `build` repeatable"
                )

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

    def verdict_by(self, judge: Condition | None, observation: Observation, tick: int) -> Verdict:
        """Its own verdict. Where that cannot tell, `judge` does, from the latest `observation`."""
        verdict = self.verdict()
        if judge is None or verdict.success is not None:
            return verdict
        return replace(verdict, success=self._holds(judge, observation, tick))

    def _holds(self, condition: Condition, observation: Observation, tick: int) -> bool:
        episode = Episode(seed=0, tick=tick, stamps=self.stamps, lag=self.lag)
        context = Context(episode, rate=self.spec.rate, types=self.spec.types)
        return bool(condition(observation, context))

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
