"""Behaviour cloning, as the training loop drives it."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from skill_nodes.errors import InputError
from skill_nodes.learning.cloning.blind_waits import BlindWaits
from skill_nodes.learning.cloning.config import CloningConfig
from skill_nodes.learning.cloning.example_store import ExampleStore
from skill_nodes.learning.cloning.examples import Examples, make_examples
from skill_nodes.learning.cloning.fitting import Fitting
from skill_nodes.learning.cloning.selection import RunSelection
from skill_nodes.learning.cloning.waits import SkippedWait
from skill_nodes.learning.common.inputs import TrainingInputs
from skill_nodes.learning.common.progress import Product, Progress
from skill_nodes.learning.vision.images import image_shapes
from skill_nodes.learning.vision.pretrained import Pretrained
from skill_nodes.options import Skill
from skill_nodes.options.durations import ticks_in
from skill_nodes.policies.onnx_file import RESULT_DATA
from skill_nodes.recording.episodes import RecordedRun

_UPDATES_PER_ROUND = 50
_CHUNK_SECONDS, _LONGEST_CHUNK = 0.32, 16
_FEWEST_UPDATES, _UPDATES_PER_ROOT = 2000, 55
"""The default number of updates grows with the square root of the number of examples."""


@dataclass
class CloningProgress(Progress):
    updates: int = 0


class CloningTrainer:
    """Clones the prepared `skill`. It plays no episodes, so the last network is the one kept.

    Args:
        folder: Where the examples wait on disk.
    """

    recent = ()

    def __init__(
        self, skill: Skill, config: CloningConfig, inputs: TrainingInputs, folder: Path
    ) -> None:
        spec = skill.spec
        if not inputs.bags:
            raise InputError("cloning needs --bags DIR; record one with `run --record DIR`")
        if not (image_shapes(spec, config.algo) or spec.observation_size):
            raise InputError(
                f"skill {spec.skill!r} observes nothing, so there is nothing to learn from"
            )
        self._skill, self._config = skill, config
        self._rng = np.random.default_rng(config.seed)
        self._selection = RunSelection(spec.skill, config)
        self._result_data = set[str]()
        self.recorded_steps = self._hesitant_steps = 0
        pretrained = Pretrained(config.encoder, spec, config.algo) if config.encoder else None
        self._store = store = ExampleStore(
            folder, encode=pretrained.to_store if pretrained else None
        )
        for run in self._examples(self._selection.of(inputs.runs(skill, rewards=False))):
            store.add(*run)
        store.hold_out(config.validation_share, self._rng)
        self._training, self._validation = store.training, store.validation
        self._fitting = Fitting(spec, config, store.training, pretrained)
        self.progress = CloningProgress(steps=self.recorded_steps)
        usual = max(round(_UPDATES_PER_ROOT * math.isqrt(len(self._training)), -2), _FEWEST_UPDATES)
        self.total = usual if config.updates is None else config.updates
        self._config = replace(config, updates=self.total)

    @property
    def config(self) -> CloningConfig:
        return self._config

    @property
    def done(self) -> int:
        return self.progress.updates

    @property
    def finished(self) -> bool:
        return self.done >= self.total

    def advance(self) -> None:
        config, began = self._config, time.process_time()
        until_evaluation = config.evaluate_every - self.done % config.evaluate_every
        for _ in range(min(_UPDATES_PER_ROUND, until_evaluation, self.total - self.done)):
            self._fitting.update(self._training, self._rng, self.done / self.total)
            self.progress.updates += 1
        self.progress.cpu_seconds += time.process_time() - began

    def evaluate(self) -> dict[str, float]:
        self.progress.record({"updates": self.done, **self._fitting.losses(self._store)})
        return self.progress.history[-1]

    def product(self) -> Product:
        losses = self.progress.history[-1]
        figures = {
            "training_episodes": self._training.episodes,
            "validation_episodes": self._validation.episodes,
            "failed_episodes_left_out": self._selection.failed_episodes,
            "steps": self.recorded_steps,
            "hesitant_steps_left_out": self._hesitant_steps,
            "updates": self.done,
            "training_loss": losses["training_loss"],
            "validation_loss": losses.get("validation_loss"),
            "training_cpu_seconds": self.progress.cpu_seconds,
        }
        notes = {RESULT_DATA: sorted(self._result_data)} if self._result_data else {}
        network = self._fitting.network.cpu()
        if self._config.horizon is None:
            network.choose_replanning(self._fitting.sample(self._validation or self._training))
        samples = self._fitting.export_samples(self._training)
        return Product(network, samples, figures, notes)

    def state(self) -> dict[str, Any]:
        return {
            **self._fitting.state(),
            "progress": asdict(self.progress),
            "generators": (self._rng.bit_generator.state, torch.get_rng_state()),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.progress = CloningProgress(**state["progress"])
        self._fitting.restore(state)
        self._rng.bit_generator.state, torch_state = state["generators"]
        torch.set_rng_state(torch_state)

    def close(self) -> None:
        """Nothing is held open."""

    def _examples(self, runs: Iterable[RecordedRun]) -> Iterator[tuple[int, Examples]]:
        stops = not self._skill.has_goal  # Where a goal ends the skill, a stop can only fail.
        spec = self._skill.spec
        horizon = self._config.horizon or min(ticks_in(_CHUNK_SECONDS, spec.rate), _LONGEST_CHUNK)
        blind = BlindWaits(spec)
        for run in runs:
            self.recorded_steps += len(run.actions)
            self._result_data.update(run.outcome.data)
            skipped: list[SkippedWait] = []
            examples = make_examples(run, spec, horizon, stops, skipped)
            blind.add(skipped)
            self._hesitant_steps += len(run.actions) - int(examples.acted[:, 0].sum())
            yield run.episode, examples
        if not self._config.skip_blind_waits:
            blind.require_none()
