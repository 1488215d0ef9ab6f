"""What all learners share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from skill_nodes.learning.common.networks import RunningStandardize
from skill_nodes.learning.reinforcement.config import OffPolicyConfig, ReinforcementConfig
from skill_nodes.learning.reinforcement.defaults import stop_chance
from skill_nodes.learning.reinforcement.learners.optimizer import Optimizer
from skill_nodes.learning.reinforcement.policy import Policy
from skill_nodes.learning.reinforcement.problem import Floats, Problem
from skill_nodes.learning.reinforcement.replay_buffer import Rows
from skill_nodes.learning.reinforcement.shaping import ProgressReward

Losses = dict[str, Tensor]
_OBSERVING_INTERVAL = 8


class Minibatch(NamedTuple):
    """Steps with their observations encoded: the policy's features, then the critics' own."""

    features: Tensor
    actions: Tensor
    rewards: Tensor
    next_features: Tensor
    terminated: Tensor


class Learner(nn.Module, ABC):
    """Subclasses build `policy` and their other networks, and make optimizers with `optimizer`."""

    policy: Policy

    def __init__(self, problem: Problem, config: ReinforcementConfig) -> None:
        super().__init__()
        self.problem, self.config = problem, config
        self.updates = 0
        self.stop_chance = stop_chance(problem.skill, problem.horizon)
        self._shaping = ProgressReward(problem.skill, config.shaping) if config.shaping else None
        self._privileged = RunningStandardize(problem.critic_size) if problem.critic_size else None
        self._optimizers: list[Optimizer] = []

    @abstractmethod
    def update(self, batch: Minibatch) -> Losses:
        """One step of gradient descent."""

    @abstractmethod
    def imitate(self, batch: Minibatch) -> Losses:
        """As `update`, but the policy moves towards the batch's own actions."""

    def sample(self, features: Tensor) -> Tensor:
        """Actions with the learner's own kind of noise."""
        return self.policy.greedy(features)

    def learn(self, rows: Rows, imitate: bool = False) -> Losses:
        if self.updates % _OBSERVING_INTERVAL == 0:
            self.observe(rows)
        self.updates += 1
        return (self.imitate if imitate else self.update)(self.minibatch(rows))

    def observe(self, rows: Rows) -> None:
        """Let `rows` count towards the normalisation."""
        seen = self.tensor(rows["observation"])
        self.policy.observe(seen)
        if self._privileged:
            self._privileged.observe(seen[:, self.policy.input_size :])

    def minibatch(self, rows: Rows) -> Minibatch:
        seen = self.tensor(np.concatenate((rows["observation"], rows["next_observation"])))
        encoded = self.policy.encode(seen)
        if self._privileged:
            encoded = torch.cat((encoded, self._privileged(seen[:, self.policy.input_size :])), 1)
        features, next_features = encoded.chunk(2)
        actions, rewards = self.tensor(rows["action"]), self.tensor(rows["reward"])
        if self._shaping:
            rewards += self._shaping(*seen.chunk(2))
        return Minibatch(features, actions, rewards, next_features, self.tensor(rows["terminated"]))

    def exploit(self, observations: Floats) -> Floats:
        return self._act(self.policy.greedy, observations)

    def explore(self, observations: Floats, rng: np.random.Generator) -> Floats:
        assert isinstance(self.config, OffPolicyConfig)
        actions = self._act(self.sample, observations)
        if self.problem.stops:
            actions[:, -1] = np.where(rng.uniform(-1, 1, len(actions)) < actions[:, -1], 1, -1)
        at_random = rng.random((len(actions), 1)) < self.config.random_share
        return np.where(at_random, self.random_actions(observations, rng), actions)

    def random_actions(self, observations: Floats, rng: np.random.Generator) -> Floats:
        count, problem = len(observations), self.problem
        if problem.choices:
            return rng.integers(problem.choices, size=(count, 1)).astype(np.float32)
        actions = rng.uniform(-1, 1, (count, problem.action_size)).astype(np.float32)
        if problem.stops:
            actions[:, -1] = np.where(rng.random(count) < self.stop_chance, 1, -1)
        return actions

    def optimizer(self, parameters: Iterable[Tensor]) -> Optimizer:
        """One whose state is saved with the learner's."""
        self._optimizers.append(Optimizer(parameters, self.config.learning_rate))
        return self._optimizers[-1]

    def tensor(self, values: Rows) -> Tensor:
        return torch.from_numpy(values.astype(np.float32)).to(self.policy.low.device)

    def get_extra_state(self) -> dict[str, Any]:
        moments = [optimizer.moments for optimizer in self._optimizers]
        return {"updates": self.updates, "moments": moments}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.updates = state["updates"]
        for optimizer, moments in zip(self._optimizers, state["moments"], strict=True):
            optimizer.restore(moments)

    @torch.no_grad()
    def _act(self, choose: Callable[[Tensor], Tensor], observations: Floats) -> Floats:
        return choose(self.policy.encode(self.tensor(observations))).cpu().numpy()
