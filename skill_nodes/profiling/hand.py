"""Finds a gripper: parts at the end of the arm whose tips meet when a mechanism moves."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import mujoco
import numpy as np

from skill_nodes.options.spec import Array
from skill_nodes.profiling.mechanisms import Drive, Sweep, drives_below, sweep
from skill_nodes.profiling.shapes import across, outline, placed, snapped, unit
from skill_nodes.profiling.tree import (
    HINGE,
    joints_above,
    last_link,
    lineage,
    parent_link,
    solid_geoms,
)

_MOST_KNUCKLES = 4
"""The joints along one finger."""
_TIP = 0.005
"""How much of a finger's far end counts as its tip, in m."""
_FINGER_REACH = 0.8
"""A part that reaches less than this share as far as the longest is a motor or a bar."""
_CLOSING = 0.6
"""Fingertips come at least this much nearer, as a ratio of their distances."""
_PARTED = 0.3
"""An end of the range may be the open one if the tips part by this share of their most."""
_WIDEST_SWING = math.radians(40)
"""A jaw that has swung further than this from closed no longer stands beside the object."""


class HandStage(NamedTuple):
    """The gripper at one `position` of its drive.

    Attributes:
        qpos: Of the whole model.
        sides: Points of the fingers towards -y and of those towards +y, along the hand's axes.
    """

    position: float
    qpos: Array
    sides: tuple[Array, Array]


@dataclass(frozen=True, kw_only=True)
class HandGeometry:
    """A gripper, as it lies in the world with the arm's joints as the file leaves them.

    Attributes:
        body: The one that the fingers are mounted on.
        axes: In columns. z points out of the gripper, and the fingers close along y.
        stages: From the closed end of the drive's range to the widest opening that is of use.
        fixed_jaw: Whether one side is a part of `body`'s link.
    """

    body: int
    drive: Drive
    axes: Array
    stages: list[HandStage]
    fixed_jaw: bool


class _Jaw(NamedTuple):
    """A finger, or the palm where it serves as one, at each sample of a sweep.

    Attributes:
        points: Of its collision shapes.
        tips: The middle of its far end.
        pads: The rotation of the geom at that end.
    """

    points: Array
    tips: Array
    pads: Array


def find_hand(model: mujoco.MjModel) -> HandGeometry | None:
    """The outermost gripper on the model's longest chain of joints."""
    palm = last_link(model)
    for _ in range(min(_MOST_KNUCKLES, len(joints_above(model, palm)))):
        palm = parent_link(model, palm)
        hands = (_hand(model, palm, drive) for drive in drives_below(model, palm))
        if hand := next(filter(None, hands), None):
            return hand
    return None


def _hand(model: mujoco.MjModel, palm: int, drive: Drive) -> HandGeometry | None:
    swept, joint = sweep(model, drive), drive.joints[0]
    rest, wrist = swept.states[0], joints_above(model, palm)[-1:]
    origin = rest.xanchor[wrist[0]] if wrist else np.zeros(3)
    fingers = _fingers(model, palm, swept, origin)
    fixed_jaw = len(fingers) == 1 and bool(solid_geoms(model, palm))
    jaws = fingers + [
        _jaw(model, solid_geoms(model, palm), swept, origin) for _ in range(fixed_jaw)
    ]
    if len(jaws) < 2:
        return None
    middle = np.mean([jaw.tips for jaw in jaws], axis=0)
    offsets = np.array([jaw.tips - middle for jaw in jaws])
    spread = np.linalg.norm(offsets, axis=2).mean(axis=0)
    if spread.min() >= _CLOSING * spread.max():
        return None
    shut = int(spread.argmin())
    wide = _widest(jaws, offsets, spread, shut)

    carriers = lineage(model, int(model.jnt_bodyid[joint]))
    body = next((each for each in carriers if model.body_weldid[each] == palm), 0)
    meant = [*rest.xaxis[wrist], *rest.xmat[body].reshape(3, 3).T]
    z = snapped(middle[shut] - origin, meant)
    opening = offsets[:, (shut + wide) // 2] - offsets[:, shut]
    # Of three fingers, the thumb moves furthest from their middle.
    motion = opening[np.linalg.norm(opening, axis=1).round(5).argmax()]
    rolls = model.jnt_type[joint] == HINGE and abs(rest.xaxis[joint] @ z) > 0.5
    if fixed_jaw and (rolls or abs(unit(motion) @ z) > 0.7):
        return None  # It is the arm's own last joint.
    y = unit(across(snapped(across(motion, z), meant), z))
    axes = np.column_stack([np.cross(y, z), y, z])

    left, right = (
        np.hstack([jaws[jaw].points for jaw in np.flatnonzero(side)]) @ axes
        for side in (opening @ y < 0, opening @ y >= 0)
    )
    samples = range(wide + 1) if wide > shut else range(len(spread) - 1, wide - 1, -1)
    stages = [
        HandStage(float(swept.positions[at]), swept.states[at].qpos, (left[at], right[at]))
        for at in samples
        if all(_swing(finger, shut, at) <= _WIDEST_SWING for finger in fingers)
    ]
    return HandGeometry(body=body, drive=drive, axes=axes, stages=stages, fixed_jaw=fixed_jaw)


def _widest(jaws: list[_Jaw], offsets: Array, spread: Array, shut: int) -> int:
    """The open sample. If the range lets the tips part either way, one way crosses the fingers."""
    ends = int(spread[: shut + 1].argmax()), shut + int(spread[shut:].argmax())
    centres = np.array([jaw.points[shut].mean(axis=0) for jaw in jaws])
    sides = centres - centres.mean(axis=0)
    parted = [end for end in ends if end != shut and spread[end] > _PARTED * spread.max()]
    return max(parted, key=lambda end: np.vdot(offsets[:, end], sides))


def _fingers(model: mujoco.MjModel, palm: int, swept: Sweep, origin: Array) -> list[_Jaw]:
    """The longest of the branches that the sweep moves."""
    moved = np.ptp([state.qpos for state in swept.states], axis=0)[model.jnt_qposadr] > 1e-3
    roots = {int(body) for body in model.jnt_bodyid[moved] if parent_link(model, body) == palm}
    branches = []
    for root in sorted(roots):
        links = {int(body) for body in model.jnt_bodyid if root in lineage(model, body)}
        if geoms := [geom for link in sorted(links) for geom in solid_geoms(model, link)]:
            branches.append(_jaw(model, geoms, swept, origin))
    knuckles = swept.states[0].xanchor[moved & np.isin(model.jnt_bodyid, [*roots])].mean(axis=0)
    reaches = [np.linalg.norm(branch.tips - knuckles, axis=1).max() for branch in branches]
    return [
        it
        for it, reach in zip(branches, reaches, strict=True)
        if reach >= _FINGER_REACH * max(reaches)
    ]


def _jaw(model: mujoco.MjModel, geoms: list[int], swept: Sweep, origin: Array) -> _Jaw:
    shapes = {geom: outline(model, geom) for geom in geoms}
    points = np.array(
        [np.vstack([placed(shapes[geom], state, geom) for geom in geoms]) for state in swept.states]
    )
    reach = np.linalg.norm(points - origin, axis=2).max(axis=0)
    tip = points[:, reach > reach.max() - _TIP]
    pad = np.repeat(geoms, [len(shapes[geom]) for geom in geoms])[reach.argmax()]
    pads = np.array([state.geom_xmat[pad] for state in swept.states])
    return _Jaw(points, tip.mean(axis=1), pads)


def _swing(jaw: _Jaw, start: int, end: int) -> float:
    """How far its pad turns between two samples, in rad."""
    return math.acos(np.clip((jaw.pads[start] @ jaw.pads[end] - 1) / 2, -1, 1))
