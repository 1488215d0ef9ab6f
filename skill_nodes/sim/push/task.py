"""The scene of `push`."""

# A procedure that names this task must load on a robot too, where there is no MuJoCo.
from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from skill_nodes.sim.pick_place.task import PickPlace, add_block_and_target
from skill_nodes.worlds.task import Task

if TYPE_CHECKING:
    import mujoco


class Push(Task):
    """A square block and a target lie at random around the point where the tool comes down.

    There is no judge here, because a commanded goal replaces the target: the procedure checks.
    Lengths are for a full-size arm, and follow the workspace.
    """

    objects = ("block", "target")
    BLOCK_HALF_SIZE = (0.03, 0.03, 0.02)
    CENTRE = (0.5, 0.0)
    SPREAD = 0.1
    """How far from the centre the block and the target may lie along each axis, in m."""
    CLEARANCE = 0.065
    """The block starts at least this far from the centre and from the target, in m."""

    def build(self, scene: mujoco.MjSpec) -> None:
        scale = self.workspace.scale
        add_block_and_target(scene, self.BLOCK_HALF_SIZE, scale, PickPlace.TARGET_RADIUS * scale)
        # With the table's friction the block would tip over as soon as slide.
        block = scene.geom("block")
        block.priority, block.friction[0] = 1, 0.4

    def reset(self, data: mujoco.MjData, rng: np.random.Generator) -> None:
        block = self._away_from(self.CENTRE, rng)
        yaw = rng.uniform(-math.pi, math.pi)
        position = self.workspace.point((*block, self.BLOCK_HALF_SIZE[2]))
        data.joint("block").qpos = *position, math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
        data.mocap_pos[0] = self.workspace.point((*self._away_from(block, rng), 0))

    def _away_from(self, other: Sequence[float], rng: np.random.Generator) -> list[float]:
        while True:
            point: list[float] = (self.CENTRE + rng.uniform(-1, 1, 2) * self.SPREAD).tolist()
            if math.dist(point, other) >= self.CLEARANCE:
                return point
