"""Throughput on two cores beside one: of episodes, a vector environment and PPO's collection."""

import argparse
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from itertools import count
from statistics import median

import numpy as np
import torch

from benchmarks.environment_speed import BANK, ENVIRONMENTS, fill_banks, scripted
from skill_nodes import make_vector_env
from skill_nodes.api.episodes import run_episodes
from skill_nodes.learning.reinforcement.config import PpoConfig
from skill_nodes.learning.reinforcement.learners.ppo import Ppo
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.learning.reinforcement.rollouts import Rollouts
from skill_nodes.runtime.job import Job

ROUNDS, VECTOR_STEPS, ROLLOUT = 3, 150, 512
PLACEMENTS = {"one core": {}, "two workers": {"workers": 2}, "two threads": {"threads": 2}}
Contenders = dict[str, Callable[[], float]]
"""Each does one round of work, and returns its steps per second of the clock."""


def episodes(owned: ExitStack) -> Contenders:
    def on(workers: int) -> Callable[[], float]:
        job, seeds = Job("pick_place", "jaco"), range(100 * workers)
        return lambda: run_episodes(job, "local", seeds, workers=workers).ticks_per_second

    return {"one core": on(1), "two workers": on(2)}


def stepping(owned: ExitStack) -> Contenders:
    def on(placement: dict) -> Callable[[], float]:
        envs = make_vector_env("pick_place", "align", num_envs=ENVIRONMENTS, bank=BANK, **placement)
        owned.enter_context(closing(envs))
        envs.reset(seed=0)
        observations = fill_banks(envs)

        def work() -> float:
            nonlocal observations
            seconds = 0.0
            for _ in range(VECTOR_STEPS):
                actions, began = scripted(observations), time.perf_counter()
                observations, *_ = envs.step(actions)
                seconds += time.perf_counter() - began
            return ENVIRONMENTS * VECTOR_STEPS / seconds

        return work

    return {name: on(placement) for name, placement in PLACEMENTS.items()}


def collection(owned: ExitStack) -> Contenders:
    torch.set_num_threads(1)
    problem = Problem("pick_place", "align", None, PpoConfig(environments=ENVIRONMENTS))
    learner = Ppo(problem, problem.config)

    def on(placement: dict) -> Callable[[], float]:
        rollouts = owned.enter_context(closing(Rollouts(problem, ENVIRONMENTS, **placement)))
        seeds, rng = count(), np.random.default_rng(0)

        def work(steps: int = ROLLOUT) -> float:
            began = time.perf_counter()
            pieces = rollouts.stream(lambda seen: learner.explore(seen, rng), seeds, steps)
            return sum(len(piece.actions) for piece in pieces) / (time.perf_counter() - began)

        work(ENVIRONMENTS)  # The workers start.
        return work

    return {name: on(placement) for name, placement in PLACEMENTS.items()}


def main() -> None:
    races = {race.__name__: race for race in (episodes, stepping, collection)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("race", nargs="?", choices=races, help="by default, each in turn")
    chosen = parser.parse_args().race
    for name in [chosen] if chosen else races:
        with ExitStack() as owned:
            contenders = races[name](owned)
            rounds = [[work() for work in contenders.values()] for _ in range(ROUNDS)]
        rates = list(map(median, zip(*rounds, strict=True)))
        for contender, rate in zip(contenders, rates, strict=True):
            print(f"{name} on {contender}: {rate:.0f}/s, {rate / rates[0]:.2f} times", flush=True)


if __name__ == "__main__":
    main()
