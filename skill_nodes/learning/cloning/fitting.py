"""A clone and its optimiser, for every method that learns from labelled examples."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skill_nodes.errors import FaultError
from skill_nodes.learning.cloning.config import CloningConfig
from skill_nodes.learning.cloning.example_store import ExampleSet, ExampleStore
from skill_nodes.learning.cloning.examples import Examples
from skill_nodes.learning.cloning.network import ClonedSkill
from skill_nodes.learning.common.export import PARITY_SAMPLES
from skill_nodes.learning.common.settings import use_device
from skill_nodes.learning.vision.encoder import Augmentation, ImageEncoder, SmallTrunk
from skill_nodes.learning.vision.images import image_shapes
from skill_nodes.options.model_inputs import JOINED
from skill_nodes.options.spec import SkillSpec

_SCALING_EXAMPLES = 16_384
_LOSS_EXAMPLES = 2048
_IMAGE_EXAMPLES = 256
"""As many are in memory at once."""
_WEIGHT_DECAY = 4.0
"""Per unit of the network's `residual`."""


class Fitting:
    """The first `examples` set the scales of the inputs and the actions.

    Attributes:
        network: Ready to act, except during an update.
    """

    def __init__(self, spec: SkillSpec, config: CloningConfig, examples: ExampleSet) -> None:
        self._config, self._device = config, use_device(config.device)
        self._most = _IMAGE_EXAMPLES if spec.arrays else _LOSS_EXAMPLES
        torch.manual_seed(config.seed)
        sample = examples.sample(_SCALING_EXAMPLES, images=False)
        sight = _image_encoder(spec, config, examples.sample(self._most)) if spec.arrays else None
        network = ClonedSkill(spec, sample, config.hidden, config.modes, sight)
        self.network = network.to(self._device).eval()
        self._optimizer = torch.optim.AdamW(network.parameters(), config.learning_rate, fused=True)

    def update(self, examples: ExampleSet, rng: np.random.Generator, share_done: float) -> None:
        """One gradient step, which is smaller as `share_done` of the training nears 1."""
        annealed = (1 + math.cos(math.pi * share_done)) / 2
        self._optimizer.param_groups[0].update(
            lr=annealed * self._config.learning_rate,
            weight_decay=_WEIGHT_DECAY * self.network.residual.item(),
        )
        batch = examples.draw(self._config.batch_size, rng).to(self._device)
        self._optimizer.zero_grad()
        self.network.train().loss(batch).backward()
        self._optimizer.step()
        self.network.eval()

    @torch.no_grad()
    def losses(self, store: ExampleStore) -> dict[str, float]:
        sets = {"training_loss": store.training, "validation_loss": store.validation}
        losses = {name: self._loss(self.sample(each)) for name, each in sets.items() if each}
        if not math.isfinite(sum(losses.values())):
            raise FaultError("the loss diverged; lower learning_rate")
        return losses

    def sample(self, examples: ExampleSet) -> Examples:
        """As many as suit one pass of the network."""
        return examples.sample(self._most)

    def export_samples(self, examples: ExampleSet) -> dict[str, Tensor]:
        """The inputs on which a file must match the network, which this moves to the CPU."""
        sample = self.network.cpu().decisive(examples.sample(min(PARITY_SAMPLES, self._most)))
        return {JOINED: sample.observations, **sample.images}

    def state(self) -> dict[str, Any]:
        return {"network": self.network.state_dict(), "optimizer": self._optimizer.state_dict()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self._optimizer.load_state_dict(state["optimizer"])

    def _loss(self, examples: Examples) -> float:
        """A loss that draws noise draws the same each time, and takes none from the training."""
        with torch.random.fork_rng(devices=()):
            torch.default_generator.manual_seed(0)
            return self.network.loss(examples.to(self._device)).item()


def _image_encoder(spec: SkillSpec, config: CloningConfig, sample: Examples) -> ImageEncoder:
    augmentation = Augmentation(config.image_shift, config.color_jitter)
    trunks: dict[str, torch.nn.Module] = {
        name: SmallTrunk(shape, sample.images[name], augmentation)
        for name, shape in image_shapes(spec, config.algo).items()
    }
    return ImageEncoder(trunks, sample.images, sample.privileged.shape[1])
