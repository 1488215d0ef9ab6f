"""The cloned policy and its termination head."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from skill_nodes.learning.cloning.examples import Examples
from skill_nodes.learning.common.networks import Clip, Standardize, mlp
from skill_nodes.options.spec import ActionSpec

# A run has one stop among many steps. Weighing it up widens the region in which the clone stops,
# so that it does not hover just outside it.
_STOP_WEIGHT = 5.0
_STOP_LOSS_SHARE = 0.2


class ClonedSkill(nn.Module):
    """Raw observations in; a chunk of bounded actions and stop probabilities out."""

    def __init__(self, action: ActionSpec, examples: Examples, hidden: Sequence[int]) -> None:
        super().__init__()
        _, horizon, size = examples.actions.shape
        inputs = examples.observations.shape[1]
        self.inputs = Standardize(examples.observations)
        self.outputs = Standardize(examples.actions[:, 0])
        self.clip = Clip(action)
        self.policy = nn.Sequential(
            mlp(inputs, hidden, horizon * size), nn.Unflatten(1, (horizon, size))
        )
        self.termination = mlp(inputs, hidden, horizon)
        # Never shown a stop, it would still keep a small chance of one on every step.
        self._may_stop = float(examples.stops.any())

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        features = self.inputs(observation)
        actions = self.clip(self.outputs.invert(self.policy(features)))
        return actions, self._may_stop * torch.sigmoid(self.termination(features))

    def loss(self, examples: Examples) -> Tensor:
        features = self.inputs(examples.observations)
        # Absolute error keeps the fine corrections near a goal from drowning in the large moves,
        # and picks one of two equally good actions where a squared error would average them.
        errors = (self.policy(features) - self.outputs(examples.actions)).abs().mean(-1)
        stop_loss = functional.binary_cross_entropy_with_logits(
            self.termination(features),
            examples.stops,
            weight=examples.acted + _STOP_WEIGHT * examples.stops,
        )
        loss: Tensor = (errors * examples.acted).mean() + _STOP_LOSS_SHARE * stop_loss
        return loss
