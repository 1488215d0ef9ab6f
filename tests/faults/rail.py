"""A carriage on a rail: a world that costs nothing, and a witness that trusts no node.

Every command carries who made it and when, and the world logs what it was really told to do.
"""

import json
import math
import os
import time
from pathlib import Path
from typing import NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

from skill_nodes import Option

LOG_VARIABLE = "RAIL_LOG"
BREAKING_SEED = 13_000_013
"""After a reset with this seed, the world raises as soon as it is driven."""


class Tick(NamedTuple):
    """One line of the log. Times are monotonic, in s.

    Attributes:
        run: A number that the driving skill drew when it started; 0 for a stop.
        made: When that skill made the command.
    """

    seed: int
    time: float
    position: float
    velocity: float
    run: float
    made: float


class Rail(gymnasium.Env):
    """It has no judge, so a goal's success is what the nodes believe."""

    observation_space = Box(-np.inf, np.inf, (1,), np.float64)
    action_space = Dict(carriage=Box(-1e9, 1e9, (3,), np.float64), lamp=Box(0, 1, (1,)))

    def __init__(self):
        self._log = Path(os.environ.get(LOG_VARIABLE, os.devnull)).open("a", 1)  # noqa: SIM115

    def reset(self, *, seed=None, options=None):
        self._seed, self._position = seed, 0.0
        return np.zeros(1), {}

    def step(self, action):
        velocity, run, made = action["carriage"].tolist()
        if velocity and self._seed == BREAKING_SEED:
            raise RuntimeError("the rail broke")
        self._position += velocity
        tick = Tick(self._seed, time.monotonic(), self._position, velocity, run, made)
        self._log.write(json.dumps(tick) + "\n")
        return np.array([self._position]), 0.0, False, False, {}


class Travel(Option):
    """Moves one unit a tick, until it is the argument `distance` from zero in `direction`.

    The argument `misbehave` makes it `raise`, give `nan` or `hang` when it is halfway, and
    `clean_up` names a file that it creates when it stops.
    """

    def __init__(self, direction: int):
        self._direction = direction

    def start(self, observation, context):
        self._distance = context.arguments.get("distance", 5)
        self._misbehave = context.arguments.get("misbehave")
        self._clean_up = context.arguments.get("clean_up")
        self._run = 1 + int.from_bytes(os.urandom(3))

    def termination(self, observation):
        return self._reached(observation) >= self._distance

    def act(self, observation):
        velocity = self._direction
        if self._misbehave and self._reached(observation) >= self._distance / 2:
            if self._misbehave == "raise":
                raise RuntimeError("the skill broke")
            while self._misbehave == "hang":
                time.sleep(1)
            velocity = math.nan
        return [velocity, self._run, time.monotonic()]

    def stop(self):
        if self._clean_up:
            Path(self._clean_up).touch()

    def _reached(self, observation):
        return self._direction * observation["observation"][0]
