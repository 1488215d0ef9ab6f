"""A teacher that knows where the hole is, and still feels for it, so that a blind student can."""

import math
from dataclasses import dataclass

import numpy as np

from skill_nodes.options import Observation, Option
from skill_nodes.options.poses import inverse, relative, rotate, rotation_between
from skill_nodes.robots.wrench import cross
from skill_nodes.skills.plug.dimensions import DEPTH, HALF_LENGTH, HALF_WIDTH
from skill_nodes.skills.plug.probe import X, Y, Z, tilted

_HALF = np.array([HALF_LENGTH, HALF_WIDTH])
_CLEARANCE = 0.00025
_AIM = np.array([0.0045, 0.0015])
"""In the reported socket's frame. It is over the hole, however wrong the reports are."""
_HIGHEST_RIM = -0.0022
_FLOOR_MARGIN = 0.001


@dataclass
class FeelingTeacher(Option):
    """Dips a corner, slides it into the hole's corner, turns the plug to the walls and pushes.

    It uses each true value only once the plug has touched something that depends on it. Until then
    it goes by the reports, as its student must. Settings are in m, rad, s and N.
    """

    tilt: float = 0.11
    gain: float = 12.0
    speed: float = 0.04
    turn_speed: float = 0.5
    stand_speed: float = 0.25
    yaw_gain: float = 8.0
    yaw_speed: float = 0.15
    dip_speed: float = 0.005
    slide_speed: float = 0.008
    bearing_speed: float = 0.0005
    floor_speed: float = 0.004
    seated_force: float = 2.0
    jam_force: float = 15.0

    def termination(self, observation: Observation) -> float:
        depth = _plug_in_socket(observation)[0][Z]
        return float(depth > DEPTH - 0.0002 and -observation["tool_wrench"][Z] > self.seated_force)

    def act(self, observation: Observation) -> list[float]:
        centre, attitude = _plug_in_socket(observation)
        x_axis, y_axis, z_axis = (np.array(rotate(attitude, axis)) for axis in np.eye(3).tolist())
        length, width = HALF_LENGTH * x_axis, HALF_WIDTH * y_axis
        corner, touched = centre + length + width, observation["contacts"][:3]
        yaw = math.atan2(x_axis[Y], x_axis[X])
        highest = centre[Z] - abs(length[Z]) - abs(width[Z])

        if highest > 0.0002:
            tilt, felt_yaw = 0.0, yaw
            velocity = self._pushing(centre, highest, observation["corner"][12:15], z_axis)
        elif touched.any():
            gaps = _gaps(corner, 2 * length, 2 * width, z_axis)
            misfit = max(gaps.max(), 0) + 2 * HALF_LENGTH * abs(yaw)
            fit = _ramp(misfit, 0.001, 0.0003) * touched[X] * touched[Y]
            tilt, felt_yaw = self.tilt * (1 - fit), yaw * touched[:2].max()
            velocity = self._sliding(gaps, corner[Z], fit)
        else:
            tilt, felt_yaw = self.tilt, 0.0
            velocity = self._dipping(observation["corner"][:3] / 1000, z_axis)

        turn = self.gain * np.array(rotation_between(attitude, tilted(tilt, yaw)))
        turn = _limited(turn, self.stand_speed if touched.any() else self.turn_speed)
        turn[Z] = min(max(-self.yaw_gain * felt_yaw, -self.yaw_speed), self.yaw_speed)
        # The action is the tool's twist along its own axes, and the plug turns about its corner.
        tool, rotation = relative(*_poses(observation, "tool_pose", "true_socket_pose"))
        linear = velocity - cross(turn, corner - tool)
        return [*rotate(inverse(rotation), linear), *rotate(inverse(rotation), turn)]

    def _dipping(self, reported: np.ndarray, z_axis: np.ndarray) -> np.ndarray:
        aside, lacking = _AIM - reported[:Z], math.sqrt(2) * self.tilt - math.hypot(*z_axis[:Z])
        ready = _ramp(math.hypot(*aside) + HALF_LENGTH * lacking, 0.003, 0.001)
        down = self.gain * max(_HIGHEST_RIM - reported[Z], 0) + ready * self.dip_speed
        return np.array([*_limited(self.gain * aside, self.speed), down])

    def _sliding(self, gaps: np.ndarray, depth: float, fit: float) -> np.ndarray:
        if depth < 0.0001:  # The corner is out of the hole.
            back = np.clip(self.gain * (gaps - 0.001), -self.slide_speed, 0)
            return np.array([*back, self.bearing_speed if back.any() else self.dip_speed])
        closing = np.clip(self.gain * gaps, -self.slide_speed, self.slide_speed)
        return np.array([*closing, fit * self.dip_speed / 2]) + self.bearing_speed

    def _pushing(
        self, centre: np.ndarray, entered: float, force: np.ndarray, z_axis: np.ndarray
    ) -> np.ndarray:
        # A student knows the depth only roughly, so the last of it is taken slowly.
        room = max(min(entered, (DEPTH - _FLOOR_MARGIN - centre[Z]) / 1.5), 0)
        ease = _ramp(math.hypot(*force), self.jam_force, 0) * _ramp(math.hypot(*z_axis[:Z]), 0.1, 0)
        down = self.floor_speed + ease * min(self.gain * room, self.speed)
        return np.array([*-self.gain * centre[:Z], down])


def _gaps(corner: np.ndarray, length: np.ndarray, width: np.ndarray, z_axis: np.ndarray):
    """From the part of the plug that is below the rim to the walls at +x and +y."""
    depth = max(corner[Z], 0)
    points = [corner - depth * z_axis]
    points += [corner - edge * min(depth / max(edge[Z], 1e-9), 1) for edge in (length, width)]
    return _HALF + _CLEARANCE - np.max(points, 0)[:Z]


def _plug_in_socket(observation: Observation):
    centre, attitude = relative(*_poses(observation, "true_plug_pose", "true_socket_pose"))
    return np.array(centre), attitude


def _poses(observation: Observation, *names: str) -> list[list[float]]:
    return [observation[name].tolist() for name in names]


def _ramp(value: float, none: float, full: float) -> float:
    return min(max((value - none) / (full - none), 0.0), 1.0)


def _limited(vector: np.ndarray, most: float) -> np.ndarray:
    return vector * min(1.0, most / (math.hypot(*vector) or 1.0))
