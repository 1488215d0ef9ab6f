"""Behaviour cloning, as the training loop drives it."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from skill_nodes.errors import FaultError, InputError
from skill_nodes.learning.cloning.config import CloningConfig
from skill_nodes.learning.cloning.example_store import store_examples
from skill_nodes.learning.cloning.examples import Examples, make_examples
from skill_nodes.learning.cloning.network import ClonedSkill
from skill_nodes.learning.cloning.selection import RunSelection
from skill_nodes.learning.common.export import PARITY_SAMPLES
from skill_nodes.learning.common.inputs import TrainingInputs
from skill_nodes.learning.common.progress import Product, Progress
from skill_nodes.learning.common.settings import use_device
from skill_nodes.options import Skill
from skill_nodes.options.durations import ticks_in
from skill_nodes.policies.onnx_file import RESULT_DATA
from skill_nodes.recording.episodes import RecordedRun

_UPDATES_PER_ROUND = 50
_SCALING_EXAMPLES = 16_384
_LOSS_EXAMPLES = 2048
_CHUNK_SECONDS, _LONGEST_CHUNK = 0.32, 16
_FEWEST_UPDATES, _UPDATES_PER_ROOT = 2000, 55
"""The default number of updates grows with the square root of the number of examples."""
_WEIGHT_DECAY = 4.0
"""Per unit of the network's `residual`."""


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
        spec.require_vectors(config.algo)
        if spec.observation_size == 0:
            raise InputError(
                f"skill {spec.skill!r} observes nothing, so there is nothing to learn from"
            )
        self._skill, self._config, self._device = skill, config, use_device(config.device)
        self._rng = np.random.default_rng(config.seed)
        self._selection = RunSelection(spec.skill, config)
        self._result_data = set[str]()
        self.recorded_steps = self._hesitant_steps = 0
        examples = self._examples(self._selection.of(inputs.runs(skill, rewards=False)))
        self._training, self._validation = store_examples(
            examples, folder, config.validation_share, self._rng
        )
        torch.manual_seed(config.seed)
        sample = self._training.sample(_SCALING_EXAMPLES)
        network = ClonedSkill(spec, sample, config.hidden, config.modes)
        self._network = network.to(self._device)
        self._optimizer = torch.optim.AdamW(network.parameters(), config.learning_rate, fused=True)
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
            annealed = (1 + math.cos(math.pi * self.done / self.total)) / 2
            self._optimizer.param_groups[0].update(
                lr=annealed * config.learning_rate,
                weight_decay=_WEIGHT_DECAY * self._network.residual.item(),
            )
            batch = self._training.draw(config.batch_size, self._rng).to(self._device)
            self._optimizer.zero_grad()
            self._network.loss(batch).backward()
            self._optimizer.step()
            self.progress.updates += 1
        self.progress.cpu_seconds += time.process_time() - began

    def evaluate(self) -> dict[str, float]:
        sets = {"training_loss": self._training, "validation_loss": self._validation}
        losses = {
            name: self._loss(examples.sample(_LOSS_EXAMPLES))
            for name, examples in sets.items()
            if examples
        }
        if not math.isfinite(sum(losses.values())):
            raise FaultError("the loss diverged; lower learning_rate")
        self.progress.record({"updates": self.done, **losses})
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
        network = self._network.cpu()
        if self._config.horizon is None:
            network.choose_replanning((self._validation or self._training).sample(_LOSS_EXAMPLES))
        samples = network.decisive(self._training.sample(PARITY_SAMPLES).observations)
        return Product(network, samples, figures, notes)

    def state(self) -> dict[str, Any]:
        return {
            "network": self._network.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            "progress": asdict(self.progress),
            "generators": (self._rng.bit_generator.state, torch.get_rng_state()),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.progress = CloningProgress(**state["progress"])
        self._network.load_state_dict(state["network"])
        self._optimizer.load_state_dict(state["optimizer"])
        self._rng.bit_generator.state, torch_state = state["generators"]
        torch.set_rng_state(torch_state)

    def close(self) -> None:
        """Nothing is held open."""

    def _examples(self, runs: Iterable[RecordedRun]) -> Iterator[tuple[int, Examples]]:
        stops = not self._skill.has_goal  # Where a goal ends the skill, a stop can only fail.
        spec = self._skill.spec
        horizon = self._config.horizon or min(ticks_in(_CHUNK_SECONDS, spec.rate), _LONGEST_CHUNK)
        for run in runs:
            self.recorded_steps += len(run.actions)
            self._result_data.update(run.outcome.data)
            examples = make_examples(run, spec, horizon, stops)
            self._hesitant_steps += len(run.actions) - int(examples.acted[:, 0].sum())
            yield run.episode, examples

    @torch.no_grad()
    def _loss(self, examples: Examples) -> float:
        """A loss that draws noise draws the same each time, and takes none from the training."""
        with torch.random.fork_rng(devices=()):
            torch.default_generator.manual_seed(0)
            return self._network.loss(examples.to(self._device)).item()
