"""Chooses where the arm works, and the posture from which it starts."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.spec import Array
from skill_nodes.options.workspace import FULL_SIZE, Workspace
from skill_nodes.profiling.posing import Mannequin
from skill_nodes.robots.kinematics import tool_pose
from skill_nodes.robots.profile import Profile
from skill_nodes.robots.reach import find_workspace, solve, unreached

_HEADINGS = (0.0, math.pi / 2, -math.pi / 2, math.pi)
_SHRINKING = (1.0, 0.75, 0.55, 0.4)
_FULL_REACH = 0.85
"""Of an arm that covers a full-size workspace, in m."""
_ABOVE_CENTRE = (0.5, 0.0, 0.22)
_HEIGHTS = (0.25, 0.2, 0.16)
"""Of the tool at home in a full-size workspace, in m, the best first."""
_STARTS, _RIVALS, _RELAXATIONS = 16, 3, 8
_MARGIN = 0.1
"""In rad. Episodes start near home, not at it."""


class Home(NamedTuple):
    """`workspace` is one that the arm covers from the `posture`.

    Attributes:
        turns: Whether the tool can take every yaw there.
    """

    posture: Array
    workspace: Workspace
    turns: bool


def find_home(profile: Profile, arm: Mannequin, near: Array | None = None) -> Home:
    """Of the most relaxed postures that point down, the one with the largest workspace.

    Args:
        near: A posture that is known to be good, which saves the search.
    """
    if near is not None and (known := _home_near(profile, arm, near)):
        return known
    postures = sorted(_pointing_down(profile, arm), key=lambda posture: _strain(arm, posture))
    homes = []
    for posture in postures[:_RIVALS]:
        if home := _home_near(profile, arm, posture):
            homes.append(home)
            if home.turns and home.workspace.scale == 1:
                break
    if not homes:
        x, y, z = arm.anchors((arm.low + arm.high) / 2)[0].round(2) + 0.0
        raise InputError(
            "no posture points the tool down at the table, clear of it and of the arm. The table "
            f"is the model's plane z = 0, and the first joint is at ({x:g}, {y:g}, {z:g}) m; stand "
            "the arm upright at the model's origin, or write the profile by hand"
        )
    return max(homes, key=lambda home: (home.turns, home.workspace.scale))


def _pointing_down(profile: Profile, arm: Mannequin) -> list[Array]:
    """Distinct postures with the tool above the table, on each side of the base."""
    starts = [(arm.low + arm.high) / 2, *arm.postures(_STARTS)]
    reach = max(math.hypot(*tool_pose(profile, each)[:2]) for each in arm.postures(200))
    found: list[Array] = []
    for shrinking in _SHRINKING:
        scale = shrinking * min(1, reach / _FULL_REACH)
        for heading in _HEADINGS:
            x, y = (FULL_SIZE.center[0] * scale * part(heading) for part in (math.cos, math.sin))
            position = Workspace((x, y), scale).point(_ABOVE_CENTRE)
            for posture in _solutions(profile, arm, position, starts):
                if all(abs(posture - other).max() > 0.5 for other in found):
                    found.append(posture)
            # Base frames have x forwards, unless the first joint must turn far to get there.
            if any(abs(_shares(arm, posture)[0]) < 0.6 for posture in found):
                return found
        if found:
            break
    return found


def _solutions(
    profile: Profile, arm: Mannequin, position: tuple[float, ...], starts: list[Array]
) -> Iterator[Array]:
    for start in starts:
        if (posture := solve(profile, position, None, start, margin=_MARGIN)) is not None:
            posture = _relaxed(profile, arm, posture, position, None)
            if not arm.collides(posture):
                yield posture


def _relaxed(
    profile: Profile, arm: Mannequin, posture: Array, position: tuple[float, ...], yaw: float | None
) -> Array:
    """Joints that the tool's pose leaves free go to the middle of their ranges."""
    middle = (arm.low + arm.high) / 2
    turns = np.round((posture - middle) / math.tau) * ~np.array(profile.slides)
    posture = posture - math.tau * turns * (not profile.drives)
    for _ in range(_RELAXATIONS):
        pull = np.clip(middle - posture, -1, 1) / 2
        nearer = solve(profile, position, yaw, posture + pull, margin=_MARGIN)
        if nearer is None or abs(nearer - posture).max() < 0.005:
            break
        posture = nearer
    return posture


def _shares(arm: Mannequin, posture: Array) -> Array:
    """From -1 to 1 over each joint's range."""
    return np.asarray((2 * posture - arm.low - arm.high) / (arm.high - arm.low))


def _strain(arm: Mannequin, posture: Array) -> float:
    """Low with the joints far from their limits, the elbow up and the wrist drawn in."""
    x, y, z = arm.anchors(posture).T
    return float(np.mean(_shares(arm, posture) ** 2 + 2 * (np.hypot(x, y) - z)))


def _home_near(profile: Profile, arm: Mannequin, posture: Array) -> Home | None:
    profile = starting_at(profile, posture)
    if (workspace := find_workspace(profile)) is None:
        return None
    # Scripts for other arms hold the tool's x along the heading, so that is tried first.
    ahead = [math.remainder(workspace.heading + turn, math.tau) for turn in (0, math.pi)]
    ahead.sort(key=lambda yaw: round(abs(math.remainder(yaw - workspace.yaw, math.tau)), 2))
    turning = (replace(workspace, yaw=yaw) for yaw in (*ahead, workspace.yaw))
    covered = next((each for each in turning if not unreached(profile, each)), None)
    chosen, yaw = covered or workspace, covered.yaw if covered else None
    for height in _HEIGHTS:
        position = chosen.point((*FULL_SIZE.center, height))
        if (home := solve(profile, position, yaw, margin=_MARGIN)) is not None:
            home = _relaxed(profile, arm, home, position, yaw)
            if not arm.collides(home):
                return Home(home, chosen, turns=bool(covered))
    return None


def starting_at(profile: Profile, posture: Array) -> Profile:
    homes = zip(profile.joints, posture.tolist(), strict=True)
    return replace(profile, joints=tuple(replace(joint, home=home) for joint, home in homes))
