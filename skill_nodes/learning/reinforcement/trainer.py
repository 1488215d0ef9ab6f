"""The training loop: learn from what was given, then play and learn, evaluating on the way."""

import copy
import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import torch

from skill_nodes.errors import FaultError
from skill_nodes.learning.reinforcement.config import TrainingConfig
from skill_nodes.learning.reinforcement.experience import Experience
from skill_nodes.learning.reinforcement.learners import LEARNERS
from skill_nodes.learning.reinforcement.learners.base import Losses
from skill_nodes.learning.reinforcement.learners.ppo import Ppo
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.learning.reinforcement.replay import Trajectory, as_rows
from skill_nodes.learning.reinforcement.rollouts import Behaviour, Rollouts
from skill_nodes.learning.settings import use_device

# Far from each other, and from any seed that someone would type to test the result.
_EVALUATION_SEEDS = 2**40
_TRAINING_SEEDS = 2**41, 2**42
_UPDATES_PER_ROUND = 50
_RECENT_EPISODES = 100
_PARITY_SAMPLES = 1000


@dataclass
class Progress:
    """
    Attributes:
        offline_updates: Those made from bags or a teacher, before any play of the learner's own.
        owed: Updates that the steps so far have earned, less those made.
        history: A row of figures per evaluation.
        best: The row of the policy that is kept.
    """

    steps: int = 0
    episodes: int = 0
    offline_updates: int = 0
    owed: float = 0.0
    cpu_seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)
    best: dict[str, float] = field(default_factory=dict)


class Trainer:
    """
    Attributes:
        best_policy: The best that an evaluation has seen; of equals, the latest.
        recent: Whether the last training episodes succeeded.
    """

    def __init__(
        self,
        problem: Problem,
        config: TrainingConfig,
        experience: Experience,
        teacher: Behaviour | None,
    ) -> None:
        self._config, self._experience, self._teacher = config, experience, teacher
        self._rng = np.random.default_rng(config.seed)
        torch.manual_seed(config.seed)
        self.learner = LEARNERS[config.algo](problem, config).to(use_device(config.device))
        self.best_policy = copy.deepcopy(self.learner.policy).cpu()
        self.progress = Progress()
        self.recent: deque[bool] = deque(maxlen=_RECENT_EPISODES)
        self._losses: dict[str, float] = {}
        self._steps = 0 if config.algo == "iql" else config.steps
        self._offline_updates = config.updates if teacher or experience.recorded else 0
        self._training = Rollouts(problem, config.environments if self._steps or teacher else 0)
        self._evaluation = Rollouts(problem, min(config.environments, 4))
        self._clock = time.process_time()

    @property
    def total(self) -> int:
        """The work to do, in offline updates and steps."""
        return self._offline_updates + self._steps

    @property
    def done(self) -> int:
        return self.progress.offline_updates + self.progress.steps

    @property
    def finished(self) -> bool:
        target = self._config.target_success
        reached = target is not None and self.progress.best.get("success", -1) >= target
        return reached or next(self._work_left(), None) is None

    def advance(self) -> None:
        """Do one short round of work."""
        next(self._work_left())()

    def evaluate(self) -> dict[str, float]:
        """Play greedily, keep the policy if it is the best so far, and return the figures."""
        progress, now = self.progress, time.process_time()
        progress.cpu_seconds += now - self._clock
        if not all(parameter.isfinite().all() for parameter in self.learner.parameters()):
            raise FaultError("the weights diverged; lower learning_rate")
        seeds = range(_EVALUATION_SEEDS, _EVALUATION_SEEDS + self._config.evaluation_episodes)
        played = list(self._evaluation.run(self.learner.exploit, seeds))
        row = {"steps": progress.steps, "updates": self.learner.updates}
        figures = {**row, "cpu_seconds": progress.cpu_seconds, **self._losses}
        if self.recent:
            figures["training_success"] = fmean(self.recent)
        if played:
            figures["success"] = fmean(episode.success for episode in played)
            figures["return"] = fmean(episode.rewards.sum() for episode in played)
        if not progress.best or _merit(figures) >= _merit(progress.best):
            progress.best = figures
            self.best_policy.load_state_dict(self.learner.policy.state_dict())
        progress.history.append(figures)
        self._clock = time.process_time()
        return figures

    def samples(self) -> torch.Tensor:
        """Observations of the kind that the policy will meet."""
        episodes = self._evaluation.run(self.learner.exploit, [_EVALUATION_SEEDS])
        seen = [episode.observations for episode in episodes]
        if self._experience.own or self._experience.recorded:
            seen.append(
                self._experience.sample(_PARITY_SAMPLES, np.random.default_rng(0))["observation"]
            )
        return torch.from_numpy(np.concatenate(seen))

    def state(self) -> dict[str, Any]:
        return {
            "learner": self.learner.state_dict(),
            "best_policy": self.best_policy.state_dict(),
            "experience": self._experience.state(),
            "progress": asdict(self.progress),
            "generators": (self._rng.bit_generator.state, torch.get_rng_state()),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.learner.load_state_dict(state["learner"])
        self.best_policy.load_state_dict(state["best_policy"])
        self._experience.restore(state["experience"])
        self.progress = Progress(**state["progress"])
        self._rng.bit_generator.state, torch_state = state["generators"]
        torch.set_rng_state(torch_state)

    def close(self) -> None:
        self._training.close()
        self._evaluation.close()

    def _work_left(self) -> Iterator[Callable[[], object]]:
        if self._teacher and self.progress.steps < max(self._config.warmup, 1):
            yield partial(self._play, self._teacher)
        if self.progress.offline_updates < self._offline_updates:
            yield self._learn_offline
        if self.progress.steps < self._steps:
            yield self._learn_on_policy if isinstance(self.learner, Ppo) else self._learn_off_policy

    def _learn_offline(self) -> None:
        # A step towards a goal that was only met by accident is nothing to imitate.
        relabel = self._config.algo == "iql"
        count = min(_UPDATES_PER_ROUND, self._offline_updates - self.progress.offline_updates)
        for rows in self._experience.batches(count, self._rng, relabel):
            self._note(self.learner.learn(rows, imitate=True))
            self.progress.offline_updates += 1

    def _learn_off_policy(self) -> None:
        progress, learner = self.progress, self.learner
        warm = self._offline_updates or progress.steps >= self._config.warmup
        # While every reward is zero there is nothing to learn, and time is better spent looking.
        if not (warm and self._experience.rewarded):
            self._play(partial(learner.wander, rng=self._rng))
            return
        played = self._play(partial(learner.explore, rng=self._rng))
        progress.owed += self._config.updates_per_step * sum(len(run.actions) for run in played)
        for rows in self._experience.batches(int(progress.owed), self._rng):
            self._note(learner.learn(rows))
            progress.owed -= 1

    def _learn_on_policy(self) -> None:
        assert isinstance(self.learner, Ppo)
        played, until = [], self.progress.steps + self._config.rollout_steps
        while self.progress.steps < until:
            played += self._play(partial(self.learner.explore, rng=self._rng), keep=False)
        self._note(self.learner.improve([as_rows(episode) for episode in played]))

    def _play(self, behaviour: Behaviour, keep: bool = True) -> list[Trajectory]:
        seeds = self._rng.integers(*_TRAINING_SEEDS, self._config.environments).tolist()
        played = list(self._training.run(behaviour, seeds))
        for episode in played:
            self.progress.steps += len(episode.actions)
            self.progress.episodes += 1
            self.recent.append(episode.success)
            if keep:
                self._experience.add(episode)
        return played

    def _note(self, losses: Losses) -> None:
        self._losses |= {f"loss/{name}": loss.item() for name, loss in losses.items()}
        if not math.isfinite(sum(self._losses.values())):
            raise FaultError("the loss diverged; lower learning_rate, or scale the rewards down")


def _merit(figures: Mapping[str, float]) -> tuple[float, float]:
    return figures.get("success", 0.0), figures.get("return", 0.0)
