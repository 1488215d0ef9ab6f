"""Controllers that behave as those of ros2_control do with their default settings."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from skill_nodes.options.spec import Array
from skill_nodes.robots.hardware.limits import Waypoint

_AT_REST = float(np.finfo(np.float32).eps)


class TrajectoryController:
    """Follows the newest trajectory along cubic splines, then holds its last point.

    Like JointTrajectoryController, it starts each trajectory from the measured state.
    """

    def __init__(self, joints: Sequence[str], position: Array) -> None:
        self._joints = list(joints)
        self._waypoints = [Waypoint(0.0, position.copy(), np.zeros_like(position))]

    def accept(self, names: Sequence[str], points: Sequence[Waypoint], measured: Waypoint) -> None:
        """Start on `points` at the time of `measured`. Raises ValueError where the original would
        log an error and go on with the old trajectory.
        """
        if sorted(names) != sorted(self._joints):
            raise ValueError(f"its joints must be {', '.join(self._joints)}")
        if not points or any(after.time <= before.time for before, after in pairwise(points)):
            raise ValueError("it needs points at rising times")
        if any(not len(at.position) == len(at.velocity) == len(names) for at in points):
            raise ValueError("each point needs a position and a velocity for every joint")
        if np.abs(points[-1].velocity).max() > _AT_REST:
            raise ValueError("it must end at rest")
        order = [list(names).index(name) for name in self._joints]
        self._waypoints = [measured] + [
            Waypoint(measured.time + at.time, at.position[order], at.velocity[order])
            for at in points
        ]

    def sample(self, time: float) -> Waypoint:
        for before, after in pairwise(self._waypoints):
            if before.time <= time < after.time:
                return _cubic(before, after, time)
        return self._waypoints[-1]


class ForwardController:
    """Passes on the newest values. It has no timeout: the last ones stay in force for ever."""

    def __init__(self, values: Array) -> None:
        self.values = values.copy()

    def accept(self, values: Array) -> None:
        if len(values) != len(self.values) or not np.isfinite(values).all():
            raise ValueError(f"it needs {len(self.values)} finite values")
        self.values = values


def _cubic(before: Waypoint, after: Waypoint, time: float) -> Waypoint:
    span, t = after.time - before.time, time - before.time
    slope = (after.position - before.position) / span
    square = (3 * slope - 2 * before.velocity - after.velocity) / span
    cube = (before.velocity + after.velocity - 2 * slope) / span**2
    return Waypoint(
        time,
        before.position + t * (before.velocity + t * (square + t * cube)),
        before.velocity + t * (2 * square + 3 * t * cube),
    )
