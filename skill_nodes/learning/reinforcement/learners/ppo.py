"""Proximal policy optimisation (Schulman et al., 2017)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution, Normal

from skill_nodes.learning.reinforcement.config import TrainingConfig
from skill_nodes.learning.reinforcement.learners.base import Batch, Learner, Losses
from skill_nodes.learning.reinforcement.learners.values import value_network
from skill_nodes.learning.reinforcement.policy import Policy
from skill_nodes.learning.reinforcement.problem import Floats, Problem
from skill_nodes.learning.reinforcement.replay import Rows

_EPOCHS = 10
_CLIP = 0.2
_TRACE_DECAY = 0.95
_LARGEST_DIVERGENCE = 0.03
_FIRST_LOG_SPREAD = -0.7


class Ppo(Learner):
    """Learns from fresh episodes alone, through `improve`. Replayed steps can only be imitated."""

    def __init__(self, problem: Problem, config: TrainingConfig) -> None:
        super().__init__(problem, config)
        self.policy = Policy(problem, config)
        self.log_spread = nn.Parameter(torch.full((problem.action_size,), _FIRST_LOG_SPREAD))
        self.value = value_network(1, self.policy.feature_size, config)
        self._improve_actor = self.optimizer([*self.policy.parameters(), self.log_spread])
        self._improve_value = self.optimizer(self.value.parameters())

    def explore(self, observations: Floats, rng: np.random.Generator) -> Floats:
        return self._act(self.sample, observations)

    def sample(self, features: Tensor) -> Tensor:
        return self._distribution(features).sample().float()

    def update(self, batch: Batch) -> Losses:
        return self.imitate(batch)

    def imitate(self, batch: Batch) -> Losses:
        if self.problem.choices:
            error = -self._log_probability(batch.features, batch.actions)
        else:
            error = (self.policy.greedy(batch.features) - batch.actions).square()
        return {"imitation": self._improve_actor(error.mean())}

    def improve(self, episodes: Sequence[Rows]) -> Losses:
        """Several passes over `episodes`, which the policy as it is now has just played."""
        rows = np.concatenate(episodes)
        observations, actions = self.tensor(rows["observation"]), self.tensor(rows["action"])
        features = self.policy.encode(observations)
        with torch.no_grad():
            played = self._log_probability(features, actions)
            advantages, returns = self._advantages(rows, features)
        losses: Losses = {}
        for _ in range(_EPOCHS):
            for part in torch.randperm(len(rows)).split(self.config.batch_size):
                errors = self._values(features[part]) - returns[part]
                losses["critic"] = self._improve_value(errors.square().mean())
                log_ratio = self._log_probability(features[part], actions[part]) - played[part]
                ratio, gain = log_ratio.exp(), advantages[part]
                if (ratio - 1 - log_ratio).mean() < _LARGEST_DIVERGENCE:
                    surrogate = (ratio * gain).minimum(ratio.clamp(1 - _CLIP, 1 + _CLIP) * gain)
                    losses["actor"] = self._improve_actor(-surrogate.mean())
                self.updates += 1
        # Only now, so that the probabilities above were those of the policy that played.
        self.policy.observe(observations)
        return losses

    def _advantages(self, rows: Rows, features: Tensor) -> tuple[Tensor, Tensor]:
        """Standardised generalised advantage estimates, and the returns."""
        discount, values = self.config.discount, self._values(features)
        after = self._values(self.policy.encode(self.tensor(rows["next_observation"])))
        carried = discount * (1 - self.tensor(rows["terminated"]))
        traces = (self.tensor(rows["reward"]) + carried * after - values).cpu().numpy()
        for index in np.flatnonzero(rows["later"])[::-1]:
            traces[index] += discount * _TRACE_DECAY * traces[index + 1]
        standardised = (traces - traces.mean()) / (traces.std() + 1e-8)
        return self.tensor(standardised), values + self.tensor(traces)

    def _values(self, features: Tensor) -> Tensor:
        values: Tensor = self.value(features).flatten()
        return values

    def _distribution(self, features: Tensor) -> Distribution:
        outputs = self.policy.outputs(features)
        if self.problem.choices:
            return Categorical(logits=outputs[:, None].nan_to_num(), validate_args=False)
        return Normal(outputs.tanh(), self.log_spread.exp(), validate_args=False)

    def _log_probability(self, features: Tensor, actions: Tensor) -> Tensor:
        return self._distribution(features).log_prob(actions).sum(1)
