"""CPU time of one update, by learner, network and precision."""

import time
from itertools import product

import numpy as np

from skill_nodes.learning.common.settings import use_device
from skill_nodes.learning.methods import CONFIGS
from skill_nodes.learning.reinforcement.config import SacConfig
from skill_nodes.learning.reinforcement.learners import LEARNERS
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.learning.reinforcement.replay_buffer import Trajectory, as_rows

SECONDS = 1.0


def main() -> None:
    use_device("cpu")
    problem = Problem("push", "push", None, SacConfig())
    draw, size = np.random.default_rng(0).random, problem.config.batch_size
    observations = draw((size + 1, problem.spec.observation_size))
    rows = as_rows(Trajectory(observations, draw((size, 2)), draw(size), False, False))
    for algo, hidden, bfloat16 in product(("ddpg", "sac"), ((128,) * 2, (256,) * 3), (False, True)):
        problem = Problem("push", "push", None, CONFIGS[algo](hidden=hidden, bfloat16=bfloat16))
        learner = LEARNERS[algo](problem, problem.config)
        began = time.process_time()
        while (spent := time.process_time() - began) < SECONDS or learner.updates % 2:
            learner.learn(rows)
        precision = "bfloat16" if bfloat16 else "float32"
        print(f"{algo}, {hidden}, {precision}: {1000 * spent / learner.updates:.1f} ms", flush=True)


if __name__ == "__main__":
    main()
