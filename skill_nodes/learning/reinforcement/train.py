"""Puts a reinforcement learner together: its recordings, its teacher and its sources of steps."""

from pathlib import Path

import numpy as np
import torch

from skill_nodes.errors import InputError
from skill_nodes.learning.common.inputs import TrainingInputs
from skill_nodes.learning.reinforcement.config import PracticeConfig
from skill_nodes.learning.reinforcement.experience import Experience
from skill_nodes.learning.reinforcement.problem import Floats, Problem
from skill_nodes.learning.reinforcement.recorded import read_trajectories
from skill_nodes.learning.reinforcement.replay_buffer import ReplayBuffer
from skill_nodes.learning.reinforcement.rollouts import Behaviour, Rollouts, evaluators, placement
from skill_nodes.learning.reinforcement.trainer import Trainer
from skill_nodes.learning.vision.frozen import after_encoder
from skill_nodes.policies.onnx_file import OnnxOption


def make_trainer(
    problem: Problem,
    inputs: TrainingInputs,
    folder: Path,
    workers: int | None = None,
    ray: str | None = None,
) -> Trainer:
    """One that practises in the simulation. The bags are unpacked into a file in `folder`."""
    config, recorded = problem.config, None
    practises = isinstance(config, PracticeConfig)
    if not (practises or inputs.bags):
        raise InputError(f"{config.algo} needs --bags DIR; record one with `run --record DIR`")
    teacher = _teacher(inputs.teacher, problem, config.noise) if inputs.teacher else None
    if inputs.bags and problem.critic_size:
        raise InputError(
            "critic_observes works on practice alone, not on --bags; clone them, and give "
            "that model as --start-from"
        )
    if inputs.bags:
        runs = inputs.runs(problem.skill, rewards=not problem.pays_procedure)
        recorded = ReplayBuffer.on_disk(read_trajectories(runs, problem), folder)
    where = placement(config.threads, workers, ray)
    judging = evaluators(config.environments, config.evaluation_episodes, problem.in_environment)
    practice, evaluation = (Rollouts(problem, n, **where) for n in (config.environments, judging))
    return Trainer(problem, Experience(problem, recorded), practice, evaluation, teacher)


def _teacher(model: OnnxOption, problem: Problem, noise: float) -> Behaviour:
    model.prepare(problem.spec)
    run = after_encoder(model.content, problem.spec) if problem.encoder else model.run

    def act(observations: Floats) -> Floats:
        outputs = run(observations[:, : problem.observation_size])
        chunks, termination = (output[:, : problem.horizon] for output in outputs)
        stops = torch.rand(len(chunks)).numpy() < termination[:, 0]
        actions = np.array(list(map(problem.from_skill, chunks, stops)))
        if not problem.choices:
            # Without some spread, a critic could not tell how value depends on the action.
            motion = actions[:, : len(problem.low)]
            motion[...] = (motion + noise * torch.randn(motion.shape).numpy()).clip(-1, 1)
        return actions

    return act
