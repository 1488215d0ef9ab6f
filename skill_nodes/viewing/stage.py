"""The live page's 3D scene."""

import copy

import mujoco
import numpy as np
import viser
from mjviser import ViserMujocoScene
from viser.transforms import SO3

from skill_nodes.options.spec import Array
from skill_nodes.worlds.physics import TRACKING_CAMERA, Physics, framing

_FROM_THE_CORNER = np.array([0.45, 0.75, 0.42])
_FROM_THE_SIDE = np.array([0.0, -1.5, 0.3])


class Stage:
    """Draws the bodies of `physics`. It starts from the tracking camera, and follows its body."""

    def __init__(self, server: viser.ViserServer, physics: Physics) -> None:
        model = copy.copy(physics.model)  # mjviser changes it.
        self._scene = ViserMujocoScene(server, model, num_envs=1)
        carriers = np.flatnonzero(model.body_mocapid >= 0)
        self._mocap_bodies = carriers[np.argsort(model.body_mocapid[carriers])]
        self._server, self._bodies = server, model.nbody
        self._followed: int | None = None

        middle, distance = framing(physics)
        direction = _FROM_THE_CORNER
        camera = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, TRACKING_CAMERA)
        if camera >= 0 and model.cam_bodyid[camera] > 0:
            self._followed = int(model.cam_bodyid[camera])
            middle, direction = np.zeros(3), _FROM_THE_SIDE
            distance = float(np.linalg.norm(model.cam_pos[camera])) / 2
        elif camera >= 0:  # A fixed one is aimed at the action, which may lie far from the bodies.
            eye, direction = model.cam_pos0[camera], model.cam_mat0[camera, 2::3]
            distance = float(np.linalg.norm(eye - middle))
            middle = eye - distance * direction
            server.initial_camera.fov = float(np.radians(model.cam_fovy[camera]))
        server.initial_camera.look_at = middle
        server.initial_camera.position = middle + distance * direction

    def show(self, body_poses: Array) -> None:
        if len(body_poses) != self._bodies:  # The environment has built another model.
            return
        # To follow a body, the world moves the other way. mjviser's own tracking cannot be told
        # which body to follow.
        centre = np.zeros(3) if self._followed is None else body_poses[self._followed, :3]
        positions, rotations = body_poses[None, :, :3] - centre, body_poses[None, :, 3:]
        mocap = positions[:, self._mocap_bodies], rotations[:, self._mocap_bodies]
        with self._server.atomic():
            self._scene.update_from_arrays(positions, SO3(rotations).as_matrix(), *mocap)
            self._scene.fixed_bodies_frame.position = -centre
