"""Recorded runs, cut into the learners' steps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.learning.reinforcement.replay_buffer import Trajectory
from skill_nodes.options.model_inputs import JOINED
from skill_nodes.recording.deriving import unbroken
from skill_nodes.recording.episodes import RecordedRun


def read_trajectories(runs: Iterable[RecordedRun], problem: Problem) -> Iterator[Trajectory]:
    """One run in memory at a time. Bags with nothing to learn from are refused at their end."""
    count, promising = 0, False
    for run in runs:
        if run.result and not run.result.scored and problem.pays_procedure:
            # Paying 0 would call it a failure, and leaving it out would keep the failures alone.
            raise InputError(
                "these bags hold unjudged episodes, which have no score to learn from; judge "
                "them with `bag judge`, set reward=skill, or clone them with --algo bc"
            )
        if _earned_its_score(run) or not problem.pays_procedure:
            for trajectory in _trajectories(run, problem):
                # Many environments know no success, only rewards.
                paid = problem.in_environment and trajectory.rewards.any()
                count, promising = count + 1, bool(promising or trajectory.success or paid)
                yield trajectory
    if not count:
        raise InputError("these bags do not say how the procedure ended; set reward=skill")
    if not (promising or problem.hindsight):
        who = "the procedure" if problem.pays_procedure else f"skill {problem.spec.skill!r}"
        raise InputError(f"{who} never succeeded in these bags; record some successful runs")


def _earned_its_score(run: RecordedRun) -> bool:
    """An interrupted episode has none, and after a change of driver it is the next one's."""
    return run.result is not None and not (run.result.interrupted or run.interrupted)


def _trajectories(run: RecordedRun, problem: Problem) -> Iterator[Trajectory]:
    """No step leads across late ones that are left out, and only the last earns the score."""
    *earlier, last = unbroken(run)
    for piece in earlier:
        rewards = np.zeros_like(piece.rewards) if problem.pays_procedure else piece.rewards
        yield as_trajectory(replace(piece, rewards=rewards, result=None), problem)
    yield as_trajectory(last, problem)


def as_trajectory(run: RecordedRun, problem: Problem) -> Trajectory:
    """Steps of `problem.horizon` ticks, counted back from the end, where the outcome is."""
    ticks = len(run.actions)
    edges = list(range(ticks % problem.horizon, ticks + 1, problem.horizon))
    edges = edges if len(edges) > 1 else [0, ticks]
    observations: np.ndarray = np.concatenate((run.observations, run.next_observations[-1:]))[edges]
    if problem.encoder:
        images = {
            name: np.concatenate((frames, run.next_arrays[name][-1:]))[edges]
            for name, frames in run.arrays.items()
        }
        observations = problem.encoder.rows({JOINED: observations, **images})
    paid, success = run.rewards.copy(), run.succeeded
    if run.result is not None and problem.pays_procedure:
        paid[:-1], paid[-1], success = 0, run.result.score, run.result.success
    actions = [problem.from_skill(run.actions[start:end]) for start, end in pairwise(edges)]
    rewards = [paid[start:end].sum() for start, end in pairwise(edges)]
    if problem.stops and run.outcome.succeeded:
        # Stopping is a step of its own, and it is what earns the last reward.
        observations = np.concatenate((observations, observations[-1:]))
        actions.append(problem.from_skill(run.actions[-1:], stop=True))
        rewards[-1:] = rewards[-1] - paid[-1], paid[-1]
    terminated = run.terminated or bool(problem.pays_procedure and paid[-1])
    return Trajectory(observations, np.array(actions), np.array(rewards), terminated, success)
