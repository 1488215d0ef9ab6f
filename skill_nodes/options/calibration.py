"""Where a camera sits, and how it projects."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.poses import Pose, Vector, from_axes

MAX_SIDE = 2048
"""In pixels."""
_USUAL_FOVY = 45.0
_NARROWEST, _WIDEST = 3.2, 150.0
"""In degrees. Less is most likely in rad."""
_FURTHEST = 10.0
"""In m. More is most likely in mm."""
_SAME_VIEW = 0.05
"""As a share of each angle. Two cameras of one make differ a little."""


class Calibration(msgspec.Struct, frozen=True):
    """A pinhole camera in the terms of `CameraInfo`, where the first pixel's centre is (0, 0).

    Attributes:
        frame: Its optical frame, which has x to the right, y down and z forward.
        parent: The frame in which `pose` places that one. Empty if it is fixed to none on TF.
    """

    frame: str
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    parent: str = ""
    pose: tuple[float, ...] = ()

    @property
    def field_of_view(self) -> tuple[float, ...]:
        """Across and down, in degrees."""
        slopes = self.width / 2 / self.fx, self.height / 2 / self.fy
        return tuple(round(math.degrees(2 * math.atan(slope)), 1) for slope in slopes)


def is_same_view(one: Sequence[float], other: Sequence[float]) -> bool:
    """Of two fields of view. One that is not stated fits any."""
    return all(math.isclose(a, b, rel_tol=_SAME_VIEW) for a, b in zip(one, other, strict=False))


def view_in_words(field_of_view: Sequence[float]) -> str:
    return "{:g} degrees wide and {:g} high".format(*field_of_view)


@dataclass(frozen=True, kw_only=True)
class CameraSettings:
    """A simulated camera: either `position` and `look_at`, or `mujoco`.

    Attributes:
        parent: What carries it, and the frame of `position`, `look_at` and `up`.
        up: A direction that is upward in the image. By default the base's z, or the tool's -z.
        fovy: The vertical field of view, in degrees. By default 45.
        mujoco: The name of a camera in the scene or in the arm's model.
    """

    parent: Literal["base", "tool"] = "base"
    position: Vector | None = None
    look_at: Vector | None = None
    up: Vector | None = None
    fovy: float | None = None
    mujoco: str = ""
    width: int = 64
    height: int = 64

    def __post_init__(self) -> None:
        require_choice("parent", self.parent, ("base", "tool"))
        for name in "width", "height":
            side = getattr(self, name)
            if type(side) is not int or not 1 <= side <= MAX_SIDE:
                raise InputError(f"`{name}` is from 1 to {MAX_SIDE} pixels, not {side!r}", (name,))
        if self.mujoco:
            placed = (self.position, self.look_at, self.up, self.fovy)
            if self.parent != "base" or any(each is not None for each in placed):
                raise InputError("MuJoCo's camera has its own place and `fovy`; leave those out")
            return
        if not _NARROWEST <= self.vertical_angle <= _WIDEST:
            problem = f"`fovy` is in degrees, from {_NARROWEST:g} to {_WIDEST:g}, not {self.fovy}"
            raise InputError(problem, ("fovy",))
        self.pose()

    @property
    def vertical_angle(self) -> float:
        """`fovy`, or its default."""
        return _USUAL_FOVY if self.fovy is None else self.fovy

    def pose(self) -> Pose:
        """Of the optical frame in `parent`."""
        if self.position is None or self.look_at is None:
            raise InputError(
                "give a camera a `position` and a point to `look_at`, or `mujoco`, the name of "
                "a camera in the scene"
            )
        position = _point("position", self.position)
        forward = _point("look_at", self.look_at) - position
        if not forward.any():
            raise InputError("`look_at` must differ from `position`", ("look_at",))
        forward /= np.linalg.norm(forward)
        usual = (0, 0, 1 if self.parent == "base" else -1) if forward[:2].any() else (1, 0, 0)
        right = np.cross(forward, _point("up", usual if self.up is None else self.up))
        if np.linalg.norm(right) < 1e-9:
            raise InputError("`up` must not be along the line of sight", ("up",))
        right /= np.linalg.norm(right)
        axes = right.tolist(), np.cross(forward, right).tolist(), forward.tolist()
        return *position.tolist(), *from_axes(*axes)

    def calibration(self, name: str, fovy: float, parent: str, pose: Pose) -> Calibration:
        """Its pixels are square, and its axis goes through the middle of the image."""
        width, height = self.width, self.height
        focal = height / 2 / math.tan(math.radians(fovy) / 2)
        intrinsics = focal, focal, (width - 1) / 2, (height - 1) / 2
        return Calibration(f"{name}_optical_frame", width, height, *intrinsics, parent, pose)


def _point(name: str, given: object) -> np.ndarray:
    try:
        point = np.array(given, np.float64)
    except (TypeError, ValueError):
        point = np.empty(0)
    if point.shape != (3,) or not np.linalg.norm(point) <= _FURTHEST:
        problem = f"`{name}` is x, y and z in m, within {_FURTHEST:g} m, not {given!r}"
        raise InputError(problem, (name,))
    return point
