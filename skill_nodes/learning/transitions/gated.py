"""The default method: head for the skill's own states, and stop once it is likely to succeed."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from skill_nodes.learning.reinforcement.learners.base import Losses
from skill_nodes.learning.reinforcement.problem import Floats, Problem
from skill_nodes.learning.reinforcement.replay_buffer import Trajectory
from skill_nodes.learning.transitions.config import TransitionConfig
from skill_nodes.learning.transitions.knowledge import Knowledge
from skill_nodes.learning.transitions.method import TransitionMethod, all_observations, per_trial
from skill_nodes.learning.transitions.trial import Ending, Trial

_FITS = 30
_BATCH = 256
_VERDICTS_PER_FIT = 64
_THRESHOLD_RANGE = -3.0, 7.0
_THRESHOLD_STEP = 0.15
_CLEAR_MARGIN = 1e-3
_PROBING_SHARE = 0.25
_REFERENCE_STATES = 512
_COMING_CLOSER = 0.5
"""For the whole of the transition's usual distance."""
_FINAL_REWARDS: dict[Ending | None, float] = {Ending.CHOSEN: 1.0, Ending.BROKEN: -0.5}
_STEADY_STEPS = 8
_STAYING_UP, _BEING_CLOSE = 0.1, 0.5
"""What each is worth if kept up for ever. Together that is less than a good stop."""


class Gated(TransitionMethod):
    """Splits the paper's predictor in two: one network for the reward, and one for the stop.

    `closeness` gives the reward. It is fitted to blends of the skill's initiation states and the
    transition's latest ones, so it slopes the whole way between them, however far that is.
    `predictor` gives the log odds that the skill succeeds from a state, and the transition stops
    when they pass `threshold`. The policy thus needs no verdict, and the skill, whose runs cost the
    most, is only tried after `trial_share` of the transitions.
    """

    threshold: Tensor
    comparable: Tensor

    def __init__(self, problem: Problem, config: TransitionConfig, rng: np.random.Generator):
        super().__init__(problem, config, rng)
        self.closeness = self.make_network()
        self.verdicts = self.make_states(200_000)
        self.recent = self.make_states(8 * config.rollout_steps)
        self.register_buffer("threshold", torch.tensor(2.0))
        self.register_buffer("comparable", torch.ones(self.ppo.policy.feature_size))
        self._improve_predictor = self.ppo.optimizer(self.predictor.parameters())
        self._improve_closeness = self.ppo.optimizer(self.closeness.parameters())
        self._unfitted = 0

    def prime(self, knowledge: Knowledge) -> None:
        super().prime(knowledge)
        self.comparable[: len(knowledge.comparable)] = torch.from_numpy(knowledge.comparable)
        if len(knowledge.taught[0]):
            self.imitate(*knowledge.taught)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        actions, _ = self.ppo.policy(observation)
        log_odds = self.predict(observation)
        return actions, (log_odds > self.threshold).float()[:, None], log_odds.sigmoid()

    @torch.no_grad()
    def decisive(self, observations: Tensor) -> Tensor:
        return observations[(self.predict(observations) - self.threshold).abs() > _CLEAR_MARGIN]

    def explore(self, observations: Floats, trials: Sequence[Trial]) -> tuple[Floats, Any]:
        with torch.no_grad():
            features = self.encode(observations)
            actions = self.ppo.sample(features).numpy()
            stops = (self.predictor(features).flatten() > self.threshold).numpy()
        # The predictor only learns of states from which the skill is tried, so try a few others.
        per_step = _PROBING_SHARE * self.config.trial_share / self.config.max_steps
        odds = [per_step * (1 if trial.actions else 20) for trial in trials]
        probes = (self.rng.random(len(trials)) < odds) & ~stops
        for index in np.flatnonzero(probes).tolist():
            trials[index].probing = True
        return actions, stops | probes

    def ended(self, trial: Trial) -> bool:
        self.submit(trial)
        self.recent.add(trial.observations)
        if trial.ending is Ending.BROKEN:
            self.verdicts.add(trial.observations[-1:], 0.0)
        return trial.probing or self.rng.random() < self.config.trial_share

    def judged(self, trial: Trial) -> None:
        # The skill would have done the same if started in any of its later states.
        states = [trial.observations[-1], *trial.sequel.seen_by(self.problem.skill)[1:]]
        self.verdicts.add(states, float(bool(trial.success)))
        self._unfitted += 1
        # Lucky successes would blur the aim, so they count only where nothing else is known.
        if trial.success and len(self.initiation) < _REFERENCE_STATES:
            self.initiation.add(states, 1.0)

    def learn(self) -> Losses:
        # A transition that stops at once gathers no steps, but its predictor may still be wrong.
        return super().learn() or (self.fit() if self._unfitted >= _VERDICTS_PER_FIT else {})

    def fit(self) -> Losses:
        self.threshold.add_(math.copysign(_THRESHOLD_STEP, self._gain_by_waiting())).clamp_(
            *_THRESHOLD_RANGE
        )
        self._unfitted = 0
        losses: Losses = {}
        for _ in range(_FITS):
            if len(self.verdicts):
                states, labels = self.verdicts.draw(_BATCH, self.rng)
                error = functional.binary_cross_entropy_with_logits(self.predict(states), labels)
                losses["predictor"] = self._improve_predictor(error)
            if len(self.initiation):
                own, good = (
                    part.draw(_BATCH, self.rng)[0] for part in (self.recent, self.initiation)
                )
                blend = (1.5 * torch.rand(_BATCH) - 0.25).clamp(0, 1)
                error = (self._closeness(own.lerp(good, blend[:, None])) - blend).square().mean()
                losses["closeness"] = self._improve_closeness(error)
        return losses

    def with_rewards(self, trials: Sequence[Trial]) -> list[Trajectory]:
        observations, discount = all_observations(trials), self.ppo.config.discount
        worth = _STAYING_UP + _BEING_CLOSE * self._closeness(observations).clamp(-0.2, 1)
        rates = per_trial((1 - discount) * worth, trials)
        distances = per_trial(self._distances(observations, self._steadiness(trials)), trials)
        usual = max(np.concatenate(distances).mean(), 1.0)
        paid = []
        for trial, rate, distance in zip(trials, rates, distances, strict=True):
            if trial.actions:
                rewards = rate[1:] - _COMING_CLOSER * np.diff(distance) / usual
                rewards[-1] += _FINAL_REWARDS.get(trial.ending, 0.0)
                steps = np.array(trial.observations), np.array(trial.actions), rewards
                paid.append(Trajectory(*steps, trial.ending is not Ending.FORCED, None))
        return paid

    @torch.no_grad()
    def _gain_by_waiting(self) -> float:
        """The chances that the pending trials ended with, less the best ones that they let pass.

        Counting failures instead would move the threshold for those that no choice could save.
        """
        trials = [trial for trial in self.pending if trial.actions and not trial.probing]
        if not trials:  # Then the threshold rises, until some trials show whether waiting pays.
            return 0.0
        chances = per_trial(self.predict(all_observations(trials)).sigmoid(), trials)
        return sum(
            float(chance[-1] * (trial.ending is not Ending.BROKEN) - chance[:-1].max())
            for trial, chance in zip(trials, chances, strict=True)
        )

    def _steadiness(self, trials: Sequence[Trial]) -> Tensor:
        """From 0 to 1 for each input. One that swings to and fro says nothing about progress."""
        samples = [trial.observations[::_STEADY_STEPS] for trial in trials]
        pairs = np.array([pair for sample in samples for pair in pairwise(sample)])
        if not len(pairs):
            return self.comparable
        swing = (self.encode(pairs[:, 0]) - self.encode(pairs[:, 1])).square().mean(0)
        return self.comparable * (1 - swing).clamp_min(0)

    def _distances(self, observations: Floats, weights: Tensor) -> Tensor:
        """To the nearest of some initiation states, in the standardised inputs."""
        if not len(self.initiation):
            return torch.zeros(len(observations))
        good = self.encode(self.initiation.draw(_REFERENCE_STATES, self.rng)[0]) * weights
        return torch.cdist(self.encode(observations) * weights, good).amin(1)

    def _closeness(self, observations: Floats | Tensor) -> Tensor:
        scores: Tensor = self.closeness(self.encode(observations) * self.comparable).flatten()
        return scores
