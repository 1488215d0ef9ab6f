"""What the ways of learning a transition share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skill_nodes.learning.common.networks import Ensemble
from skill_nodes.learning.reinforcement.learners.base import Losses
from skill_nodes.learning.reinforcement.learners.ppo import Ppo
from skill_nodes.learning.reinforcement.problem import Floats, Problem
from skill_nodes.learning.reinforcement.replay_buffer import ReplayBuffer, Trajectory, as_rows
from skill_nodes.learning.transitions.config import TransitionConfig
from skill_nodes.learning.transitions.knowledge import Knowledge
from skill_nodes.learning.transitions.trial import Trial

_PREDICTOR_WIDTHS = 96, 96
_IMITATION_UPDATES, _IMITATION_BATCH, _IMITATION_RATE = 6000, 256, 4e-3


class StateBuffer(nn.Module):
    """The latest `capacity` states, each with a label. Checkpoints include them."""

    def __init__(self, size: int, capacity: int) -> None:
        super().__init__()
        self._row = np.dtype([("state", "f4", (size,)), ("label", "f4")])
        self._buffer = ReplayBuffer.in_memory(self._row, capacity)

    def __len__(self) -> int:
        return len(self._buffer)

    def add(self, states: Floats | Sequence[Floats], labels: Any = 0.0) -> None:
        if len(states):
            rows = np.empty(len(states), self._row)
            rows["state"], rows["label"] = states, labels
            self._buffer.add(rows)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        rows = self._buffer[self._buffer.draw(count, rng)]
        return torch.from_numpy(rows["state"].copy()), torch.from_numpy(rows["label"].copy())

    def get_extra_state(self) -> Tensor:
        return torch.from_numpy(self._buffer.held().view(np.uint8))

    def set_extra_state(self, state: Tensor) -> None:
        self._buffer.add(state.numpy().view(self._row))


class TransitionMethod(nn.Module, ABC):
    """One transition in training: a policy that PPO improves, and a predictor of its skill.

    Called, it is the ONNX skill, with the predictor's `proximity` as a third output.

    Attributes:
        pending: Trials that the policy has not yet learned from.
    """

    def __init__(self, problem: Problem, config: TransitionConfig, rng: np.random.Generator):
        super().__init__()
        self.problem, self.config, self.rng = problem, config, rng
        self.ppo = Ppo(problem, config.for_ppo())
        self.predictor = self.make_network()
        self.initiation = self.make_states(100_000)
        self.pending: list[Trial] = []
        self._pending_steps = 0

    @abstractmethod
    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor, Tensor]: ...

    @abstractmethod
    def explore(self, observations: Floats, trials: Sequence[Trial]) -> tuple[Floats, Any]:
        """Actions in the learners' terms, and whether each of `trials` stops instead."""

    @abstractmethod
    def ended(self, trial: Trial) -> bool:
        """Take note that the transition is over. Returns whether its skill must now be run."""

    @abstractmethod
    def judged(self, trial: Trial) -> None:
        """Take note that the skill which followed has ended."""

    @abstractmethod
    def fit(self) -> Losses:
        """Bring the predictor up to date."""

    @abstractmethod
    def with_rewards(self, trials: Sequence[Trial]) -> list[Trajectory]:
        """`trials` with their rewards."""

    def prime(self, knowledge: Knowledge) -> None:
        self.initiation.add(self.rng.permutation(knowledge.initiation), 1.0)
        if len(knowledge.visited):
            self.ppo.policy.observe(torch.from_numpy(knowledge.visited))

    def imitate(self, states: Floats, actions: Floats) -> None:
        features, wanted = self.encode(states), torch.from_numpy(actions)
        policy = self.ppo.policy
        adam = torch.optim.Adam(policy.parameters(), _IMITATION_RATE, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, _IMITATION_UPDATES)
        for part in torch.randint(len(states), (_IMITATION_UPDATES, _IMITATION_BATCH)):
            adam.zero_grad()
            (policy.greedy(features[part]) - wanted[part]).square().mean().backward()
            adam.step()
            schedule.step()

    def decisive(self, observations: Tensor) -> Tensor:
        """Those of `observations` at which no rounding error could change the stop."""
        return observations

    def submit(self, trial: Trial) -> None:
        self.pending.append(trial)
        self._pending_steps += len(trial.observations)

    def learn(self) -> Losses:
        """Does nothing until there are enough pending steps."""
        if self._pending_steps < self.config.rollout_steps:
            return {}
        losses = self.fit()
        with torch.no_grad():
            played = [as_rows(trajectory) for trajectory in self.with_rewards(self.pending)]
        self.pending, self._pending_steps = [], 0
        return losses | (self.ppo.improve(played) if played else {})

    def encode(self, observations: Floats | Tensor) -> Tensor:
        return self.ppo.policy.encode(torch.as_tensor(observations))

    def predict(self, observations: Floats | Tensor) -> Tensor:
        scores: Tensor = self.predictor(self.encode(observations)).flatten()
        return scores

    def make_network(self) -> Ensemble:
        return Ensemble(1, self.ppo.policy.feature_size, _PREDICTOR_WIDTHS, 1)

    def make_states(self, capacity: int) -> StateBuffer:
        return StateBuffer(self.problem.spec.observation_size, capacity)


def per_trial(values: Tensor, trials: Sequence[Trial]) -> list[Floats]:
    """`values`, one for each observation of `trials`, split by trial."""
    return [part.numpy() for part in values.split([len(trial.observations) for trial in trials])]


def all_observations(trials: Sequence[Trial]) -> Floats:
    return np.array([observation for trial in trials for observation in trial.observations])
