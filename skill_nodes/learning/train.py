"""From a skill and a config to an ONNX file, by any method."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from skill_nodes.learning.classifier.config import ClassifierConfig
from skill_nodes.learning.classifier.trainer import ClassifierTrainer
from skill_nodes.learning.classifier.view import onlooker
from skill_nodes.learning.cloning.config import CloningConfig
from skill_nodes.learning.cloning.trainer import CloningTrainer
from skill_nodes.learning.common.checkpoint import Checkpoint
from skill_nodes.learning.common.config import LearningTask, TrainingConfig, resolve
from skill_nodes.learning.common.export import export_skill, require_writable
from skill_nodes.learning.common.inputs import TrainingInputs
from skill_nodes.learning.common.progress import SkillTrainer, run_training
from skill_nodes.learning.common.settings import use_device
from skill_nodes.learning.dagger.config import DaggerConfig
from skill_nodes.learning.dagger.trainer import DaggerTrainer
from skill_nodes.learning.methods import refuse_unfit
from skill_nodes.learning.reinforcement.config import PracticeConfig, ReinforcementConfig
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.learning.reinforcement.sight import find_encoder
from skill_nodes.learning.reinforcement.train import make_trainer
from skill_nodes.learning.vision.frozen import FrozenEncoder
from skill_nodes.learning.vision.pretrained import shareable_name
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.runtime.job import Job

_ENCODER = "image_encoder"
"""In a checkpoint: the graph of the one on whose features a learner practises."""


def train(
    procedure: str | Path | Procedure,
    skill: str,
    out: Path,
    config: TrainingConfig,
    *,
    robot: str | None = None,
    arguments: Mapping[str, Any] | None = None,
    bags: Sequence[Path] = (),
    start_from: Path | None = None,
    teacher: Path | None = None,
    resume: bool = False,
    workers: int | None = None,
    ray: str | None = None,
) -> dict[str, Any]:
    """Learn `skill`, write the model to `out`, and return the run's figures.

    The checkpoint and the curves go into a folder beside `out`, with the suffix `.training`.

    Args:
        arguments: For every episode that it runs, as a goal gives them.
        bags: Recordings to learn from.
        start_from: An ONNX skill that plays the first episodes and is then imitated.
        teacher: An ONNX skill in the place of the teacher's option, for DAgger.
        resume: Go on from the checkpoint, with its bags and model unless they are given.
        workers: Processes that step the environments, here or on the Ray cluster at `ray`.
    """
    began = time.process_time()
    flags = {"start-from": start_from, "teacher": teacher, "workers": workers, "ray": ray}
    refuse_unfit(config, flags)
    loaded = load_procedure(procedure).with_defaults(arguments or {})
    demonstrated = bool(bags or start_from)
    if isinstance(config, ClassifierConfig):
        learner = onlooker(loaded, skill, robot, config.observes)
    else:
        learner = Job(loaded, robot).skill_to_learn(skill)
    task = LearningTask(loaded, robot, learner, demonstrated)
    config, spec = resolve(config, task), task.skill.spec
    use_device(config.device)
    require_writable(out)
    checkpoint = Checkpoint(out, spec, config, robot, loaded.overrides, arguments)
    state = checkpoint.load() if resume else None
    if not resume:
        checkpoint.require_replaceable()
    role = "teacher" if isinstance(config, DaggerConfig) else "start_from"
    inputs = TrainingInputs(checkpoint, state, bags, start_from or teacher, role)

    with ExitStack() as owned:
        trainer: SkillTrainer
        encoder = None
        if isinstance(config, DaggerConfig):
            trainer = DaggerTrainer(task, config, inputs, checkpoint.folder, workers, ray)
        elif isinstance(config, CloningConfig):
            trainer = CloningTrainer(task.skill, config, inputs, out.parent)
        elif isinstance(config, ClassifierConfig):
            trainer = ClassifierTrainer(task.skill, config, inputs, out.parent)
        else:
            assert isinstance(config, ReinforcementConfig)
            if state and _ENCODER in state:
                encoder = FrozenEncoder(state[_ENCODER].numpy().tobytes(), spec)
            else:
                encoder = find_encoder(task, config, inputs, out.parent)
            problem = Problem(loaded, skill, robot, config, encoder)
            trainer = make_trainer(problem, inputs, out.parent, workers, ray)
        owned.enter_context(closing(trainer))
        config = checkpoint.config = trainer.config
        inputs.require_same_bags(trainer.recorded_steps)
        if state:
            trainer.restore(state)
            began -= trainer.progress.cpu_seconds
        owned.enter_context(checkpoint.claimed(resume))
        unit = "step" if isinstance(config, PracticeConfig | DaggerConfig) else "update"
        constants = inputs.store()
        if encoder:
            constants[_ENCODER] = torch.frombuffer(bytearray(encoder.content), dtype=torch.uint8)
        run_training(trainer, checkpoint, config, f"{config.algo} {skill}", constants, unit)

        network, samples, figures, notes = product = trainer.product()
        settings = {
            "algo": config.algo,
            "config": asdict(config) | {"encoder": shareable_name(config.encoder)},
        }
        provenance = {**settings, **inputs.provenance(), **figures, **notes}
        if isinstance(trainer, ClassifierTrainer):
            error = trainer.export(product, out, provenance)
        else:
            error = export_skill(network, spec, out, samples, provenance, encoder)
        return {
            **figures,
            "onnx_error": error,
            "cpu_seconds": time.process_time() - began,
            "config": settings["config"],
            "history": trainer.progress.history,
        }
