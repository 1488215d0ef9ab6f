"""What every method of discovery offers."""

import io
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, TypeAlias

import msgspec
import numpy as np
from PIL.Image import Image
from torch import Tensor, nn

from skill_nodes.learning.common.progress import Progress
from skill_nodes.learning.diversity.config import DiscoveryConfig
from skill_nodes.learning.diversity.sketch import Landmark, Sketch

# Episodes that users run have smaller seeds than either of these.
_EVALUATION_SEEDS = 2**32
_PRACTICE_SEEDS = 2**40, 2**62


class ExportablePolicy(Protocol):
    def network(self) -> tuple[nn.Module, Tensor]:
        """What to export, and observations on which to check the file."""


Chain: TypeAlias = list[tuple[Landmark, Any]]
"""Landmarks in the order in which to reach them, each with its `ExportablePolicy`."""


@dataclass
class DiscoveryProgress(Progress):
    """Evaluation counts as neither steps nor episodes, and nothing is learned from it."""

    episodes: int = 0
    successes: int = 0


class DiscoveryLearner(ABC):
    """Finds skills for a sketch, an episode at a time.

    Attributes:
        memory: All that it has learned, as plain data and arrays.
    """

    STEPS: ClassVar[int]
    """The budget unless another is given."""
    memory: Any

    def __init__(self, sketch: Sketch, config: DiscoveryConfig) -> None:
        self.sketch, self.config = sketch, config
        self.progress = DiscoveryProgress()

    @property
    def finished(self) -> bool:
        """Whether the method has a rule for stopping that is met."""
        return False

    def practise(self) -> None:
        """Run one episode. Its random numbers depend on the seed and its number alone."""
        self.rng = np.random.default_rng([self.config.seed, self.progress.episodes])
        self.progress.successes += self._episode(int(self.rng.integers(*_PRACTICE_SEEDS)))
        self.progress.episodes += 1

    def evaluate(self, episodes: int) -> float:
        """The share of episodes in which the chain succeeds, with no exploring and no learning."""
        chain = self.chain()
        seeds = range(_EVALUATION_SEEDS, _EVALUATION_SEEDS + episodes)
        return sum(self.succeeds(chain, seed) for seed in seeds) / episodes

    @abstractmethod
    def chain(self) -> Chain:
        """The skills that the meta-controller would pick now."""

    @abstractmethod
    def succeeds(self, chain: Chain, seed: int) -> bool:
        """Run `chain` as a procedure would."""

    @abstractmethod
    def skill_counts(self) -> dict[str, int]:
        """How many different ways it has of reaching each landmark."""

    @abstractmethod
    def picture(self) -> Image:
        """Where each skill ends."""

    @abstractmethod
    def _episode(self, seed: int) -> bool:
        """Practise, count the steps, and tell whether the task was achieved."""

    def save(self) -> dict[str, bytes]:
        return {"progress": pack(self.progress), "memory": pack(self.memory)}

    def restore(self, state: dict[str, bytes]) -> None:
        self.progress = unpack(state["progress"], DiscoveryProgress)
        self.memory = unpack(state["memory"], type(self.memory))


def pack(value: object) -> bytes:
    def write_array(array: Any) -> bytes:
        np.save(file := io.BytesIO(), array, allow_pickle=False)
        return file.getvalue()

    return msgspec.msgpack.encode(value, enc_hook=write_array)


def unpack(content: bytes, kind: Any) -> Any:
    def read_array(_: type, saved: bytes) -> Any:
        return np.load(io.BytesIO(saved), allow_pickle=False)

    return msgspec.msgpack.decode(content, type=kind, dec_hook=read_array)
