"""Muon (Jordan et al., 2024): momentum, with every direction of a matrix's step made equally long.

torch's own takes no convolutions, and computes in bfloat16, which most CPUs only emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _WEIGHT_DECAY = 0.9, 0.05
_QUINTIC, _ITERATIONS = (3.4445, -4.775, 2.0315), 5


class Muon(torch.optim.Optimizer):
    """For the weights of hidden layers. On a CPU an update costs little more than Adam's."""

    def __init__(self, weights: Iterable[Tensor], lr: float) -> None:
        super().__init__(weights, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if (state := self.state[weight]).get("momentum") is None:
                    state["momentum"] = torch.zeros_like(weight)
                ahead = weight.grad.lerp(
                    state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM
                )
                step = _orthogonalised(ahead.flatten(1))
                length = group["lr"] * max(1, step.shape[0] / step.shape[1]) ** 0.5
                weight.mul_(1 - group["lr"] * _WEIGHT_DECAY)
                weight.sub_(step.reshape(weight.shape), alpha=length)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """With all singular values near 1, by a Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
