"""Small procedures on which a learner shows within seconds whether it learns."""

import gymnasium
import numpy as np
from gymnasium import spaces

from skill_nodes import Option, Procedure
from skill_nodes.learning.methods import CONFIGS
from skill_nodes.options import Drop, ObservedReward, Skill, Subtask
from skill_nodes.runtime.job import Job, JobRunner
from skill_nodes.sim.bit_flipping import BitFlipping
from skill_nodes.skills.motion import Constant


class Slider(gymnasium.Env):
    """Bring a point to zero. The bounds are lopsided, so that a wrong scaling shows."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = spaces.Box(-0.4, 0.6, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.choice([-1, 1]) * self.np_random.uniform(0.5, 1), 0
        return np.float32([self.place]), {}

    def step(self, action):
        self.place, self.steps = self.place + action.item(), self.steps + 1
        info = {"is_success": abs(self.place) < 0.15}
        return np.float32([self.place]), -abs(self.place), False, self.steps >= 6, info


class Parking(Slider):
    """Pays nothing. Success is to be near zero when the skill stops."""

    def step(self, action):
        observation, _, _, truncated, info = super().step(action)
        self.parked = info["is_success"] and not truncated
        reward, self.paid = self.parked - self.paid, float(self.parked)
        return observation, reward, False, truncated, {"is_success": self.parked}

    def reset(self, *, seed=None, options=None):
        self.paid = 0.0
        return super().reset(seed=seed)[0], {"is_success": False}


class SloppyParker(Option):
    """Heads for a random place near zero, and stops there."""

    def start(self, observation, context):
        self.aim = context.rng.normal(0.15, 0.15)

    def termination(self, observation):
        return abs(observation["observation"][0] - self.aim) < 0.01

    def act(self, observation):
        return self.aim - observation["observation"]


def whole(environment, option=None, **subtask):
    """A procedure whose one skill, `act`, is the whole of `environment`."""
    parts = {"observe": [Drop(["reward"])], "reward": [ObservedReward()], **subtask}
    skill = Skill("act", option or Constant(), Subtask(**parts), learnable=True)
    return Procedure(skill, environment=environment)


def bits(count, continuous=False):
    def bit_flipping():
        return BitFlipping(count, continuous)

    return whole(bit_flipping)


_SMALL = {
    "hidden": (32, 32),
    "batch_size": 64,
    "learning_rate": 3e-3,
    "target_rate": 0.05,
    "discount": 0.9,
    "warmup": 200,
    "evaluate_every": 300,
    "evaluation_episodes": 20,
    "replay_size": 10_000,
}


def small(algo="sac", **settings):
    kind = CONFIGS[algo]
    return kind(**{name: value for name, value in _SMALL.items() if hasattr(kind, name)} | settings)


def served_success(procedure, model=None, episodes=50):
    """The success rate of the file itself, in the ordinary runtime, on seeds new to it."""
    loaded = procedure.with_models({"act": model} if model else {})
    runner = JobRunner(Job("unused"), loaded)
    return np.mean([runner.run(seed)[0].success for seed in range(episodes)])
