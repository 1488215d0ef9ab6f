"""The simulated force sensor at an arm's wrist."""

import mujoco
import numpy as np

from skill_nodes.options.poses import inverse, rotate
from skill_nodes.options.spec import Array
from skill_nodes.robots.wrench import ToolWrench, WrenchSettings, cross
from skill_nodes.worlds.randomisation import subtree


class Wrist:
    """Adds up what acts from outside on the arm's last link and on all that it carries.

    That is contacts, welds, connects and `xfrc_applied`. MuJoCo's own force sensor would add the
    hand's inertia, and its weight too, since `gravcomp` acts in the joints. A body that a task
    mounts on the hand without `gravcomp` is a load, and its weight counts.

    Args:
        tool_pose: A view of it in `data.sensordata`.
    """

    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, tool_pose: Array, settings: WrenchSettings
    ) -> None:
        self.wrench = ToolWrench(settings)
        self._data, self._tool_pose = data, tool_pose
        carried = subtree(model, model.body_weldid[model.site("tool").bodyid[0]]).tolist()
        first, end = carried[0], carried[-1] + 1  # A slice of `data` is a view.
        self._model, self._gravity = model, model.opt.gravity
        self._forces, self._ones = data.cfrc_ext[first:end], np.ones(end - first)
        self._centre = data.subtree_com[model.body_rootid[first]]
        self._loads = [body for body in carried if model.body_gravcomp[body] != 1]

    def measure(self, model: mujoco.MjModel, elapsed: float) -> None:
        """While `data` holds solved forces, with the poses that they were solved for."""
        mujoco.mj_rnePostConstraint(model, self._data)
        if model is not self._model:  # A world of a batch gets its own once a task asks for it.
            self._model, self._gravity = model, model.opt.gravity
        total = self._ones.dot(self._forces)
        for body in self._loads:
            weight = (1 - model.body_gravcomp[body]) * model.body_mass[body] * self._gravity
            total += (*np.cross(self._data.xipos[body] - self._centre, weight), *weight)
        # MuJoCo's torques are about the arm's centre of mass, and come first.
        tx, ty, tz, *force = total.tolist()
        (x, y, z, *rotation), (cx, cy, cz) = self._tool_pose.tolist(), self._centre.tolist()
        dx, dy, dz = cross((cx - x, cy - y, cz - z), force)
        turn = inverse(rotation)
        measured = rotate(turn, force) + rotate(turn, (tx + dx, ty + dy, tz + dz))
        self.wrench.update(measured, rotate(turn, self._gravity.tolist()), elapsed)
