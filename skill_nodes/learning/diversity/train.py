"""From a sketch to a procedure, with progress, curves and checkpoints."""

import hashlib
import time
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from skill_nodes.errors import FaultError, InputError
from skill_nodes.learning.checkpoint import Checkpoint
from skill_nodes.learning.diversity.config import DiscoveryConfig
from skill_nodes.learning.diversity.learner import Learner, pack
from skill_nodes.learning.diversity.methods import make_learner
from skill_nodes.learning.diversity.result import prepare_folder, write_procedure
from skill_nodes.learning.diversity.sketch import Sketch
from skill_nodes.learning.export import require_writable
from skill_nodes.learning.logs import Curves
from skill_nodes.learning.settings import use_device
from skill_nodes.procedures.job import Job, JobRunner

_EVALUATIONS = 10
_FINAL_SEEDS = 2**33


def discover(
    sketch_file: Path, out: Path, config: DiscoveryConfig, *, resume: bool = False
) -> dict[str, Any]:
    """Find skills for the sketch, write them into the folder `out`, and return the run's figures.

    `out` gets `procedure.yaml`, its models, `ends.png`, and the checkpoint and the curves in
    `procedure.training`.
    """
    began = time.process_time()
    use_device("cpu")
    sketch = Sketch(sketch_file)
    procedure, picture = out / "procedure.yaml", out / "ends.png"
    folder = procedure.with_suffix(".training")
    with closing(sketch.world):
        learner = make_learner(sketch, config)
        store = _Store(folder, learner)
        if resume:
            store.load()
            began -= learner.progress.cpu_seconds
        else:
            store.checkpoint.require_replaceable()
        prepare_folder(sketch, procedure)
        require_writable(folder / "model.onnx")
        with closing(Curves(folder, config.wandb, asdict(config))) as curves:
            _loop(learner, store, curves)

        progress, chain = learner.progress, learner.chain()
        figures = {
            "steps": progress.steps,
            "episodes": progress.episodes,
            "training_cpu_seconds": progress.cpu_seconds,
        }
        provenance = {"algo": f"discover {config.method}", "config": asdict(config), **figures}
        try:
            learner.picture().save(picture)
            write_procedure(sketch, chain, procedure, provenance)
        except OSError as error:
            fix = "make room, then repeat the command with --resume"
            raise FaultError(f"cannot write to {out}: {error.strerror}; {fix}") from error

    with closing(JobRunner(Job(str(procedure)))) as runner:
        seeds = range(_FINAL_SEEDS, _FINAL_SEEDS + config.evaluation_episodes)
        successes = sum(runner.run(seed)[0].success for seed in seeds)
    return {
        "procedure": str(procedure),
        "picture": str(picture),
        "chain": [landmark.skill.name for landmark, _ in chain],
        "skills_found": learner.skill_counts(),
        "successes": successes,
        "success_rate": successes / len(seeds),
        **figures,
        "cpu_seconds": time.process_time() - began,
        "history": progress.history,
    }


class _Store:
    """A learner's checkpoint, which also belongs to its sketch."""

    def __init__(self, folder: Path, learner: Learner) -> None:
        self._learner, sketch = learner, learner.sketch
        first = next(iter(sketch.landmarks.values()))
        self.checkpoint = Checkpoint(folder, first.skill.spec, learner.config)
        parts = [
            (name, mark.entry, mark.skills, mark.ends_by) for name, mark in sketch.landmarks.items()
        ]
        described = pack([sketch.world_entries, sketch.order.orderings, parts])
        self._fingerprint = hashlib.sha256(described).hexdigest()

    def save(self, finished: bool) -> None:
        packed = {
            name: torch.frombuffer(bytearray(content), dtype=torch.uint8)
            for name, content in self._learner.save().items()
        }
        self.checkpoint.save({"sketch": self._fingerprint, "learner": packed}, finished)

    def load(self) -> None:
        state = self.checkpoint.load()
        if state.get("sketch") != self._fingerprint:
            raise InputError(
                f"{self.checkpoint.path} comes from another world, other landmarks or other tests; "
                "undo the change, or discover into another --out"
            )
        packed = state["learner"].items()
        self._learner.restore({name: content.numpy().tobytes() for name, content in packed})


def _loop(learner: Learner, store: _Store, curves: Curves) -> None:
    config, progress = learner.config, learner.progress
    total = learner.STEPS if config.steps is None else config.steps
    interval = config.evaluate_every or learner.STEPS // _EVALUATIONS
    began = time.process_time() - progress.cpu_seconds

    def finished() -> bool:
        latest = progress.history[-1]["success"] if progress.history else -1.0
        good = config.target_success is not None and latest >= config.target_success
        return good or learner.finished or progress.steps >= total

    with tqdm(
        desc=config.method, total=total, initial=min(progress.steps, total), mininterval=1
    ) as bar:
        while not finished():
            due = (progress.steps // interval + 1) * interval
            episodes, successes = progress.episodes, progress.successes
            while progress.steps < due and not finished():
                learner.practise()
                bar.update(min(progress.steps, total) - bar.n)
            counts = learner.skill_counts().values()
            figures = {
                # Until practice has succeeded once, it would be long episodes for nothing.
                "success": learner.evaluate(config.evaluation_episodes)
                if progress.successes
                else 0.0,
                "training_success": (progress.successes - successes)
                / (progress.episodes - episodes),
                "landmarks_reached": sum(map(bool, counts)),
                "skills": sum(counts),
            }
            progress.history.append({"steps": progress.steps, **figures})
            progress.cpu_seconds = time.process_time() - began
            store.save(finished())
            curves.add(progress.steps, figures)
            reached = f"{figures['landmarks_reached']}/{len(counts)}"
            bar.set_postfix(
                landmarks=reached, skills=sum(counts), success=f"{figures['success']:.0%}"
            )
