"""The simulated force sensor at an arm's wrist."""

import mujoco
import numpy as np

from skill_nodes.options.poses import IDENTITY, relative, rotate
from skill_nodes.options.spec import Array
from skill_nodes.robots.wrench import ToolWrench, WrenchSettings, transformed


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
        # Bodies are numbered depth first, so a subtree is a range.
        first = model.body_weldid[model.site("tool").bodyid[0]]
        end = first + 1
        while end < model.nbody and model.body_parentid[end] >= first:
            end += 1
        self._forces = data.cfrc_ext[first:end]
        self._centre = data.subtree_com[model.body_rootid[first]]
        carried = range(first, end)
        self._loads = [body for body in carried if model.body_gravcomp[body] != 1]

    def measure(self, model: mujoco.MjModel, elapsed: float) -> None:
        """While `data` holds solved forces, with the poses that they were solved for."""
        mujoco.mj_rnePostConstraint(model, self._data)
        option = model.opt
        total, gravity = np.add.reduce(self._forces), option.gravity
        for body in self._loads:
            weight = (1 - model.body_gravcomp[body]) * model.body_mass[body] * gravity
            total += (*np.cross(self._data.xipos[body] - self._centre, weight), *weight)
        tx, ty, tz, fx, fy, fz = total.tolist()
        origin, turn = relative((*self._centre.tolist(), *IDENTITY[3:]), self._tool_pose.tolist())
        measured = transformed((fx, fy, fz, tx, ty, tz), origin, turn)
        self.wrench.update(measured, rotate(turn, gravity.tolist()), elapsed)
