"""Throughput with two workers beside one, for episodes and for a vector environment."""

import time
from contextlib import closing
from statistics import median

from skill_nodes import make_vector_env
from skill_nodes.api.episodes import run_episodes
from skill_nodes.runtime.job import Job

ROUNDS = 3
ENVIRONMENTS, VECTOR_STEPS = 64, 400


def episode_ticks(workers: int) -> float:
    seeds = range(100 * workers)
    return run_episodes(Job("pick_place", "jaco"), "local", seeds, workers=workers).ticks_per_second


def vector_steps(workers: int) -> float:
    envs = make_vector_env("pick_place", "align", "jaco", num_envs=ENVIRONMENTS, workers=workers)
    with closing(envs):
        envs.action_space.seed(0)
        actions = [envs.action_space.sample() for _ in range(VECTOR_STEPS)]
        envs.reset(seed=0)
        began = time.perf_counter()
        for action in actions:
            envs.step(action)
        return ENVIRONMENTS * VECTOR_STEPS / (time.perf_counter() - began)


def main() -> None:
    for work in (episode_ticks, vector_steps):
        rounds = [(work(1), work(2)) for _ in range(ROUNDS)]
        one, two = map(median, zip(*rounds, strict=True))
        name = work.__name__.replace("_", " ")
        print(f"{name}: one worker {one:.0f}/s, two {two:.0f}/s: {two / one:.2f} times", flush=True)


if __name__ == "__main__":
    main()
