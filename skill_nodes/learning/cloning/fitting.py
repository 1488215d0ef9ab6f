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
from skill_nodes.learning.common.muon import Muon
from skill_nodes.learning.common.settings import use_device
from skill_nodes.learning.vision.encoder import Adapter, Augmentation, ImageEncoder, SmallTrunk
from skill_nodes.learning.vision.images import image_shapes, noise_images
from skill_nodes.learning.vision.pretrained import Pretrained
from skill_nodes.options.model_inputs import JOINED
from skill_nodes.options.spec import SkillSpec

_SCALING_EXAMPLES = 16_384
_LOSS_EXAMPLES = 2048
_IMAGE_EXAMPLES = 256
"""As many are in memory at once."""
_PARITY_IMAGES = 64
_WEIGHT_DECAY = 4.0
"""Per unit of the network's `residual`."""
_MUON_RATE = 6.0
"""In learning rates."""


class Fitting:
    """The first `examples` set the scales of the inputs and the actions.

    Args:
        pretrained: The one whose results `examples` hold in place of images, if any.

    Attributes:
        network: Ready to act, except during an update.
    """

    def __init__(
        self,
        spec: SkillSpec,
        config: CloningConfig,
        examples: ExampleSet,
        pretrained: Pretrained | None = None,
    ) -> None:
        self._spec, self._config, self._device = spec, config, use_device(config.device)
        self._most = _IMAGE_EXAMPLES if spec.arrays else _LOSS_EXAMPLES
        torch.manual_seed(config.seed)
        sample = examples.sample(_SCALING_EXAMPLES, images=False)
        sight = _image_encoder(spec, config, examples.sample(self._most)) if spec.arrays else None
        network = ClonedSkill(spec, sample, config.hidden, config.modes, sight, pretrained)
        self.network = network.to(self._device).eval()
        # With Muon an image policy's errors fall about twice as quickly.
        hidden = network.hidden_weights() if sight else []
        learned = (each for each in network.parameters() if each.requires_grad)
        others = [each for each in learned if not any(each is x for x in hidden)]
        self._optimizer = torch.optim.AdamW(others, config.learning_rate, fused=True)
        self._muon = Muon(hidden, config.learning_rate) if hidden else None

    def update(self, examples: ExampleSet, rng: np.random.Generator, share_done: float) -> None:
        """One gradient step, which is smaller as `share_done` of the training nears 1."""
        rate = (1 + math.cos(math.pi * share_done)) / 2 * self._config.learning_rate
        decay = 0.0 if self._muon else _WEIGHT_DECAY * self.network.residual.item()
        batch = examples.draw(self._config.batch_size, rng).to(self._device)
        self.network.zero_grad()
        self.network.train().loss(batch).backward()
        self._optimizer.param_groups[0].update(lr=rate, weight_decay=decay)
        self._optimizer.step()
        if self._muon:
            self._muon.param_groups[0].update(lr=_MUON_RATE * rate)
            self._muon.step()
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
        sample = examples.sample(_PARITY_IMAGES if self._spec.arrays else PARITY_SAMPLES)
        if self.network.pretrained:
            sample = sample._replace(images=noise_images(self._spec, len(sample.observations)))
        sample = self.network.cpu().decisive(sample)
        return {JOINED: sample.observations, **sample.images}

    def state(self) -> dict[str, Any]:
        state = {"network": self.network.state_dict(), "optimizer": self._optimizer.state_dict()}
        return state | ({"muon": self._muon.state_dict()} if self._muon else {})

    def restore(self, state: Mapping[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self._optimizer.load_state_dict(state["optimizer"])
        if self._muon:
            self._muon.load_state_dict(state["muon"])

    def _loss(self, examples: Examples) -> float:
        """A loss that draws noise draws the same each time, and takes none from the training."""
        with torch.random.fork_rng(devices=()):
            torch.default_generator.manual_seed(0)
            return self.network.loss(examples.to(self._device)).item()


def _image_encoder(spec: SkillSpec, config: CloningConfig, sample: Examples) -> ImageEncoder:
    shapes = image_shapes(spec, config.algo)
    augmentation = Augmentation(config.image_shift, config.image_noise)

    def make_trunk(name: str) -> torch.nn.Module:
        if config.encoder:
            return Adapter(sample.images[name].shape[1])
        return SmallTrunk(shapes[name], sample.images[name], augmentation)

    return ImageEncoder(sample.images, make_trunk, sample.privileged.shape[1])
