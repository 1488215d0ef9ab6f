"""Seats the plug by touch, with no knowledge of the true poses."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skill_nodes.options import Context, Observation, Option, Outcome, SkillSpec
from skill_nodes.options.requests import TOOL_WRENCH
from skill_nodes.options.spec import Array, size_of
from skill_nodes.skills.motion import TOOL_TWIST, require
from skill_nodes.skills.plug.dimensions import DEPTH, HALF_LENGTH, HALF_WIDTH
from skill_nodes.skills.plug.moves import Glide, Move, Nestle, Press, PushHome
from skill_nodes.skills.plug.probe import Corner, Probe, X, Y, Z, tilted
from skill_nodes.skills.plug.tuning import CAUTIOUS, FASTEST, SearchTuning

_FIRST_AIM = HALF_LENGTH - 0.0075, HALF_WIDTH - 0.0065
"""This point is over the hole, however wrong the reports of the socket and the grasp are."""
_LARGEST_YAW = 0.11
"""By which those are wrong together, in rad."""
_FURTHER_IN = 0.002
"""A new attempt aims this far inside the last aim, or inside the walls that were found, in m."""
_SAFE_HEIGHT = 0.004
"""Above the reported rim, in m."""
_UNLOAD = 0.0001
"""A lift that takes the plug off what it has landed on, in m."""


@dataclass
class SeatByTouch(Option):
    """Measures the hole with one corner of the plug, and then pushes the plug in.

    A level plug on the rim feels nothing of the hole. Tilted, its lowest corner drops in wherever
    the hole is. That corner finds two walls, and touches one at two places for the yaw.

    Attributes:
        attempts: If a move fails it lifts the plug and starts again, with what it has found out.
        tuning: In place of the arm's own.
    """

    attempts: int = 4
    tuning: SearchTuning | None = None
    sensors = (TOOL_WRENCH,)

    def prepare(self, spec: SkillSpec) -> None:
        size_of(TOOL_WRENCH, spec.observations, 6)
        require(spec, ["tool_pose", "socket_pose"], TOOL_TWIST)
        self._robot = spec.robot

    def start(self, observation: Observation, context: Context) -> None:
        tunings = CAUTIOUS if context.episode.realtime else FASTEST
        self._tuning = self.tuning or tunings.get(self._robot, SearchTuning())
        self._probe = Probe(self._robot, self._tuning.lean, observation)
        self._context, self._corner = context, self._probe.feel(observation)
        self._aim, self._yaw = np.array([*_FIRST_AIM, -self._tuning.hover]), 0.0
        self._failures = self._step = 0
        self._begin(self._tilt_over_the_hole)

    def termination(self, observation: Observation) -> float:
        self._corner = self._probe.feel(observation)
        if self._move.is_done(self._corner):
            self._step += 1
            if self._step == len(self._plan):
                return 1.0
            self._begin(self._plan[self._step])
        elif self._move.has_failed(self._corner, self._elapsed):
            self._failures, self._step = self._failures + 1, -1
            self._begin(self._lift_clear)
        return float(self._failures >= self.attempts)

    def act(self, observation: Observation) -> list[float]:
        corner, move, time = self._corner, self._move, self._elapsed
        return self._probe.twist(corner, move.velocity(corner, time), move.turn_rate(corner, time))

    def outcome(self, observation: Observation) -> Outcome:
        if self._failures >= self.attempts:
            return Outcome.failure(f"the plug did not go in, in {self._failures} attempts")
        return Outcome.success(attempts=self._failures + 1)

    @property
    def _plan(self) -> tuple[Callable[[Corner], Move], ...]:
        """Each step is told how the last move left the corner, and gives the next move."""
        return (
            self._tilt_over_the_hole,
            self._dip_the_corner_in,
            self._slide_against_two_walls,
            self._step_back_along_the_wall,
            self._touch_the_wall,
            self._step_forward_along_the_wall,
            self._touch_the_wall,
            self._turn_to_the_wall,
            self._nestle_against_both_walls,
            self._stand_upright,
            self._push_home,
        )

    def _tilt_over_the_hole(self, corner: Corner) -> Move:
        self._attitude = tilted(self._tuning.tilt, self._yaw)
        return Glide(self._tuning, self._aim, self._attitude)

    def _dip_the_corner_in(self, corner: Corner) -> Move:
        """Until one of its edges lands on the far rim."""
        return Press(self._tuning, self._aim, self._attitude, [Z], self._tuning.dip_speed)

    def _slide_against_two_walls(self, corner: Corner) -> Move:
        self._landing = corner.position
        start = self._landing - (0, 0, _UNLOAD)
        return Press(self._tuning, start, self._attitude, [X, Y], self._tuning.search_speed)

    def _step_back_along_the_wall(self, corner: Corner) -> Move:
        """How far the corner slid tells where its edge had landed, and so how high the rim is."""
        self._walls, back = corner.position, self._tuning.baseline
        slid_x, slid_y, _ = self._walls - self._landing
        to_far_rim = min(2 * HALF_LENGTH - slid_x, 2 * HALF_WIDTH - slid_y)
        self._rim = self._landing[Z] - self._tuning.tilt * to_far_rim
        self._aim = _at_depth(self._walls, self._rim - _UNLOAD)
        return Glide(self._tuning, self._walls - (back, _LARGEST_YAW * back, 0), self._attitude)

    def _step_forward_along_the_wall(self, corner: Corner) -> Move:
        self._first_touch, standoff = corner.position, self._tuning.standoff
        return Glide(self._tuning, self._walls - (standoff, standoff, 0), self._attitude)

    def _touch_the_wall(self, corner: Corner) -> Move:
        """Gently. The slide's blow bent the fingers, so its end is too rough a measure for yaw."""
        start = _at_depth(corner.position, self._walls[Z])
        return Press(self._tuning, start, self._attitude, [Y], self._tuning.gauge_speed)

    def _turn_to_the_wall(self, corner: Corner) -> Move:
        """It keeps just enough tilt for the far edges to clear the rim."""
        along_x, along_y, _ = corner.position - self._first_touch
        self._yaw = min(max(math.atan2(along_y, along_x), -_LARGEST_YAW), _LARGEST_YAW)
        self._attitude = tilted(self._tuning.last_tilt, self._yaw)
        depth = self._rim + self._tuning.last_dip
        goal = _at_depth(corner.position - (0, self._tuning.standoff, 0), depth)
        return Glide(self._tuning, goal, self._attitude)

    def _nestle_against_both_walls(self, corner: Corner) -> Move:
        """The arm has measured the hole, but not how the plug sits in the fingers."""
        start = _at_depth(corner.position, self._rim + self._tuning.last_dip)
        return Nestle(self._tuning, start, self._attitude, [X, Y], self._tuning.gauge_speed)

    def _stand_upright(self, corner: Corner) -> Move:
        self._yaw, backoff = corner.yaw, self._tuning.backoff
        self._attitude = tilted(0.0, self._yaw)
        return Glide(self._tuning, corner.position - (backoff, backoff, 0), self._attitude)

    def _push_home(self, corner: Corner) -> Move:
        return PushHome(self._tuning, _at_depth(corner.position, self._rim + DEPTH), self._attitude)

    def _lift_clear(self, corner: Corner) -> Move:
        self._aim = self._aim - (_FURTHER_IN, _FURTHER_IN, 0)
        return Glide(self._tuning, _at_depth(corner.position, -_SAFE_HEIGHT), corner.attitude)

    def _begin(self, step: Callable[[Corner], Move]) -> None:
        self._move, self._began = step(self._corner), self._context.elapsed_seconds

    @property
    def _elapsed(self) -> float:
        return self._context.elapsed_seconds - self._began


def _at_depth(point: Array, depth: float) -> Array:
    return np.array([point[X], point[Y], depth])
