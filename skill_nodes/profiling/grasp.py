"""Measures a gripper: where it is open and closed, how wide it opens, and where it holds."""

from dataclasses import dataclass

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.spec import Array
from skill_nodes.options.workspace import Workspace
from skill_nodes.profiling.hand import HandGeometry, HandStage

_DEPTH = 0.015
"""The grasp point lies this far behind the fingertips of a full-size gripper, in m."""
_ONE_JAW_GAP = 0.1
"""How far a single jaw opens in a full-size workspace, in m. It must sweep the object across."""
_NARROWEST, _WIDEST = 0.004, 1.0
_TOUCHING = 0.001
"""In m."""


@dataclass(frozen=True, kw_only=True)
class GraspGeometry:
    """Lengths are in m.

    Attributes:
        open, closed: Positions of the hand's drive.
        width, least_width: The clear gap between the fingers there.
        point: Midway between the open fingers, in the world.
        depth: How far the fingertips reach beyond `point`.
        qpos: Of the whole model, with the fingers open.
    """

    open: float
    closed: float
    width: float
    least_width: float
    point: Array
    depth: float
    qpos: Array


def measure_grasp(hand: HandGeometry, scale: float) -> GraspGeometry:
    """For the things that lie in a workspace of this `scale`."""
    gaps = np.array([np.diff(_faces(stage, _DEPTH / 2))[0] for stage in hand.stages])
    widest = int(gaps.argmax())
    if gaps[widest] < _NARROWEST:
        raise InputError(
            "the fingers' collision shapes leave no gap at any position; give each finger a shape "
            "of its own, and check that their meshes are in m"
        )
    if gaps[widest] > _WIDEST:
        raise InputError(f"the fingers open {gaps[widest]:.0f} m wide; write their limits in m")
    if hand.fixed_jaw:
        widest = int(np.abs(gaps[: widest + 1] - _ONE_JAW_GAP * scale).argmin())
    opened = hand.stages[widest]
    depth = _DEPTH * Workspace(scale=scale, grip=gaps[widest]).size
    touching = np.flatnonzero(gaps[:widest] < -_TOUCHING)
    nearest = touching[-1] if len(touching) else 0
    closed = hand.stages[nearest].position
    if len(touching):
        around = slice(nearest, nearest + 2)
        closed = np.interp(0, gaps[around], [stage.position for stage in hand.stages[around]])

    # A linkage reaches further as it closes, and must not meet the table.
    reach = max(side[:, 2].max() for it in hand.stages[nearest : widest + 1] for side in it.sides)
    left, right = _faces(opened, 2 * depth)
    pads = [side[side[:, 2] > side[:, 2].max() - depth, 0] for side in opened.sides]
    x = np.mean([(pad.min() + pad.max()) / 2 for pad in pads])
    return GraspGeometry(
        open=opened.position,
        closed=float(closed),
        width=right - left,
        least_width=max(float(gaps[nearest]), 0.0),
        point=hand.axes @ (x, (left + right) / 2, reach - depth),
        depth=depth,
        qpos=opened.qpos,
    )


def _faces(stage: HandStage, length: float) -> tuple[float, float]:
    """The y of the inner face of each side, over the last `length` m of the longer one."""
    ends = [side[:, 2].max() for side in stage.sides]
    start = min(max(ends) - length, min(ends) - _TOUCHING)
    left, right = (side[side[:, 2] > start, 1] for side in stage.sides)
    return float(left.max()), float(right.min())
