"""A success classifier's training, as the loop drives it."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from skill_nodes.errors import FaultError, InputError
from skill_nodes.learning.classifier.config import ClassifierConfig
from skill_nodes.learning.classifier.marks import MarkedEpisode, MarkedEpisodes
from skill_nodes.learning.classifier.network import SuccessNetwork
from skill_nodes.learning.classifier.threshold import RatedEpisode, choose_threshold, count_errors
from skill_nodes.learning.classifier.view import image_steps
from skill_nodes.learning.cloning.trainer import CloningProgress
from skill_nodes.learning.common.export import export_classifier
from skill_nodes.learning.common.inputs import TrainingInputs
from skill_nodes.learning.common.progress import Product
from skill_nodes.learning.common.settings import use_device
from skill_nodes.learning.common.tables import Indices
from skill_nodes.learning.vision.images import image_shapes
from skill_nodes.options import Skill
from skill_nodes.options.model_inputs import JOINED
from skill_nodes.policies.classifier import prepare_view

_UPDATES_PER_ROUND = 50
_AT_ONCE = 256
"""So many examples are in memory."""
_WEIGHT_DECAY = 0.1


class _Batches:
    """Half positives, a quarter the ends of failures, and a quarter any negatives.

    The ends of failures are the near misses. Without their share, whatever shows that a run is
    over would pass for success.
    """

    def __init__(self, episodes: Sequence[MarkedEpisode]) -> None:
        self._pools = (
            np.concatenate([each.ends for each in episodes if each.success]),
            np.concatenate([each.ends for each in episodes if not each.success]),
            np.concatenate([each.negatives for each in episodes]),
        )

    def draw(self, size: int, rng: np.random.Generator) -> Indices:
        """The positives are the first `size // 2`."""
        counts = size // 2, size // 4, size - size // 2 - size // 4
        return np.concatenate([*map(rng.choice, self._pools, counts)])

    def sample(self) -> Indices:
        """The same each time."""
        return self.draw(_AT_ONCE, np.random.default_rng(0))


class ClassifierTrainer:
    """Learns from the runs of `skill`, which is prepared and has the classifier's view.

    Args:
        folder: Where the examples wait on disk.
    """

    recent = ()

    def __init__(
        self, skill: Skill, config: ClassifierConfig, inputs: TrainingInputs, folder: Path
    ) -> None:
        if not inputs.bags:
            raise InputError("a classifier needs --bags DIR, with successful and failed episodes")
        image_shapes(skill.spec, config.algo)  # Refuse before the bags are read.
        self._skill, self.config, self.total = skill, config, config.updates
        self._device, self._rng = use_device(config.device), np.random.default_rng(config.seed)
        self._marked = MarkedEpisodes(inputs.runs(skill, rewards=False), skill.spec, config, folder)
        self._batches, self.recorded_steps = _Batches(self._marked.training), self._marked.steps
        self.progress = CloningProgress(steps=self.recorded_steps)
        torch.manual_seed(config.seed)
        examples, training = self._marked.examples, self._marked.training
        network = SuccessNetwork(skill.spec, examples.take(self._batches.sample()), config)
        for rows in (np.append(each.before, each.ends) for each in training):
            network.encoder.cover(examples.take(rows, images=False).observations)
        self._network = network.to(self._device).eval()
        self._optimizer = torch.optim.AdamW(
            network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True
        )

    @property
    def done(self) -> int:
        return self.progress.updates

    @property
    def finished(self) -> bool:
        return self.done >= self.total

    def advance(self) -> None:
        config, began = self.config, time.process_time()
        until_evaluation = config.evaluate_every - self.done % config.evaluate_every
        self._network.train()
        for _ in range(min(_UPDATES_PER_ROUND, until_evaluation, self.total - self.done)):
            annealed = (1 + math.cos(math.pi * self.done / self.total)) / 2
            self._optimizer.param_groups[0].update(lr=annealed * config.learning_rate)
            self._optimizer.zero_grad()
            self._loss(self._batches.draw(config.batch_size, self._rng)).backward()
            self._optimizer.step()
            self.progress.updates += 1
        self._network.eval()
        self.progress.cpu_seconds += time.process_time() - began

    @torch.no_grad()
    def evaluate(self) -> dict[str, float]:
        losses = {
            "training_loss": self._loss(self._batches.sample()).item(),
            "validation_loss": self._loss(_Batches(self._marked.calibration).sample()).item(),
        }
        if not math.isfinite(sum(losses.values())):
            raise FaultError("the loss diverged; lower learning_rate")
        self.progress.record({"updates": self.done, **losses})
        return self.progress.history[-1]

    def product(self) -> Product:
        marked, losses = self._marked, self.progress.history[-1]
        threshold = choose_threshold([*map(self._rated, marked.calibration)])
        figures = {
            "observes": list(self._skill.spec.types),
            "training_episodes": len(marked.training),
            "validation_episodes": len(marked.calibration),
            "episodes_left_out": marked.left_out,
            "updates": self.done,
            "training_loss": losses["training_loss"],
            "validation_loss": losses["validation_loss"],
            "training_cpu_seconds": self.progress.cpu_seconds,
            "threshold": threshold,
            **count_errors([*map(self._rated, marked.test)], threshold),
        }
        sample = marked.examples.take(self._batches.sample())
        samples = {JOINED: sample.observations, **sample.images}
        return Product(self._network.cpu(), samples, figures, {})

    def export(self, product: Product, out: Path, provenance: Mapping[str, Any]) -> float:
        """As `export_skill`."""
        skill, view = self._skill, self._skill.subtask.observe
        spec = prepare_view(skill.name, view, skill.world)
        steps, threshold = image_steps(view, list(spec.types)), product.figures["threshold"]
        network, samples, *_ = product
        return export_classifier(network, spec, out, samples, provenance, steps, threshold)

    def state(self) -> dict[str, Any]:
        return {
            "network": self._network.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            "progress": asdict(self.progress),
            "generators": (self._rng.bit_generator.state, torch.get_rng_state()),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.progress = CloningProgress(**state["progress"])
        self._network.load_state_dict(state["network"])
        self._optimizer.load_state_dict(state["optimizer"])
        self._rng.bit_generator.state, torch_state = state["generators"]
        torch.set_rng_state(torch_state)

    def close(self) -> None:
        """Nothing is held open."""

    def _logits(self, rows: Indices) -> Tensor:
        examples = self._marked.examples.take(rows).to(self._device)
        logits: Tensor = self._network(examples.observations, **examples.images)
        return logits

    def _loss(self, batch: Indices) -> Tensor:
        labels = torch.arange(len(batch), device=self._device) < len(batch) // 2
        return functional.binary_cross_entropy_with_logits(self._logits(batch), labels.float())

    @torch.no_grad()
    def _rated(self, episode: MarkedEpisode) -> RatedEpisode:
        rows = episode.negatives
        pieces = np.array_split(rows, math.ceil(len(rows) / _AT_ONCE))
        highest = max(self._logits(piece).max().item() for piece in pieces)
        return RatedEpisode(episode, highest, self._logits(episode.ends[-1:]).item())
