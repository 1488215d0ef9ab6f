"""Controllers that behave as those of ros2_control do with their default settings.

Times are in s on the driver's clock.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from skill_nodes.options.spec import Array
from skill_nodes.robots.hardware.limits import Waypoint

_AT_REST = float(np.finfo(np.float32).eps)


class TrajectoryController:
    """A JointTrajectoryController on a position interface: cubic splines, then the last point.

    Until a trajectory's first point is due, it moves there from the state that it measured when
    the trajectory came. It joins each trajectory at the present, and only then scales its time.

    Attributes:
        reference: The setpoint of the last `update`.
    """

    def __init__(self, joints: Sequence[str], position: Array) -> None:
        self.reference = Waypoint(0.0, position.copy(), np.zeros_like(position))
        self._joints = list(joints)
        self._waypoints = [self.reference]
        self._new: tuple[list[Waypoint], float] | None = None
        self._time = 0.0

    @property
    def finished(self) -> bool:
        return self._new is None and self._time >= self._waypoints[-1].time

    def accept(
        self, names: Sequence[str], points: Sequence[Waypoint], start: float, now: float
    ) -> None:
        """Take `points`, which count from `start` or, if that is 0, from the next update.

        Raises ValueError where the original would log an error and go on with the old trajectory.
        """
        if sorted(names) != sorted(self._joints):
            raise ValueError(f"its joints must be {', '.join(self._joints)}")
        if not points or any(after.time <= before.time for before, after in pairwise(points)):
            raise ValueError("it needs points at rising times")
        if any(not len(at.position) == len(at.velocity) == len(names) for at in points):
            raise ValueError("each point needs a position and a velocity for every joint")
        if np.abs(points[-1].velocity).max() > _AT_REST:
            raise ValueError("it must end at rest")
        if start and start + points[-1].time < now:
            raise ValueError("it ends in the past")
        order = [list(names).index(name) for name in self._joints]
        self._new = [Waypoint(t, at[order], speed[order]) for t, at, speed in points], start

    def update(self, measured: Waypoint, period: float, scaling: float = 1.0) -> Array:
        """The position to command at the time of `measured`, which is for one `period` later."""
        self._time += scaling * period
        if self._new:
            (points, start), self._new = self._new, None
            # Counted from here, since a date leaves a float too few digits for a spline.
            self._time, offset = 0.0, start - measured.time if start else 0.0
            self._waypoints = [point._replace(time=offset + point.time) for point in points]
            if self._waypoints[0].time > 0:
                self._waypoints.insert(0, measured._replace(time=0.0))
        self.reference = self._sample(self._time)
        return self._sample(self._time + period).position

    def _sample(self, time: float) -> Waypoint:
        for before, after in pairwise(self._waypoints):
            if time < after.time:
                return _cubic(before, after, time)
        return self._waypoints[-1]


class ForwardController:
    """Passes on the newest values. It has no timeout of its own.

    Attributes:
        heard: When they came.
    """

    def __init__(self, values: Array) -> None:
        self.values = values.copy()
        self.heard = -math.inf

    def accept(self, values: Array, now: float) -> None:
        if len(values) != len(self.values) or not np.isfinite(values).all():
            raise ValueError(f"it needs {len(self.values)} finite values")
        self.values, self.heard = values, now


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
