"""One network for a whole chained task, trained on the task's dense reward."""

import time

import gymnasium
import torch
from gymnasium.wrappers import FilterObservation, FlattenObservation
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from skill_nodes import register_environments
from skill_nodes.learning.reinforcement.config import PpoConfig

PPO = PpoConfig(
    hidden=(128, 64),
    discount=0.99,
    environments=64,
    threads=1,
    rollout_steps=8192,
    batch_size=512,
    epochs=4,
    entropy_weight=0.002,
    evaluate_every=1_000_000,
    evaluation_episodes=64,
)


def make_flat_env(environment: str, names: list[str]) -> gymnasium.Env:
    register_environments()
    return FlattenObservation(FilterObservation(gymnasium.make(environment), names))


def make_flat_envs(environment: str, names: list[str], count: int) -> VecNormalize:
    return VecNormalize(make_vec_env(lambda: make_flat_env(environment, names), count))


def trpo(environment: str, names: list[str], steps: int, seed: int, seeds: range):
    """The scores on `seeds`, and the training's CPU seconds. Needs `pip install sb3-contrib`."""
    from sb3_contrib import TRPO

    torch.set_num_threads(1)
    began, envs = time.process_time(), make_flat_envs(environment, names, 32)
    layers = {"net_arch": list(PPO.hidden)}
    model = TRPO("MlpPolicy", envs, n_steps=256, batch_size=1024, policy_kwargs=layers, seed=seed)
    model.learn(steps)
    seconds, env = time.process_time() - began, make_flat_env(environment, names)

    def score(seed: int) -> float:
        (seen, info), ended = env.reset(seed=seed), False
        while not ended:
            action, _ = model.predict(envs.normalize_obs(seen), deterministic=True)
            seen, _, terminated, truncated, info = env.step(action)
            ended = terminated or truncated
        return info["score"]

    return list(map(score, seeds)), seconds
