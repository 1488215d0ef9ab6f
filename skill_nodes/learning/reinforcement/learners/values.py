"""Critics, their target networks, and the TD targets that they learn from."""

import copy
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from skill_nodes.learning.common.networks import Ensemble
from skill_nodes.learning.reinforcement.config import ReinforcementConfig
from skill_nodes.learning.reinforcement.learners.base import Minibatch

Network = TypeVar("Network", bound=nn.Module)


def value_network(count: int, inputs: int, config: ReinforcementConfig) -> Ensemble:
    return Ensemble(count, inputs, config.hidden, 1, layer_norm=True, bfloat16=config.bfloat16)


class Critic(nn.Module):
    """`count` estimates of an action's value, as `[count, batch]`.

    What stopping is worth does not depend on the rest of the action, so it has its own network.
    """

    def __init__(
        self, count: int, features: int, actions: int, stops: bool, config: ReinforcementConfig
    ) -> None:
        super().__init__()
        self._motion_size = actions - stops
        self._moving = value_network(count, features + self._motion_size, config)
        self._stopping = value_network(1, features, config) if stops else None

    def forward(self, features: Tensor, actions: Tensor) -> Tensor:
        moving = self.moving(features, actions)
        if self._stopping is None:
            return moving
        return torch.where(actions[:, -1] > 0, self.stopping(features), moving)

    def moving(self, features: Tensor, actions: Tensor) -> Tensor:
        inputs = torch.cat((features, actions[:, : self._motion_size]), 1)
        values: Tensor = self._moving(inputs).squeeze(2)
        return values

    def stopping(self, features: Tensor) -> Tensor:
        assert self._stopping is not None
        values: Tensor = self._stopping(features).squeeze(2)
        return values


class TargetNetwork(nn.Module, Generic[Network]):
    """A copy of a network that follows it slowly, which steadies the TD targets."""

    def __init__(self, online: Network, tau: float) -> None:
        super().__init__()
        self.network, self._tau = copy.deepcopy(online).requires_grad_(False), tau
        self._target: list[Tensor] = list(self.network.parameters())
        self._online: list[Tensor] = list(online.parameters())

    @torch.no_grad()
    def polyak_update(self) -> None:
        for target, online in zip(self._target, self._online, strict=True):
            target.lerp_(online, self._tau)


class TdTargets(nn.Module):
    """One-step targets, clipped to the returns that the rewards seen so far could add up to."""

    bounds: Tensor

    def __init__(self, discount: float) -> None:
        super().__init__()
        self._discount = discount
        self.register_buffer("bounds", torch.zeros(2))

    @property
    def span(self) -> float:
        """The width of that range: the unit in which costs and bonuses are given."""
        return float(self.bounds[1] - self.bounds[0]) or 1.0

    def forward(self, batch: Minibatch, next_values: Tensor) -> Tensor:
        carried = self._discount * (1 - batch.terminated)
        # Any return is a weighted mean of final rewards and of rewards repeated for ever.
        least, most = (batch.rewards / (1 - carried)).aminmax()
        low, high = self.bounds[0].clamp_max_(least), self.bounds[1].clamp_min_(most)
        return batch.rewards + carried * next_values.clamp(low, high)
