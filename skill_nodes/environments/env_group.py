"""What lies under a vector environment: environments that step together and never reset unasked."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import gymnasium
import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import DivergenceError

Slots: TypeAlias = NDArray[np.intp]
"""Which environments of a group, in rising order."""
Columns: TypeAlias = dict[str, NDArray[Any]]
"""Arrays by name, with a row for each of some slots."""


@dataclass
class GroupStep:
    """What a step or a reset gave. Arrays have a row for each slot that took part.

    Attributes:
        observations: By the keys of a `Dict` space. A `Box` has one key, of any name.
        common_info: The part of Gymnasium's `info` that every environment gives on every step.
        infos: The rest of it, by slot.
        diverged: By slot. Their rows mean nothing, but after a step they read as truncated.
        origins: After a reset, for those that have begun an episode of their procedure, what it is
            played again from.
    """

    observations: Columns
    rewards: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    common_info: Columns = field(default_factory=dict)
    infos: dict[int, dict[str, Any]] = field(default_factory=dict)
    diverged: dict[int, DivergenceError] = field(default_factory=dict)
    origins: dict[int, Any] = field(default_factory=dict)

    @classmethod
    def uneventful(cls, observations: Columns) -> Self:
        """With no reward and no ending."""
        count = len(next(iter(observations.values())))
        return cls(observations, np.zeros(count), np.zeros(count, bool), np.zeros(count, bool))

    @classmethod
    def joined(cls, parts: Mapping[int, "GroupStep"]) -> Self:
        """One step from those of several groups, each filed under the first of its slots."""
        steps = list(parts.values())
        return cls(
            _joined([step.observations for step in steps]),
            np.concatenate([step.rewards for step in steps]),
            np.concatenate([step.terminated for step in steps]),
            np.concatenate([step.truncated for step in steps]),
            _joined([step.common_info for step in steps]),
            {at + slot: info for at, step in parts.items() for slot, info in step.infos.items()},
            {at + slot: why for at, step in parts.items() for slot, why in step.diverged.items()},
        )


class EnvGroup(ABC):
    """What an environment does depends on its own seeds and actions alone.

    Attributes:
        example: A single environment with the same spaces and metadata.
    """

    example: gymnasium.Env[Any, Any]

    @abstractmethod
    def reset(self, slots: Slots, seeds: Sequence[int | None]) -> GroupStep: ...

    @abstractmethod
    def step(self, slots: Slots, actions: NDArray[Any]) -> GroupStep:
        """The environments that are left out stay as they are."""

    def step_and_reset(
        self, slots: Slots, actions: NDArray[Any]
    ) -> tuple[GroupStep, GroupStep | None]:
        """A step, and the reset of those that it ends, if any. It is one request to a worker."""
        step = self.step(slots, actions)
        ended = slots[step.terminated | step.truncated]
        return step, self.reset(ended, [None] * len(ended)) if len(ended) else None

    @abstractmethod
    def render(self) -> list[Any]: ...

    @abstractmethod
    def close(self) -> None: ...


def _joined(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
