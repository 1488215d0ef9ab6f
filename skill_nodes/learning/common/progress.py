"""The loop that every trainer runs in: a progress bar, evaluations, curves and checkpoints."""

import sys
from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any, NamedTuple, Protocol

from torch import Tensor, nn

from skill_nodes.errors import FaultError, InputError
from skill_nodes.learning.common.checkpoint import Checkpoint
from skill_nodes.learning.common.config import TrainingConfig
from skill_nodes.learning.common.logs import Curves
from skill_nodes.progress import ProgressBar

_SHOWN = ("return", "landmarks_reached", "skills", "training_loss", "validation_loss")


@dataclass
class Progress:
    """
    Attributes:
        cpu_seconds: Spent on training, without the evaluations.
        history: A row of figures per evaluation.
        best: The row of the policy that is kept.
    """

    steps: int = 0
    cpu_seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)
    best: dict[str, float] = field(default_factory=dict)

    def record(self, figures: Mapping[str, float]) -> bool:
        """Add a row. Returns whether it is the best so far; of equals, the latest is."""
        row = {"steps": self.steps, "cpu_seconds": self.cpu_seconds, **figures}
        self.history.append(row)
        if not self.best or _merit(row) >= _merit(self.best):
            self.best = row
        return self.best is row

    def rescore(self, figures: Mapping[str, float]) -> None:
        """Take the `figures` of a new evaluation of the best policy, if there was one."""
        if figures:
            others = {name: value for name, value in self.best.items() if name != "success"}
            self.best = {**others, **figures}

    def reached(self, success: float | None) -> bool:
        return success is not None and self.best.get("success", -1) >= success

    def summary(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "training_cpu_seconds": self.cpu_seconds,
            "best_success": self.best.get("success"),
            "best_return": self.best.get("return"),
        }


class Trainable(Protocol):
    """`done` and `total` measure its work, and `recent` says whether it has been succeeding."""

    @property
    def progress(self) -> Progress: ...
    @property
    def total(self) -> int: ...
    @property
    def done(self) -> int: ...
    @property
    def finished(self) -> bool: ...
    @property
    def recent(self) -> Collection[bool]: ...
    def advance(self) -> None: ...
    def evaluate(self) -> dict[str, float]: ...
    def state(self) -> dict[str, Any]: ...


class Product(NamedTuple):
    """What a finished training hands over for export.

    Attributes:
        samples: The inputs on which the file must match `network`.
        figures: For the user, and for the model's provenance.
        notes: For the provenance alone.
    """

    network: nn.Module
    samples: Tensor | Mapping[str, Tensor]
    figures: Mapping[str, Any]
    notes: Mapping[str, Any]


class SkillTrainer(Trainable, Protocol):
    """A method of `train`.

    Attributes:
        config: With a value for any setting that follows the data.
        recorded_steps: Those that it took from bags.
    """

    @property
    def config(self) -> TrainingConfig: ...
    @property
    def recorded_steps(self) -> int: ...
    def restore(self, state: Mapping[str, Any]) -> None: ...
    def product(self) -> Product: ...
    def close(self) -> None: ...


def run_training(
    trainer: Trainable,
    checkpoint: Checkpoint,
    config: Any,
    title: str,
    constants: Mapping[str, Any] | None = None,
    unit: str = "step",
) -> None:
    """Train to the end. The curves go beside the checkpoint, and `constants` into it.

    Args:
        config: A dataclass with `evaluate_every` and `wandb`.
        unit: What the trainer's `done` counts.
    """
    folder, every, shown = checkpoint.path.parent, config.evaluate_every, dict[str, str]()
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error
    curves = Curves(folder, config.wandb, asdict(config))
    bar = ProgressBar(title, trainer.total, unit, min(trainer.done, trainer.total))
    try:
        with closing(curves), bar:
            while not (trainer.finished and trainer.progress.best):
                due = (trainer.done // every + 1) * every
                while trainer.done < due and not trainer.finished:
                    trainer.advance()
                    if trainer.recent:
                        shown["exploring"] = f"{fmean(trainer.recent):.0%}"
                    bar.note = _note(shown)
                    bar.advance(min(trainer.done, trainer.total) - bar.done)
                figures = trainer.evaluate()
                checkpoint.save({**trainer.state(), **(constants or {})}, trainer.finished)
                curves.add(trainer.done, figures)
                shown = _headline(figures, trainer.progress.best)
                bar.note = _note(shown)
                bar.advance(0)
    except FaultError as error:
        kept = f" (the last good checkpoint is {checkpoint.path})" * checkpoint.path.exists()
        raise FaultError(f"{error}{kept}") from error
    except KeyboardInterrupt:
        if checkpoint.path.exists():
            print(f"\nto go on from {checkpoint.path}, add --resume", end="", file=sys.stderr)
        raise


def _headline(figures: Mapping[str, float], best: Mapping[str, float]) -> dict[str, str]:
    """Where nothing judges success, the best is the one with the highest return."""
    shown = {name: f"{figures[name]:.3g}" for name in _SHOWN if name in figures}
    if "success" in figures and "success" in best:
        return {"success": f"{figures['success']:.0%}", "best": f"{best['success']:.0%}", **shown}
    return shown | ({"best": f"{best['return']:.3g}"} if "return" in best else {})


def _note(shown: Mapping[str, str]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in shown.items())


def _merit(figures: Mapping[str, float]) -> tuple[float, float]:
    return figures.get("success", 0.0), figures.get("return", 0.0)
