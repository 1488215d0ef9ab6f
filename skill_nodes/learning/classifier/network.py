"""The success classifier: cloning's encoders, and a head with one logit."""

import torch
from torch import Tensor, nn

from skill_nodes.learning.classifier.config import ClassifierConfig
from skill_nodes.learning.cloning.encoding import VectorEncoder
from skill_nodes.learning.cloning.examples import Examples
from skill_nodes.learning.common.networks import mlp
from skill_nodes.learning.vision.encoder import Augmentation, ImageEncoder, SmallTrunk
from skill_nodes.learning.vision.images import image_shapes
from skill_nodes.options.spec import SkillSpec


class SuccessNetwork(nn.Module):
    """Raw observations in, the logit of success out. `sample` sets the scales of the inputs."""

    def __init__(self, spec: SkillSpec, sample: Examples, config: ClassifierConfig) -> None:
        super().__init__()
        self.encoder, self.sight = VectorEncoder(spec, sample), None
        if shapes := image_shapes(spec, config.algo):
            augmentation = Augmentation(config.image_shift, config.image_noise)

            def make_trunk(name: str) -> nn.Module:
                return SmallTrunk(shapes[name], sample.images[name], augmentation)

            self.sight = ImageEncoder(sample.images, make_trunk, 0)
        size = self.encoder.size + (self.sight.size if self.sight else 0)
        self.head = mlp(size, config.hidden, 1)

    def forward(self, observation: Tensor, **images: Tensor) -> Tensor:
        features = [self.encoder(observation)] if self.encoder.size else []
        features += [self.sight(images)] if self.sight else []
        logits: Tensor = self.head(torch.cat(features, 1))
        return logits[:, 0]
