"""Examples of getting back on the way, which demonstrations lack."""

import torch
from torch import Tensor, nn

from skill_nodes.learning.cloning.encoding import spread_of
from skill_nodes.learning.cloning.examples import Examples
from skill_nodes.options.spec import SkillSpec

_RECOVERY = 0.3
"""In s: the time constant with which a nudge is taken back."""
_EXPLAINED = 0.8
_DRIVING = 0.3


class Nudges(nn.Module):
    """Displaces an example as a stray action would have, and adds the action that undoes that.

    It needs to know what actions do, and so applies only to those that act as velocities: where a
    linear fit to them explains how some observations change. Others are left as they are. A nudge
    is in proportion to the example's speed, so a wait or a delicate move stays as it was shown.
    """

    effects: Tensor
    scale: Tensor
    spread: Tensor
    undoing: Tensor

    def __init__(self, spec: SkillSpec, examples: Examples) -> None:
        super().__init__()
        self._rate = spec.rate
        acted = examples.take(examples.acted[:, 0] > 0)
        actions = acted.actions[:, 0].double() * ~torch.tensor(spec.action.whole)
        changes = acted.changes.double()
        effects = torch.linalg.pinv(actions, rtol=1e-4) @ changes
        total = spread_of(changes).square()
        effects *= (changes - actions @ effects).square().mean(0) < (1 - _EXPLAINED) * total
        scale = actions.square().mean(0).sqrt()
        driving = ((scale[:, None] * effects).square() > _DRIVING * total).any(1)
        seconds = torch.arange(examples.actions.shape[1]) / spec.rate
        recovery = max(_RECOVERY, 2 / spec.rate)
        self.register_buffer("effects", effects.float())
        self.register_buffer("scale", (scale * driving).float())
        self.register_buffer("spread", (actions.std(0, correction=0) * driving).float())
        self.register_buffer("undoing", -(-seconds / recovery).exp()[:, None] / recovery)

    def forward(self, examples: Examples, seconds: Tensor) -> Examples:
        """Nudged by about as far as each moves in `seconds`."""
        first = examples.actions[:, 0]
        relative = torch.where(self.scale > 0, first / self.scale, 0.0)
        speed = (relative.square().sum(1, True) / self.scale.count_nonzero().clamp_min(1)).sqrt()
        stray = seconds * speed * self.spread * torch.randn_like(first)
        return examples._replace(
            observations=examples.observations + self._rate * stray @ self.effects,
            actions=examples.actions + stray[:, None] * self.undoing,
        )
