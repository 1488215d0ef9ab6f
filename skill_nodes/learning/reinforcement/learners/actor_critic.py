"""The off-policy actor-critic of which SAC, TD3 and DDPG are variants."""

from abc import abstractmethod

import torch
from torch import Tensor
from torch.nn import functional

from skill_nodes.learning.reinforcement.config import ActorCriticConfig
from skill_nodes.learning.reinforcement.learners.base import Learner, Losses, Minibatch
from skill_nodes.learning.reinforcement.learners.values import Critic, TargetNetwork, TdTargets
from skill_nodes.learning.reinforcement.policy import Policy
from skill_nodes.learning.reinforcement.problem import Problem

_STOP_LOSS_SHARE = 0.1
_HOPELESS_SHARE = 0.02
"""Where stopping is worth less than this, going on at least finds something out."""


class ActorCritic(Learner):
    """
    Attributes:
        policy_delay: Critic updates per update of the actor.
    """

    config: ActorCriticConfig
    critics = 2
    policy_delay = 2

    def __init__(self, problem: Problem, config: ActorCriticConfig, policy: Policy) -> None:
        super().__init__(problem, config)
        self.policy = policy
        sizes = self.critics, policy.feature_size + problem.critic_size, problem.action_size
        self.critic = Critic(*sizes, problem.stops, config)
        self.target = TargetNetwork(self.critic, tau=config.target_rate)
        self.td_targets = TdTargets(config.discount)
        self.improve_actor = self.optimizer(policy.parameters())
        self._improve_critic = self.optimizer(self.critic.parameters())

    @abstractmethod
    def next_actions(self, features: Tensor) -> Tensor:
        """The actions whose values are backed up."""

    @abstractmethod
    def update_actor(self, features: Tensor) -> Losses: ...

    def update(self, batch: Minibatch) -> Losses:
        losses = self._update_critic(batch)
        if self.updates % self.policy_delay == 0:
            losses |= self.update_actor(batch.features)
        return losses

    def imitate(self, batch: Minibatch) -> Losses:
        error = (self.policy.greedy(batch.features) - batch.actions).square().mean()
        return {**self._update_critic(batch), "imitation": self.improve_actor(error)}

    def actor_loss(self, features: Tensor, outputs: Tensor) -> Tensor:
        """For actions before `tanh`. Values count as a share of the range of returns."""
        motion, span = outputs[:, : len(self.problem.low)].tanh(), self.td_targets.span
        moving = self.critic.moving(features, motion).mean(0)
        loss = self.config.action_cost * motion.square().mean() - moving.mean() / span
        if not self.problem.stops:
            return loss
        # A gradient through `tanh` would die out while stopping is bad, before it has become good.
        with torch.no_grad():
            hopeless = self.td_targets.bounds[0] + _HOPELESS_SHARE * span
            better = self.critic.stopping(features)[0] > moving.maximum(hopeless)
        error = functional.binary_cross_entropy_with_logits(2 * outputs[:, -1], better.float())
        return loss + _STOP_LOSS_SHARE * error

    def _update_critic(self, batch: Minibatch) -> Losses:
        with torch.no_grad():
            after, target = batch.next_features, self.target.network
            next_values = target.moving(after, self.next_actions(after)).amin(0)
            if self.problem.stops:
                next_values = next_values.maximum(target.stopping(after)[0])
            targets = self.td_targets(batch, next_values)
        errors = self.critic(batch.features, batch.actions) - targets
        loss = self._improve_critic(errors.square().mean())
        self.target.polyak_update()
        return {"critic": loss}
