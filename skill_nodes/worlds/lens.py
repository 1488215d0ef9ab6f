"""A declared camera in a compiled scene: where it is, and what lies outside its view."""

import mujoco
import numpy as np
from numpy.typing import NDArray

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.calibration import CameraSettings
from skill_nodes.options.meaning import digest
from skill_nodes.options.poses import IDENTITY, Pose, compose, invert
from skill_nodes.options.poses import axes as axes_of
from skill_nodes.options.spec import Array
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
        self.name, self._tool, self._native = name, model.site("tool").id, None
        if settings.mujoco:
            self._native = native = _native_camera(model, settings.mujoco)
            fovy = float(model.cam_fovy[native])
            parent, pose = _mounting(model, native, objects)
            place = [model.body(model.cam_bodyid[native]).name, int(model.cam_mode[native])]
            numbers = [*model.cam_pos[native], *model.cam_quat[native], fovy]
        else:
            fovy, parent, pose = settings.field_of_view, settings.parent, settings.pose()
            place, numbers = [parent], [*pose[:3], *axes_of(pose[3:]), fovy]
        self.calibration = lens = settings.calibration(name, fovy, parent, pose)
        # Machines differ in the last digits.
        self.origin = digest([place, [round(round(float(n), 9), 5) + 0.0 for n in numbers]])

        self.slopes = x, y = lens.width / 2 / lens.fx, lens.height / 2 / lens.fy
        self._corners = np.array([(-x, -y, 1), (-x, y, 1), (x, -y, 1), (x, y, 1)]).T
        self._inward = np.array([(1, 0, x), (-1, 0, x), (0, 1, y), (0, -1, y), (0, 0, 1)])
        self._primitive = np.isin(model.geom_type, _PRIMITIVES)[:, None]
        self._bounded = self._primitive[:, 0] | (model.geom_type == int(mujoco.mjtGeom.mjGEOM_MESH))

    def place(self, data: mujoco.MjData, error: Pose) -> tuple[Array, Array]:
        """The optical frame's position and axes, if it is `error` off its declared pose."""
        if self._native is not None:
            position, axes = data.cam_xpos[self._native], data.cam_xmat[self._native]
            pose = compose(_OPTICAL, error)
        else:
            position, axes = data.site_xpos[self._tool], data.site_xmat[self._tool]
            pose = compose(self.calibration.pose, error)
        turn = np.empty(9)
        mujoco.mju_quat2Mat(turn, pose[3:])
        if self._native is None and self.calibration.parent == BASE_FRAME:
            return np.array(pose[:3]), turn.reshape(3, 3)
        axes = axes.reshape(3, 3)
        return position + axes @ pose[:3], axes @ turn.reshape(3, 3)

    def out_of_view(
        self, model: mujoco.MjModel, data: mujoco.MjData, position: Array, axes: Array
    ) -> NDArray[np.bool_]:
        """For each geom, whether a box around it is wholly beyond one side of the view."""
        inward, boxes = self._inward @ axes.T, model.geom_aabb
        # A task may resize a primitive, which leaves MuJoCo's own box as it was.
        halves = np.where(self._primitive, model.geom_size.sum(1, keepdims=True), boxes[:, 3:])
        local = inward @ data.geom_xmat.reshape(-1, 3, 3)
        reach = local @ boxes[:, :3, None] + abs(local) @ halves[..., None]
        deepest = (data.geom_xpos - position) @ inward.T + reach[..., 0]
        return np.asarray((deepest.min(1) < 0) & self._bounded)

    def sees_only_table(self, position: Array, axes: Array, half_side: float) -> bool:
        """Whether every ray ends on the table, if not sooner."""
        x, y, z = position.tolist()
        return z > 0 and all(
            dz < 0 and max(abs(x - dx * z / dz), abs(y - dy * z / dz)) < half_side
            for dx, dy, dz in (axes @ self._corners).T.tolist()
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


def _mounting(model: mujoco.MjModel, camera: int, objects: tuple[str, ...]) -> tuple[str, Pose]:
    """The frame on TF to which a camera of the scene is fixed, if any, and its pose in that."""
    tool, body = model.site("tool"), model.cam_bodyid[camera]
    # A task may move a body that has no joint, so a camera is fixed to the base only without one.
    frames = {"tool": (tool.bodyid[0], (*tool.pos, *tool.quat)), BASE_FRAME: (0, IDENTITY)}
    frames |= {name: (model.body(name).id, IDENTITY) for name in objects}
    if model.cam_mode[camera] == int(mujoco.mjtCamLight.mjCAMLIGHT_FIXED):
        link, pose = _on_link(model, body, (*model.cam_pos[camera], *model.cam_quat[camera]))
        for name, frame in frames.items():
            other, origin = _on_link(model, *frame)
            if other == link:
                return name, tuple(map(float, compose(compose(invert(origin), pose), _OPTICAL)))
    return "", ()


def _on_link(model: mujoco.MjModel, body: int, pose: Pose) -> tuple[int, Pose]:
    """The nearest body at or above `body` that has a joint or is top-level, and `pose` in that."""
    while not model.body_jntnum[body] and model.body_parentid[body]:
        pose = compose((*model.body_pos[body], *model.body_quat[body]), pose)
        body = model.body_parentid[body]
    return body, pose
