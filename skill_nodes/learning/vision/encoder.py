"""From raw images to a short vector of features. All of it is exported."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from skill_nodes.learning.vision.images import Images, ImageShape, cropped, random_gains

_STRIDE = 4
_CHANNELS, _KEYPOINTS = 16, 16
_HIDDEN, _FEATURES = 128, 32
_FURTHEST = 5.0
"""Of a depth from the usual one, in units of the usual spread."""


@dataclass(frozen=True)
class Augmentation:
    """
    Attributes:
        shift: The furthest, as a share of an image's side.
        color_jitter: The largest change of brightness, as a share.
    """

    shift: float
    color_jitter: float


class SmallTrunk(nn.Module):
    """From one camera's raw images to feature maps, with few enough operations for a CPU.

    Args:
        sample: Some of those images.
    """

    middle: Tensor
    spread: Tensor

    def __init__(self, shape: ImageShape, sample: Tensor, augmentation: Augmentation) -> None:
        super().__init__()
        self._shape, self._lit = shape, sample.dtype == torch.uint8
        self._jitter = augmentation.color_jitter * self._lit
        self._margins = (
            int(augmentation.shift * shape.height),
            int(augmentation.shift * shape.width),
        )
        values = sample.float().flatten()
        readings = values[values != 0] if values.any() else values  # A depth of 0 is none.
        self.register_buffer("middle", readings.median())
        self.register_buffer("spread", (readings - self.middle).abs().mean().clamp_min(1e-3))
        self.layers = nn.Sequential(
            nn.Conv2d(
                shape.frames * shape.channels, _CHANNELS, _STRIDE + 2, _STRIDE, 1, bias=False
            ),
            nn.BatchNorm2d(_CHANNELS),
            nn.ReLU(inplace=True),
            nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=1, bias=False),
            nn.BatchNorm2d(_CHANNELS),
            nn.ReLU(inplace=True),
        )

    def forward(self, images: Tensor) -> Tensor:
        frames, _, _, channels = self._shape
        kept = cropped(images.reshape(-1, *self._shape), self._margins, self.training)
        # Channels stay last in memory, where convolutions on a CPU are quickest.
        planes = kept.permute(0, 2, 3, 1, 4).flatten(3).permute(0, 3, 1, 2).float()
        if self.training and self._jitter:
            gains = random_gains(len(planes), channels, self._jitter, planes.device)
            planes *= gains.repeat(1, frames)[:, :, None, None]
        planes = (planes - self.middle) / self.spread
        maps: Tensor = self.layers(planes if self._lit else planes.clamp(-_FURTHEST, _FURTHEST))
        return maps


class Keypoints(nn.Module):
    """A spatial soft-argmax: where in feature maps things are, to a small fraction of a cell."""

    grid: Tensor
    size = 2 * _KEYPOINTS + _CHANNELS

    def __init__(self, channels: int, height: int, width: int) -> None:
        super().__init__()
        self.scores = nn.Linear(channels, _KEYPOINTS + _CHANNELS)
        places = torch.cartesian_prod(torch.linspace(-1, 1, height), torch.linspace(-1, 1, width))
        self.register_buffer("grid", places)

    def forward(self, maps: Tensor) -> Tensor:
        scores = self.scores(maps.permute(0, 2, 3, 1).flatten(1, 2)).transpose(1, 2)
        where, what = scores.split((_KEYPOINTS, _CHANNELS), 1)
        return torch.cat(((where.softmax(2) @ self.grid).flatten(1), what.relu().mean(2)), 1)


class ImageEncoder(nn.Module):
    """Joins what all cameras show, and estimates from it what a teacher knows.

    Args:
        trunks: For each image, what gives its feature maps.
        sample: Some inputs of each of those.
        privileged: How many values it estimates. They come first among its features.
    """

    def __init__(self, trunks: dict[str, nn.Module], sample: Images, privileged: int) -> None:
        super().__init__()
        self._names, self.trunks = list(trunks), nn.ModuleList(trunks.values())
        with torch.no_grad():
            maps = [trunk.eval()(sample[name][:1]) for name, trunk in trunks.items()]
        self.keypoints = nn.ModuleList(Keypoints(*each.shape[1:]) for each in maps)
        points, self.size = len(trunks) * Keypoints.size, privileged + _FEATURES
        self.normalise = nn.BatchNorm1d(points, affine=False)
        self.direct = nn.Linear(points, self.size)
        self.bent = nn.Sequential(
            nn.Linear(points, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, self.size)
        )

    def forward(self, images: Images) -> Tensor:
        cameras = zip(self._names, self.trunks, self.keypoints, strict=True)
        points = [keypoints(trunk(images[name])) for name, trunk, keypoints in cameras]
        normalised = self.normalise(torch.cat(points, 1))
        features: Tensor = self.direct(normalised) + self.bent(normalised)
        return features
