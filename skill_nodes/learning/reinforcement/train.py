"""From a skill and a config to an ONNX file, with progress, curves and checkpoints."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from skill_nodes.errors import InputError
from skill_nodes.learning.common.checkpoint import Checkpoint, stored_robot
from skill_nodes.learning.common.export import export_skill, require_writable
from skill_nodes.learning.common.progress import run_training
from skill_nodes.learning.common.settings import use_device
from skill_nodes.learning.reinforcement.config import TrainingConfig
from skill_nodes.learning.reinforcement.experience import Experience
from skill_nodes.learning.reinforcement.problem import Floats, Problem
from skill_nodes.learning.reinforcement.rollouts import Behaviour
from skill_nodes.learning.reinforcement.sources import Sources
from skill_nodes.learning.reinforcement.trainer import Trainer
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.procedures.procedure import Procedure


def train(
    procedure: str | Path | Procedure,
    skill: str,
    out: Path,
    config: TrainingConfig,
    *,
    robot: str | None = None,
    bags: Sequence[Path] = (),
    start_from: Path | None = None,
    resume: bool = False,
) -> dict[str, Any]:
    """Learn `skill`, write the best policy to `out`, and return the run's figures.

    The checkpoint and the curves go into a folder beside `out`, with the suffix `.training`.

    Args:
        bags: Recordings to learn from first, and to keep replaying.
        start_from: An ONNX skill that plays the first episodes and is then imitated.
        resume: Go on from the checkpoint, with its robot, bags and model unless they are given.
    """
    began = time.process_time()
    if resume:
        robot = robot or stored_robot(out, TrainingConfig)
    problem = Problem(procedure, skill, robot, config)
    use_device(config.device)
    require_writable(out)
    checkpoint = Checkpoint(out, problem.spec, config, robot)
    state = checkpoint.load() if resume else None
    if not resume:
        checkpoint.require_replaceable()
    sources = Sources(checkpoint, state, bags, start_from)
    if config.algo == "iql" and not sources.bags:
        raise InputError("iql needs --bags DIR; record one with `run --record DIR`")
    teacher = _teacher(sources.teacher, problem, config.noise) if sources.teacher else None
    experience = Experience(problem, config, sources.bags, out.parent)
    sources.require_same_bags(experience.bags, len(experience.recorded))

    with closing(Trainer(problem, config, experience, teacher)) as trainer:
        if state:
            trainer.restore(state)
            began -= trainer.progress.cpu_seconds
        with checkpoint.claimed(resume):
            noted = sources.store(experience.bags)
            run_training(trainer, checkpoint, config, f"{config.algo} {skill}", noted)
        policy = trainer.best_policy.eval()
        samples = policy.decisive(trainer.samples())

    progress = trainer.progress
    figures = {
        **progress.summary(),
        "episodes": progress.episodes,
        "recorded_steps": len(experience.recorded),
        "updates": trainer.learner.updates,
    }
    origin = sources.provenance(experience.bags)
    provenance = {"algo": config.algo, "config": asdict(config), **origin, **figures}
    return {
        **figures,
        "onnx_error": export_skill(policy, problem.spec, out, samples, provenance),
        "cpu_seconds": time.process_time() - began,
        "history": progress.history,
    }


def _teacher(model: OnnxOption, problem: Problem, noise: float) -> Behaviour:
    model.prepare(problem.spec)

    def act(observations: Floats) -> Floats:
        chunks, termination = (output[:, : problem.horizon] for output in model.run(observations))
        stops = torch.rand(len(chunks)).numpy() < termination[:, 0]
        actions = np.array(list(map(problem.from_skill, chunks, stops)))
        if not problem.choices:
            # Without some spread, a critic could not tell how value depends on the action.
            motion = actions[:, : len(problem.low)]
            motion[...] = (motion + noise * torch.randn(motion.shape).numpy()).clip(-1, 1)
        return actions

    return act
