"""Draws a profile as the simulation takes it: collision shapes, the tool and the workspace."""

from collections.abc import Iterable
from itertools import product

import mujoco
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial import ConvexHull

from skill_nodes.options.spec import Array
from skill_nodes.profiling.shapes import outline, placed
from skill_nodes.profiling.tree import joints_above
from skill_nodes.robots.profile import Profile
from skill_nodes.worlds.couplings import posed

_SIDE, _BORDER, _CAPTION = 500, 30, 40
"""Of a panel, in pixels."""
_OVERSAMPLING = 2
_INK, _ARM, _FINGER, _WORKSPACE = "#2b303a", "#d5dae1", "#f6bf7c", "#c9ebcd"
_AXES = {"x": "#d62728", "y": "#1a8c2e", "z": "#1f5fd0"}
_LAYOUT = (0.36, 0.61), (-0.09, 0.32), (0, 0.16)
"""The box in which a full-size arm picks and places, in m."""


class _Panel:
    """An orthographic view that holds the points `framed`, with the directions `right` and `up`."""

    def __init__(self, caption: str, right: Array, up: Array, framed: Array) -> None:
        side = _OVERSAMPLING * _SIDE
        self.image = Image.new("RGB", (side, side), "white")
        self._pen = ImageDraw.Draw(self.image)
        self._font = ImageFont.load_default(_OVERSAMPLING * 15)
        self._plane, self._towards = np.column_stack([right, -up]), np.cross(right, up)
        flat = framed @ self._plane
        self._middle = (flat.min(axis=0) + flat.max(axis=0)) / 2
        self.span = float(np.ptp(flat, axis=0).max())
        self._zoom = _OVERSAMPLING * (_SIDE - 2 * _BORDER - _CAPTION) / self.span
        self._caption = caption

    def hull(self, points: Array, fill: str) -> None:
        pixels = self._pixels(points)
        corners = pixels[ConvexHull(pixels, qhull_options="QJ").vertices]
        self._pen.polygon(corners.ravel().tolist(), fill, _INK)

    def shapes(self, shapes: Iterable[tuple[Array, str]]) -> None:
        for points, fill in sorted(shapes, key=lambda shape: (shape[0] @ self._towards).max()):
            self.hull(points, fill)

    def line(self, start: Array, end: Array, colour: str = _INK, label: str = "") -> None:
        pixels = self._pixels(np.array([start, end]))
        self._pen.line(pixels.ravel().tolist(), colour, 2 * _OVERSAMPLING)
        x, y = pixels[1].tolist()
        self._pen.text(
            (x + 8, y), label, colour, self._font, "lm", stroke_width=3, stroke_fill="white"
        )

    def frame(self, origin: Array, axes: Array) -> None:
        for (name, colour), axis in zip(_AXES.items(), axes.T, strict=True):
            if abs(axis @ self._towards) < 0.9:
                self.line(origin, origin + 0.11 * self.span * axis, colour, name)

    def finished(self) -> Image.Image:
        side = self.image.width
        self._pen.rectangle((0, 0, side, _OVERSAMPLING * _CAPTION), "white")
        self._pen.text(
            (side / 2, _OVERSAMPLING * _CAPTION / 2), self._caption, _INK, self._font, "mm"
        )
        self._pen.rectangle((0, 0, side - 1, side - 1), outline=_ARM, width=_OVERSAMPLING)
        return self.image.reduce(_OVERSAMPLING)

    def _pixels(self, points: Array) -> Array:
        centre = _OVERSAMPLING * np.array([_SIDE, _SIDE + _CAPTION]) / 2
        pixels: Array = (points @ self._plane - self._middle) * self._zoom + centre
        return pixels


def draw_profile(profile: Profile, model: mujoco.MjModel) -> Image.Image:
    """The arm at home from the side and from above, and below that its gripper open and closed."""
    solid = np.flatnonzero((model.geom_contype > 0) & (model.geom_bodyid > 0))
    outlines = {geom: outline(model, geom) for geom in solid.tolist()}
    wrist = {*joints_above(model, model.body(profile.tool.body).id)}
    movers = {geom: {*joints_above(model, model.geom_bodyid[geom])} for geom in outlines}
    carried = [geom for geom in outlines if movers[geom] >= wrist]
    fingers = [geom for geom in carried if movers[geom] > wrist and profile.gripper.joints]

    def shapes_in(data: mujoco.MjData) -> dict[int, tuple[Array, str]]:
        return {
            geom: (placed(points, data, geom), _FINGER if geom in fingers else _ARM)
            for geom, points in outlines.items()
        }

    gripper, workspace = profile.gripper, profile.workspace
    data = posed(model, profile, gripper.open)
    opened, tool, axes = (
        shapes_in(data),
        data.site("tool").xpos,
        data.site("tool").xmat.reshape(3, 3),
    )
    box = np.array([workspace.point(corner) for corner in product(*_LAYOUT)])
    everything = np.vstack([box, tool, *(points for points, _ in opened.values())])
    ahead = np.array([np.cos(workspace.heading), np.sin(workspace.heading), 0])
    (east, north, up), (x, y) = np.eye(3), workspace.center
    panels = [
        _Panel("At home, from the side. The workspace is green.", ahead, up, everything),
        _Panel(f"From above. Its centre is at ({x:g}, {y:g}) m.", east, north, everything),
    ]
    panels[0].line(-10 * ahead, 10 * ahead)
    for panel in panels:
        panel.hull(box, _WORKSPACE)
        panel.shapes(opened.values())
        panel.frame(np.zeros(3), np.eye(3))
        panel.frame(tool, axes)

    if fingers:
        hand = np.vstack(
            [tool + workspace.grip / 3 * axes[:, 2], *(opened[it][0] for it in fingers)]
        )
        for caption, shapes in (
            (
                f"Open at {gripper.open:g}, {1000 * workspace.grip:.0f} mm wide",
                opened,
            ),
            (f"Closed at {gripper.closed:g}", shapes_in(posed(model, profile, gripper.closed))),
        ):
            panels.append(panel := _Panel(caption, axes[:, 1], -axes[:, 2], hand))
            panel.shapes(shapes[geom] for geom in carried)
            panel.frame(tool, axes)

    picture = Image.new("RGB", (2 * _SIDE, len(panels) // 2 * _SIDE))
    for number, panel in enumerate(panels):
        picture.paste(panel.finished(), (number % 2 * _SIDE, number // 2 * _SIDE))
    return picture
