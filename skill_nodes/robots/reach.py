"""Where an arm can bring its tool, by its kinematics and its joints' ranges alone."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.poses import Vector, rotate, rotation_between
from skill_nodes.options.spec import Array
from skill_nodes.options.workspace import FULL_SIZE, Workspace
from skill_nodes.robots.kinematics import tool_pose, tool_state

if TYPE_CHECKING:
    from skill_nodes.robots.profile import Profile

_SMALLEST_SCALE = 0.1
_FURTHEST = 10.0
"""In m. A center beyond it is most likely in mm."""
_WIDEST_GRIP = 0.5
_LEVER = 0.1
"""In m. A turn of the tool counts as the way that it moves a point so far off."""
_NEAR = 0.001
"""In m."""
_LONGEST_STEP, _MOST_STEPS = 0.4, 60
"""In rad. Short steps stay on the branch that the arm itself would follow."""
_RESTARTS = 8
_MARGIN = 0.05
"""What a workspace leaves of each joint's range, in rad. A slide keeps a tenth of it, in m."""
_WORTH_TURNING = 0.6
"""A workspace may shrink to this share of its size so that the tool can turn in all of it."""
_QUARTER = math.pi / 2
_ABOVE_CENTRE, _AT_CENTRE = (0.5, 0.0, 0.16), (0.5, 0.0, 0.02)
_PICKED = [(x, y, z) for x in (0.61, 0.4) for y in (0.09, -0.09) for z in (0.15, 0.02)]
_PLACED = [(x, y, z) for x, y in ((0.57, 0.32), (0.36, 0.17)) for z in (0.15, 0.02)]
"""The corners of a full-size layout, with a little to spare."""


@dataclass(frozen=True, kw_only=True)
class WorkspaceSettings:
    """A `Workspace` as a profile states it. What is left out follows from `center`."""

    center: tuple[float, float] = FULL_SIZE.center
    scale: float | None = None
    yaw: float | None = None
    grip: float | None = None

    def __post_init__(self) -> None:
        if (distance := math.hypot(*self.center)) > _FURTHEST:
            problem = f"center is {distance:.0f} m from the base; write it in m"
            raise InputError(problem, ("center",))
        full = self.completed()
        if not _SMALLEST_SCALE <= full.scale <= 1:
            problem = f"scale must be from {_SMALLEST_SCALE} to 1, not {full.scale:g}"
            raise InputError(f"{problem}; 1 suits an arm that reaches 0.7 m or more", ("scale",))
        if abs(full.yaw) > math.tau:
            raise InputError(f"yaw is in rad, and {full.yaw:g} is more than a turn", ("yaw",))
        if not 0 < full.grip <= _WIDEST_GRIP:
            problem = f"grip must be above 0 and at most {_WIDEST_GRIP} m, not {full.grip:g}"
            raise InputError(problem, ("grip",))

    def completed(self) -> Workspace:
        x, y = self.center
        usual = min(1.0, math.hypot(x, y) / FULL_SIZE.center[0])
        scale = usual if self.scale is None else self.scale
        yaw = math.atan2(y, x) if self.yaw is None else self.yaw
        grip = FULL_SIZE.grip * scale if self.grip is None else self.grip
        return Workspace((float(x), float(y)), float(scale), float(yaw), float(grip))


def solve(
    profile: Profile,
    position: Sequence[float],
    yaw: float | None = None,
    start: Sequence[float] | Array | None = None,
    *,
    down: bool = True,
    margin: float = 0.0,
) -> Array | None:
    """Joint positions that put the tool at `position`, if there is a way from `start` or home.

    Args:
        yaw: Of the tool, in rad. By default any.
        down: The tool must point down.
        margin: To keep from the ends of each joint's range, in rad.
    """
    spare = np.where(profile.slides, margin / 10, margin)
    low, high = np.transpose([joint.range for joint in profile.joints]) + np.array([spare, -spare])
    joints: Array = np.clip(_home(profile) if start is None else start, low, high)
    least, stalled = math.inf, 0
    for _ in range(_MOST_STEPS):
        error, jacobian = _error(profile, joints, position, yaw, down)
        distance = float(np.linalg.norm(error))
        if distance < _NEAR:
            return joints
        least, stalled = (distance, 0) if distance < 0.98 * least else (least, stalled + 1)
        if stalled > 3:
            break
        step = _step(jacobian, error)
        if (stopped := np.where(step > 0, joints >= high, joints <= low)).any():
            step = _step(jacobian * ~stopped, error)
        joints = np.clip(joints + step / max(1, abs(step).max() / _LONGEST_STEP), low, high)
    return None


def reaches(profile: Profile, position: Sequence[float], *, down: bool = True) -> bool:
    """Whether the tool can be at `position`, in any posture of the arm."""
    low, high = np.clip([joint.range for joint in profile.joints], -math.tau, math.tau).T
    others = np.random.default_rng(0).uniform(low, high, (_RESTARTS, len(low)))
    starts = _home(profile), *others
    return any(solve(profile, position, None, start, down=down) is not None for start in starts)


@lru_cache
def usual_workspace(profile: Profile) -> Workspace:
    """For a profile that states none: the full-size one, unless only another is within reach."""
    return FULL_SIZE if reaches(profile, _AT_CENTRE) else find_workspace(profile) or FULL_SIZE


def find_workspace(profile: Profile) -> Workspace | None:
    """The largest that the arm covers on the side of its home, whatever it may collide with.

    If the tool can turn freely in none, it is the largest in which it can point down.
    """
    x, y, _, *rotation = tool_pose(profile, _home(profile))
    along_x, along_y, _ = rotate(rotation, (1, 0, 0))
    heading, yaw = (
        _QUARTER * round(math.atan2(*a) / _QUARTER) for a in ((y, x), (along_y, along_x))
    )
    yaws = [round(math.remainder(yaw + n * _QUARTER, math.tau), 3) + 0.0 for n in (0, 1, -1, 2)]
    unturned = None
    for place in _places(heading, yaws[0]):
        if unturned and place.scale < _WORTH_TURNING * unturned.scale:
            break
        if unreached(profile, place, turning=False):
            continue
        unturned = unturned or place
        for turned in (replace(place, yaw=yaw) for yaw in yaws):
            if not unreached(profile, turned):
                return turned
    return unturned


def unreached(
    profile: Profile, workspace: Workspace, *, turning: bool = True
) -> tuple[Vector, float | None] | None:
    """A position and a yaw in `workspace` that the tool cannot take, pointing down, if any.

    Args:
        turning: The tool must also take every yaw that a grasp may need.
    """
    above, yaw = workspace.point(_ABOVE_CENTRE), workspace.yaw if turning else None
    if (start := solve(profile, above, yaw, margin=_MARGIN)) is None:
        return above, yaw
    for position, yaw in _corners(workspace, turning):
        if solve(profile, position, yaw, start, margin=_MARGIN) is None:
            return position, yaw
    return None


def _places(heading: float, yaw: float) -> Iterator[Workspace]:
    """The largest first. Their figures are round, so that every machine finds the same one."""
    for twentieths, stretch in product(range(20, 1, -1), (1, 1.15, 0.85, 1.4, 1.8, 2.4)):
        scale = twentieths / 20
        distance = FULL_SIZE.center[0] * scale * stretch
        x, y = (round(distance * part(heading), 3) + 0.0 for part in (math.cos, math.sin))
        yield Workspace((x, y), scale, yaw, round(FULL_SIZE.grip * scale, 4))


def _corners(workspace: Workspace, turning: bool) -> Iterator[tuple[Vector, float | None]]:
    yaws = [workspace.yaw + n * _QUARTER for n in (-1, 1, 0)] if turning else [None]
    return product(map(workspace.point, (*_PICKED, *_PLACED)), yaws)


def _home(profile: Profile) -> list[float]:
    return [joint.home for joint in profile.joints]


def _error(
    profile: Profile, joints: Array, position: Sequence[float], yaw: float | None, down: bool
) -> tuple[Array, Array]:
    """How far the tool has to go, in m, and the Jacobian of that."""
    pose, jacobian = tool_state(profile, joints)
    rotation = pose[3:].tolist()
    if not down:
        return np.subtract(position, pose[:3]), jacobian[:3]
    if yaw is None:
        x, y, z = rotate(rotation, (0, 0, 1))
        sine = math.hypot(x, y)
        angle = math.atan2(sine, -z)
        turn: Sequence[float] = (-y * angle / sine, x * angle / sine) if sine else (0.0, angle)
    else:
        turn = rotation_between(rotation, (0, math.cos(yaw / 2), math.sin(yaw / 2), 0))
    jacobian[3:] *= _LEVER
    error = np.concatenate([np.subtract(position, pose[:3]), np.multiply(turn, _LEVER)])
    return error, jacobian[: len(error)]


def _step(jacobian: Array, error: Array) -> Array:
    """Damped least squares. The damping fades as the error does."""
    damping = 0.01 * (error @ error) + 1e-6
    weights = np.linalg.solve(jacobian @ jacobian.T + damping * np.eye(len(error)), error)
    return np.asarray(weights @ jacobian)
