"""When two chunks go the same way."""

import torch
from torch import Tensor, nn

_PACE_RANGE = 4.0
"""The ratio of speeds up to which two chunks differ only in pace. Standing is a way of its own."""


class WayDistance(nn.Module):
    """How far apart the velocities of chunks lead, whatever their pace.

    People vary their speed everywhere, and their way only at a few forks. Modes that told speeds
    apart would be used up on that, and a slow one would run straight between left and right.

    Args:
        rest: The code of the action zero.
        velocities: Whether each value of a code is a velocity.
    """

    rest: Tensor
    velocities: Tensor

    def __init__(self, rest: Tensor, velocities: Tensor) -> None:
        super().__init__()
        self.register_buffer("rest", rest)
        self.register_buffer("velocities", velocities)
        self.size = len(rest)

    @torch.no_grad()
    def forward(self, chunks: Tensor, targets: Tensor, acted: Tensor) -> Tensor:
        """From each of `chunks` [batch, modes, horizon, size] to its row of `targets`."""
        steps = acted[:, None] / acted.sum(1).clamp_min(1)[:, None, None]
        planned = ((steps[:, None] @ chunks)[:, :, 0] - self.rest) * self.velocities
        shown = (steps @ targets - self.rest) * self.velocities
        speed, wanted = planned.norm(dim=2, keepdim=True), shown.norm(dim=2, keepdim=True)
        ratio = (wanted / speed.clamp_min(1e-6)).clamp(1 / _PACE_RANGE, _PACE_RANGE)
        distances: Tensor = (planned * ratio - shown).abs().mean(2)
        return distances
