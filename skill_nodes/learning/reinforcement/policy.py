"""The network that every learner trains, and that becomes the ONNX skill."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from skill_nodes.learning.common.networks import Ensemble, RunningStandardize
from skill_nodes.learning.reinforcement.config import ReinforcementConfig
from skill_nodes.learning.reinforcement.problem import Problem

_CLEAR_MARGIN = 1e-3


class Policy(nn.Module):
    """Its outputs are a score per choice, or each action value before `tanh`, then `extra` more.

    Observations and features may go on with what the critics alone see. It ignores that.

    Attributes:
        input_size: Of the skill's joined vectors and the features of its images.
        feature_size: Of what `encode` returns.
    """

    low: Tensor
    span: Tensor

    def __init__(self, problem: Problem, config: ReinforcementConfig, extra: int = 0) -> None:
        super().__init__()
        self._goal, self._horizon = problem.goal, problem.horizon
        self._choices, self._stops = problem.choices, problem.stops
        self._one_hot = problem.one_hot
        self._relative_goals = config.relative_goals
        self._size = problem.choices or problem.action_size
        self.register_buffer("low", torch.tensor(problem.low).float())
        self.register_buffer("span", torch.tensor(problem.high - problem.low).float())
        self.input_size = problem.observation_size
        self.feature_size = self._widen(torch.zeros(1, self.input_size)).shape[1]
        self.standardize = RunningStandardize(self.feature_size)
        self.network = Ensemble(
            1, self.feature_size, config.hidden, self._size + extra, bfloat16=config.bfloat16
        )

    def observe(self, observations: Tensor) -> None:
        """Let `observations` count towards the normalisation."""
        self.standardize.observe(self._widen(observations))

    def encode(self, observations: Tensor) -> Tensor:
        features: Tensor = self.standardize(self._widen(observations))
        return features

    def outputs(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.network(features[:, : self.feature_size]).squeeze(0)
        return outputs

    def greedy(self, features: Tensor) -> Tensor:
        """The best action, in the learners' terms."""
        outputs = self.outputs(features)[:, : self._size]
        return outputs.argmax(1, keepdim=True).float() if self._choices else outputs.tanh()

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """The ONNX skill: one action held for the horizon, and perhaps a stop before it."""
        chosen = self.greedy(self.encode(observation))
        values = chosen[:, : len(self.low)]
        action = self.low + (values if self._choices else (values + 1) / 2 * self.span)
        stop = (chosen[:, -1:] > 0).float() * float(self._stops)
        termination = functional.pad(stop, (0, self._horizon - 1))
        return self._one_hot.narrow(action)[:, None].repeat(1, self._horizon, 1), termination

    @torch.no_grad()
    def decisive(self, observations: Tensor) -> Tensor:
        """Those of `observations` at which no rounding error could change a choice or a stop."""
        outputs = self.outputs(self.encode(observations))[:, : self._size]
        scores = [outputs[:, columns].tanh() for columns in self._one_hot.scores]
        if self._choices > 1:
            scores.append(outputs)
        leads = [-each.topk(2).values.diff()[:, 0] for each in scores]
        if self._stops:
            leads.append(outputs[:, -1].abs())
        if not leads:
            return observations
        margins = torch.stack(leads).amin(0)
        return observations[margins >= margins.max().clamp_max(_CLEAR_MARGIN)]

    def _widen(self, observations: Tensor) -> Tensor:
        observations = observations[:, : self.input_size]
        if self._goal is None:
            return observations
        # What is left to do matters more than either goal, and is much the smaller number.
        remaining = observations[:, self._goal.desired] - observations[:, self._goal.achieved]
        if not self._relative_goals:
            return torch.cat((observations, remaining), 1)
        first, second = sorted(self._goal, key=lambda slot: slot.start)
        others = slice(first.start), slice(first.stop, second.start), slice(second.stop, None)
        return torch.cat([*(observations[:, part] for part in others), remaining], 1)
