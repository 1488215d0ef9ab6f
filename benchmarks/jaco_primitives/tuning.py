"""Tunes a teacher's settings with the cross-entropy method, and prints them for `teachers`."""

import argparse

import numpy as np

from benchmarks.jaco_primitives.episodes import play
from benchmarks.jaco_primitives.teachers import TEACHERS

CANDIDATES, ELITE = 32, 8
FAILURE_COST = 0.1
"""Added to an episode's miss, in m."""


def tune(teacher_type, generations, episodes, width, seed):
    rng = np.random.default_rng(seed)
    tuned = [(np.atleast_1d(value), spread) for value, spread in teacher_type.tuned.values()]
    mean = np.concatenate([value for value, _ in tuned]).astype(float)
    scale = width * np.concatenate([np.full(len(value), spread) for value, spread in tuned])
    ends = np.cumsum([len(value) for value, _ in tuned])[:-1]
    covariance = np.eye(len(mean))
    task = teacher_type.task_type(CANDIDATES * episodes)

    def named(values):
        return dict(zip(teacher_type.tuned, np.split(values, ends, -1), strict=True))

    for generation in range(generations):
        half = rng.multivariate_normal(np.zeros(len(mean)), covariance, CANDIDATES // 2)
        changes = np.vstack([half, -half])
        teacher = teacher_type(task, named((mean + scale * changes).repeat(episodes, 0)))
        seeds = np.tile(rng.integers(1_000_000, size=episodes), CANDIDATES)
        play(task, seeds, lambda running, act=teacher: act(), teacher.settled)
        misses = teacher.miss().clip(max=0.6) + FAILURE_COST * task.failed
        costs = misses.reshape(CANDIDATES, episodes).mean(1)
        elite = changes[costs.argsort()[:ELITE]]
        mean += scale * elite.mean(0)
        covariance += 0.15 * (elite.T @ elite / ELITE - covariance)
        print(f"{generation}: median miss {np.median(costs):.3f}, best {costs.min():.3f}")
    return named(mean)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skill", choices=TEACHERS)
    parser.add_argument("--generations", type=int, default=20)
    parser.add_argument("--episodes", type=int, default=8, help="for each candidate")
    parser.add_argument("--width", type=float, default=1.0, help="scales the search")
    parser.add_argument("--seed", type=int, default=0)
    request = vars(parser.parse_args())
    for name, values in tune(TEACHERS[request.pop("skill")], **request).items():
        print(f"{name}: {values.round(3).tolist()}")


if __name__ == "__main__":
    main()
