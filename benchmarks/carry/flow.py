"""The command line, with a flow matching head in the place of cloning's mixture."""

import sys
from unittest.mock import patch

import torch
from torch import nn

from skill_nodes.cli.main import main
from skill_nodes.learning.common.networks import mlp

EULER_STEPS = 8
LOSS_SCALE = 0.12
"""Cloning regularises in proportion to its loss, and a flow's is far above a mixture's."""


class FlowHead(nn.Module):
    """Learns the velocity that takes noise to a chunk along a straight line."""

    def __init__(self, features, hidden, horizon, modes, ways):
        super().__init__()
        self._shape, self.noise_size = (horizon, ways.size), horizon * ways.size
        widths = [2 * width for width in hidden]  # It has a whole chunk to carry along.
        self.layers = mlp(features + self.noise_size + 1, widths, self.noise_size)

    def forward(self, features, chunks, time):
        return self.layers(torch.cat((features, chunks, 4 * time - 2), 1))

    def sample(self, features, noise):
        zero = torch.zeros_like(features[:, :1])
        chunks = noise + zero
        for step in range(EULER_STEPS):
            chunks = chunks + self(features, chunks, zero + step / EULER_STEPS) / EULER_STEPS
        return chunks.reshape(-1, *self._shape)

    def scores(self, features):
        return []

    def loss(self, features, targets, weights, residual):
        noise, time = torch.randn_like(targets).flatten(1), torch.rand(len(targets), 1)
        ends = targets.flatten(1)
        errors = self(features, noise.lerp(ends, time), time) - (ends - noise)
        return LOSS_SCALE * (errors.square().view_as(targets).mean(2) * weights).sum(1)


if __name__ == "__main__":
    with patch("skill_nodes.learning.cloning.network.MixtureHead", FlowHead):
        sys.exit(main())
