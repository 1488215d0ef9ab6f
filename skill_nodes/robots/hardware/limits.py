"""Turns wanted joint velocities into short motions that keep every limit and end at rest.

A motion is checked to its very end before it starts. So whenever no further one follows, or none
is allowed, braking is still possible within the limits.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skill_nodes.options.spec import Array
from skill_nodes.robots.hardware.profile import Hardware
from skill_nodes.robots.kinematics import tool_pose

_CRUISE_TICKS = 3
"""A motion begins to brake this many ticks after its start, so one late tick causes no jolt."""
SHORTEST_SEGMENT = 1e-4
"""In s. Controllers refuse a trajectory with two points at one time."""
_CHECK_SPACING = 0.05
"""In rad. Between two checks, a tool 1 m from the joint leaves the straight line by 0.3 mm."""
_BISECTIONS = 5
_SLACK_ANGLE, _SLACK_DISTANCE, _SLACK_SPEED = 0.005, 0.002, 1.05
"""In rad, in m and as a factor. Another program may plan right up to the same limits."""


class Waypoint(NamedTuple):
    """The joints in rad and rad/s, `time` s after the start of a motion."""

    time: float
    position: Array
    velocity: Array

    def then(self, duration: float, velocity: Array) -> "Waypoint":
        """Where a constant acceleration to `velocity` leads."""
        travel = (self.velocity + velocity) * (duration / 2)
        return Waypoint(self.time + duration, self.position + travel, velocity)


class Motion(NamedTuple):
    """Waypoints with constant acceleration between them. The last one is at rest.

    Attributes:
        held_back_by: The limit that made it slower than was wanted, if a range or the workspace.
    """

    waypoints: tuple[Waypoint, ...]
    held_back_by: str | None = None

    def at(self, time: float) -> Waypoint:
        for before, after in pairwise(self.waypoints):
            if time < after.time:
                share = (time - before.time) / (after.time - before.time)
                velocity = before.velocity + share * (after.velocity - before.velocity)
                return before.then(time - before.time, velocity)
        return self.waypoints[-1]._replace(time=time)


class Limiter:
    """A motion that breaks a limit is slowed as a whole, so the tool keeps its direction.

    An arm that is already outside a range or the workspace may move, but no further out.
    """

    def __init__(self, hardware: Hardware) -> None:
        self._profile, limits = hardware.profile, hardware.limits
        self._names = hardware.arm.joints
        self._period = 1 / self._profile.rate
        # A velocity stays in force until the driver's timeout, so there must be room for that.
        self._cruise_time = max(_CRUISE_TICKS * self._period, hardware.arm.timeout or 0.0)
        own_speeds = [joint.speed for joint in self._profile.joints]
        self._speed = np.minimum(own_speeds, limits.speed or own_speeds)
        self._acceleration = np.array(limits.acceleration)
        self._low, self._high = np.array(hardware.joint_ranges()).T
        self._workspace = limits.workspace

    def follow(self, position: Array, velocity: Array, wanted: Array, scale: float = 1) -> Motion:
        """From `position` and `velocity`, approach `scale` of as much of `wanted` as is allowed."""
        start = Waypoint(0.0, position, velocity)
        wanted = scale * _within(wanted, self._speed)
        motion = self._cruise(start, wanted)
        limit = self._broken_limit(motion)
        if limit is None:
            return motion
        best, allowed, refused = self.brake(position, velocity), 0.0, 1.0
        for _ in range(_BISECTIONS):
            share = (allowed + refused) / 2
            motion = self._cruise(start, share * wanted)
            if self._broken_limit(motion):
                refused = share
            else:
                best, allowed = motion, share
        return best._replace(held_back_by=limit)

    def brake(self, position: Array, velocity: Array) -> Motion:
        """Come to rest as soon as the accelerations allow, along a straight line of the joints."""
        start = Waypoint(0.0, position, _within(velocity, self._speed))
        return Motion((start, self._rest_after(start)))

    def breach(self, start: Array, position: Array, velocity: Array, scale: float) -> str | None:
        """The limit that a motion from `start` has broken, or can no longer brake for."""
        if (excess := np.abs(velocity) - _SLACK_SPEED * scale * self._speed).max() > 0:
            joint = excess.argmax()
            return f"the speed limit of {self._names[joint]}, {scale * self._speed[joint]:g} rad/s"
        path = np.array([position, self._rest_after(Waypoint(0.0, position, velocity)).position])
        if (beyond := _beyond(path, start, self._low, self._high, _SLACK_ANGLE)).any():
            return f"the range of {self._names[beyond.argmax()]}"
        return self._outside_workspace(start, path, _SLACK_DISTANCE)

    def _cruise(self, start: Waypoint, wanted: Array) -> Motion:
        change = _within(wanted - start.velocity, self._acceleration * self._period)
        ramped = start.then(self._period, start.velocity + change)
        cruised = ramped.then(self._cruise_time - self._period, ramped.velocity)
        return Motion((start, ramped, cruised, self._rest_after(cruised)))

    def _rest_after(self, moving: Waypoint) -> Waypoint:
        duration = float(np.max(np.abs(moving.velocity) / self._acceleration))
        return moving.then(max(duration, SHORTEST_SEGMENT), np.zeros_like(moving.velocity))

    def _broken_limit(self, motion: Motion) -> str | None:
        start, ramped, *_, rest = (waypoint.position for waypoint in motion.waypoints)
        # From the end of the ramp onwards, the joints move along a straight line.
        beyond = _beyond(np.array([ramped, rest]), start, self._low, self._high)
        if beyond.any():
            return f"the range of {self._names[beyond.argmax()]}"
        checks = 2 + math.floor(np.abs(rest - ramped).sum() / _CHECK_SPACING)
        return self._outside_workspace(start, np.linspace(ramped, rest, checks))

    def _outside_workspace(self, start: Array, path: Array, slack: float = 0) -> str | None:
        positions = [start.tolist(), *path.tolist()]
        tool = np.array([tool_pose(self._profile, position)[:3] for position in positions])
        low, high = np.array(self._workspace.low), np.array(self._workspace.high)
        return "the workspace" if _beyond(tool[1:], tool[0], low, high, slack).any() else None


def _within(values: Array, bounds: Array) -> Array:
    """`values`, shrunk as a whole until each is within its bound."""
    return values / max(1.0, float(np.max(np.abs(values) / bounds)))


def _beyond(path: Array, start: Array, low: Array, high: Array, slack: float = 0) -> np.ndarray:
    """For each column, whether `path` goes further out of bounds than `start` already is."""
    outside = (path < np.minimum(low, start) - slack) | (path > np.maximum(high, start) + slack)
    return np.asarray(outside.any(axis=0))
