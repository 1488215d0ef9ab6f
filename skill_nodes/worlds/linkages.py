"""The passive joints of a closed loop, such as those in the fingers of an adaptive gripper."""

import math

import mujoco
import numpy as np

from skill_nodes.options.spec import Array

_HINGE, _SLIDE = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)
_LOOP_STIFFNESS, _LEAST_STIFFNESS = 1e5, 1e-6
"""In N/m or N m/rad: of an equality, and of a joint that has no spring and so stays where it is."""
_STRIDE = 0.3
"""In rad. A loop that is moved further at once might close the wrong way round."""


class Linkage:
    """The joints that equalities tie to the joints `held`, but that no linear rule places.

    Attributes:
        joints: Their IDs.
    """

    def __init__(self, model: mujoco.MjModel, held: list[int]) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        self._violations()
        tree = np.isin(
            model.body_rootid[model.dof_bodyid], model.body_rootid[model.jnt_bodyid[held]]
        )
        simple = tree & np.isin(model.jnt_type[model.dof_jntid], (_HINGE, _SLIDE))
        touches = np.abs(equality_jacobian(model, self._data)) > 1e-9
        touches[touches[:, ~simple].any(axis=1)] = False  # It ties the arm to a task's object.
        tied = np.isin(model.dof_jntid, held)
        for _ in touches:  # Each pass reaches at least one equality further.
            tied |= touches[touches[:, tied].any(axis=1)].any(axis=0)
        self.joints = [int(joint) for joint in model.dof_jntid[tied] if joint not in held]
        self._rows = touches[:, tied].any(axis=1)
        self._held, self._places = model.jnt_qposadr[held], model.jnt_qposadr[self.joints]
        self._last: tuple[Array, Array] | None = None

    def close(self, data: mujoco.MjData) -> None:
        """Put these joints where their springs and stops would, with the held ones as in `data`."""
        goal = data.qpos[self._held]
        if self._last is None or not np.array_equal(self._last[0], goal):
            self._last = goal, self._at_rest(goal)
        data.qpos[self._places] = self._last[1]

    def _at_rest(self, goal: Array) -> Array:
        from scipy.optimize import least_squares  # Slow to import, and few arms have a loop.

        model, qpos = self._model, self._data.qpos
        free = ~model.jnt_limited[self.joints].astype(bool)[:, None]
        low, high = np.where(free, (-np.inf, np.inf), model.jnt_range[self.joints]).T
        start, passive = model.qpos0[self._held], model.qpos0[self._places].clip(low, high)
        springs, relaxed = (
            np.sqrt(model.jnt_stiffness[self.joints]),
            model.qpos_spring[self._places],
        )

        def strains(moves: Array) -> Array:
            """Their squares add up to twice the elastic energy."""
            qpos[self._places] = positions = passive + moves
            loops = math.sqrt(_LOOP_STIFFNESS) * self._violations()[self._rows]
            stay = math.sqrt(_LEAST_STIFFNESS) * moves
            return np.concatenate([loops, springs * (positions - relaxed), stay])

        steps = 1 + int(np.abs(goal - start).max() / _STRIDE)
        for held in np.linspace(start, goal, steps + 1)[1:]:
            qpos[self._held] = held
            room = low - passive, high - passive
            moves = least_squares(strains, np.zeros_like(passive), bounds=room, method="dogbox").x
            passive = (passive + moves).clip(low, high)
        return np.array(passive)

    def _violations(self) -> Array:
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_tendon):
            stage(self._model, self._data)
        mujoco.mj_makeConstraint(self._model, self._data)
        return np.array(self._data.efc_pos[: self._data.ne])


def equality_jacobian(model: mujoco.MjModel, data: mujoco.MjData) -> Array:
    """How fast each row of the equalities in `data` is violated by each degree of freedom."""
    violations = np.zeros((model.nv, data.nefc))
    for velocities, violation in zip(np.eye(model.nv), violations, strict=True):
        mujoco.mj_mulJacVec(model, data, violation, velocities)
    return violations[:, : data.ne].T
