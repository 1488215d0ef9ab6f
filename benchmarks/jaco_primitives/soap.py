"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each matrix's gradients.

A torque policy needs a much closer fit than Adam gives a small network in a few minutes.
"""

import torch

MOMENTUM, MEMORY = 0.95, 0.99
REFRESH = 25
"""Steps between updates of the bases."""


class Soap:
    """Updates one parameter. A vector counts as a matrix of one row."""

    def __init__(self, parameter):
        self._parameter, self._matrix = parameter, torch.atleast_2d(parameter.detach())
        self._mean, self._square = torch.zeros_like(self._matrix), torch.zeros_like(self._matrix)
        self._spreads = [torch.zeros(size, size) for size in self._matrix.shape]
        self._bases = [torch.eye(size) for size in self._matrix.shape]
        self._steps = 0

    def step(self, rate):
        gradient = torch.atleast_2d(self._parameter.grad)
        self._steps += 1
        left, right = self._bases
        turned = left.T @ gradient @ right
        self._mean.lerp_(turned, 1 - MOMENTUM)
        self._square.lerp_(turned.square(), 1 - MEMORY)
        change = self._mean / (self._square.sqrt() + 1e-9)
        self._matrix.addmm_(left @ change, right.T, alpha=-rate * min(1, self._steps / 100))
        if len(gradient) > 1:
            self._adapt(gradient)

    def _adapt(self, gradient):
        for spread, side in zip(self._spreads, (gradient, gradient.T), strict=True):
            spread.addmm_(side, side.T, beta=MEMORY, alpha=1 - MEMORY)
        if self._steps % REFRESH == 0:
            mean = self._bases[0] @ self._mean @ self._bases[1].T
            # One step of power iteration moves each basis a little and keeps its order.
            pairs = zip(self._spreads, self._bases, strict=True)
            self._bases = [torch.linalg.qr(spread @ basis).Q for spread, basis in pairs]
            self._mean = self._bases[0].T @ mean @ self._bases[1]
