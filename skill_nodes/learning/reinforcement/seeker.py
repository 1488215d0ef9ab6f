"""Exploration that finds out how to get at whatever the goal is about."""

import numpy as np

from skill_nodes.learning.reinforcement.hindsight import GoalSlots
from skill_nodes.learning.reinforcement.problem import Floats
from skill_nodes.learning.reinforcement.replay_buffer import Rows

_SHRINKAGE = 100.0
"""In steps: a fit to this many is trusted by half."""
_GAIN = 1.5
_SMALLEST_SCALE = 1e-2
_FURTHEST = 3.0
"""In standard deviations."""


class Seeker:
    """A linear drift, fitted to `approaches`: steps that led up to the achieved goal's first move.

    Hindsight learns nothing from an episode in which the object lay still, and random actions
    rarely touch it. Those that did drifted towards it. A network would memorise so few episodes,
    whereas a ridge regression finds the drift, and following it makes the next touch likelier.
    """

    def __init__(self, slots: GoalSlots, approaches: Rows) -> None:
        self._goals = np.concatenate([np.arange(slot.start, slot.stop) for slot in slots])
        seen = np.delete(approaches["observation"], self._goals, axis=1)
        self._mean, self._scale = seen.mean(0), seen.std(0).clip(_SMALLEST_SCALE)
        features = self._features(approaches["observation"])
        spread = features.T @ features + _SHRINKAGE * np.eye(features.shape[1])
        self._weights = _GAIN * np.linalg.solve(spread, features.T @ approaches["action"])

    def steer(self, observations: Floats, random_actions: Floats) -> Floats:
        drift = (self._features(observations) @ self._weights).clip(-1, 1)
        steered: Floats = (drift + random_actions).clip(-1, 1).astype(np.float32)
        return steered

    def _features(self, observations: Floats) -> Rows:
        seen = (np.delete(observations, self._goals, axis=1) - self._mean) / self._scale
        return np.column_stack((seen.clip(-_FURTHEST, _FURTHEST), np.ones(len(seen))))
