"""A declared camera in a compiled scene: where it is, and what lies outside its view."""

from itertools import product

import mujoco
import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.calibration import CameraSettings
from skill_nodes.options.meaning import digest
from skill_nodes.options.poses import IDENTITY, Pose, compose, from_axes, invert, rotate
from skill_nodes.options.poses import axes as axes_of
from skill_nodes.robots.profile import BASE_FRAME

NEAR, FAR = 0.005, 20.0
"""Between which distances a camera sees, in m."""
_OPTICAL = (0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0)
"""In the frame of a MuJoCo camera, which has y up and z backward."""
_PRIMITIVES = [
    int(getattr(mujoco.mjtGeom, f"mjGEOM_{shape}"))
    for shape in ("SPHERE", "CAPSULE", "ELLIPSOID", "CYLINDER", "BOX")
]


class Lens:
    """The camera `name`. It keeps nothing of an episode.

    Args:
        objects: The bodies that have a frame on TF.

    Attributes:
        origin: A digest of its place and its field of view.
    """

    def __init__(
        self, name: str, settings: CameraSettings, model: mujoco.MjModel, objects: tuple[str, ...]
    ) -> None:
        self.name, self._native = name, None
        if settings.mujoco:
            self._native = native = _native_camera(model, settings.mujoco)
            fovy = float(model.cam_fovy[native])
            parent, pose = _mounting(model, native, objects)
            place = [model.body(model.cam_bodyid[native]).name, int(model.cam_mode[native])]
            numbers = [*model.cam_pos[native], *model.cam_quat[native], fovy]
        else:
            fovy, parent, pose = settings.vertical_angle, settings.parent, settings.pose()
            self._body, frame = _frames(model, ())[parent]
            self._on_body = tuple(map(float, compose(frame, pose)))
            place, numbers = [parent], [*pose[:3], *axes_of(pose[3:]), fovy]
        self.calibration = lens = settings.calibration(name, fovy, parent, pose)
        # Machines differ in the last digits.
        self.origin = digest([place, [round(round(float(n), 9), 5) + 0.0 for n in numbers]])

        self.slopes = x, y = lens.width / 2 / lens.fx, lens.height / 2 / lens.fy
        inward = np.array([(1, 0, x), (-1, 0, x), (0, 1, y), (0, -1, y), (0, 0, 1)])
        self._inward = inward / np.linalg.norm(inward, axis=1, keepdims=True)
        self._meshes = model.geom_type == int(mujoco.mjtGeom.mjGEOM_MESH)
        # A task may resize a primitive, which leaves MuJoCo's own bound on it as it was.
        self._sized = np.isin(model.geom_type, _PRIMITIVES)
        self._radii = np.where(self._meshes, model.geom_rbound, np.where(self._sized, 0, np.inf))

    def pose(self, data: mujoco.MjData, error: Pose | None) -> Pose:
        """Of its optical frame in the world, if that is `error` off its declared place."""
        if self._native is None:
            body = *data.xpos[self._body].tolist(), *data.xquat[self._body].tolist()
            pose = compose(body, self._on_body)
        else:
            turn = from_axes(*data.cam_xmat[self._native].reshape(3, 3).T.tolist())
            pose = compose((*data.cam_xpos[self._native].tolist(), *turn), _OPTICAL)
        return compose(pose, error) if error else pose

    def out_of_view(
        self, model: mujoco.MjModel, data: mujoco.MjData, pose: Pose
    ) -> NDArray[np.bool_]:
        """For each geom, whether a sphere or a box around it is beyond one side of the view."""
        mujoco.mju_quat2Mat(turn := np.empty(9), pose[3:])
        inward = self._inward.dot(turn.reshape(3, 3).T)
        depths = (data.geom_xpos - pose[:3]).dot(inward.T)
        radii = self._radii + self._sized * model.geom_size.sum(1)
        outside: NDArray[np.bool_] = depths.min(1) < -radii
        if len(near := np.flatnonzero(self._meshes > outside)):
            boxes = model.geom_aabb[near, :, None]
            local = inward @ data.geom_xmat[near].reshape(-1, 3, 3)
            reach = local @ boxes[:, :3] + abs(local) @ boxes[:, 3:]
            outside[near] = (depths[near] + reach[..., 0]).min(1) < 0
        return outside

    def sees_only_plane(self, pose: Pose, half_x: float, half_y: float) -> bool:
        """Whether every ray meets a plane of that size, in whose frame `pose` is given."""
        (x, y, z), (across, down) = pose[:3], self.slopes
        corners = product((-across, across), (-down, down), (1,))
        return z > 0 and all(
            dz < 0 and abs(x - dx * z / dz) < half_x and abs(y - dy * z / dz) < half_y
            for dx, dy, dz in (rotate(pose[3:], corner) for corner in corners)
        )


def _native_camera(model: mujoco.MjModel, name: str) -> int:
    names = [model.camera(number).name for number in range(model.ncam)]
    require_choice("MuJoCo camera", name, [*filter(None, names)])
    number = names.index(name)
    perspective = model.cam_projection[number] == int(mujoco.mjtProjection.mjPROJ_PERSPECTIVE)
    if (
        not perspective
        or model.cam_intrinsic[number, 2:].any()
        or model.cam_distortion[number].any()
    ):
        raise InputError(
            f"MuJoCo's camera {name!r} must be a plain perspective one, with no distortion and no "
            "`principal` point; give it a `fovy` alone"
        )
    return number


def _frames(model: mujoco.MjModel, objects: tuple[str, ...]) -> dict[str, tuple[int, Pose]]:
    """Those on TF, each as a body and a pose in that."""
    tool = model.site("tool")
    frames = {"tool": (int(tool.bodyid[0]), (*tool.pos, *tool.quat)), BASE_FRAME: (0, IDENTITY)}
    return {name: (model.body(name).id, IDENTITY) for name in objects} | frames


def _mounting(model: mujoco.MjModel, camera: int, objects: tuple[str, ...]) -> tuple[str, Pose]:
    """The frame on TF to which a camera of the scene is fixed, if any, and its pose in that."""
    body = model.cam_bodyid[camera]
    if model.cam_mode[camera] == int(mujoco.mjtCamLight.mjCAMLIGHT_FIXED):
        link, pose = _on_link(model, body, (*model.cam_pos[camera], *model.cam_quat[camera]))
        for name, frame in _frames(model, objects).items():
            other, origin = _on_link(model, *frame)
            if other == link:
                return name, tuple(map(float, compose(compose(invert(origin), pose), _OPTICAL)))
    return "", ()


def _on_link(model: mujoco.MjModel, body: int, pose: Pose) -> tuple[int, Pose]:
    """The nearest body at or above `body` that has a joint or is top-level, and `pose` in that.

    A top-level one does not count as the base, because a task may move it between episodes.
    """
    while not model.body_jntnum[body] and model.body_parentid[body]:
        pose = compose((*model.body_pos[body], *model.body_quat[body]), pose)
        body = model.body_parentid[body]
    return body, pose
