"""Stable-Baselines3's PPO learns `align` in place, and the whole procedure judges it."""

from gymnasium.wrappers import RescaleAction
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from skill_nodes import make_env


def align(**settings):
    return RescaleAction(make_env("pick_place", "align", **settings), -1, 1)


envs = VecNormalize(make_vec_env(align, n_envs=16, seed=0, env_kwargs={"bank": 20}), gamma=0.95)
model = PPO(
    "MlpPolicy",
    envs,
    n_steps=128,
    batch_size=256,
    gamma=0.95,
    gae_lambda=0.8,
    learning_rate=lambda remaining: 2e-3 * remaining,
    policy_kwargs={"log_std_init": -1},
    seed=0,
).learn(300_000)

judge, successes = align(later_phases=True), 0
for seed in range(1_000_000, 1_000_200):
    observation, info = judge.reset(seed=seed)
    while "is_success" not in info:
        action, _ = model.predict(envs.normalize_obs(observation), deterministic=True)
        observation, *_, info = judge.step(action)
    successes += info["is_success"]
print(f"the block was placed in {successes} of 200 episodes")
