"""What a blind policy is shown: where the plug's corner is, and where it has touched."""

import math

import numpy as np

from skill_nodes.options import Context, Observation, Preprocessor
from skill_nodes.options.poses import IDENTITY, rotation_between
from skill_nodes.robots.wrench import minus, transformed
from skill_nodes.skills.plug.dimensions import HALF_LENGTH, HALF_WIDTH, REACH
from skill_nodes.skills.plug.probe import Probe, X, Y, Z

TOUCH_FORCE = 0.5
"""In N."""
_SMOOTHING = 0.2
_FADING = 0.93
"""Per tick."""


class TouchMemory(Preprocessor):
    """Adds `corner` and `contacts`, in the reported socket's frame. It decides nothing.

    Lengths are in mm, angles in 0.01 rad, forces in N and torques in N cm.

    `corner` is the pose of the corner at +x and +y, its change in a tick, and the load on it, as
    it is and smoothed. `contacts` begins with whether it has touched anything along x, y and z. It
    goes on with how each last touch felt, how it has moved since, and its way since it landed.
    """

    def prepare(self, sizes: dict[str, int]) -> dict[str, int]:
        return {**sizes, "corner": 24, "contacts": 24}

    def start(self, context: Context) -> None:
        self._probe = None
        self._touched, self._recency, self._levers = np.zeros((3, 3))
        self._at_touch, self._at_landing = np.zeros((3, 6)), np.zeros(3)

    def __call__(self, observation: Observation) -> Observation:
        first, wrench = self._probe is None, observation["tool_wrench"].tolist()
        if first:
            self._probe, self._unloaded = Probe("sawyer", 0.0, observation), wrench
        corner = self._probe.feel(observation)
        turn = rotation_between(IDENTITY[3:], corner.attitude)
        pose = np.concatenate((1000 * corner.position, np.multiply(turn, 100)))
        to_corner = -HALF_LENGTH, -HALF_WIDTH, -REACH
        torque = transformed(minus(wrench, self._unloaded), to_corner, IDENTITY[3:])[3:]
        load = np.array([*corner.resistance, 100 * torque[X], 100 * torque[Y], 100 * corner.torque])
        if first:
            self._pose, self._load = pose, load
        change, self._pose = pose - self._pose, pose
        self._load = self._load + _SMOOTHING * (load - self._load)

        self._recency = self._recency * _FADING
        for axis in (X, Y, Z):
            if corner.bearing(axis) > TOUCH_FORCE:
                if axis == Z and not self._touched[Z]:
                    self._at_landing = pose[:3]
                self._touched[axis] = self._recency[axis] = 1
                self._at_touch[axis] = pose
                self._levers[axis] = load[-1] / math.hypot(*corner.resistance)
        since = (pose - self._at_touch) * self._touched[:, None]
        contacts = (
            *(self._touched, self._recency, self._levers),
            *(np.tanh(2 * since.diagonal()), np.tanh(since[:, -1]), np.tanh(since[:, Z] / 2)),
            (pose[:3] - self._at_landing) * self._touched[Z],
            np.tanh(load[:3]),
        )
        return {
            **observation,
            "corner": np.concatenate((pose, change, load, self._load)),
            "contacts": np.concatenate(contacts),
        }
