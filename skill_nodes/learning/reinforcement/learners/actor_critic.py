"""The off-policy actor-critic of which SAC, TD3 and DDPG are variants."""

from abc import abstractmethod

import torch
from torch import Tensor

from skill_nodes.learning.reinforcement.config import TrainingConfig
from skill_nodes.learning.reinforcement.learners.base import Batch, Learner, Losses
from skill_nodes.learning.reinforcement.learners.values import Critic, Targets, Trailing
from skill_nodes.learning.reinforcement.policy import Policy
from skill_nodes.learning.reinforcement.problem import Problem


class ActorCritic(Learner):
    """
    Attributes:
        actor_interval: Critic updates per update of the actor.
    """

    critics = 2
    actor_interval = 2

    def __init__(self, problem: Problem, config: TrainingConfig, policy: Policy) -> None:
        super().__init__(problem, config)
        self.policy = policy
        sizes = self.critics, policy.feature_size, problem.action_size
        self.critic = Critic(*sizes, problem.stops, config)
        self.trailing = Trailing(self.critic, config.target_rate)
        self.targets = Targets(config.discount)
        self.improve_actor = self.optimizer(policy.parameters())
        self._improve_critic = self.optimizer(self.critic.parameters())

    @abstractmethod
    def next_actions(self, features: Tensor) -> Tensor:
        """The actions whose values are backed up."""

    @abstractmethod
    def update_actor(self, features: Tensor) -> Losses: ...

    def update(self, batch: Batch) -> Losses:
        losses = self._update_critic(batch)
        if self.updates % self.actor_interval == 0:
            losses |= self.update_actor(batch.features)
        return losses

    def imitate(self, batch: Batch) -> Losses:
        error = (self.policy.greedy(batch.features) - batch.actions).square().mean()
        return {**self._update_critic(batch), "imitation": self.improve_actor(error)}

    def objective(self, features: Tensor, actions: Tensor) -> Tensor:
        """What the actor maximises, as a share of the range of returns."""
        motion = actions[:, : len(self.problem.low)]
        value = self.critic.moving(features, actions).mean(0)
        if self.problem.stops:
            # Motion is trained even where the policy stops, or it could never learn to go on.
            gain = (self.critic.stopping(features)[0] - value).detach()
            value = value + gain * (actions[:, -1] + 1) / 2
        return value.mean() / self.targets.span - self.config.action_cost * motion.square().mean()

    def _update_critic(self, batch: Batch) -> Losses:
        with torch.no_grad():
            after, trailing = batch.next_features, self.trailing.network
            next_values = trailing.moving(after, self.next_actions(after)).amin(0)
            if self.problem.stops:
                next_values = next_values.maximum(trailing.stopping(after)[0])
            targets = self.targets(batch, next_values)
        errors = self.critic(batch.features, batch.actions) - targets
        loss = self._improve_critic(errors.square().mean())
        self.trailing.follow()
        return {"critic": loss}
