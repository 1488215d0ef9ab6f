"""Trains all of a procedure's transitions together, and keeps the best set."""

import copy
import math
import time
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import nn

from skill_nodes.environments.procedure_fleet import Member, ProcedureFleet
from skill_nodes.errors import FaultError
from skill_nodes.evaluation.tally import checked_success_rate
from skill_nodes.learning.common.progress import Progress
from skill_nodes.learning.reinforcement.problem import Floats, Problem
from skill_nodes.learning.reinforcement.rollouts import EVALUATION_SEEDS
from skill_nodes.learning.transitions.config import TransitionConfig
from skill_nodes.learning.transitions.gated import Gated
from skill_nodes.learning.transitions.knowledge import gather, require_hope
from skill_nodes.learning.transitions.layout import with_placeholders
from skill_nodes.learning.transitions.method import TransitionMethod
from skill_nodes.learning.transitions.practice import Practice
from skill_nodes.learning.transitions.proximity import Proximity, Sparse, TaskReward
from skill_nodes.learning.transitions.survey import HandOverSurvey
from skill_nodes.options import SkillSpec
from skill_nodes.options.bridged import transition_name
from skill_nodes.procedures.procedure import Procedure

_METHODS: dict[str, type[TransitionMethod]] = {
    "gated": Gated,
    "proximity": Proximity,
    "sparse": Sparse,
    "task": TaskReward,
}
_TICKS_PER_ROUND = 16


class TransitionTrainer:
    """
    Attributes:
        methods: By the skill that each leads to.
    """

    def __init__(
        self,
        procedure: Procedure,
        robot: str | None,
        targets: Sequence[str],
        config: TransitionConfig,
    ) -> None:
        self._config, self.rng = config, np.random.default_rng(config.seed)
        torch.manual_seed(config.seed)
        bridged = with_placeholders(procedure, targets, config.max_steps)
        self.methods = {
            target: _METHODS[config.method](
                Problem(bridged, transition_name(target), robot, config.for_ppo()), config, self.rng
            )
            for target in targets
        }
        self._all = nn.ModuleList(self.methods.values())
        self._best = _weights(self._all)
        self._practice = Practice(bridged, robot, self.methods, config, self.rng)
        drivers = {
            transition_name(name): partial(_serve, way) for name, way in self.methods.items()
        }
        count = min(config.environments, config.evaluation_episodes)
        self._evaluation = ProcedureFleet(bridged, robot, count, drivers, config.threads)
        self.progress = Progress()
        self._losses: dict[str, float] = {}

    @property
    def total(self) -> int:
        return self._config.steps

    @property
    def done(self) -> int:
        return self.progress.steps

    @property
    def finished(self) -> bool:
        return self.done >= self.total or self.progress.reached(self._config.target_success)

    @property
    def recent(self) -> list[bool]:
        return [success for trials in self._practice.recent.values() for success in trials]

    def prime(
        self,
        specs: Mapping[str, SkillSpec],
        survey: HandOverSurvey,
        alone: Mapping[str, HandOverSurvey],
    ) -> None:
        """Start from `survey` of the procedure, and from those of skills in their own tasks."""
        for name in self.methods:
            require_hope(name, survey, alone.get(name))
        for name, method in self.methods.items():
            surveys = [survey, alone[name]] if name in alone else [survey]
            share = self._config.initiation_share
            method.prime(gather(name, method.problem, specs, surveys, share, self.rng))
        self.progress.steps += sum(each.steps for each in (survey, *alone.values()))

    def advance(self) -> None:
        began, before = time.process_time(), self._practice.fleet.steps
        for _ in range(_TICKS_PER_ROUND):
            self._practice.tick()
        # Ticks in which every episode ends without a step must still use up the budget.
        self.progress.steps += max(self._practice.fleet.steps - before, 1)
        for target, method in self.methods.items():
            losses = method.learn().items()
            self._losses |= {f"loss/{target}/{name}": loss.item() for name, loss in losses}
        if not math.isfinite(sum(self._losses.values())):
            raise FaultError("the loss diverged; lower learning_rate")
        self.progress.cpu_seconds += time.process_time() - began

    def evaluate(self) -> dict[str, float]:
        """Play whole episodes as the models would be served, and keep them if they are the best."""
        practised = self._practice.recent.items()
        figures = {
            **self._losses,
            **{f"training_success/{target}": fmean(tried) for target, tried in practised if tried},
            **self._score(),
        }
        if self.progress.record(figures):
            self._best = _weights(self._all)
        return self.progress.history[-1]

    def has_tried(self, target: str) -> bool:
        return any(f"training_success/{target}" in row for row in self.progress.history)

    def take_best(self) -> None:
        self._all.load_state_dict(self._best, strict=False)

    def state(self) -> dict[str, Any]:
        return {
            "methods": self._all.state_dict(),
            "best": self._best,
            "progress": vars(self.progress),
            "generators": (self.rng.bit_generator.state, torch.get_rng_state()),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._best, self.progress = state["best"], Progress(**state["progress"])
        # The procedure may have changed since, and then the best score no longer stands.
        self.take_best()
        self.progress.best = {**self.progress.best, **self._score()}
        self._all.load_state_dict(state["methods"])
        self.rng.bit_generator.state, torch_state = state["generators"]
        torch.set_rng_state(torch_state)

    def close(self) -> None:
        self._practice.fleet.close()
        self._evaluation.close()

    def _score(self) -> dict[str, float]:
        seeds = range(EVALUATION_SEEDS, EVALUATION_SEEDS + self._config.evaluation_episodes)
        results = list(self._evaluation.play(seeds))
        return {
            "success": checked_success_rate(results),
            "return": fmean(result.score for result in results),
        }


def _weights(module: nn.Module) -> dict[str, torch.Tensor]:
    named = (*module.named_parameters(), *module.named_buffers())
    return {name: copy.deepcopy(values.data) for name, values in named}


@torch.no_grad()
def _serve(
    method: TransitionMethod, members: Sequence[Member], observations: Floats
) -> tuple[Any, Any]:
    actions, termination, _ = method(torch.from_numpy(observations))
    return actions[:, 0].numpy(), termination[:, 0].numpy()
