"""The method of Lee et al. (2019), and the two ablations of it that the paper reports."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skill_nodes.learning.reinforcement.learners.base import Losses
from skill_nodes.learning.reinforcement.problem import Floats, Problem
from skill_nodes.learning.reinforcement.replay_buffer import Trajectory
from skill_nodes.learning.transitions.config import TransitionConfig
from skill_nodes.learning.transitions.method import TransitionMethod, all_observations, per_trial
from skill_nodes.learning.transitions.trial import Ending, Trial

_PROXIMITY_DECAY = 0.95
_FIRST_STOP_PROBABILITY = 0.03
_FITS = 80
_HALF_BATCH = 128
_REMEMBERED_STATES = 200_000


class Proximity(TransitionMethod):
    """Paid each step's gain in predicted proximity, and the proximity at which it stops.

    The stop is a head of the policy, and is drawn at random in use as well.
    """

    def __init__(self, problem: Problem, config: TransitionConfig, rng: np.random.Generator):
        super().__init__(problem, config, rng)
        self.successes = self.make_states(_REMEMBERED_STATES)
        self.failures = self.make_states(_REMEMBERED_STATES)
        self._improve_predictor = self.ppo.optimizer(self.predictor.parameters())
        odds = _FIRST_STOP_PROBABILITY / (1 - _FIRST_STOP_PROBABILITY)
        self.ppo.policy.network.last_bias.data[..., -1] = math.log(odds) / 2

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        actions, _ = self.ppo.policy(observation)
        log_odds = 2 * self.ppo.policy.outputs(self.encode(observation))[:, -1:]
        return actions, log_odds.sigmoid(), self.predict(observation).clamp(0, 1)

    def explore(self, observations: Floats, trials: Sequence[Trial]) -> tuple[Floats, Any]:
        actions = self.ppo.explore(observations, self.rng)
        return actions, actions[:, -1] > 0

    def ended(self, trial: Trial) -> bool:
        if trial.ending is Ending.BROKEN:
            self.judged(trial)
        return True

    def judged(self, trial: Trial) -> None:
        if trial.success:
            remaining = np.arange(len(trial.observations))[::-1]
            self.successes.add(trial.observations, _PROXIMITY_DECAY**remaining)
        else:
            self.failures.add(trial.observations)
        self.submit(trial)

    def fit(self) -> Losses:
        good = [states for states in (self.initiation, self.successes) if len(states)]
        sources = {states: _HALF_BATCH // len(good) for states in good}
        sources |= {self.failures: _HALF_BATCH} if len(self.failures) else {}
        for _ in range(_FITS):
            drawn = [states.draw(count, self.rng) for states, count in sources.items()]
            states, labels = map(torch.cat, zip(*drawn, strict=True))
            loss = self._improve_predictor((self.predict(states) - labels).square().mean())
        return {"predictor": loss}

    def with_rewards(self, trials: Sequence[Trial]) -> list[Trajectory]:
        predicted = per_trial(self.predict(all_observations(trials)).clamp(0, 1), trials)
        paid = []
        for trial, proximity in zip(trials, predicted, strict=True):
            observations, actions = trial.observations, trial.actions
            gains, final = self.rewards(trial, proximity)
            if trial.ending is Ending.CHOSEN:  # A stop is a decision that takes no step.
                observations = [*observations, observations[-1]]
                actions = [*actions, np.ones(self.problem.action_size, np.float32)]
                gains = np.append(gains, 0.0)
            if actions:
                gains[-1] += final * (trial.ending is not Ending.BROKEN)
                paid.append(
                    Trajectory(np.array(observations), np.array(actions), gains, True, None)
                )
        return paid

    def rewards(self, trial: Trial, proximity: Floats) -> tuple[Floats, float]:
        """For each step, and for the stop."""
        return np.diff(proximity), proximity[-1]


class Sparse(Proximity):
    """Paid only the proximity at which it stops."""

    def rewards(self, trial: Trial, proximity: Floats) -> tuple[Floats, float]:
        return np.zeros_like(proximity[1:]), proximity[-1]


class TaskReward(Proximity):
    """Paid only if the skill then succeeds."""

    def rewards(self, trial: Trial, proximity: Floats) -> tuple[Floats, float]:
        return np.zeros_like(proximity[1:]), float(bool(trial.success))
