"""Building blocks of the learners' networks."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from skill_nodes.options.spec import ActionSpec

# Keeps an input that hardly varied in training from being blown up into noise.
_SMALLEST_SCALE = 1e-2
_FURTHEST = 5.0
"""In standard deviations."""


def mlp(inputs: int, hidden: Sequence[int], outputs: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise((inputs, *hidden)):
        layers += [nn.Linear(before, after), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear((inputs, *hidden)[-1], outputs))


class Ensemble(nn.Module):
    """`count` networks of one shape, run as one batched product per layer.

    Maps `[batch, inputs]` to `[count, batch, outputs]`. Outputs start near zero.

    Args:
        layer_norm: Bounds what a network makes of inputs unlike any that it has seen.
        bfloat16: Train the hidden layers in that precision. Weights and outputs stay float32.
    """

    def __init__(
        self,
        count: int,
        inputs: int,
        hidden: Sequence[int],
        outputs: int,
        layer_norm: bool = False,
        bfloat16: bool = False,
    ) -> None:
        super().__init__()
        self._count, self._layer_norm, self._bfloat16 = count, layer_norm, bfloat16
        self._layers = []
        for index, (before, after) in enumerate(pairwise((inputs, *hidden, outputs))):
            bound = before**-0.5 * (0.1 if index == len(hidden) else 1)
            for name, rows in ((f"weight{index}", before), (f"bias{index}", 1)):
                values = torch.empty(count, rows, after).uniform_(-bound, bound)
                self.register_parameter(name, nn.Parameter(values))
            self._layers.append((f"weight{index}", f"bias{index}"))

    @property
    def last_bias(self) -> Tensor:
        bias: Tensor = getattr(self, self._layers[-1][1])
        return bias

    def forward(self, inputs: Tensor) -> Tensor:
        *hidden, head = [
            (getattr(self, bias), getattr(self, weight)) for weight, bias in self._layers
        ]
        values = inputs.expand(self._count, -1, -1)
        for bias, weight in hidden:
            if self._bfloat16 and self.training:
                bias, values, weight = bias.bfloat16(), values.bfloat16(), weight.bfloat16()
            values = torch.baddbmm(bias, values, weight)
            if self._layer_norm:
                values = functional.layer_norm(values, (int(values.shape[-1]),))
            values = values.relu_()
        return torch.baddbmm(head[0], values.float(), head[1])


class RunningStandardize(nn.Module):
    """Gives inputs that arrive over time zero mean and unit spread. Outliers are clipped."""

    count: Tensor
    mean: Tensor
    variance: Tensor
    scale: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))

    def observe(self, samples: Tensor) -> None:
        self.count += len(samples)
        share = len(samples) / int(self.count)
        shift = samples.mean(0) - self.mean
        self.mean += share * shift
        spread = (samples - self.mean).square().mean(0)
        self.variance = (1 - share) * (self.variance + (share * shift) ** 2) + share * spread
        self.scale = self.variance.sqrt().clamp_min(_SMALLEST_SCALE)

    def forward(self, inputs: Tensor) -> Tensor:
        return ((inputs - self.mean) / self.scale).clamp(-_FURTHEST, _FURTHEST)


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
