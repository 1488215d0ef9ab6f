"""A head that keeps apart the ways in which demonstrators went on from one state."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from skill_nodes.learning.cloning.ways import WayDistance
from skill_nodes.learning.common.networks import mlp

_TEMPERATURE = 0.02
"""The scale of each mode's Laplace distribution, for a chunk's mean error."""
_WOBBLE = 0.3
"""Per unit of the usual loss. Velocities whose ways differ by less are one way and a wobble."""
_SHARED = 0.005
_WEIGHT_LOSS_SHARE = 0.05
_LEAST_ODDS = 0.4
"""A mode is never drawn if it is less likely than this, beside the likeliest."""


class MixtureHead(nn.Module):
    """From features to `modes` chunks and their weights. A draw is one of those chunks, whole."""

    def __init__(
        self, features: int, hidden: Sequence[int], horizon: int, modes: int, ways: WayDistance
    ) -> None:
        super().__init__()
        self._shape, self.ways = (modes, horizon, ways.size), ways
        self.layers = mlp(features, hidden, modes + math.prod(self._shape))
        self.noise_size = modes

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Logits [batch, modes] and chunks [batch, modes, horizon, size]."""
        logits, chunks = self.layers(features).split((self._shape[0], math.prod(self._shape)), 1)
        return logits, chunks.reshape(-1, *self._shape)

    def sample(self, features: Tensor, noise: Tensor) -> Tensor:
        """A chunk per row, from standard normal `noise`. Zeros give the likeliest."""
        logits, chunks = self(features)
        uniform = (0.5 + 0.5 * torch.erf(noise / math.sqrt(2))).clamp(1e-6, 1 - 1e-6)
        # A rare mode was learned from few examples, or from none near this state.
        rare = logits < logits.amax(1, keepdim=True) + math.log(_LEAST_ODDS)
        drawn = (logits - (-uniform.log()).log()).masked_fill(rare, -math.inf).argmax(1)
        chosen = drawn[:, None] == torch.arange(self._shape[0], device=drawn.device)
        chunk: Tensor = (chunks * chosen[:, :, None, None].float()).sum(1)
        return chunk

    def scores(self, features: Tensor) -> list[Tensor]:
        """Those of which `sample` takes the largest."""
        return [self(features)[0]] if self._shape[0] > 1 else []

    def loss(self, features: Tensor, targets: Tensor, weights: Tensor, residual: Tensor) -> Tensor:
        """For each row, as in expectation maximisation.

        Args:
            weights: By step, [batch, horizon].
            residual: The usual loss.
        """
        logits, chunks = self(features)
        # Absolute error keeps the fine corrections near a goal from drowning in the large moves.
        each = weights[:, :, None].expand_as(targets).flatten(1) / self._shape[2]
        misses = (chunks - targets[:, None]).flatten(2).abs() * each[:, None]
        errors = misses.sum(2)
        log_weights = logits.log_softmax(1)
        # The other values count step by step, so that "let go now" is not lost in "let go soon".
        others = misses.detach() @ (~self.ways.velocities).repeat(self._shape[1]).float()
        wobble = (_WOBBLE * residual).clamp_min(_TEMPERATURE)
        costs = self.ways(chunks, targets, weights.sign()) / wobble + others / _TEMPERATURE
        responsibility = (log_weights.detach() - costs).softmax(1)
        # Every mode learns a little from every example, so that none dies. With more, each would
        # go left on the left and right on the right, and so straight on in between.
        shares = torch.lerp(responsibility, errors.new_tensor(1 / self._shape[0]), _SHARED)
        fit = shares * errors - _WEIGHT_LOSS_SHARE * responsibility * log_weights
        loss: Tensor = fit.sum(1)
        return loss
