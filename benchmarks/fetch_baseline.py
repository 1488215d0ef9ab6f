"""Stable-Baselines3 on a Fetch task, as like our own learner as its public interface allows.

It gets our features and their normalisation, layer-normalised critics, fused Adam, and a replay
buffer no larger than the run, since its sampling takes time in proportion to that size.
"""

import time
from collections.abc import Iterator
from itertools import count

import gymnasium
import numpy as np
import torch
from stable_baselines3 import SAC, TD3, HerReplayBuffer
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from skill_nodes.learning.common.networks import RunningStandardize
from skill_nodes.learning.reinforcement.config import ActorCriticConfig
from skill_nodes.learning.reinforcement.rollouts import EVALUATION_SEEDS

OBSERVING_INTERVAL = 8
FIRST_TEMPERATURE = 0.015
"""Ours, in its units. From its own default of 1 it needs more steps."""


def relative(seen: dict[str, torch.Tensor]) -> torch.Tensor:
    return torch.cat((seen["observation"], seen["desired_goal"] - seen["achieved_goal"]), 1)


def make_model(environment: str, config: ActorCriticConfig) -> OffPolicyAlgorithm:
    env = gymnasium.make(environment)
    size = sum(env.observation_space[name].shape[0] for name in ("observation", "desired_goal"))
    standardize, batches = RunningStandardize(size), count()

    class Features(BaseFeaturesExtractor):
        def forward(self, seen):
            return standardize(relative(seen))

    class ObservedReplay(HerReplayBuffer):
        def sample(self, batch_size, env=None):
            batch = super().sample(batch_size, env)
            if next(batches) % OBSERVING_INTERVAL == 0:
                standardize.observe(relative(batch.observations).float())
            return batch

    network = {
        "net_arch": list(config.hidden),
        "features_extractor_class": Features,
        "features_extractor_kwargs": {"features_dim": size},
        "optimizer_kwargs": {"fused": True},
        "n_critics": 1 if config.algo == "ddpg" else 2,
    }
    episode = env.spec.max_episode_steps
    shared = {
        "policy_kwargs": network,
        "replay_buffer_class": ObservedReplay,
        "buffer_size": config.steps,
        "learning_starts": config.warmup,
        "learning_rate": config.learning_rate,
        "batch_size": config.batch_size,
        "gamma": config.discount,
        "train_freq": episode,
        "gradient_steps": round(episode * config.updates_per_step),
        "seed": config.seed,
    }
    if config.algo == "sac":
        temperature = f"auto_{FIRST_TEMPERATURE}"
        model = SAC("MultiInputPolicy", env, tau=config.target_rate, ent_coef=temperature, **shared)
    else:
        # Its own DDPG is this too, but would update the actor twice as often as ours does.
        ones = np.ones(env.action_space.shape)
        model = TD3(
            "MultiInputPolicy",
            env,
            tau=1 - (1 - config.target_rate) ** 2,  # Its targets follow at every second update.
            action_noise=NormalActionNoise(0 * ones, config.noise * ones),
            target_policy_noise=0.0,
            **shared,
        )
    for critic in (*model.critic.q_networks, *model.critic_target.q_networks):
        for layer, width in reversed(list(enumerate(config.hidden))):
            critic.insert(2 * layer + 1, nn.LayerNorm(width, elementwise_affine=False))
    return model


def evaluations(environment: str, config: ActorCriticConfig) -> Iterator[dict[str, float]]:
    """Rows like those of our `history`, from the same seeds, until one reaches the target."""
    torch.set_num_threads(1)
    model, began = make_model(environment, config), time.process_time()
    env = gymnasium.make(environment)
    seconds = time.process_time() - began  # Our time includes making one environment too.

    def succeeds(seed: int) -> bool:
        (observation, _), truncated = env.reset(seed=seed), False
        while not truncated:
            action, _ = model.predict(observation, deterministic=True)
            observation, _, _, truncated, info = env.step(action)
        return bool(info["is_success"])

    total = config.target_episodes
    while model.num_timesteps < config.steps:
        began = time.process_time()
        model.learn(config.evaluate_every, reset_num_timesteps=False)
        seconds += time.process_time() - began
        played = failures = 0
        while played < total and (total - failures) / total >= config.target_success:
            failures += not succeeds(EVALUATION_SEEDS + played)
            played += 1
        success = (played - failures) / played
        yield {"steps": model.num_timesteps, "cpu_seconds": seconds, "success": success}
        if success >= config.target_success:
            return
