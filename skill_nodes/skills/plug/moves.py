"""The moves of the blind search. Each `time` is since the move began, in s."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skill_nodes.options.poses import Quaternion, rotation_between
from skill_nodes.options.spec import Array
from skill_nodes.skills.plug.dimensions import HALF_LENGTH
from skill_nodes.skills.plug.probe import Corner, X, Y, Z
from skill_nodes.skills.plug.tuning import SearchTuning

_FURTHEST = 0.018
"""A press that goes further than this has missed the hole, in m."""
_PATIENCE = 10.0
"""How long a move may be held back, in time constants of the gain."""
_FLOOR_TOLERANCE = 0.0015
"""What stops the plug this near to the expected floor is the floor, in m."""
_FIRM_TORQUE = 0.03
"""At which the walls turn the plug at nearly full speed, in N m."""
_HEAD_START = 0.02
"""So that a ramp does not begin with a tick at rest, in s."""


@dataclass
class Move(ABC):
    """Takes the corner to `goal` and the plug to `attitude`, except as a subclass says."""

    tuning: SearchTuning
    goal: Array
    attitude: Quaternion

    @abstractmethod
    def is_done(self, corner: Corner) -> bool: ...

    @abstractmethod
    def has_failed(self, corner: Corner, time: float) -> bool: ...

    def velocity(self, corner: Corner, time: float) -> Array:
        return _homing(self.goal - corner.position, self.tuning.gain, self._top_speed(time))

    def turn_rate(self, corner: Corner, time: float) -> Array:
        """It speeds up and brakes no harder than the wrist can, or the corner would swerve."""
        turn, most = rotation_between(corner.attitude, self.attitude), self.tuning.turn_acceleration
        fastest = min(most * (time + _HEAD_START), math.sqrt(most * math.hypot(*turn)))
        return _homing(turn, self.tuning.gain, fastest)

    def _top_speed(self, time: float) -> float:
        return min(self.tuning.acceleration * (time + _HEAD_START), self.tuning.speed)

    @property
    def _patience(self) -> float:
        return _PATIENCE / self.tuning.gain


@dataclass
class Glide(Move):
    """A move through the air."""

    def is_done(self, corner: Corner) -> bool:
        askew = math.hypot(*rotation_between(corner.attitude, self.attitude))
        miss = math.dist(corner.position, self.goal)
        return max(miss, 2 * HALF_LENGTH * askew) < self.tuning.tolerance

    def has_failed(self, corner: Corner, time: float) -> bool:
        on_the_rim = corner.bearing(Z) > self.tuning.touch_force
        return time > self._patience * (1 if on_the_rim else 3)


@dataclass
class Press(Move):
    """Advances from `goal` along each of `axes`, until the plug bears on something along all."""

    axes: Sequence[int]
    speed: float

    def is_done(self, corner: Corner) -> bool:
        return all(corner.bearing(axis) > self.tuning.touch_force for axis in self.axes)

    def has_failed(self, corner: Corner, time: float) -> bool:
        overdue = time > _FURTHEST / self.speed + self._patience
        return overdue or max(corner.position - self.goal) > _FURTHEST

    def velocity(self, corner: Corner, time: float) -> Array:
        velocity = super().velocity(corner, time)
        for axis in self.axes:
            touches = corner.bearing(axis) > self.tuning.touch_force
            velocity[axis] = self.tuning.bearing_speed if touches else self.speed
        return velocity


@dataclass
class Nestle(Press):
    """Also lets the walls turn the plug, until they bear on its corner and not on an edge."""

    def is_done(self, corner: Corner) -> bool:
        force = min(corner.resistance[X], corner.resistance[Y])
        return super().is_done(corner) and abs(corner.torque) < self.tuning.square_lever * force

    def turn_rate(self, corner: Corner, time: float) -> Array:
        rate = super().turn_rate(corner, time)
        rate[Z] = self.tuning.yaw_speed * math.tanh(corner.torque / _FIRM_TORQUE)
        return rate


@dataclass
class PushHome(Move):
    """Goes down to the floor, which is about as deep as `goal`. The walls guide it."""

    def is_done(self, corner: Corner) -> bool:
        deep = corner.position[Z] > self.goal[Z] - _FLOOR_TOLERANCE
        return bool(deep) and corner.bearing(Z) > self.tuning.seated_force

    def has_failed(self, corner: Corner, time: float) -> bool:
        return corner.bearing(Z) > self.tuning.jam_force or time > 5 * self._patience

    def velocity(self, corner: Corner, time: float) -> Array:
        tuning = self.tuning
        room = max(self.goal[Z] - tuning.floor_margin - corner.position[Z], 0.0)
        free = min(self._top_speed(time), tuning.gain * room)
        ease = max(1 - math.hypot(*corner.resistance) / tuning.jam_force, 0.0)
        return np.array([0.0, 0.0, tuning.floor_speed + ease * free])


def _homing(error: Sequence[float] | Array, gain: float, fastest: float) -> Array:
    return np.multiply(error, min(gain, fastest / (math.hypot(*error) or 1.0)))
