"""A peg that must go so deep into a slot that only a grasp near its head leaves room for it."""

# A procedure that names this task must load on a robot too, where there is no MuJoCo.
from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from skill_nodes.options.world import Verdict
from skill_nodes.skills.motion import pointing_down
from skill_nodes.worlds.task import Task, add_camera, add_solid, shrink

if TYPE_CHECKING:
    import mujoco


class Insert(Task):
    """The peg lies on the table, and the slot is a level tunnel in a fixed block beyond it.

    Fingers at the peg's middle or front meet the block before the peg is in, and its head keeps it
    from going in backward. Both poses have x along the peg and z down, as the tool that holds it
    has. The slot's is the pose of a peg that is all the way in. Lengths are in m, for a
    full-size arm, and follow the workspace.
    """

    objects = ("peg", "slot")
    PEG_LENGTH, PEG_WIDTH = 0.16, 0.032
    SLOT_DEPTH, SLOT_HEIGHT = 0.1, 0.06
    CLEARANCE = 0.003
    """On each side."""
    DEPTH_NEEDED = 0.09

    @property
    def _size(self) -> float:
        """The peg must fit between the fingers, and between the base and the slot."""
        return min(self.workspace.size, self.workspace.scale)

    def build(self, scene: mujoco.MjSpec) -> None:
        import mujoco

        # From the side of the slot's mouth, since the block hides the peg from the usual corner.
        point = self.workspace.point
        add_camera(scene, eye=point((0.2, -0.62, 0.42)), looking_at=point((0.53, 0, 0.1)))
        box = mujoco.mjtGeom.mjGEOM_BOX
        reach, half = self.PEG_LENGTH / 2, self.PEG_WIDTH / 2
        peg = scene.worldbody.add_body(name="peg")
        peg.add_freejoint(name="peg")
        add_solid(
            peg, name="peg", type=box, size=(reach, half, half), mass=0.1, rgba=(0.1, 0.4, 0.9, 1)
        )
        head = {"pos": (0.01 - reach, 0, -half - 0.005), "size": (0.01, half / 2, 0.005)}
        add_solid(peg, type=box, mass=0.002, rgba=(0.9, 0.5, 0.1, 1), **head)

        slot = scene.worldbody.add_body(name="slot", mocap=True)
        mouth, gap, side, top = reach - self.SLOT_DEPTH, half + self.CLEARANCE, 0.06, -0.035
        for low, high in (
            ((mouth, -side, gap), (reach, side, self.SLOT_HEIGHT)),
            ((mouth, -side, top), (reach, side, -gap)),
            ((mouth, -side, -gap), (reach, -gap, gap)),
            ((mouth, gap, -gap), (reach, side, gap)),
            ((reach, -side, top), (reach + 0.02, side, self.SLOT_HEIGHT)),
        ):
            wall = {"pos": np.add(high, low) / 2, "size": np.subtract(high, low) / 2}
            add_solid(slot, type=box, rgba=(0.55, 0.57, 0.6, 1), **wall)
        for body in (peg, slot):
            shrink(body, self._size)

    def reset(self, data: mujoco.MjData, rng: np.random.Generator) -> None:
        x, y, yaw = rng.uniform((0.38, -0.05, -0.4), (0.44, 0.05, 0.4))
        data.joint("peg").qpos = self._pose(x, y, self.PEG_WIDTH / 2, yaw)
        x, y, yaw = rng.uniform((0.66, -0.05, -0.2), (0.7, 0.05, 0.2))
        slot = self._pose(x, y, self.SLOT_HEIGHT, yaw)
        data.mocap_pos[0], data.mocap_quat[0] = slot[:3], slot[3:]

    def verdict(self, data: mujoco.MjData) -> Verdict:
        peg, slot = data.body("peg"), data.body("slot")
        tip = peg.xpos + peg.xmat.reshape(3, 3)[:, 0] * self.PEG_LENGTH * self._size / 2
        along, *across = (tip - slot.xpos) @ slot.xmat.reshape(3, 3) / self._size
        depth = along - self.PEG_LENGTH / 2 + self.SLOT_DEPTH
        inside = math.hypot(*across) < self.PEG_WIDTH / 2
        return Verdict(bool(inside and self.DEPTH_NEEDED <= depth <= self.PEG_LENGTH))

    def _pose(self, x: float, y: float, height: float, yaw: float) -> tuple[float, ...]:
        x, y, _ = self.workspace.point((x, y, 0))
        return x, y, height * self._size, *pointing_down(yaw + self.workspace.heading)
