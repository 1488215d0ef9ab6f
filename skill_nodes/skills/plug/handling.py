"""The easy phases: picking the plug, bringing it to the socket and letting go."""

import math
from dataclasses import dataclass

from skill_nodes.options import Context, Observation, Option, Outcome, SkillSpec
from skill_nodes.options.poses import Pose, Vector, rotate, rotation_between
from skill_nodes.options.spec import Array, size_of
from skill_nodes.skills.motion import TWIST, pointing_down, require, twist_towards, yaw_of
from skill_nodes.skills.plug.dimensions import nominal_tip

_OPEN, _CLOSED = 0.0, 1.0
_STILL = [0.0] * len(TWIST)
_AJAR = 0.55
"""The closure at which fingers are still clear of the plug."""
_CLOSING_TIME, _SQUEEZING_TIME = 1.0, 0.1
"""From there, in s. Fingers that snap shut strike the plug against its holder."""
_LIFT_ACCELERATION = 0.1
"""In m/s². An arm that starts with a jerk swerves, and the plug binds."""
_EMPTY = 0.95
"""Fingers that close further than this hold nothing."""
_REAL_TIME_PACE = 0.5
"""Of the speed and the gain. A real arm answers late, and would overshoot into the holder."""


@dataclass
class PickPlug(Option):
    """Grasps the plug where `holder_pose` says that it stands, and draws it out.

    Attributes:
        lift: In m.
    """

    lift: float = 0.03

    def prepare(self, spec: SkillSpec) -> None:
        size_of("gripper_position", spec.observations, 1)
        require(spec, ["tool_pose", "holder_pose"], [*TWIST, "gripper"])
        self._tip = nominal_tip(spec.robot)

    def start(self, observation: Observation, context: Context) -> None:
        self._context = context
        self._grasp: Pose | None = None
        self._arrived_at = 0.0
        self._holder, self._readings = observation["holder_pose"], 0

    def termination(self, observation: Observation) -> float:
        height = observation["tool_pose"][2]
        return float(self._grasp is not None and height > self._grasp[2] + self.lift)

    def act(self, observation: Observation) -> list[float]:
        tool, now = observation["tool_pose"].tolist(), self._context.elapsed_seconds
        if self._grasp is None:
            goal = _tool_pose_for(self._tip, self._mean_holder(observation["holder_pose"]))
            if _distance(tool, goal) > 0.0005:
                # Stay above the plug until the fingers would pass on either side of it.
                aside = math.dist(tool[:2], goal[:2])
                twist = _towards(tool, goal, min(0.06, 8 * max(aside - 0.002, 0)))
                pace = _REAL_TIME_PACE if self._context.episode.realtime else 1.0
                return [*(pace * part for part in twist), _AJAR]
            self._grasp, self._arrived_at = goal, now
        elapsed = now - self._arrived_at
        closure = min(_AJAR + (_CLOSED - _AJAR) * elapsed / _CLOSING_TIME, _CLOSED)
        lifting = max(elapsed - _CLOSING_TIME - _SQUEEZING_TIME, 0.0)
        return [*_towards(tool, self._grasp, _LIFT_ACCELERATION * lifting**2 / 2), closure]

    def outcome(self, observation: Observation) -> Outcome:
        if observation["gripper_position"][0] > _EMPTY:
            return Outcome.failure("the fingers hold nothing")
        return Outcome.success()

    def _mean_holder(self, reading: Array) -> list[float]:
        """Of all readings. A grasp by one noisy reading would make the plug bind in its holder."""
        sign = math.copysign(1, reading[3:] @ self._holder[3:])
        aligned = reading * (1, 1, 1, sign, sign, sign, sign)
        self._readings += 1
        self._holder = self._holder + (aligned - self._holder) / self._readings
        return list(self._holder.tolist())


@dataclass
class ApproachSocket(Option):
    """Brings the plug's tip to just above `socket_pose`, as far as either is known.

    Attributes:
        height: In m.
    """

    height: float = 0.005

    def prepare(self, spec: SkillSpec) -> None:
        require(spec, ["tool_pose", "socket_pose"], TWIST)
        x, y, z = nominal_tip(spec.robot)
        self._tip = x, y, z + self.height

    def termination(self, observation: Observation) -> float:
        return float(_distance(observation["tool_pose"].tolist(), self._goal(observation)) < 0.0005)

    def act(self, observation: Observation) -> list[float]:
        twist = _towards(observation["tool_pose"].tolist(), self._goal(observation))
        twist[2] /= 2  # A real arm answers late, and would overshoot into the socket.
        return twist

    def _goal(self, observation: Observation) -> Pose:
        return _tool_pose_for(self._tip, observation["socket_pose"].tolist())


@dataclass
class ReleasePlug(Option):
    """Opens the fingers and backs away.

    Attributes:
        retreat: How far up, in m.
    """

    retreat: float = 0.04

    def prepare(self, spec: SkillSpec) -> None:
        size_of("gripper_position", spec.observations, 1)
        require(spec, ["tool_pose"], [*TWIST, "gripper"])

    def start(self, observation: Observation, context: Context) -> None:
        self._start = tuple(observation["tool_pose"].tolist())

    def termination(self, observation: Observation) -> float:
        return float(observation["tool_pose"][2] > self._start[2] + self.retreat)

    def act(self, observation: Observation) -> list[float]:
        if observation["gripper_position"][0] > 0.45:
            return [*_STILL, _OPEN]
        return [*_towards(observation["tool_pose"].tolist(), self._start, 2 * self.retreat), _OPEN]


def _tool_pose_for(tip: Vector, place: list[float]) -> Pose:
    """The upright tool whose point `tip` is at the pose `place`."""
    rotation = pointing_down(yaw_of(place))
    x, y, z = rotate(rotation, tip)
    return place[0] - x, place[1] - y, place[2] - z, *rotation


def _towards(tool: list[float], goal: Pose, above: float = 0.0) -> list[float]:
    return twist_towards(tool, (goal[0], goal[1], goal[2] + above), goal[3:])


def _distance(tool: list[float], goal: Pose) -> float:
    """In m. A turn counts as the way that it moves a point 5 cm from its axis."""
    turn = math.hypot(*rotation_between(tool[3:], goal[3:]))
    return math.hypot(math.dist(tool[:3], goal[:3]), 0.05 * turn)
