"""The ways in which the joints below a link can be driven, and how its parts then move."""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from skill_nodes.options.spec import Array
from skill_nodes.profiling.tree import HINGE, SLIDE, joints_above, parent_link

_SAMPLES = 25
_SETTLING_STEPS = 120
_EQUALITY, _TRANSMISSION = mujoco.mjtEq, mujoco.mjtTrn


class Drive(NamedTuple):
    """`joints` all take one position, and `mirrored` its negative. The model moves the rest."""

    joints: tuple[int, ...]
    mirrored: tuple[int, ...] = ()


class Sweep(NamedTuple):
    """The model at evenly spaced `positions` of a drive, from one end of its range to the other."""

    positions: Array
    states: list[mujoco.MjData]


def drives_below(model: mujoco.MjModel, palm: int) -> Iterator[Drive]:
    """Mechanisms that are not tied to each other go together if their ranges match."""
    leaders = [*_leaders(model, palm)]
    seen: set[int] = set()
    for first in leaders:
        if first in seen:
            continue
        travel = model.jnt_range[first]
        alike = [joint for joint in leaders if model.jnt_type[joint] == model.jnt_type[first]]
        same = [joint for joint in alike if _near(model.jnt_range[joint], travel)]
        opposite = [joint for joint in alike if _near(-model.jnt_range[joint][::-1], travel)]
        seen.update(same, opposite)
        if same != opposite:
            yield Drive(tuple(same), tuple(opposite))
        else:  # A range about zero does not tell which way each finger closes.
            yield Drive(tuple(same))
            yield from [Drive((first,), tuple(same[1:]))] * (len(same) > 1)


def tied_joints(model: mujoco.MjModel) -> DisjointSet:
    """The joints in groups: those of a group are tied by mimics or by a closed loop."""
    groups = DisjointSet(range(model.njnt))
    for tie in map(model.eq, np.flatnonzero(model.eq_active0)):
        kind, ends = _EQUALITY(tie.type[0]), [int(tie.obj1id[0]), int(tie.obj2id[0])]
        joints = []
        if kind == _EQUALITY.mjEQ_JOINT:
            joints = [joint for joint in ends if joint >= 0]
        elif kind in (_EQUALITY.mjEQ_CONNECT, _EQUALITY.mjEQ_WELD):
            if model.eq_objtype[tie.id] == int(mujoco.mjtObj.mjOBJ_SITE):
                ends = model.site_bodyid[ends].tolist()
            joints = [*{*joints_above(model, ends[0])} ^ {*joints_above(model, ends[1])}]
        for joint in joints[1:]:
            groups.merge(joints[0], joint)
    return groups


def sweep(model: mujoco.MjModel, drive: Drive) -> Sweep:
    """The other joints settle in simulation, since springs and stops shape some linkages."""
    groups = tied_joints(model)
    driven = {*drive.joints, *drive.mirrored}
    following = {joint for leader in driven for joint in groups.subset(leader)} - driven
    model = _weightless(model, [*following])
    data = mujoco.MjData(model)
    low, high = _travel(model, drive.joints[0])
    positions, states = np.linspace(low, high, _SAMPLES), {}
    # A loop is closed as the file has it, so the sweep moves away from there in small steps.
    start = int(np.abs(positions - model.qpos0[model.jnt_qposadr[drive.joints[0]]]).argmin())
    for samples in (range(start, -1, -1), range(start, _SAMPLES)):
        mujoco.mj_resetData(model, data)
        for sample in samples:
            data.qpos[model.jnt_qposadr[[*drive.joints]]] = positions[sample]
            data.qpos[model.jnt_qposadr[[*drive.mirrored]]] = -positions[sample]
            if following:
                mujoco.mj_step(model, data, _SETTLING_STEPS)
            mujoco.mj_kinematics(model, data)
            states[sample] = copy(data)
    return Sweep(positions, [states[sample] for sample in range(_SAMPLES)])


def _travel(model: mujoco.MjModel, joint: int) -> Array:
    """Its range. No finger swings over half a turn, so such a range is its motor's, and is cut."""
    low, high = travel = np.array(model.jnt_range[joint])
    if model.jnt_type[joint] == HINGE and high - low > np.pi:
        rest = np.clip(model.qpos0[model.jnt_qposadr[joint]], low, high)
        travel = travel.clip(rest - np.pi / 2, rest + np.pi / 2)
    return travel


def _weightless(model: mujoco.MjModel, free: list[int]) -> mujoco.MjModel:
    """A copy in which nothing touches, and only the joints `free` give way."""
    model, off = copy(model), mujoco.mjtDisableBit
    model.opt.disableflags = off.mjDSBL_CONTACT | off.mjDSBL_GRAVITY | off.mjDSBL_ACTUATION
    model.opt.timestep, model.opt.integrator = 0.002, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    model.dof_frictionloss, model.dof_damping, model.dof_armature = 0, 0, 1e6
    model.dof_armature[model.jnt_dofadr[free]] = 0.01
    model.dof_damping[model.jnt_dofadr[free]] = 0.1
    # A constraint moves a joint however heavy it is, and a file's pose may lie outside its limits.
    model.jnt_limited[~np.isin(range(model.njnt), free)] = False
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model


def _leaders(model: mujoco.MjModel, palm: int) -> Iterator[int]:
    """One joint of each mechanism that `palm` carries whole: its motor, if the model says which."""
    motors, above = set(_motors(model)), set(joints_above(model, palm))
    followers = model.eq_obj1id[model.eq_type == int(_EQUALITY.mjEQ_JOINT)]
    for group in sorted(tied_joints(model).subsets(), key=min):
        bodies = [int(model.jnt_bodyid[joint]) for joint in group]
        carried = all(above < set(joints_above(model, body)) for body in bodies)
        if carried and any(parent_link(model, body) == palm for body in bodies):
            fit = [
                it for it in group if model.jnt_limited[it] and model.jnt_type[it] in (HINGE, SLIDE)
            ]
            yield from sorted(fit, key=lambda it: (it not in motors, it in followers, it))[:1]


def _motors(model: mujoco.MjModel) -> Iterator[int]:
    for kind, (target, _) in zip(model.actuator_trntype, model.actuator_trnid, strict=True):
        if kind == int(_TRANSMISSION.mjTRN_JOINT):
            yield int(target)
        elif kind == int(_TRANSMISSION.mjTRN_TENDON):
            for wrap in range(
                model.tendon_adr[target], model.tendon_adr[target] + model.tendon_num[target]
            ):
                if model.wrap_type[wrap] == int(mujoco.mjtWrap.mjWRAP_JOINT):
                    yield int(model.wrap_objid[wrap])


def _near(first: Array, second: Array) -> bool:
    return bool(np.allclose(first, second, atol=0.02 * np.ptp(second)))
