"""What every method of discovery offers to the training loop, and to the export."""

import io
import math
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import msgspec
import numpy as np
import torch
from PIL.Image import Image

from skill_nodes.learning.common.progress import Progress
from skill_nodes.learning.diversity.config import DiscoveryConfig
from skill_nodes.learning.diversity.sketch import Landmark, Sketch

# Episodes that users run have smaller seeds than either of these.
_EVALUATION_SEEDS = 2**32
_PRACTICE_SEEDS = 2**40, 2**62

Chain: TypeAlias = list[tuple[Landmark, Any]]
"""Landmarks in order, each with a policy whose `network()` gives a module and inputs to check."""


@dataclass
class DiscoveryProgress(Progress):
    """Evaluation counts as neither steps nor episodes, and nothing is learned from it."""

    episodes: int = 0
    successes: int = 0


class DiscoveryLearner(ABC):
    """Finds skills for a sketch, an episode at a time. `run_training` drives it.

    Attributes:
        STEPS: The budget unless another is given.
        EPISODES: A published method stops after this many.
        memory: All that it has learned, as plain data and arrays.
    """

    STEPS: ClassVar[int]
    EPISODES: ClassVar[float] = math.inf
    memory: Any

    def __init__(self, sketch: Sketch, config: DiscoveryConfig) -> None:
        self.sketch, self.config, self.progress = sketch, config, DiscoveryProgress()
        self.total = self.STEPS if config.steps is None else config.steps
        self.recent: deque[bool] = deque(maxlen=100)
        self._since_evaluation: list[bool] = []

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

    @property
    def done(self) -> int:
        return self.progress.steps

    @property
    def stops_early(self) -> bool:
        """Whether the method has a stopping rule of its own, and that is met."""
        return self.progress.episodes >= self.EPISODES

    @property
    def finished(self) -> bool:
        """The latest chain is the one that is written, so an earlier success does not count."""
        target, history = self.config.target_success, self.progress.history
        good = target is not None and bool(history) and history[-1]["success"] >= target
        return good or self.stops_early or self.done >= self.total

    def advance(self) -> None:
        """Run one episode. Its random numbers depend on the seed and its number alone."""
        progress, began = self.progress, time.process_time()
        self.rng = np.random.default_rng([self.config.seed, progress.episodes])
        success = self._episode(int(self.rng.integers(*_PRACTICE_SEEDS)))
        progress.episodes, progress.successes = progress.episodes + 1, progress.successes + success
        progress.cpu_seconds += time.process_time() - began
        self.recent.append(success)
        self._since_evaluation.append(success)

    def success_rate(self, episodes: int) -> float:
        """Of the chain, with no exploring and no learning."""
        chain, seeds = self.chain(), range(_EVALUATION_SEEDS, _EVALUATION_SEEDS + episodes)
        return sum(self.succeeds(chain, seed) for seed in seeds) / episodes

    def evaluate(self) -> dict[str, float]:
        counts, outcomes = self.skill_counts().values(), self._since_evaluation
        # Until practice has succeeded once, it would be long episodes for nothing.
        episodes = self.config.evaluation_episodes if self.progress.successes else 0
        figures = {
            "success": self.success_rate(episodes) if episodes else 0.0,
            "training_success": sum(outcomes) / max(len(outcomes), 1),
            "landmarks_reached": sum(map(bool, counts)),
            "skills": sum(counts),
        }
        outcomes.clear()
        self.progress.record(figures)
        return figures

    def state(self) -> dict[str, Any]:
        return {"learner": {"progress": pack(self.progress), "memory": pack(self.memory)}}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.progress = unpack(state["learner"]["progress"], DiscoveryProgress)
        self.memory = unpack(state["learner"]["memory"], type(self.memory))


def pack(value: object) -> torch.Tensor:
    """As MessagePack, which a checkpoint holds as a tensor of bytes."""

    def write_array(array: Any) -> bytes:
        np.save(file := io.BytesIO(), array, allow_pickle=False)
        return file.getvalue()

    content = msgspec.msgpack.encode(value, enc_hook=write_array)
    return torch.frombuffer(bytearray(content), dtype=torch.uint8)


def unpack(content: torch.Tensor, kind: Any) -> Any:
    def read_array(_: type, saved: bytes) -> Any:
        return np.load(io.BytesIO(saved), allow_pickle=False)

    return msgspec.msgpack.decode(content.numpy().tobytes(), type=kind, dec_hook=read_array)
