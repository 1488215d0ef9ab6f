"""DAgger, as the loop drives it: clone the teacher's own runs, then play, be told, and learn."""

import copy
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

from skill_nodes.errors import InputError
from skill_nodes.learning.cloning.example_store import ExampleStore
from skill_nodes.learning.cloning.examples import make_examples
from skill_nodes.learning.cloning.fitting import Fitting
from skill_nodes.learning.cloning.network import ClonedSkill
from skill_nodes.learning.cloning.selection import RunSelection
from skill_nodes.learning.common.config import LearningTask
from skill_nodes.learning.common.inputs import TrainingInputs
from skill_nodes.learning.common.progress import Product
from skill_nodes.learning.dagger.behaviours import Exploration, Student
from skill_nodes.learning.dagger.config import DaggerConfig
from skill_nodes.learning.dagger.lesson import Exam, Lesson
from skill_nodes.learning.reinforcement.rollouts import (
    EVALUATION_SEEDS,
    TRAINING_SEEDS,
    Rollouts,
    evaluators,
    placement,
    scored,
)
from skill_nodes.learning.reinforcement.trainer import TrainingProgress
from skill_nodes.learning.vision.images import image_shapes
from skill_nodes.learning.vision.pretrained import Pretrained

_UPDATES_PER_ROUND = 50
_RECENT_EPISODES = 100
_STOP_EXAMPLES, _STOP_SHARPNESS = 4096, 4.0
"""If the teacher never stops by chance, a small probability is only the student's doubt. Drawn anew
on each tick, it would end some runs early."""


class DaggerTrainer:
    """Every labelled step is kept, on disk, and batches are drawn evenly from all of them.

    Args:
        folder: The checkpoint's, which need not exist yet. The bags are unpacked beside it.

    Attributes:
        recent: Whether the student's last runs met the skill's goal, if it has one.
    """

    def __init__(
        self,
        task: LearningTask,
        config: DaggerConfig,
        inputs: TrainingInputs,
        folder: Path,
        workers: int | None = None,
        ray: str | None = None,
    ) -> None:
        self.config, self._skill, self._spec = config, task.skill, task.skill.spec
        image_shapes(self._spec, config.algo)  # It refuses what the network could not take.
        self._pretrained = (
            Pretrained(config.encoder, self._spec, config.algo) if config.encoder else None
        )
        encode = self._pretrained.to_store if self._pretrained else None
        place = task.procedure, task.skill.name, task.robot
        self._lesson, where = (
            Lesson(*place, inputs.teacher),
            placement(config.threads, workers, ray),
        )
        in_environment = task.procedure.environment is not None
        judging = evaluators(config.environments, config.evaluation_episodes, in_environment)
        self._training = Rollouts(self._lesson, config.environments, **where)
        self._evaluation = Rollouts(Exam(*place), judging, **where)

        self._rng = np.random.default_rng(config.seed)
        self._labelled, self._recorded = (
            ExampleStore(folder, kept=True, encode=encode),
            ExampleStore(folder.parent, encode=encode),
        )
        self.recorded_steps = 0
        if inputs.bags:
            self._unpack(inputs)
        self.progress = TrainingProgress()
        self.recent: deque[bool] = deque(maxlen=_RECENT_EPISODES)
        self._fitting: Fitting | None = None
        self._updates = 0
        self._clock = time.process_time()

    @property
    def total(self) -> int:
        return self.config.updates + max(self.config.steps, self.config.warmup)

    @property
    def done(self) -> int:
        """A step counts once it has been learned from. The last round may pass `steps`."""
        progress = self.progress
        learned = progress.steps - round(progress.owed / self.config.updates_per_step)
        return (
            self.total if self.finished else min(progress.offline_updates + learned, self.total - 1)
        )

    @property
    def finished(self) -> bool:
        progress, config = self.progress, self.config
        learned = progress.offline_updates >= config.updates and progress.owed < 1
        return self._fitting is not None and learned and progress.steps >= config.steps

    def advance(self) -> None:
        progress, config = self.progress, self.config
        if self._fitting is None:
            self._warm_up()
        elif progress.offline_updates < config.updates:
            progress.offline_updates += self._learn(config.updates - progress.offline_updates)
        elif progress.owed >= 1:
            progress.owed -= self._learn(int(progress.owed))
        else:
            progress.owed += config.updates_per_step * self._play(self._fitting.network)

    def evaluate(self) -> dict[str, float]:
        assert self._fitting
        progress, network = self.progress, self._fitting.network
        progress.cpu_seconds += time.process_time() - self._clock
        figures = {"updates": self._updates, **self._fitting.losses(self._labelled)}
        figures |= self._score(network)
        if self.recent:
            figures["training_success"] = fmean(self.recent)
        progress.record(figures)
        if "success" in figures:  # One episode fewer is chance, and a later student has seen more.
            behind = (
                progress.best["success"] - figures["success"]
            ) * self.config.evaluation_episodes
            progress.best = progress.history[-1] if round(behind) <= 1 else progress.best
        if progress.best is progress.history[-1]:
            self._best.load_state_dict(network.state_dict())
        self._clock = time.process_time()
        return progress.history[-1]

    def product(self) -> Product:
        assert self._fitting
        self._fitting.network.load_state_dict(self._best.state_dict())
        samples = self._fitting.export_samples(self._labelled.training)
        figures = {
            **self.progress.summary(),
            "episodes": self.progress.episodes,
            "recorded_steps": self.recorded_steps,
            "updates": self._updates,
        }
        return Product(self._fitting.network, samples, figures, {})

    def state(self) -> dict[str, Any]:
        assert self._fitting
        return {
            **self._fitting.state(),
            "best_network": self._best.state_dict(),
            "teacher_view": self._lesson.teacher_spec.observations,
            "first_examples": self._first_examples,
            "examples": self._labelled.state(),
            "source": self._training.state(),
            "updates": self._updates,
            "progress": asdict(self.progress),
            "generators": (self._rng.bit_generator.state, torch.get_rng_state()),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        if (was := state["teacher_view"]) != (now := self._lesson.teacher_spec.observations):
            raise InputError(
                f"this run's teacher observed {was}, not {now}; undo that change, or train to "
                "another --out"
            )
        # The network's very shape follows the examples that it was made from.
        self._labelled.restore(state["first_examples"])
        self._make_student().restore(state)
        self._labelled.restore(state["examples"])
        self._best.load_state_dict(state["best_network"])
        self._training.restore(state["source"])
        self.progress, self._updates = TrainingProgress(**state["progress"]), state["updates"]
        # The task may have been made harder since, and then the best score no longer stands.
        self.progress.rescore(self._score(self._best))
        self._rng.bit_generator.state, torch_state = state["generators"]
        torch.set_rng_state(torch_state)
        self._clock = time.process_time()

    def close(self) -> None:
        self._training.close()
        self._evaluation.close()

    def _unpack(self, inputs: TrainingInputs) -> None:
        runs = inputs.runs(self._skill, rewards=False)
        for run in RunSelection(self._skill.name, self.config).of(runs):
            self.recorded_steps += len(run.actions)
            examples = make_examples(run, self._spec, 1, not self._skill.has_goal)
            self._recorded.add(run.episode, examples)
        self._recorded.hold_out(0, self._rng)

    def _warm_up(self) -> None:
        while self.progress.steps < self.config.warmup:
            self._play(None)
        examples = self._labelled.training
        if not (examples and examples.sample(_UPDATES_PER_ROUND, images=False).acted.any()):
            raise InputError(
                f"the teacher of skill {self._skill} never acted in {self.progress.episodes} "
                "episodes; check its `can_start` and its `termination`"
            )
        self._make_student()

    def _make_student(self) -> Fitting:
        self._first_examples = self._labelled.state()
        self._fitting = Fitting(self._spec, self.config, self._labelled.training, self._pretrained)
        stops = self._labelled.training.sample(_STOP_EXAMPLES, images=False).stops
        if torch.equal(stops, stops.round()):
            self._fitting.network.stop_sharpness = _STOP_SHARPNESS
        self._best = copy.deepcopy(self._fitting.network)
        return self._fitting

    def _play(self, network: ClonedSkill | None) -> int:
        """An episode in each environment, by the teacher if there is no student. Returns steps."""
        progress, config, before = self.progress, self.config, self.progress.steps
        student = Student(network, self._spec) if network else None
        behaviour = Exploration(student, self._spec, config, self._rng)
        seeds = self._rng.integers(*TRAINING_SEEDS, config.environments).tolist()
        for run in self._training.run(behaviour, seeds, config.reuse_starts):
            examples = self._lesson.examples(run.observations[:-1])
            self._labelled.add(progress.episodes, examples)
            progress.steps += len(run.actions)
            progress.episodes += 1
            if network and len(examples.observations):
                network.encoder.cover(examples.observations)
            if network and self._skill.has_goal:
                self.recent.append(bool(run.success))
        self._labelled.hold_out(config.validation_share, self._rng)
        return progress.steps - before

    def _learn(self, due: int) -> int:
        """Make some of the updates that are `due`. Returns how many."""
        assert self._fitting
        count = min(due, _UPDATES_PER_ROUND)
        labelled, recorded = self._labelled.training, self._recorded.training
        share_done = self.done / self.total
        for _ in range(count):
            from_bags = self._rng.integers(len(labelled) + len(recorded)) < len(recorded)
            self._fitting.update(recorded if from_bags else labelled, self._rng, share_done)
        self._updates += count
        return count

    def _score(self, network: ClonedSkill) -> dict[str, float]:
        seeds = range(EVALUATION_SEEDS, EVALUATION_SEEDS + self.config.evaluation_episodes)
        return scored(self._evaluation.run(Student(network, self._spec), seeds), len(seeds))
