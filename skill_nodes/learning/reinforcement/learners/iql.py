"""Implicit Q-learning (Kostrikov et al., 2022): never asks what an unrecorded action is worth."""

import math

import torch
from torch.nn import functional

from skill_nodes.learning.reinforcement.config import IqlConfig
from skill_nodes.learning.reinforcement.learners.base import Learner, Losses, Minibatch
from skill_nodes.learning.reinforcement.learners.values import (
    Critic,
    TargetNetwork,
    TdTargets,
    value_network,
)
from skill_nodes.learning.reinforcement.policy import Policy
from skill_nodes.learning.reinforcement.problem import Problem

_LARGEST_WEIGHT = 100.0
# A run has one stop among many steps. Unweighted, the policy would hover where it should stop.
_STOP_WEIGHT = 3.0


class Iql(Learner):
    """Clones the recorded actions, each weighted by how much better than usual it turned out."""

    config: IqlConfig

    def __init__(self, problem: Problem, config: IqlConfig) -> None:
        super().__init__(problem, config)
        self.policy = Policy(problem, config)
        features = self.policy.feature_size
        self.critic = Critic(2, features, problem.action_size, problem.stops, config)
        self.value = value_network(1, features, config)
        self.target = TargetNetwork(self.critic, tau=config.target_rate)
        self.td_targets = TdTargets(config.discount)
        self._improve_actor = self.optimizer(self.policy.parameters())
        self._improve_values = self.optimizer([*self.critic.parameters(), *self.value.parameters()])

    def update(self, batch: Minibatch) -> Losses:
        with torch.no_grad():
            targets = self.td_targets(batch, self.value(batch.next_features).flatten())
            recorded = self.target.network(batch.features, batch.actions).amin(0)
        advantages = recorded - self.value(batch.features).flatten()
        asymmetry = torch.where(advantages > 0, self.config.expectile, 1 - self.config.expectile)
        errors = self.critic(batch.features, batch.actions) - targets
        critic = self._improve_values((asymmetry * advantages.square() + errors.square()).mean())
        self.target.polyak_update()

        exponents = self.config.advantage_weight * advantages.detach() / self.td_targets.span
        weights = exponents.clamp_max(math.log(_LARGEST_WEIGHT)).exp()
        actor = (weights * self._mismatch(batch)).mean()
        return {"critic": critic, "actor": self._improve_actor(actor)}

    def imitate(self, batch: Minibatch) -> Losses:
        return self.update(batch)

    def _mismatch(self, batch: Minibatch) -> torch.Tensor:
        outputs = self.policy.outputs(batch.features)
        errors = (outputs.tanh() - batch.actions)[:, : len(self.problem.low)].square().mean(1)
        if not self.problem.stops:
            return errors
        stopped = (batch.actions[:, -1] + 1) / 2
        stop_errors = functional.binary_cross_entropy_with_logits(
            outputs[:, -1], stopped, 1 + (_STOP_WEIGHT - 1) * stopped, reduction="none"
        )
        return (1 - stopped) * errors + 0.1 * stop_errors
