"""One episode in every slot of a task."""

import numpy as np


def play(task, seeds, act, steps=None):
    """Returns each episode's score. `act` is told which still run, and gives all the actions."""
    for slot, seed in enumerate(seeds):
        task.reset(slot, np.random.default_rng(seed))
    running, scores = np.ones(task.count, bool), np.zeros(task.count, int)
    for _ in range(steps or task.max_steps):
        _, terminated, truncated = task.step(act(running), np.flatnonzero(running).tolist())
        scores[running] = task.successes[running]
        running &= ~(terminated | truncated)
        if not running.any():
            break
    return scores
