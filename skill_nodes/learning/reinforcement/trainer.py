"""Reinforcement learning, as the loop drives it: learn from what was given, then play and learn."""

import copy
import itertools
import logging
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import torch

from skill_nodes.errors import FaultError
from skill_nodes.learning.common.export import PARITY_SAMPLES
from skill_nodes.learning.common.progress import Product, Progress
from skill_nodes.learning.common.settings import use_device
from skill_nodes.learning.reinforcement.config import (
    OffPolicyConfig,
    PracticeConfig,
    ReinforcementConfig,
)
from skill_nodes.learning.reinforcement.experience import Experience
from skill_nodes.learning.reinforcement.learners import LEARNERS
from skill_nodes.learning.reinforcement.learners.base import Losses
from skill_nodes.learning.reinforcement.learners.ppo import Ppo
from skill_nodes.learning.reinforcement.problem import Floats, Problem
from skill_nodes.learning.reinforcement.replay_buffer import Trajectory, as_rows
from skill_nodes.learning.reinforcement.rollouts import (
    EVALUATION_SEEDS,
    TRAINING_SEEDS,
    Behaviour,
    StepSource,
    scored,
)
from skill_nodes.learning.reinforcement.seeker import Seeker
from skill_nodes.learning.vision.images import noise_images
from skill_nodes.options.model_inputs import JOINED

_UPDATES_PER_ROUND = 50
_RECENT_EPISODES = 100
_IMAGE_SAMPLES = 64
_LOG = logging.getLogger(__name__)


@dataclass
class TrainingProgress(Progress):
    """
    Attributes:
        offline_updates: Those made from bags or a teacher, before any play of the learner's own.
        owed: Updates that the steps so far have earned, less those made.
    """

    episodes: int = 0
    offline_updates: int = 0
    owed: float = 0.0


class Trainer:
    """
    Args:
        training: Where the steps to learn from are taken, and `evaluation` those that judge.
        teacher: Plays the warm-up, and is then imitated.

    Attributes:
        best_policy: The best that an evaluation has seen; of equals, the latest.
        recent: Whether the last training episodes succeeded.
    """

    def __init__(
        self,
        problem: Problem,
        experience: Experience,
        training: StepSource,
        evaluation: StepSource,
        teacher: Behaviour | None = None,
    ) -> None:
        config, self._training, self._evaluation = problem.config, training, evaluation
        self._config, self._experience, self._teacher = config, experience, teacher
        self._rng = np.random.default_rng(config.seed)
        torch.manual_seed(config.seed)
        self.learner = LEARNERS[config.algo](problem, config).to(use_device(config.device))
        self.best_policy = copy.deepcopy(self.learner.policy).cpu()
        self.progress = TrainingProgress()
        self.recent: deque[bool] = deque(maxlen=_RECENT_EPISODES)
        self.recorded_steps = len(experience.recorded)
        self._losses: dict[str, float] = {}
        self._steps = config.steps if isinstance(config, PracticeConfig) else 0
        self._offline_updates = config.updates if teacher or experience.recorded else 0
        self._clock = time.process_time()

    @property
    def config(self) -> ReinforcementConfig:
        return self._config

    @property
    def total(self) -> int:
        """The work to do, in offline updates and steps."""
        return self._offline_updates + self._steps

    @property
    def done(self) -> int:
        return self.progress.offline_updates + self.progress.steps

    @property
    def finished(self) -> bool:
        reached = self.progress.reached(self._config.target_success)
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
        figures = {"updates": self.learner.updates, **self._losses, **self._score()}
        if self.recent:
            figures["training_success"] = fmean(self.recent)
        if progress.record(figures):
            self.best_policy.load_state_dict(self.learner.policy.state_dict())
        self._clock = time.process_time()
        return progress.history[-1]

    def product(self) -> Product:
        policy = self.best_policy.eval()
        figures = {
            **self.progress.summary(),
            "episodes": self.progress.episodes,
            "recorded_steps": self.recorded_steps,
            "updates": self.learner.updates,
        }
        samples = (
            self._raw_samples() if self.learner.problem.encoder else policy.decisive(self.samples())
        )
        return Product(policy, samples, figures, {})

    def _raw_samples(self) -> dict[str, torch.Tensor]:
        """Real vectors beside made-up images, since only the features of real ones are kept."""
        problem = self.learner.problem
        assert problem.encoder
        vectors = self.samples()[-_IMAGE_SAMPLES:, : problem.spec.observation_size]
        inputs = {JOINED: vectors, **noise_images(problem.spec, len(vectors))}
        rows = torch.from_numpy(problem.encoder.rows({n: x.numpy() for n, x in inputs.items()}))
        decisive = (rows[:, None] == self.best_policy.decisive(rows)).all(2).any(1)
        return {name: torch.from_numpy(x.numpy()[decisive]) for name, x in inputs.items()}

    def samples(self) -> torch.Tensor:
        """Observations of the kind that the policy will meet."""
        seen: list[Floats] = []
        seeds = itertools.count(EVALUATION_SEEDS)
        while not seen:  # An episode that diverges gives none.
            episodes = self._evaluation.run(self.learner.exploit, [next(seeds)])
            seen = [episode.observations for episode in episodes]
        if self._experience.own or self._experience.recorded:
            seen.append(
                self._experience.sample(PARITY_SAMPLES, np.random.default_rng(0))["observation"]
            )
        return torch.from_numpy(np.concatenate(seen)[:, : self.learner.policy.input_size].copy())

    def state(self) -> dict[str, Any]:
        return {
            "learner": self.learner.state_dict(),
            "best_policy": self.best_policy.state_dict(),
            "experience": self._experience.state(),
            "source": self._training.state(),
            "progress": asdict(self.progress),
            "generators": (self._rng.bit_generator.state, torch.get_rng_state()),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.progress = TrainingProgress(**state["progress"])
        # The task may have been made harder since, and then the best score no longer stands.
        self.learner.policy.load_state_dict(state["best_policy"])
        self.progress.rescore(self._score())
        if self.progress.reached(self._config.target_success) and self.progress.steps < self._steps:
            _LOG.warning("the run has reached its target; to go on, add --set target_success=null")
        self.learner.load_state_dict(state["learner"])
        self.best_policy.load_state_dict(state["best_policy"])
        self._experience.restore(state["experience"])
        if source := state.get("source"):
            self._training.restore(source)
        self._rng.bit_generator.state, torch_state = state["generators"]
        torch.set_rng_state(torch_state)
        self._clock = time.process_time()

    def close(self) -> None:
        self._training.close()
        self._evaluation.close()

    def _score(self) -> dict[str, float]:
        return scored(*self._play_evaluation())

    def _play_evaluation(self) -> tuple[list[Trajectory], int]:
        """The episodes, and how many were begun. More follow while they could show the target."""
        config, count = self._config, 0
        played: list[Trajectory] = []
        total = max(config.evaluation_episodes, config.target_episodes)
        while config.evaluation_episodes and count < total:
            first, count = count, min(count + config.evaluation_episodes, total)
            seeds = range(EVALUATION_SEEDS + first, EVALUATION_SEEDS + count)
            played += self._evaluation.run(self.learner.exploit, seeds)
            failures = count - sum(bool(episode.success) for episode in played)
            if config.target_success is None or (total - failures) / total < config.target_success:
                break
        return played, count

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
        assert isinstance(self._config, OffPolicyConfig)
        progress, learner = self.progress, self.learner
        warm = self._offline_updates or progress.steps >= self._config.warmup
        # While every reward is zero there is nothing to learn, and time is better spent looking.
        if not (warm and self._experience.rewarded):
            self._play(self._warmup_behaviour())
            return
        played = self._play(partial(learner.explore, rng=self._rng))
        progress.owed += self._config.updates_per_step * sum(len(run.actions) for run in played)
        for rows in self._experience.batches(int(progress.owed), self._rng):
            self._note(learner.learn(rows))
            progress.owed -= 1

    def _warmup_behaviour(self) -> Behaviour:
        random_actions = partial(self.learner.random_actions, rng=self._rng)
        goal, approaches = self.learner.problem.goal, self._experience.approaches
        if not (goal and approaches):
            return random_actions
        seeker = Seeker(goal, approaches.held())
        return lambda observations: seeker.steer(observations, random_actions(observations))

    def _learn_on_policy(self) -> None:
        assert isinstance(self.learner, Ppo)
        explore = partial(self.learner.explore, rng=self._rng)
        steps = self.learner.config.rollout_steps
        seeds = iter(lambda: int(self._rng.integers(*TRAINING_SEEDS)), None)
        played = self._count(self._training.stream(explore, seeds, steps))
        self._note(self.learner.improve([as_rows(episode) for episode in played]))

    def _play(self, behaviour: Behaviour) -> list[Trajectory]:
        seeds = self._rng.integers(*TRAINING_SEEDS, self._config.environments).tolist()
        played = self._count(self._training.run(behaviour, seeds))
        for episode in played:
            self._experience.add(episode)
        return played

    def _count(self, trajectories: Iterable[Trajectory]) -> list[Trajectory]:
        played = list(trajectories)
        for trajectory in played:
            self.progress.steps += len(trajectory.actions)
            self.progress.episodes += not trajectory.goes_on
            if trajectory.success is not None:
                self.recent.append(trajectory.success)
        return played

    def _note(self, losses: Losses) -> None:
        self._losses |= {f"loss/{name}": loss.item() for name, loss in losses.items()}
        if not math.isfinite(sum(self._losses.values())):
            raise FaultError("the loss diverged; lower learning_rate, or scale the rewards down")
