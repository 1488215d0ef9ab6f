"""Puts the arm into postures, to see what it hits and what its joints must bear."""

from collections import Counter

import mujoco
import numpy as np

from skill_nodes.options.spec import Array
from skill_nodes.profiling.tree import joints_above
from skill_nodes.robots.profile import Profile
from skill_nodes.worlds.couplings import arm_coupling

TABLE = "profiling/table"
_TRIALS = 40
_ALWAYS = 0.8
"""Shapes that overlap in this share of random postures are drawn too large, and do not count."""


class Mannequin:
    """The arm of `profile` in `model`, which has the plane `TABLE`. Other joints stay at `qpos`.

    Attributes:
        low, high: The joints' ranges, cut to half a turn either way from their middles.
    """

    def __init__(self, model: mujoco.MjModel, profile: Profile, qpos: Array) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        self._data.qpos = qpos
        self._coupling = arm_coupling(model, profile)
        self._base = model.body(profile.tool.body).rootid[0]
        ranges = np.array([joint.range for joint in profile.joints])
        middle, half = ranges.mean(axis=1), np.minimum(np.ptp(ranges, axis=1) / 2, np.pi)
        self.low, self.high = middle - half, middle + half
        self._postures = self.postures(_TRIALS)
        seen = Counter(pair for posture in self._postures for pair in self._overlaps(posture))
        self._ignored = {
            pair for pair, count in seen.items() if count >= _ALWAYS * _TRIALS and all(pair)
        }

    def postures(self, count: int) -> Array:
        """Random ones, and the same at every call."""
        return np.random.default_rng(0).uniform(self.low, self.high, (count, len(self.low)))

    def collides(self, posture: Array) -> bool:
        return bool(self._overlaps(posture) - self._ignored)

    def anchors(self, posture: Array) -> Array:
        """Where the joints are, in m."""
        self._pose(posture)
        return np.array(self._data.xanchor[self._coupling.joints])

    def loads(self) -> tuple[Array, Array]:
        """For each joint, the most that gravity asks of it and the most inertia that it moves."""
        model, data = self._model, self._data
        moves = np.zeros((len(self.low), model.nv))
        moves[:, model.jnt_dofadr[self._coupling.joints]] = self._coupling.matrix.T
        torques, inertias, momentum = [], [], np.zeros(model.nv)
        for posture in self._postures:
            self._pose(posture)
            mujoco.mj_fwdVelocity(model, data)
            torques.append(np.abs(moves @ data.qfrc_bias))
            inertias.append(np.zeros(len(moves)))
            for joint, move in enumerate(moves):
                mujoco.mj_mulM(model, data, momentum, move)
                inertias[-1][joint] = move @ momentum
        return np.max(torques, axis=0), np.max(inertias, axis=0)

    def _pose(self, posture: Array) -> None:
        self._coupling.place(self._data, posture)
        mujoco.mj_fwdPosition(self._model, self._data)

    def _overlaps(self, posture: Array) -> set[tuple[int, ...]]:
        """Pairs of bodies. The table is body 0."""
        self._pose(posture)
        model, contacts, pairs = self._model, self._data.contact, set()
        for geoms in contacts.geom[contacts.dist < 0]:
            bodies = model.geom_bodyid[geoms]
            ours = (model.body_rootid[bodies] == self._base) | (geoms == model.geom(TABLE).id)
            first, second = ({*joints_above(model, body)} for body in bodies)
            if ours.all() and (len(first ^ second) > 1 or not bodies.all()):
                pairs.add(tuple(sorted(bodies.tolist())))
        return pairs
