"""The first stages of a pretrained ResNet, frozen: for few demonstrations and no simulation.

They are built here from the weights' names, which timm and torchvision share. Neither library
imports beside a CPU build of torch unless torchvision comes from the same index.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import torch
from torch import Tensor, nn

from skill_nodes.errors import InputError, require_extra
from skill_nodes.files import read_file
from skill_nodes.learning.vision.images import ImageShape, image_shapes
from skill_nodes.options.spec import SkillSpec

_ARCHITECTURES = ("resnet18", "resnet34", "resnet50", "resnet101", "resnet152")
_FILES = _CONFIG, _WEIGHTS = "config.json", "model.safetensors"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_FEWEST_CELLS = 7
"""Along a side of the feature maps. A coarser one could not say where things are."""
_BATCH = 32


class _Preprocessing(msgspec.Struct):
    mean: tuple[float, float, float]
    std: tuple[float, float, float]


class _Description(msgspec.Struct):
    architecture: str
    pretrained_cfg: _Preprocessing


class Pretrained(nn.Module):
    """From raw images to feature maps. Those of a stack's frames lie side by side as channels.

    Args:
        source: A model's name on the Hugging Face hub, or a folder with its files.
        learner: For errors.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, source: str, spec: SkillSpec, learner: str) -> None:
        super().__init__()
        self._shapes = shapes = image_shapes(spec, learner)
        _require_pictures(spec, shapes)
        preprocessing, weights = _read(source)
        self.register_buffer("mean", 255 * torch.tensor(preprocessing.mean)[:, None, None])
        self.register_buffer("std", 255 * torch.tensor(preprocessing.std)[:, None, None])
        side = min(min(shape.height, shape.width) for shape in shapes.values())
        stages = max(sum(side >= _FEWEST_CELLS * stride for stride in (4, 8, 16, 32)), 1)
        try:
            self.layers = _resnet(weights, stages).eval().requires_grad_(False)
            self.layers(torch.zeros(1, 3, side, side))
        except (KeyError, ValueError, RuntimeError) as error:
            raise InputError(f"the weights of {source} are not a ResNet's ({error})") from error

    def train(self, mode: bool = True) -> "Pretrained":
        """It stays as it was trained, its batch statistics too."""
        return self

    def forward(self, name: str, images: Tensor) -> Tensor:
        frames, height, width, channels = self._shapes[name]
        pixels = images.reshape(-1, height, width, channels).permute(0, 3, 1, 2).float()
        maps: Tensor = self.layers((pixels - self.mean) / self.std)  # Grey serves as all three.
        return maps.reshape(-1, frames * int(maps.shape[1]), *map(int, maps.shape[2:]))

    @torch.no_grad()
    def to_store(self, name: str, frames: Tensor) -> Tensor:
        """What is kept in place of `frames`, so that each goes through the network once."""
        parts = (self(name, part.to(self.mean.device)) for part in frames.split(_BATCH))
        return torch.cat([part.half().cpu() for part in parts])


def shareable_name(source: str) -> str:
    """For a model, which must not tell where its maker keeps things."""
    return Path(source).resolve().name if source and Path(source).is_dir() else source


def _require_pictures(spec: SkillSpec, shapes: Mapping[str, ImageShape]) -> None:
    if not shapes:
        raise InputError(f"skill {spec.skill!r} sees no image; leave the setting encoder out")
    for name, shape in shapes.items():
        if spec.types[name].dtype != "uint8" or shape.channels not in (1, 3):
            raise InputError(
                f"a pretrained encoder takes RGB and grey images of uint8, but {name!r} is "
                f"{spec.types[name]}; drop it from `observe`, or leave the setting encoder out"
            )


def _read(source: str) -> tuple[_Preprocessing, dict[str, Tensor]]:
    require_extra("pretrained")
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    text = read_file(_locate(source, _CONFIG), 1 << 20)
    try:
        description = msgspec.json.decode(text, type=_Description)
    except msgspec.DecodeError as error:
        raise InputError(f"the {_CONFIG} of {source} is not in timm's format: {error}") from error
    if description.architecture not in _ARCHITECTURES:
        raise InputError(
            f"{source} is a {description.architecture}; the encoder must be one of "
            f"{', '.join(_ARCHITECTURES)}, such as timm/resnet18.a1_in1k"
        )
    try:
        return description.pretrained_cfg, load_file(_locate(source, _WEIGHTS))
    except (SafetensorError, OSError) as error:
        raise InputError(f"the {_WEIGHTS} of {source} is damaged: {error}") from error


def _locate(source: str, name: str) -> Path:
    if Path(source).is_dir():
        if not (path := Path(source, name)).is_file():
            raise InputError(
                f"{source} has no {name}; an encoder's folder needs {' and '.join(_FILES)}. "
                "Weights in any other format could run code, and are not read"
            )
        return path
    if not _HUB_NAME.fullmatch(source):
        raise InputError(
            f"the encoder {source!r} is neither a folder nor a name like timm/resnet18.a1_in1k"
        )
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, name))
    except Exception as error:  # The hub's errors and the network's share no narrower base.
        raise InputError(
            f"there is no folder {source}, and the Hugging Face hub gave no {name} for that name "
            f"({type(error).__name__}); check it, or put {' and '.join(_FILES)} into a folder"
        ) from error


class _Residual(nn.Module):
    def __init__(self, weights: Mapping[str, Tensor], block: str, stride: int) -> None:
        super().__init__()
        count = 3 if f"{block}.conv3.weight" in weights else 2
        strided, layers = count - 1, list[nn.Module]()  # The first that is 3 by 3.
        for n in range(1, count + 1):
            names = f"{block}.conv{n}", f"{block}.bn{n}"
            layers += _normalised(weights, *names, stride if n == strided else 1), nn.ReLU()
        self.branch, self.shortcut = nn.Sequential(*layers[:-1]), nn.Sequential()
        if f"{block}.downsample.0.weight" in weights:
            names = f"{block}.downsample.0", f"{block}.downsample.1"
            self.shortcut.append(_normalised(weights, *names, stride))

    def forward(self, maps: Tensor) -> Tensor:
        return torch.relu(self.branch(maps) + self.shortcut(maps))


def _resnet(weights: Mapping[str, Tensor], stages: int) -> nn.Sequential:
    layers = nn.Sequential(
        _normalised(weights, "conv1", "bn1", 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    )
    for stage in range(1, stages + 1):
        layers.append(_Residual(weights, f"layer{stage}.0", min(stage, 2)))
        block = 1
        while f"layer{stage}.{block}.conv1.weight" in weights:
            layers.append(_Residual(weights, f"layer{stage}.{block}", 1))
            block += 1
    return layers


def _normalised(weights: Mapping[str, Tensor], conv: str, norm: str, stride: int) -> Any:
    """The convolution `conv`, with the batch normalisation `norm` folded into it."""
    kernel = weights[f"{conv}.weight"].float()
    outputs, inputs, size, _ = kernel.shape
    mean, variance, scale, shift = (
        weights[f"{norm}.{part}"].float()
        for part in ("running_mean", "running_var", "weight", "bias")
    )
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2)
    layer.weight, layer.bias = nn.utils.fuse_conv_bn_weights(
        kernel, None, mean, variance, 1e-5, scale, shift
    )
    return layer
