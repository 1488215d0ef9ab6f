"""The kinematics and dynamics that the teachers use, for all simulations at once.

Joints 1 to 3 place the grasp point, and the wrist's three angles are simply chosen. So inverse
kinematics has a closed form, and a teacher's torques are a smooth function of the state.
"""

import numpy as np

from skill_nodes.sim.jaco.scene import GEARS, HOME, OFFSETS, PEDESTAL_HEIGHT, WRIST_BEND

GRASP_DEPTH = 0.145
"""From joint 6 to the grasp point between the fingers, in m."""
ELBOW_UP, ELBOW_DOWN = 1, -1
_SHOULDER = np.array([0, 0, PEDESTAL_HEIGHT + OFFSETS[0] + OFFSETS[1]])
_UPPER_ARM = OFFSETS[2]
_HOME = np.array(HOME)
_MOMENT = 1e-3
MOMENTS = np.array([-_MOMENT, 0, _MOMENT])[:, None, None]
"""Times around now, in s. A path that is given at these has a velocity and an acceleration."""


class Arm:
    def __init__(self, task):
        self.angles, self.speeds = task.qpos[:, :6], task.qvel[:, :6]
        self.fingers, self._finger_speeds = task.qpos[:, 6:9], task.qvel[:, 6:9]
        self._inertia, self._bias = task.sims.bind("M"), task.sims.bind("qfrc_bias")
        self._damping = task.model.dof_damping[:6]

    def inertia(self):
        """`[count, 6, 6]`. MuJoCo stores the lower triangle, row by row."""
        rows, columns = np.tril_indices(6)
        matrix = np.empty((len(self.angles), 6, 6))
        matrix[:, rows, columns] = matrix[:, columns, rows] = self._inertia[:, : len(rows)]
        return matrix

    def towards(self, angles, rate, speeds=0.0, furthest=np.inf):
        """The accelerations of a critically damped spring with a natural frequency of `rate`."""
        error = angles - self.angles
        return rate**2 * error.clip(-furthest, furthest) + 2 * rate * (speeds - self.speeds)

    def pushing(self, velocity, wrist, rate, most, elbow=ELBOW_UP):
        """Accelerations that bring the grasp point to `velocity`, at `most` m/s² per axis."""
        point, moving, _ = motion(grasp_point(self.angles + self.speeds * MOMENTS))
        push = (rate * (velocity - moving)).clip(-most, most)
        turning = self.towards(np.hstack([self.angles[:, :3], wrist + 0 * point]), 40)
        wrists = (self.angles + self.speeds * MOMENTS + turning * MOMENTS**2 / 2)[..., 3:]
        path = point + moving * MOMENTS + push * MOMENTS**2 / 2
        return motion(angles_for(path, wrists, elbow))[2]

    def actions(self, accelerations, fingers):
        """Computed torque for the arm. The fingers are pulled towards the angles `fingers`."""
        torques = (self.inertia() @ accelerations[..., None])[..., 0]
        torques += self._bias[:, :6] + self._damping * self.speeds
        pulls = 20 * (fingers - self.fingers) - 0.5 * self._finger_speeds
        return (np.hstack([torques, pulls]) / GEARS).clip(-1, 1)


def grasp_point(angles):
    upright = angles + _HOME
    forearm = _turn_y(_from_elbow(angles[..., 3:]), upright[..., 2])
    arm = _turn_y(forearm + np.array([0, 0, _UPPER_ARM]), upright[..., 1])
    return _SHOULDER + _turn_z(arm, upright[..., 0])


def angles_for(point, wrist, elbow=ELBOW_UP):
    """All six angles that put the grasp point at `point`, or nearest to it."""
    forward, sideways, along = np.moveaxis(_from_elbow(wrist), -1, 0)
    x, y, up = np.moveaxis(point - _SHOULDER, -1, 0)
    out = np.sqrt((x**2 + y**2 - sideways**2).clip(min=1e-4))
    forearm = np.hypot(forward, along)
    cosine = (out**2 + up**2 - _UPPER_ARM**2 - forearm**2) / (2 * _UPPER_ARM * forearm)
    bend = elbow * np.arccos(cosine.clip(-0.95, 0.995))
    lift = np.arctan2(forearm * np.sin(bend), _UPPER_ARM + forearm * np.cos(bend))
    upright = (
        np.arctan2(y, x) - np.arctan2(sideways, out),
        np.arctan2(out, up) - lift,
        bend - np.arctan2(forward, along),
    )
    placing = np.stack(upright, -1) - _HOME[:3]
    return np.concatenate([placing, np.broadcast_to(wrist, placing.shape)], -1)


def motion(path):
    """The value, velocity and acceleration of a `path` that is given at `MOMENTS`."""
    before, now, after = path
    return now, (after - before) / (2 * _MOMENT), (after - 2 * now + before) / _MOMENT**2


def ramp(values, start, end):
    """Rises smoothly from 0 at `start` to 1 at `end`."""
    share = ((values - start) / (end - start)).clip(0, 1)
    return share**2 * (3 - 2 * share)


def blend(first, second, share):
    return first + share * (second - first)


def norm(vectors):
    return np.linalg.norm(vectors, axis=-1, keepdims=True)


def _from_elbow(wrist):
    """The grasp point in the forearm's frame."""
    upright = wrist + _HOME[3:]
    link = OFFSETS[4] * np.array([np.sin(WRIST_BEND / 2), 0, np.cos(WRIST_BEND / 2)])
    point = link + GRASP_DEPTH * np.array([np.sin(WRIST_BEND), 0, np.cos(WRIST_BEND)])
    point = link + _turn_y(_turn_z(point, upright[..., 1]), WRIST_BEND)
    return np.array([0, 0, OFFSETS[3]]) + _turn_z(point, upright[..., 0])


def _turn_y(vectors, angle):
    x, y, z = np.moveaxis(vectors, -1, 0)
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack(np.broadcast_arrays(cos * x + sin * z, y, cos * z - sin * x), -1)


def _turn_z(vectors, angle):
    x, y, z = np.moveaxis(vectors, -1, 0)
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack(np.broadcast_arrays(cos * x - sin * y, sin * x + cos * y, z), -1)
