"""Gives a learner that sees images its encoder. Rewards alone would teach one far too slowly."""

from pathlib import Path

import torch
from torch import Tensor, nn

from skill_nodes.errors import InputError
from skill_nodes.learning.cloning.config import CloningConfig
from skill_nodes.learning.cloning.trainer import CloningTrainer
from skill_nodes.learning.common.config import LearningTask, resolve
from skill_nodes.learning.common.export import trace_encoder
from skill_nodes.learning.common.inputs import TrainingInputs
from skill_nodes.learning.reinforcement.config import ReinforcementConfig
from skill_nodes.learning.vision.encoder import cell_places, soft_argmax
from skill_nodes.learning.vision.frozen import FrozenEncoder
from skill_nodes.learning.vision.images import Images, image_shapes, noise_images
from skill_nodes.learning.vision.pretrained import Pretrained
from skill_nodes.progress import ProgressBar


def find_encoder(
    task: LearningTask, config: ReinforcementConfig, inputs: TrainingInputs, folder: Path
) -> FrozenEncoder | None:
    """That of the model to start from, or else of a clone of the bags, or else the pretrained one.

    Args:
        folder: Where the bags are unpacked.
    """
    spec = task.skill.spec
    if not (image_shapes(spec, config.algo) or config.encoder):
        return None
    if inputs.teacher and spec.arrays:
        if config.encoder:
            raise InputError("--start-from brings its own encoder; leave the setting encoder out")
        inputs.teacher.prepare(spec)
        return FrozenEncoder.of_model(inputs.teacher.content, spec)
    if inputs.bags:
        network = _cloned(task, config, inputs, folder)
    elif config.encoder:
        network = _Places(Pretrained(config.encoder, spec, config.algo))
    else:
        raise InputError(
            f"skill {spec.skill!r} sees images, and {config.algo} does not learn an encoder for "
            "them from rewards; give --bags or --start-from, or use a pretrained one with "
            "--set encoder=timm/resnet18.a1_in1k"
        )
    return FrozenEncoder(trace_encoder(network, noise_images(spec, 1)), spec)


def _cloned(
    task: LearningTask, config: ReinforcementConfig, inputs: TrainingInputs, folder: Path
) -> nn.Module:
    cloning = CloningConfig(seed=config.seed, device=config.device, encoder=config.encoder)
    trainer = CloningTrainer(task.skill, resolve(cloning, task), inputs, folder)
    with ProgressBar(f"encoder for {task.skill.name}", trainer.total, "update") as bar:
        while not trainer.finished:
            trainer.advance()
            bar.advance(trainer.done - bar.done)
    trainer.evaluate()  # It stops if the loss has diverged.
    return trainer.product().network


class _Places(nn.Module):
    """Where each of a pretrained network's features is. No data could teach a better readout."""

    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__()
        self.pretrained = pretrained

    def see(self, images: Images) -> Tensor:
        maps = (self.pretrained(name, frames) for name, frames in images.items())
        return torch.cat([soft_argmax(each.flatten(2), cell_places(each)) for each in maps], 1)
