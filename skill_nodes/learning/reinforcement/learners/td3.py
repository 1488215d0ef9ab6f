"""TD3 (Fujimoto et al., 2018) and DDPG (Lillicrap et al., 2016)."""

import torch
from torch import Tensor

from skill_nodes.learning.reinforcement.config import ActorCriticConfig
from skill_nodes.learning.reinforcement.learners.actor_critic import ActorCritic
from skill_nodes.learning.reinforcement.learners.base import Losses
from skill_nodes.learning.reinforcement.policy import Policy
from skill_nodes.learning.reinforcement.problem import Problem

# Beyond this `tanh` passes almost no gradient, and an action would be stuck at its bound.
_SATURATION = 2.5


class Td3(ActorCritic):
    """A deterministic actor. Only the critics have target networks.

    Attributes:
        target_policy_noise: The noise on the actions that are backed up.
    """

    target_policy_noise = 0.1

    def __init__(self, problem: Problem, config: ActorCriticConfig) -> None:
        super().__init__(problem, config, Policy(problem, config))

    def sample(self, features: Tensor) -> Tensor:
        return self._noisy(features, self.config.noise)

    def next_actions(self, features: Tensor) -> Tensor:
        return self._noisy(features, self.target_policy_noise)

    def update_actor(self, features: Tensor) -> Losses:
        outputs = self.policy.outputs(features)
        excess = (outputs.abs() - _SATURATION).relu().square().mean()
        return {"actor": self.improve_actor(self.actor_loss(features, outputs) + excess)}

    def _noisy(self, features: Tensor, noise: float) -> Tensor:
        actions = self.policy.greedy(features)
        return (actions + noise * torch.randn_like(actions)).clamp(-1, 1) if noise else actions


class Ddpg(Td3):
    """With one critic an update costs a third less, and is not biased against rare rewards."""

    critics = 1
    target_policy_noise = 0.0
