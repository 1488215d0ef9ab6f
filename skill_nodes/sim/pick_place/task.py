"""The scene and the judge of `pick_place`."""

# A procedure that names this task must load on a robot too, where there is no MuJoCo.
from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from skill_nodes.options.world import Verdict
from skill_nodes.worlds.task import Task, add_solid

if TYPE_CHECKING:
    import mujoco


class PickPlace(Task):
    """An oblong block at a random position and yaw must come to rest on a random target.

    The block is longer than either gripper opens, so the yaw of the grasp matters. Lengths are
    for a full-size arm, and follow the workspace.
    """

    objects = ("block", "target")
    BLOCK_HALF_SIZE = (0.05, 0.02, 0.02)
    TARGET_RADIUS = 0.025
    """How far from the target's centre the block's centre may lie, in m."""

    @property
    def _radius(self) -> float:
        return self.TARGET_RADIUS * self.workspace.scale

    def build(self, scene: mujoco.MjSpec) -> None:
        add_block_and_target(scene, self.BLOCK_HALF_SIZE, self.workspace.size, self._radius)

    def reset(self, data: mujoco.MjData, rng: np.random.Generator) -> None:
        x, y, yaw = rng.uniform((0.42, -0.08, -math.pi), (0.58, 0.08, math.pi))
        x, y, _ = self.workspace.point((x, y, 0))
        height = self.BLOCK_HALF_SIZE[2] * self.workspace.size
        data.joint("block").qpos = x, y, height, math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
        data.mocap_pos[0] = self.workspace.point((*rng.uniform((0.38, 0.18), (0.54, 0.3)), 0))

    def verdict(self, data: mujoco.MjData) -> Verdict:
        block, table = data.geom("block").id, data.geom("table").id
        touching = {geom for pair in data.contact.geom.tolist() if block in pair for geom in pair}
        motion = data.joint("block").qvel
        resting = math.hypot(*motion[:3]) < 0.01 and math.hypot(*motion[3:]) < 0.2
        miss = math.dist(data.body("block").xpos[:2], data.body("target").xpos[:2])
        success = touching == {block, table} and resting and miss < self._radius
        return Verdict(success)


def add_block_and_target(
    scene: mujoco.MjSpec, half_size: Sequence[float], size: float, radius: float
) -> None:
    """The block is `size` times as large as `half_size` says."""
    import mujoco

    half_size = [size * half for half in half_size]
    block = scene.worldbody.add_body(name="block", pos=(0.5, 0, half_size[2]))
    block.add_freejoint(name="block")
    add_solid(
        block,
        name="block",
        type=mujoco.mjtGeom.mjGEOM_BOX,
        size=half_size,
        # MuJoCo's contacts are as soft as the parts are light, so it loses less than its volume.
        mass=0.1 * size,
        rgba=(0.1, 0.4, 0.9, 1),
    )
    target = scene.worldbody.add_body(name="target", mocap=True)
    target.add_geom(
        type=mujoco.mjtGeom.mjGEOM_CYLINDER,
        size=(radius, 0.0005, 0),
        rgba=(0.1, 0.7, 0.3, 1),
        group=0,
        contype=0,
        conaffinity=0,
        mass=0,
        material="",
    )
