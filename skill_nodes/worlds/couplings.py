"""Joints that follow others, through a URDF's `mimic` or an MJCF's equality."""

import mujoco
import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.spec import Array
from skill_nodes.robots.model_file import mimics_in
from skill_nodes.robots.profile import Profile
from skill_nodes.worlds.linkages import Linkage, equality_jacobian


class Coupling:
    """The joints `driven`, and all that move with them.

    Attributes:
        joints: The IDs of the driven ones, and then of those that follow them linearly.
        moving: Those, and the passive joints of closed loops.
        matrix: From the velocities of the driven joints to those of `joints`.
    """

    def __init__(self, model: mujoco.MjModel, driven: list[str]) -> None:
        # A joint's position is its row times the driven joints' positions, with a 1 appended.
        *units, one = np.eye(len(driven) + 1)
        rows = dict(zip(driven, units, strict=True))
        mimics = mimics_in(model)
        for _ in mimics:  # Each pass reaches at least one joint further.
            for follower, (leader, multiplier, offset) in mimics.items():
                if leader in rows:
                    rows.setdefault(follower, multiplier * rows[leader] + offset * one)
                elif follower in rows and multiplier:
                    rows[leader] = (rows[follower] - offset * one) / multiplier
        self.joints = [model.joint(name).id for name in rows]
        table = np.reshape(list(rows.values()), (len(rows), len(one)))
        self.matrix, self._offsets = table[:, :-1], table[:, -1]
        self._places = model.jnt_qposadr[self.joints]
        linkage = Linkage(model, self.joints) if driven and model.neq > len(mimics) else None
        self._linkage = linkage if linkage and linkage.joints else None
        self.moving = self.joints + (linkage.joints if linkage else [])

    def place(self, data: mujoco.MjData, positions: Array) -> None:
        """Put the driven joints at `positions`, and the others where they then belong."""
        data.qpos[self._places] = self.matrix @ positions + self._offsets
        if self._linkage:
            self._linkage.close(data)


def arm_coupling(model: mujoco.MjModel, profile: Profile) -> Coupling:
    return Coupling(model, [joint.name for joint in profile.joints])


def hand_coupling(model: mujoco.MjModel, profile: Profile) -> Coupling:
    return Coupling(model, list(profile.gripper.joints))


def posed(model: mujoco.MjModel, profile: Profile, fingers: float) -> mujoco.MjData:
    """The arm at home, with its fingers at the position `fingers`."""
    data = mujoco.MjData(model)
    hand_coupling(model, profile).place(data, np.full(len(profile.gripper.joints), fingers))
    arm_coupling(model, profile).place(data, np.array([joint.home for joint in profile.joints]))
    mujoco.mj_fwdPosition(model, data)
    return data


def require_free_joints(model: mujoco.MjModel, profile: Profile) -> None:
    """Stop if an equality keeps a driven joint of the arm from moving while the others rest."""
    data = posed(model, profile, profile.gripper.open)
    if not data.ne:
        return
    driven = [joint.name for joint in profile.joints] + list(profile.gripper.joints)
    held = [model.joint(name).dofadr[0] for name in driven]
    jacobian = equality_jacobian(model, data)
    passive = np.delete(jacobian, held, axis=1)
    for joint, dof in zip(profile.joints, held, strict=False):
        made_up = passive @ np.linalg.lstsq(passive, jacobian[:, dof], rcond=None)[0]
        left = np.abs(jacobian[:, dof] - made_up)
        if left.max() > 1e-3:
            equality = model.eq(data.efc_id[left.argmax()])
            kind = mujoco.mjtEq(equality.type[0]).name.removeprefix("mjEQ_").lower()
            raise InputError(
                f"the {kind} equality {equality.name or equality.id!r} of the {profile.name} ties "
                f"{joint.name} down or to another driven joint; remove it, or make it a `joint` "
                "equality or `mimic` that is linear"
            )
