"""Where the tool is and how it moves, from the joint positions and the profile's chain."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from skill_nodes.options.poses import Quaternion, Vector, multiply, rotate
from skill_nodes.options.spec import Array
from skill_nodes.robots.parts import Link, Tool

if TYPE_CHECKING:
    from skill_nodes.robots.profile import Profile

_Frame = tuple[Vector, Quaternion]


def tool_state(profile: Profile, joint_positions: Sequence[float] | Array) -> tuple[Array, Array]:
    """The tool's pose, and the 6 x n Jacobian of its linear and then its angular velocity.

    Both are in the base frame. They equal a simulation's `tool_pose` and, once flattened, its
    `tool_jacobian`.
    """
    *joints, (position, rotation) = _frames(profile, joint_positions)
    axes = np.array([rotate(turn, (0, 0, 1)) for _, turn in joints])
    levers = np.subtract(position, [origin for origin, _ in joints])
    jacobian = np.vstack([np.cross(axes, levers).T, axes.T])
    for column, link in enumerate(profile.chain):
        if link.slides:
            jacobian[:, column] = *axes[column], 0, 0, 0
    if profile.drives:
        jacobian = jacobian @ [
            [drive.multiplier * (drive.leader == joint.name) for joint in profile.joints]
            for drive in profile.drives
        ]
    return np.array(position + rotation), jacobian


def tool_pose(profile: Profile, joint_positions: Sequence[float] | Array) -> tuple[float, ...]:
    """The pose alone, at a fraction of the cost of `tool_state`."""
    position, rotation = _frames(profile, joint_positions)[-1]
    return position + rotation


def _frames(profile: Profile, joint_positions: Sequence[float] | Array) -> list[_Frame]:
    """Each joint's frame and then the tool's, in the base frame."""
    *links, to_body = profile.chain
    frame: _Frame = (0.0, 0.0, 0.0), (1.0, 0.0, 0.0, 0.0)
    frames = []
    if profile.drives:
        driven = dict(zip((joint.name for joint in profile.joints), joint_positions, strict=True))
        joint_positions = [
            multiplier * driven[leader] + offset for leader, multiplier, offset in profile.drives
        ]
    for link, angle in zip(links, joint_positions, strict=True):
        position, rotation = _follow(frame, link)
        if link.slides:
            frame = _follow((position, rotation), Link(position=(0, 0, angle)))
        else:
            frame = position, multiply(rotation, (math.cos(angle / 2), 0, 0, math.sin(angle / 2)))
        frames.append(frame)
    return [*frames, _follow(_follow(frame, to_body), profile.tool)]


def _follow(frame: _Frame, link: Link | Tool) -> _Frame:
    (x, y, z), rotation = frame
    dx, dy, dz = rotate(rotation, link.position)
    length = math.hypot(*link.rotation)
    return (x + dx, y + dy, z + dz), multiply(rotation, [part / length for part in link.rotation])
