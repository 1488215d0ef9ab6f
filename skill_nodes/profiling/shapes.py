"""Collision shapes as points, and directions as a model's author would have meant them."""

import math
from collections.abc import Iterable

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from skill_nodes.options.spec import Array

_SPACING = 0.001
"""Between the points along an edge, in m."""
_MOST_POINTS_PER_EDGE = 200
_SAME_DIRECTION = math.radians(20)
_GEOM = mujoco.mjtGeom


def unit(vector: Array) -> Array:
    return vector / (float(np.linalg.norm(vector)) or 1.0)


def across(vector: Array, axis: Array) -> Array:
    """The part of `vector` that is at right angles to the unit vector `axis`."""
    part: Array = vector - (vector @ axis) * axis
    return part


def snapped(direction: Array, axes: Iterable[Array]) -> Array:
    """The first of `axes`, or its opposite, that `direction` nearly is. Or else `direction`."""
    direction = unit(direction)
    for axis in axes:
        if abs(cosine := float(direction @ axis)) > math.cos(_SAME_DIRECTION):
            return math.copysign(1, cosine) * axis
    return direction


def outline(model: mujoco.MjModel, geom: int) -> Array:
    """Points along the edges of the geom's convex hull, in its own frame.

    Whatever part of a hull lies between two planes has its extremes on those edges.
    """
    corners = _corners(model, geom)
    triangles = np.sort(ConvexHull(corners, qhull_options="QJ").simplices)
    edges = np.unique(triangles[:, [[0, 1], [1, 2], [0, 2]]].reshape(-1, 2), axis=0)
    starts, steps = corners[edges[:, 0]], corners[edges[:, 1]] - corners[edges[:, 0]]
    counts = np.minimum(np.linalg.norm(steps, axis=1) // _SPACING, _MOST_POINTS_PER_EDGE)
    counts = counts.astype(int)
    edge = np.repeat(np.arange(len(edges)), counts)
    shares = (np.arange(len(edge)) - (counts.cumsum() - counts)[edge]) / counts[edge]
    return np.vstack([corners[np.unique(edges)], starts[edge] + shares[:, None] * steps[edge]])


def placed(points: Array, data: mujoco.MjData, geom: int) -> Array:
    """From the geom's frame into the world's."""
    moved: Array = points @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
    return moved


def _corners(model: mujoco.MjModel, geom: int) -> Array:
    kind, size = _GEOM(model.geom_type[geom]), model.geom_size[geom]
    if (mesh := model.geom_dataid[geom]) >= 0 and kind != _GEOM.mjGEOM_HFIELD:
        first = model.mesh_vertadr[mesh]
        return np.array(model.mesh_vert[first : first + model.mesh_vertnum[mesh]], float)
    around, up = np.meshgrid(
        np.radians(np.arange(0, 360, 15)), np.radians([-90, -45, -1, 1, 45, 90])
    )
    ring = np.stack([np.cos(around), np.sin(around), 0 * around], -1).reshape(-1, 3)
    up = up.reshape(-1, 1)
    ball, ends = np.cos(up) * ring + np.sin(up) * (0, 0, 1), np.sign(up) * (0, 0, size[1])
    corners = {
        _GEOM.mjGEOM_SPHERE: size[0] * ball,
        _GEOM.mjGEOM_ELLIPSOID: size * ball,
        _GEOM.mjGEOM_CAPSULE: size[0] * ball + ends,
        _GEOM.mjGEOM_CYLINDER: size[0] * ring + ends,
    }.get(kind, size * np.where(ball < 0, -1, 1))
    return np.unique(corners.round(9), axis=0)
