"""The motion that a stream of trajectories asks of a joint trajectory controller."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from skill_nodes.options.spec import Array
from skill_nodes.recording.importing.series import Series

_RESOLUTION = 0.005
"""Of the result, in s."""
_MAX_SAMPLES = 100_000


class CommandedTrajectory(NamedTuple):
    """A row of joint values for each of `times`, which count from its `arrival`, in s."""

    arrival: float
    times: Array
    positions: Array
    velocities: Array | None

    def to_come(self) -> "CommandedTrajectory":
        """Without the points that were past on arrival, which a controller skips."""
        coming = self.times >= 0
        velocities = None if self.velocities is None else self.velocities[coming]
        return CommandedTrajectory(
            self.arrival, self.times[coming], self.positions[coming], velocities
        )


def commanded_travel(
    trajectories: Sequence[CommandedTrajectory], measured: Callable[[Array], Array], timeout: float
) -> Series:
    """How far each joint has been told to move by each time, in rad.

    Each trajectory replaces the one before and sets out from where that had got to. After a pause
    of `timeout`, in which anything may have moved the arm, it sets out from `measured`.
    """
    arrivals = np.array([trajectory.arrival for trajectory in trajectories])
    found = measured(arrivals)
    position, velocity, travel = found[0], np.zeros_like(found[0]), np.zeros_like(found[0])
    times, travels, ended = [arrivals[:1]], [travel[None]], -math.inf
    for trajectory, start, replaced in zip(
        trajectories, found, [*arrivals[1:], math.inf], strict=True
    ):
        if trajectory.arrival > ended + timeout:
            position = start
        lasts = min(trajectory.times[-1], replaced - trajectory.arrival)
        ended = trajectory.arrival + lasts
        offsets = np.linspace(0, lasts, min(math.ceil(lasts / _RESOLUTION), _MAX_SAMPLES) + 1)
        path, speeds = _follow(trajectory, position, velocity, offsets)
        times.append(trajectory.arrival + offsets)
        travels.append(travel + path - position)
        position, travel = path[-1], travels[-1][-1]
        velocity = speeds[-1] * (lasts < trajectory.times[-1])
    return Series(np.concatenate(times), np.concatenate(travels))


def _follow(
    trajectory: CommandedTrajectory, position: Array, velocity: Array, offsets: Array
) -> tuple[Array, Array]:
    """Positions and velocities: cubic between points that have velocities, otherwise linear."""
    times = np.concatenate(([0], trajectory.times))
    positions = np.vstack((position, trajectory.positions))
    index = np.clip(np.searchsorted(times, offsets) - 1, 0, len(times) - 2)
    span = np.maximum(times[index + 1] - times[index], 1e-9)[:, None]
    elapsed = (offsets - times[index])[:, None]
    slope = (positions[index + 1] - positions[index]) / span
    if trajectory.velocities is None:
        return positions[index] + slope * elapsed, slope
    velocities = np.vstack((velocity, trajectory.velocities))
    first, second, share = velocities[index], velocities[index + 1], elapsed / span
    square, cube = 3 * slope - 2 * first - second, first + second - 2 * slope
    return (
        positions[index] + elapsed * (first + share * (square + share * cube)),
        first + share * (2 * square + 3 * share * cube),
    )
