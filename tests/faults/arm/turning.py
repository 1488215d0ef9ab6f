"""The benchmark's skill. Each run turns a joint of its own, so the motion shows who drives."""

import math
import time
from typing import NamedTuple

import numpy as np

from skill_nodes import Option


class Move(NamedTuple):
    """Turn `joint` at `velocity`, in rad/s, until it has been seen to cover `distance`, in rad."""

    joint: int
    velocity: float
    distance: float


class Turn(Option):
    """Makes move number `index` of the argument `moves`.

    The argument `misbehave` makes it `raise`, give `nan` or `hang` after `misbehave_after` rad.
    """

    def __init__(self, index: int):
        self._index = index

    def start(self, observation, context):
        self._move = Move(*context.argument("moves")[self._index])
        self._origin = observation["joint_positions"][self._move.joint]
        self._misbehave = context.arguments.get("misbehave")
        self._misbehave_after = context.arguments.get("misbehave_after", math.inf)

    def termination(self, observation):
        return self._covered(observation) >= self._move.distance

    def act(self, observation):
        action = np.zeros(len(observation["joint_positions"]))
        action[self._move.joint] = self._move.velocity
        if self._covered(observation) >= self._misbehave_after:
            if self._misbehave == "raise":
                raise RuntimeError("the skill broke")
            while self._misbehave == "hang":
                time.sleep(1)
            action[self._move.joint] = math.nan
        return action

    def _covered(self, observation):
        joint, velocity, _ = self._move
        return np.sign(velocity) * (observation["joint_positions"][joint] - self._origin)
