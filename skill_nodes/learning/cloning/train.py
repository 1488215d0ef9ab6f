"""The training loop of behaviour cloning."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from skill_nodes.errors import FaultError, InputError
from skill_nodes.files import set_training_aside
from skill_nodes.learning.cloning.examples import Examples, make_examples, split_by_episode
from skill_nodes.learning.cloning.network import ClonedSkill
from skill_nodes.learning.cloning.selection import select_runs
from skill_nodes.learning.common import settings
from skill_nodes.learning.common.export import PARITY_SAMPLES, export_skill, require_writable
from skill_nodes.learning.common.settings import BatchSize, Count, Horizon, Rate, Share, Widths
from skill_nodes.options import Skill
from skill_nodes.policies.onnx_file import RESULT_DATA
from skill_nodes.progress import ProgressBar
from skill_nodes.recording.deriving import derive_runs

_REPORT_INTERVAL = 250


@dataclass(frozen=True, kw_only=True)
class CloningConfig:
    """
    Attributes:
        updates: Gradient steps. Zero gives an untrained network, the baseline.
        horizon: Actions per chunk.
        validation_share: Of the episodes.
        keep_failures: Learn from failed episodes too.
        successes_only: Learn only from the runs that succeeded in episodes that did.
    """

    updates: Count = 6000
    horizon: Horizon = 1
    batch_size: BatchSize = 256
    learning_rate: Rate = 3e-3
    hidden: Widths = (128, 128)
    validation_share: Share = 0.1
    keep_failures: bool = False
    successes_only: bool = False
    seed: Count = 0
    device: str = "cpu"

    def __post_init__(self) -> None:
        settings.check(self)
        if self.keep_failures and self.successes_only:
            raise InputError("keep_failures and successes_only contradict each other; set only one")


def clone(skill: Skill, bags: Sequence[Path], out: Path, config: CloningConfig) -> dict[str, Any]:
    """Train on the prepared `skill`'s runs in `bags`, write the model, and return its figures."""
    spec = skill.spec
    stops = not skill.has_goal  # Where a goal ends the skill, a stop can only fail.
    spec.require_vectors("bc")
    if spec.observation_size == 0:
        raise InputError(
            f"skill {spec.skill!r} observes nothing, so there is nothing to learn from"
        )
    device = settings.use_device(config.device)
    runs = list(derive_runs(bags, skill, rewards=False))
    runs, failed = select_runs(runs, spec.skill, config.keep_failures, config.successes_only)
    require_writable(out)
    training, validation = split_by_episode(
        runs, config.validation_share, np.random.default_rng(config.seed)
    )
    examples = make_examples(training, config.horizon, stops)
    held_out = make_examples(validation, config.horizon, stops) if validation else None

    torch.manual_seed(config.seed)
    network = ClonedSkill(spec.action, examples, config.hidden)
    if config.updates:
        moved = examples.to(device), held_out.to(device) if held_out else None
        _fit(network.to(device), *moved, config, f"cloning {spec.skill}")
        network.cpu()
    figures = {
        "training_episodes": len({run.episode for run in training}),
        "validation_episodes": len({run.episode for run in validation}),
        "failed_episodes_left_out": failed,
        "steps": sum(len(run.actions) for run in runs),
        "training_loss": _loss(network, examples),
        "validation_loss": _loss(network, held_out) if held_out else None,
    }
    used = [bag.shareable() for bag in dict.fromkeys(run.bag for run in runs)]
    provenance: dict[str, Any] = {"algo": "bc", "config": asdict(config), "bags": used, **figures}
    if data := {name for run in runs for name in run.outcome.data}:
        provenance[RESULT_DATA] = sorted(data)
    samples = examples.observations[torch.randperm(len(examples.observations))[:PARITY_SAMPLES]]
    set_training_aside(out)
    return {**figures, "onnx_error": export_skill(network, spec, out, samples, provenance)}


def _fit(
    network: ClonedSkill,
    examples: Examples,
    held_out: Examples | None,
    config: CloningConfig,
    title: str,
) -> None:
    optimizer = torch.optim.Adam(network.parameters(), config.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, config.updates)
    with ProgressBar(title, config.updates, "update") as bar:
        for update in range(1, config.updates + 1):
            rows = torch.randint(len(examples.observations), (config.batch_size,))
            loss = network.loss(examples.take(rows))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            if update % _REPORT_INTERVAL == 0 or update == config.updates:
                losses = {"loss": loss.item()}
                if not math.isfinite(losses["loss"]):
                    raise FaultError("the loss diverged; lower the learning rate")
                if held_out:
                    losses["validation"] = _loss(network, held_out)
                bar.note = ", ".join(f"{name} {value:.3g}" for name, value in losses.items())
            bar.advance()


@torch.no_grad()
def _loss(network: ClonedSkill, examples: Examples) -> float:
    return network.loss(examples).item()
