"""What is drawn at random in `plug`, what is known of it, and the judge."""

# A procedure that names this task must load on a robot too, where there is no MuJoCo.
from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.poses import POSE_NAMES, POSE_SIZE, POSE_UNITS, Pose, compose, relative
from skill_nodes.options.sensor import SimulatedSensor, camera, sensor
from skill_nodes.options.world import Verdict
from skill_nodes.sim.plug.scene import FLOOR, add_plug, add_receptacle
from skill_nodes.skills.motion import pointing_down
from skill_nodes.skills.plug.dimensions import DEPTH, REACH
from skill_nodes.worlds.task import Task, add_camera

if TYPE_CHECKING:
    import mujoco

_HOLDER_DEPTH, _HOLDER_CLEARANCE = 0.018, 0.0001
_SEATED = DEPTH - 0.0005
_SUNK = 0.0001
"""A plug that is further than this inside a wall or the floor has gone through it, in m."""
_LARGEST = {
    "clearance": (0.003, "m"),
    "position_error": (0.015, "m"),
    "yaw_error": (0.5, "rad"),
    "grasp_error": (0.005, "m"),
}
_NARROWEST_GRIP, _SMALLEST_SCALE = 0.06, 0.6
"""Fingers come down half open, in m; and the holder must stand clear of the socket."""
_TIP = (0.0, -0.002, REACH)
"""In the tool's frame, halfway between where the Sawyer and the Jaco hold it."""
_true_pose = sensor(POSE_SIZE, unit=POSE_UNITS, frame="base", names=POSE_NAMES, privileged=True)


def _wrist_camera(azimuth: float) -> SimulatedSensor:
    """It looks at the plug's tip from 10 cm, at 45 degrees to the tool's axis.

    It sees 46 mm across there, which holds the whole hole when that is 7 mm off. `azimuth` is in
    degrees from the tool's x. From two opposite corners, all four sides of the gap are in view.
    """
    (x, y, z), aside = _TIP, 0.1 * math.sqrt(0.5)
    turn = math.radians(azimuth)
    position = x + aside * math.cos(turn), y + aside * math.sin(turn), z - aside
    return camera(parent="tool", position=position, look_at=_TIP, fovy=26)


@dataclass
class Plug(Task):
    """A 24 x 16 mm plug must go from its holder to the floor of a 20 mm deep socket.

    Skills see `holder_pose`, where the plug's tip is said to stand at the start, and `socket_pose`,
    where the socket's mouth is said to be. Those two bodies are empty frames, so a tracker of them
    is as wrong as the simulation's observation. Nothing tracks the plug.

    Attributes:
        clearance: On each side of the plug, in m.
        position_error: The furthest that `socket_pose` is off along the table, in m.
        yaw_error: The furthest that it is turned, in rad.
        grasp_error: The furthest that `holder_pose` is off, and so the plug in the fingers, in m.
            It lies along the fingers' pads, since across them the fingers centre the plug.
    """

    clearance: float = 0.00025
    position_error: float = 0.005
    yaw_error: float = math.radians(5)
    grasp_error: float = 0.002
    objects = ("holder", "socket")
    left = _wrist_camera(45)
    right = _wrist_camera(225)

    def __post_init__(self) -> None:
        for name, (largest, unit) in _LARGEST.items():
            if not 0 <= (value := getattr(self, name)) <= largest:
                problem = f"{name} must be from 0 to {largest:g} {unit}, not {value:g}"
                raise InputError(problem, (name,))

    def build(self, scene: mujoco.MjSpec) -> None:
        import mujoco

        workspace = self.workspace
        if workspace.grip < _NARROWEST_GRIP or workspace.scale < _SMALLEST_SCALE:
            raise InputError(
                f"the plug keeps its real size, which needs a `grip` of {_NARROWEST_GRIP} m and a "
                f"`scale` of {_SMALLEST_SCALE}, but this arm's workspace is {workspace}; use a "
                "larger arm, or the task pick_place"
            )
        add_camera(scene, workspace.point((0.82, 0.16, 0.24)), workspace.point((0.48, -0.08, 0.08)))
        add_plug(scene)
        add_receptacle(scene, "true_socket", DEPTH, self.clearance, (0.55, 0.57, 0.6, 1))
        add_receptacle(scene, "true_holder", _HOLDER_DEPTH, _HOLDER_CLEARANCE, (0.3, 0.5, 0.35, 1))
        for name in self.objects:
            scene.worldbody.add_body(name=name, mocap=True)
        force = 1 << int(mujoco.mjtConDataField.mjCONDATA_FORCE)
        for name, reduction in (("socket_strongest", 2), ("socket_net", 3)):
            scene.add_sensor(
                name=name,
                type=mujoco.mjtSensor.mjSENS_CONTACT,
                objtype=mujoco.mjtObj.mjOBJ_BODY,
                objname="true_socket",
                intprm=(force, reduction, 1),
            )

    def reset(self, data: mujoco.MjData, rng: np.random.Generator) -> None:
        x, y, yaw = self._placed(*rng.uniform((0.42, -0.19, -0.3), (0.48, -0.13, 0.3)))
        holder = x, y, FLOOR + _HOLDER_DEPTH, *pointing_down(yaw)
        plug = x, y, FLOOR, *pointing_down(yaw)
        along, down = _in_disc(self.grasp_error, rng)
        reported_plug = compose(plug, (along, 0, down, 1, 0, 0, 0))

        # The report is drawn first, so that it tells nothing of its own error.
        x, y, yaw = self._placed(*rng.uniform((0.44, -0.02, -0.3), (0.52, 0.06, 0.3)))
        reported_socket = x, y, FLOOR + DEPTH, *pointing_down(yaw)
        dx, dy = _in_disc(self.position_error, rng)
        yaw += rng.uniform(-self.yaw_error, self.yaw_error)
        socket = x + dx, y + dy, FLOOR + DEPTH, *pointing_down(yaw)

        data.joint("plug").qpos = plug
        # In the order in which `build` adds them.
        poses = np.array([socket, holder, reported_plug, reported_socket])
        data.mocap_pos[:4], data.mocap_quat[:4] = poses[:, :3], poses[:, 3:]
        self._peak_force, self._pushed_home = 0.0, False

    @_true_pose
    def true_plug_pose(self, data: mujoco.MjData) -> Pose:
        return _pose_of(data, "plug")

    @_true_pose
    def true_socket_pose(self, data: mujoco.MjData) -> Pose:
        return _pose_of(data, "true_socket")

    def after_physics_step(self, data: mujoco.MjData) -> None:
        # The forces on a wedged plug cancel, and those on a flat one are shared, so both count.
        if strongest := _force(data, "socket_strongest"):
            self._peak_force = max(self._peak_force, strongest, _force(data, "socket_net"))
            self._pushed_home = self._pushed_home or (self._is_seated(data) and _is_held(data))

    def verdict(self, data: mujoco.MjData) -> Verdict:
        """A plug that fell the rest of the way is not seated: a real one would have stuck."""
        return Verdict(self._pushed_home and self._is_seated(data) and not _is_held(data))

    def metrics(self, data: mujoco.MjData) -> dict[str, float]:
        return {"peak_force": self._peak_force}

    def _placed(self, x: float, y: float, yaw: float) -> tuple[float, float, float]:
        x, y, _ = self.workspace.point((x, y, 0))
        return x, y, yaw + self.workspace.yaw

    def _is_seated(self, data: mujoco.MjData) -> bool:
        (x, y, depth), _ = relative(_pose_of(data, "plug"), _pose_of(data, "true_socket"))
        return _SEATED <= depth <= DEPTH + _SUNK and max(abs(x), abs(y)) <= self.clearance + _SUNK


def _force(data: mujoco.MjData, name: str) -> float:
    return math.hypot(*data.sensor(name).data.tolist())


def _is_held(data: mujoco.MjData) -> bool:
    return data.geom("grip").id in data.contact.geom


def _pose_of(data: mujoco.MjData, name: str) -> Pose:
    body = data.body(name)
    return *body.xpos.tolist(), *body.xquat.tolist()


def _in_disc(radius: float, rng: np.random.Generator) -> tuple[float, float]:
    distance, angle = radius * math.sqrt(rng.uniform()), rng.uniform(0, math.tau)
    return distance * math.cos(angle), distance * math.sin(angle)
