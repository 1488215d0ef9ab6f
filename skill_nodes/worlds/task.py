"""What lies on the table, how it is drawn at random, and what counts as success."""

# Users' modules import `Task`, and must load on a robot too, so MuJoCo is imported late.
from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.world import Verdict

if TYPE_CHECKING:
    import mujoco


class Task:
    """An empty table with nothing to achieve. Subclasses add objects and a judge.

    Attributes:
        scene_file: An MJCF file with the task's bodies, relative to the module of the subclass.
        objects: Bodies that skills observe, each as `<name>_pose`.
    """

    scene_file: str | Path | None = None
    objects: tuple[str, ...] = ()

    def __init_subclass__(cls) -> None:
        module_file = getattr(sys.modules.get(cls.__module__), "__file__", None)
        if cls.scene_file and module_file:
            cls.scene_file = Path(module_file).resolve().parent / cls.scene_file

    def build(self, scene: mujoco.MjSpec) -> None:
        """Add the task's bodies; by default, all that `scene_file` holds."""
        if self.scene_file:
            from skill_nodes.robots.model_file import read_model

            _attach_whole(scene, read_model(Path(self.scene_file)), self.scene_file)

    def reset(self, data: mujoco.MjData, rng: np.random.Generator) -> None:
        """Place them for a new episode."""

    def verdict(self, data: mujoco.MjData) -> Verdict:
        """Judge the state in which an episode ends."""
        return Verdict()


class PickPlace(Task):
    """An oblong block at a random position and yaw must come to rest on a random target.

    The block is longer than either gripper opens, so the yaw of the grasp matters.
    """

    objects = ("block", "target")
    BLOCK_HALF_SIZE = (0.05, 0.02, 0.02)
    TARGET_RADIUS = 0.025
    """How far from the target's centre the block's centre may lie, in m."""

    def build(self, scene: mujoco.MjSpec) -> None:
        _add_block_and_target(scene, self.BLOCK_HALF_SIZE, self.TARGET_RADIUS)

    def reset(self, data: mujoco.MjData, rng: np.random.Generator) -> None:
        x, y, yaw = rng.uniform((0.42, -0.08, -math.pi), (0.58, 0.08, math.pi))
        height = self.BLOCK_HALF_SIZE[2]
        data.joint("block").qpos = x, y, height, math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
        data.mocap_pos[0] = *rng.uniform((0.38, 0.18), (0.54, 0.3)), 0

    def verdict(self, data: mujoco.MjData) -> Verdict:
        block, table = data.geom("block").id, data.geom("table").id
        touching = {geom for pair in data.contact.geom.tolist() if block in pair for geom in pair}
        motion = data.joint("block").qvel
        resting = math.hypot(*motion[:3]) < 0.01 and math.hypot(*motion[3:]) < 0.2
        miss = math.dist(data.body("block").xpos[:2], data.body("target").xpos[:2])
        success = touching == {block, table} and resting and miss < self.TARGET_RADIUS
        return Verdict(success)


class Push(Task):
    """A square block and a target lie at random around the point where the tool comes down.

    There is no judge here, because a commanded goal replaces the target: the procedure checks.
    """

    objects = ("block", "target")
    BLOCK_HALF_SIZE = (0.03, 0.03, 0.02)
    CENTRE = (0.5, 0.0)
    SPREAD = 0.1
    """How far from the centre the block and the target may lie along each axis, in m."""
    CLEARANCE = 0.065
    """The block starts at least this far from the centre and from the target, in m."""

    def build(self, scene: mujoco.MjSpec) -> None:
        _add_block_and_target(scene, self.BLOCK_HALF_SIZE, PickPlace.TARGET_RADIUS)
        # With the table's friction the block would tip over as soon as slide.
        block = scene.geom("block")
        block.priority, block.friction[0] = 1, 0.4

    def reset(self, data: mujoco.MjData, rng: np.random.Generator) -> None:
        block = self._away_from(self.CENTRE, rng)
        yaw, height = rng.uniform(-math.pi, math.pi), self.BLOCK_HALF_SIZE[2]
        data.joint("block").qpos = *block, height, math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
        data.mocap_pos[0] = *self._away_from(block, rng), 0

    def _away_from(self, other: Sequence[float], rng: np.random.Generator) -> list[float]:
        while True:
            point: list[float] = (self.CENTRE + rng.uniform(-1, 1, 2) * self.SPREAD).tolist()
            if math.dist(point, other) >= self.CLEARANCE:
                return point


def _attach_whole(scene: mujoco.MjSpec, own: mujoco.MjSpec, file: str | Path) -> None:
    """MuJoCo would drop without a word whatever refers to a name that it cannot find."""
    kinds = "pairs", "excludes", "equalities", "tendons", "actuators", "sensors"
    expected = {kind: len(getattr(scene, kind)) + len(getattr(own, kind)) for kind in kinds}
    scene.attach(own, frame=scene.worldbody.add_frame(), prefix="")
    for kind, count in expected.items():
        if lost := count - len(getattr(scene, kind)):
            raise InputError(
                f"{lost} of the {kind} in {file} must name something that neither that file nor "
                "the arm has; correct the name"
            )


def _add_block_and_target(scene: mujoco.MjSpec, half_size: Sequence[float], radius: float) -> None:
    import mujoco

    block = scene.worldbody.add_body(name="block", pos=(0.5, 0, half_size[2]))
    block.add_freejoint(name="block")
    add_solid(
        block,
        name="block",
        type=mujoco.mjtGeom.mjGEOM_BOX,
        size=half_size,
        mass=0.1,
        rgba=(0.1, 0.4, 0.9, 1),
    )
    target = scene.worldbody.add_body(name="target", mocap=True)
    target.add_site(
        type=mujoco.mjtGeom.mjGEOM_CYLINDER,
        size=(radius, 0.0005, 0),
        rgba=(0.1, 0.7, 0.3, 1),
        group=0,
    )


def add_solid(body: Any, **properties: Any) -> None:
    """Add a geom whose contacts do not depend on the defaults in the arm's own files."""
    geom = body.add_geom(contype=3, conaffinity=3, condim=4, solref=(0.01, 1), **properties)
    geom.solimp[:3] = 0.95, 0.99, 0.001
    geom.material = ""


def add_camera(scene: mujoco.MjSpec, eye: Sequence[float], looking_at: Sequence[float]) -> None:
    """Add the upright camera through which videos and the live page show the scene."""
    back = np.subtract(eye, looking_at)
    right = np.cross((0, 0, 1), back)
    scene.worldbody.add_camera(name="track", pos=eye, xyaxes=(*right, *np.cross(back, right)))


TASKS: dict[str, type[Task]] = {"table": Task, "pick_place": PickPlace, "push": Push}
