"""Soft actor-critic (Haarnoja et al., 2018)."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from skill_nodes.learning.reinforcement.config import SacConfig
from skill_nodes.learning.reinforcement.learners.actor_critic import ActorCritic
from skill_nodes.learning.reinforcement.learners.base import Losses
from skill_nodes.learning.reinforcement.policy import Policy
from skill_nodes.learning.reinforcement.problem import Problem

_FIRST_TEMPERATURE = 0.003
_TEMPERATURE_RATE = 0.003
_LOG_STD_RANGE = -5.0, 1.0
_UNIT_ENTROPY = math.log(2 * math.pi * math.e) / 2


class Sac(ActorCritic):
    """A squashed Gaussian actor whose temperature is tuned to an entropy of -1 per action value.

    Entropy is left out of the backup. There it would pay for staying alive, and so for missing a
    goal that ends the run.
    """

    log_temperature: Tensor

    def __init__(self, problem: Problem, config: SacConfig) -> None:
        super().__init__(problem, config, Policy(problem, config, extra=problem.action_size))
        self.register_buffer("log_temperature", torch.tensor(math.log(_FIRST_TEMPERATURE)))

    def sample(self, features: Tensor) -> Tensor:
        return self._draw(features)[0].tanh()

    def next_actions(self, features: Tensor) -> Tensor:
        return self.sample(features)

    def update_actor(self, features: Tensor) -> Losses:
        drawn, log_std = self._draw(features)
        log_slope = 2 * (math.log(2) - drawn - functional.softplus(-2 * drawn))
        entropy = (log_std + log_slope)[:, : len(self.problem.low)].mean() + _UNIT_ENTROPY
        bonus = self.log_temperature.exp() * entropy
        loss = self.improve_actor(self.actor_loss(features, drawn) - bonus)
        self.log_temperature -= _TEMPERATURE_RATE * (entropy.detach() + 1).clamp(-1, 1)
        return {"actor": loss, "entropy": entropy.detach()}

    def _draw(self, features: Tensor) -> tuple[Tensor, Tensor]:
        mean, raw = self.policy.outputs(features).chunk(2, 1)
        low, high = _LOG_STD_RANGE
        log_std = low + (high - low) * (raw + 1).sigmoid()
        return mean + log_std.exp() * torch.randn_like(mean), log_std
