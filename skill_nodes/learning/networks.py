"""Building blocks of the learners' networks."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from skill_nodes.options.spec import ActionSpec

# Keeps an input that hardly varied in training from being blown up into noise.
_SMALLEST_SCALE = 1e-2


def mlp(inputs: int, hidden: Sequence[int], outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise((inputs, *hidden)):
        layers += [nn.Linear(before, after), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear((inputs, *hidden)[-1], outputs))


class Standardize(nn.Module):
    """Gives each input zero mean and unit spread. It is exported with the network."""

    mean: Tensor
    scale: Tensor

    def __init__(self, samples: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", samples.mean(0))
        self.register_buffer("scale", samples.std(0, correction=0).clamp_min(_SMALLEST_SCALE))

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs - self.mean) / self.scale

    def invert(self, standardized: Tensor) -> Tensor:
        return standardized * self.scale + self.mean


class Clip(nn.Module):
    """Keeps actions within the bounds of their spec."""

    low: Tensor
    high: Tensor

    def __init__(self, spec: ActionSpec) -> None:
        super().__init__()
        self.register_buffer("low", torch.tensor(spec.low, dtype=torch.float32))
        self.register_buffer("high", torch.tensor(spec.high, dtype=torch.float32))

    def forward(self, actions: Tensor) -> Tensor:
        return torch.minimum(torch.maximum(actions, self.low), self.high)
