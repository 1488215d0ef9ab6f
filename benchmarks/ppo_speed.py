"""PPO's steps per second on WalkerForward, beside Stable-Baselines3's and beside bare `mj_step`."""

import argparse
import time
from contextlib import closing
from itertools import count

import mujoco
import numpy as np
import torch
from stable_baselines3 import PPO

from benchmarks.flat import make_flat_envs
from skill_nodes.learning.reinforcement.config import PpoConfig
from skill_nodes.learning.reinforcement.experience import Experience
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.learning.reinforcement.rollouts import Rollouts
from skill_nodes.learning.reinforcement.trainer import Trainer
from tests.sim.walker_training.recipe import whole_task

TASK, SEEN = "skill_nodes/WalkerForward-v0", ["positions", "velocities"]
ENVIRONMENTS, ROLLOUT, BATCH, EPOCHS, HIDDEN = 128, 16_384, 1024, 4, (128, 64)


def rates(work) -> np.ndarray:
    """Steps per second of the clock, and of CPU time. `work` returns its steps."""
    began = time.perf_counter(), time.process_time()
    steps = work()
    return steps / np.subtract((time.perf_counter(), time.process_time()), began)


def make_trainer(threads: int | None) -> Trainer:
    config = PpoConfig(
        steps=10**9,
        environments=ENVIRONMENTS,
        threads=threads,
        rollout_steps=ROLLOUT,
        batch_size=BATCH,
        epochs=EPOCHS,
        hidden=HIDDEN,
    )
    problem = Problem(whole_task("forward", TASK, SEEN), "forward", None, config)
    sources = (Rollouts(problem, n, threads=threads) for n in (ENVIRONMENTS, 1))
    return Trainer(problem, Experience(problem), *sources)


def train(trainer: Trainer) -> int:
    trainer.advance()
    return ROLLOUT


def collection_share(trainer: Trainer) -> float:
    """Collection's speed over that of `mj_step` from the same states with the same torques."""
    learner, rng = trainer.learner, np.random.default_rng(0)
    rollouts, seeds = Rollouts(learner.problem, ENVIRONMENTS), count()
    task = rollouts.envs.group.worlds.task

    def collect(behaviour=lambda seen: learner.explore(seen, rng)) -> int:
        return sum(len(piece.actions) for piece in rollouts.stream(behaviour, seeds, ROLLOUT))

    def noting(seen):
        actions = learner.explore(seen, rng)
        visited.extend(zip(task.sims.state.copy(), actions.clip(-1, 1), strict=True))
        return actions

    visited, data, seconds = [], mujoco.MjData(task.model), 0.0
    collect(noting)
    for state, torques in visited:
        mujoco.mj_setState(task.model, data, state, mujoco.mjtState.mjSTATE_INTEGRATION)
        data.ctrl = torques
        began = time.process_time()
        mujoco.mj_step(task.model, data, task.frame_skip)
        seconds += time.process_time() - began
    return rates(collect)[1] * seconds / len(visited)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="of one rollout for each contender")
    rounds = parser.parse_args().rounds
    torch.set_num_threads(1)
    peer = PPO(
        "MlpPolicy",
        make_flat_envs(TASK, SEEN, ENVIRONMENTS),
        n_steps=ROLLOUT // ENVIRONMENTS,
        batch_size=BATCH,
        n_epochs=EPOCHS,
        policy_kwargs={"net_arch": list(HIDDEN), "activation_fn": torch.nn.ReLU},
        seed=0,
    )
    with closing(make_trainer(None)) as wide, closing(make_trainer(1)) as narrow:
        contenders = {
            "Stable-Baselines3": lambda: peer.learn(ROLLOUT, reset_num_timesteps=False) and ROLLOUT,
            "skill-nodes, all cores": lambda: train(wide),
            "skill-nodes, one thread": lambda: train(narrow),
        }
        taken = [[rates(work) for work in contenders.values()] for _ in range(rounds)]
        medians = np.median(taken, axis=0)
        for name, (clock, cpu) in zip(contenders, medians, strict=True):
            print(
                f"{name}: {clock:.0f} steps/s ({clock / medians[0, 0]:.1f}x), {cpu:.0f} per CPU s"
            )
        share = np.median([collection_share(narrow) for _ in range(rounds)])
        print(f"collection on one thread: {share:.0%} of bare mj_step")


if __name__ == "__main__":
    main()
