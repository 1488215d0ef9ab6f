"""From images to a short vector of features. All of it is exported."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from skill_nodes.learning.vision.images import Images, ImageShape, cropped

_CHANNELS, _KEYPOINTS, _AMOUNTS = 32, 16, 16
_HIDDEN, _FEATURES = 128, 32
_DARK = 8.0
"""In grey levels. It keeps a dark image's noise from being magnified without bound."""
_FURTHEST = 5.0
"""Of a depth from the usual one, in units of the usual spread."""


class Augmentation(NamedTuple):
    """
    Attributes:
        shift: The furthest, as a share of an image's side.
        noise: The largest standard deviation of a pixel's, as a share of white.
    """

    shift: float
    noise: float


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, min(size // 2, 1), bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class SmallTrunk(nn.Module):
    """From raw images to feature maps, in few enough operations to be trained on a CPU.

    Each channel of a `uint8` image is divided by its own mean, so the brightness and the colour of
    the light have no effect. Any other image is a depth, which is scaled as `sample` suggests.
    """

    middle: Tensor
    spread: Tensor

    def __init__(self, shape: ImageShape, sample: Tensor, augmentation: Augmentation) -> None:
        super().__init__()
        self._shape, self._lit = shape, sample.dtype == torch.uint8
        shift, self._noise = augmentation
        self._margins = int(shift * shape.height), int(shift * shape.width)
        if not self._lit:
            values = sample.float().flatten()
            readings = values[values != 0] if values.any() else values  # A depth of 0 is none.
            self.register_buffer("middle", readings.median())
            self.register_buffer("spread", (readings - self.middle).abs().mean().clamp_min(1e-3))
        self.layers = nn.Sequential(
            _convolution(shape.frames * shape.channels, _CHANNELS // 2, 6, stride=4),
            _convolution(_CHANNELS // 2, _CHANNELS, 3, stride=2),
            _convolution(_CHANNELS, _CHANNELS, 3),
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: Tensor) -> Tensor:
        kept = cropped(images.reshape(-1, *self._shape), self._margins, self.training)
        # Channels stay last in memory, where convolutions on a CPU are quickest.
        pixels = kept.permute(0, 2, 3, 1, 4).flatten(3).float()
        if self._lit:
            pixels = self._relative(pixels)
        else:
            pixels = ((pixels - self.middle) / self.spread).clamp(-_FURTHEST, _FURTHEST)
        maps: Tensor = self.layers(pixels.permute(0, 3, 1, 2))
        return maps

    def _relative(self, pixels: Tensor) -> Tensor:
        """Arithmetic along whole rows is several times quicker than along three channels."""
        _, height, width, channels = map(int, pixels.shape)
        rows = pixels.flatten(2)
        means = rows.mean(1).reshape(-1, width, channels).mean(1).repeat(1, width)[:, None]
        if not self.training:
            return (rows / (means + _DARK) - 1).reshape(-1, height, width, channels)
        # One pattern serves a whole batch, since drawing it takes longer than all the rest.
        amounts = 255 * self._noise * torch.rand_like(rows[:, :1, :1])
        rows.addcmul_(amounts, torch.randn_like(rows[0])).mul_(1 / (means + _DARK)).sub_(1)
        return rows.view_as(pixels)


class Adapter(nn.Module):
    """From the feature maps of a pretrained network to those that the skill needs."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _convolution(channels, _CHANNELS, 1), _convolution(_CHANNELS, _CHANNELS, 3)
        )

    def forward(self, maps: Tensor) -> Tensor:
        adapted: Tensor = self.layers(maps.float())
        return adapted


def cell_places(maps: Tensor) -> Tensor:
    """The row and the column of each cell of feature `maps`, from -1 to 1."""
    sides = (torch.linspace(-1, 1, int(side)) for side in maps.shape[2:])
    return torch.stack(torch.meshgrid(*sides, indexing="ij"), 2).flatten(0, 1)


def soft_argmax(scores: Tensor, places: Tensor) -> Tensor:
    """Where `scores` [batch, channels, cells] peak, to a small fraction of a cell."""
    return (scores.softmax(2) @ places).flatten(1)


class Keypoints(nn.Module):
    """Reads out maps like `sample`: where some things are, and how much there is of others."""

    grid: Tensor
    size = 2 * _KEYPOINTS + _AMOUNTS

    def __init__(self, sample: Tensor) -> None:
        super().__init__()
        self.scores = nn.Linear(sample.shape[1], _KEYPOINTS + _AMOUNTS)
        self.register_buffer("grid", cell_places(sample))

    def forward(self, maps: Tensor) -> Tensor:
        scores = self.scores(maps.permute(0, 2, 3, 1).flatten(1, 2)).transpose(1, 2)
        where, what = scores[:, :_KEYPOINTS], scores[:, _KEYPOINTS:]
        return torch.cat((soft_argmax(where, self.grid), what.relu().mean(2)), 1)


class ImageEncoder(nn.Module):
    """Joins what all cameras show. Those of one shape and dtype share their weights.

    Args:
        sample: Some inputs.
        make_trunk: For the name of one of those, what turns it into feature maps.
        estimates: How many features it has besides the usual, and before them.
    """

    def __init__(
        self, sample: Images, make_trunk: Callable[[str], nn.Module], estimates: int
    ) -> None:
        super().__init__()
        alike: dict[object, list[str]] = {}
        for name, images in sample.items():
            alike.setdefault((images.shape, images.dtype), []).append(name)
        self._groups: Sequence[list[str]] = list(alike.values())
        self.readers = nn.ModuleList()
        for name, *_ in self._groups:
            trunk = make_trunk(name).eval()
            self.readers.append(nn.Sequential(trunk, Keypoints(trunk(sample[name][:1]))))
        points, self.size = len(sample) * Keypoints.size, estimates + _FEATURES
        # Its scale and shift stay at 1 and 0. Without them it could not be exported.
        self.normalise = nn.BatchNorm1d(points).requires_grad_(False)
        self.hidden = nn.Sequential(nn.Linear(points, _HIDDEN), nn.SiLU())
        self.output = nn.Linear(points + _HIDDEN, self.size)
        self.output.weight.data *= 0.1

    def forward(self, images: Images) -> Tensor:
        points = [
            reader(torch.stack([images[name] for name in names], 1).flatten(0, 1)).reshape(
                -1, len(names) * Keypoints.size
            )
            for names, reader in zip(self._groups, self.readers, strict=True)
        ]
        normalised = self.normalise(torch.cat(points, 1))
        features: Tensor = self.output(torch.cat((normalised, self.hidden(normalised)), 1))
        return features
