"""Proximal policy optimisation (Schulman et al., 2017)."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skill_nodes.learning.common.networks import Ensemble
from skill_nodes.learning.reinforcement.config import PpoConfig
from skill_nodes.learning.reinforcement.learners.base import Learner, Losses, Minibatch
from skill_nodes.learning.reinforcement.policy import Policy
from skill_nodes.learning.reinforcement.problem import Floats, Problem
from skill_nodes.learning.reinforcement.replay_buffer import Rows

_CLIP_RANGE = 0.2
_TARGET_KL = 0.03
_SCALE_RATE = 0.1


class Ppo(Learner):
    """Learns from fresh episodes alone, through `improve`. Replayed steps can only be imitated.

    Motion is Gaussian. A stop is a coin whose log odds are twice the policy's last output, and a
    step that stops is judged by that coin alone.

    Attributes:
        return_scale: The unit in which the value network answers, so that any reward suits it.
    """

    config: PpoConfig
    return_scale: Tensor

    def __init__(self, problem: Problem, config: PpoConfig) -> None:
        super().__init__(problem, config)
        self.policy = Policy(problem, config)
        self._motion = len(problem.low)
        if problem.stops:
            self.policy.network.last_bias.data[..., -1] = _stop_output(self.stop_chance / 2)
        self.log_std = nn.Parameter(torch.full((self._motion,), config.spread).log())
        self.value = Ensemble(1, self.policy.feature_size + problem.critic_size, config.hidden, 1)
        self.register_buffer("return_scale", torch.zeros(()))
        self._improve_actor = self.optimizer([*self.policy.parameters(), self.log_std])
        self._improve_value = self.optimizer(self.value.parameters())

    def explore(self, observations: Floats, rng: np.random.Generator) -> Floats:
        return self._act(self.sample, observations)

    def sample(self, features: Tensor) -> Tensor:
        outputs = self.policy.outputs(features)
        if self.problem.choices:
            return outputs.nan_to_num().softmax(1).multinomial(1).float()
        mean, stop = outputs[:, : self._motion].tanh(), outputs[:, self._motion :]
        motion = mean + self.log_std.exp() * torch.randn_like(mean)
        if not self.problem.stops:
            return motion
        return torch.cat((motion, ((2 * stop).sigmoid() - torch.rand_like(stop)).sign()), 1)

    def update(self, batch: Minibatch) -> Losses:
        return self.imitate(batch)

    def imitate(self, batch: Minibatch) -> Losses:
        if self.problem.choices:
            error = -self._log_probability(self.policy.outputs(batch.features), batch.actions)
        else:
            error = (self.policy.greedy(batch.features) - batch.actions).square()
        return {"imitation": self._improve_actor(error.mean())}

    def improve(self, episodes: Sequence[Rows]) -> Losses:
        """Several passes over `episodes`, which the policy as it is now has just played."""
        rows = np.concatenate(episodes)
        batch = self.minibatch(rows)
        features, actions = batch.features, batch.actions
        with torch.no_grad():
            old = self._log_probability(self.policy.outputs(features), actions)
            advantages, returns = self._advantages(batch, rows["later"])
        losses: Losses = {}
        parts = max(len(rows) // self.config.batch_size, 1)
        for _ in range(self.config.epochs):
            for part in torch.randperm(len(rows)).tensor_split(parts):
                seen = features[part]
                errors = self.value(seen).flatten() - returns[part]
                losses["critic"] = self._improve_value(errors.square().mean())
                outputs = self.policy.outputs(seen)
                log_ratio = self._log_probability(outputs, actions[part]) - old[part]
                ratio, advantage = log_ratio.exp(), advantages[part]
                if (ratio - 1 - log_ratio).mean() < _TARGET_KL:
                    surrogate = (ratio * advantage).minimum(
                        ratio.clamp(1 - _CLIP_RANGE, 1 + _CLIP_RANGE) * advantage
                    )
                    gain = surrogate.mean() + self._exploration_bonus(outputs)
                    losses["actor"] = self._improve_actor(-gain)
                self.updates += 1
        # Only now, so that the probabilities above were those of the policy that played.
        self.observe(rows)
        return losses

    def _exploration_bonus(self, outputs: Tensor) -> Tensor:
        bonus = self.config.entropy_weight * self.log_std.sum()
        if not (self.problem.stops and self.config.shaping):
            return bonus
        # A stop forgoes the pay for progress, so it would die out before it had ever succeeded.
        shortfall = (_stop_output(self.stop_chance / 3) - outputs[:, -1]).relu()
        return bonus - shortfall.square().mean()

    def _advantages(self, batch: Minibatch, later: Rows) -> tuple[Tensor, Tensor]:
        """Standardised generalised advantage estimates, and the returns in `return_scale`."""
        discount, values = self.config.discount, self._values(batch.features)
        after = discount * (1 - batch.terminated) * self._values(batch.next_features)
        gae = (batch.rewards + after - values).tolist()
        gae_lambda = self.config.trace_decay
        for index in np.flatnonzero(later)[::-1].tolist():
            gae[index] += discount * gae_lambda * gae[index + 1]
        advantages = self.tensor(np.array(gae))
        returns = values + advantages
        size = returns.square().mean().sqrt().clamp_min(1e-3)
        self.return_scale.lerp_(size, _SCALE_RATE if self.return_scale else 1.0)
        standardised = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        return standardised, returns / self.return_scale

    def _values(self, features: Tensor) -> Tensor:
        values: Tensor = self.return_scale * self.value(features).flatten()
        return values

    def _log_probability(self, outputs: Tensor, actions: Tensor) -> Tensor:
        """Up to a constant."""
        if self.problem.choices:
            return outputs.nan_to_num().log_softmax(1).gather(1, actions.long())[:, 0]
        errors = actions[:, : self._motion] - outputs[:, : self._motion].tanh()
        moving = -(errors / self.log_std.exp()).square().sum(1) / 2 - self.log_std.sum()
        if not self.problem.stops:
            return moving
        stop = actions[:, -1]
        return functional.logsigmoid(2 * stop * outputs[:, -1]) + moving * (stop < 0)


def _stop_output(chance: float) -> float:
    return math.log(chance / (1 - chance)) / 2
