"""Finds where an arm without a gripper ends."""

from typing import NamedTuple

import mujoco
import numpy as np

from skill_nodes.options.spec import Array
from skill_nodes.profiling.shapes import across, outline, placed, snapped, unit
from skill_nodes.profiling.tree import last_link, lineage, parent_link, solid_geoms

_NEAR = 0.003
"""A frame that marks the flange is this near to the axis and to the face, in m."""
_PADDING = 0.03
"""Rough collision shapes may reach this far beyond a site or an empty link that marks it."""


class Flange(NamedTuple):
    """A frame whose z points out of the arm. It lies in the world, with the joints as in the file.

    Attributes:
        marker: The name of the link or the site that the model has there, if any.
        empty: Whether that has no shapes, and so exists only to mark a place.
    """

    body: int
    position: Array
    axes: Array
    marker: str | None = None
    empty: bool = True


def find_flange(model: mujoco.MjModel, data: mujoco.MjData) -> Flange:
    """The outermost frame that points out of the last link, or else the middle of its face."""
    link = last_link(model)
    joint = model.body_jntadr[link] + model.body_jntnum[link] - 1
    anchor, z = data.xanchor[joint], data.xaxis[joint]
    points, axes = _points(model, data, link), data.xmat[link].reshape(3, 3).T
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    aside = across(middle - anchor, z)
    if np.linalg.norm(aside) > 0.45 * np.ptp(points @ unit(aside)) + _NEAR:
        z = snapped(aside, axes)  # The last joint swings its link, and does not roll it.
    elif (middle - _points(model, data, parent_link(model, link)).mean(axis=0)) @ z < 0:
        z = -z
    face = float(((points - anchor) @ z).max())

    marked = [
        frame
        for frame in frames_on(model, data, link)
        if frame.axes[:, 2] @ z > 0.999
        and np.linalg.norm(across(frame.position - anchor, z)) < _NEAR
        and face - (frame.position - anchor) @ z < (_PADDING if frame.empty else _NEAR)
    ]
    if marked:
        return max(marked, key=lambda frame: round(float(frame.position @ z), 4))
    x = unit(across(min(axes, key=lambda axis: round(abs(axis @ z), 3)), z))
    return Flange(link, anchor + face * z, np.column_stack([x, np.cross(z, x), z]))


def frames_on(model: mujoco.MjModel, data: mujoco.MjData, link: int) -> list[Flange]:
    """The named sites of `link` and then the bodies that are fixed to it, the outermost first."""
    bodies = [int(body) for body in np.flatnonzero(model.body_weldid == link)]
    bodies.sort(key=lambda body: -len([*lineage(model, body)]))
    frames = [
        Flange(int(body), data.site_xpos[at], data.site_xmat[at].reshape(3, 3), model.site(at).name)
        for at, body in enumerate(model.site_bodyid)
        if body in bodies
    ]
    frames += [
        Flange(it.id, data.xpos[it.id], data.xmat[it.id].reshape(3, 3), it.name, not it.geomnum[0])
        for it in map(model.body, bodies)
    ]
    return [frame for frame in frames if frame.marker]


def _points(model: mujoco.MjModel, data: mujoco.MjData, link: int) -> Array:
    """Of its shapes, or else of the frames that are fixed to it."""
    shapes = [placed(outline(model, geom), data, geom) for geom in solid_geoms(model, link)]
    return np.vstack(shapes or [data.xpos[model.body_weldid == link]])
