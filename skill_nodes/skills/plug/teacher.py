"""Seats the plug by the poses that only a simulation knows."""

import math
from dataclasses import dataclass

from skill_nodes.options import Observation, Option, SkillSpec
from skill_nodes.options.requests import TOOL_WRENCH
from skill_nodes.options.spec import size_of
from skill_nodes.skills.motion import TOOL_TWIST, require
from skill_nodes.skills.plug.dimensions import DEPTH, HALF_LENGTH

_OFFSET = "socket_offset"
_NEARLY_FITS = 0.0012
"""A plug whose corners are all this near their places is set down, in m."""
_HOVER = 0.0015
"""Any other keeps above the rim by the excess, and at most by this height in m."""
_ENTERED = 0.00015
"""A tip that is this deep is not merely pressed onto the rim, in m."""
_ENTRY_GAIN = 25.0
"""How quickly it speeds up from there, in 1/s."""
_BESIDE = 0.02
"""A tip that is below the rim, and this far from the hole, is beside the socket, in m."""
_NEAR_FLOOR = 0.0004
"""In m."""


@dataclass
class SeatByTruePoses(Option):
    """A teacher: its action and its end depend on the present observation alone.

    It reads `socket_offset`, the `offset` from the plug's tip to the socket's mouth. It could be
    quicker, but moves as a student must that sees a little wrongly and 0.2 s late. It slows at the
    mouth and at the floor. It slides a plug that nearly fits over the rim, where the wrench shows
    which side is caught. It ends when it feels the floor.

    Attributes:
        gain: Sideways and in turning, in 1/s.
        descent_gain: Towards the rim and the floor, in 1/s.
        speed: The fastest, in m/s.
        turn_speed: The fastest, in rad/s. The Jaco's wrist overshoots from much more.
        touch_speed: At the mouth and at the floor, in m/s.
        seated_force: Against the floor, in N.
    """

    gain: float = 5.0
    descent_gain: float = 2.6
    speed: float = 0.04
    turn_speed: float = 0.2
    touch_speed: float = 0.003
    seated_force: float = 3.0
    sensors = (TOOL_WRENCH,)

    def prepare(self, spec: SkillSpec) -> None:
        size_of(TOOL_WRENCH, spec.observations, 6)
        size_of(_OFFSET, spec.observations, 6)
        require(spec, [], [*TOOL_TWIST[:3], TOOL_TWIST[5]])

    def termination(self, observation: Observation) -> float:
        x, y, height = observation[_OFFSET][:3]
        home = -height > DEPTH - _NEAR_FLOOR and math.hypot(x, y) < _BESIDE
        return float(home and -observation[TOOL_WRENCH][2] > self.seated_force)

    def act(self, observation: Observation) -> list[float]:
        x, y, height, _, _, turn = observation[_OFFSET].tolist()
        aside = math.hypot(x, y)
        if height < 0 and aside > _BESIDE:
            return [0.0, 0.0, -self.speed, 0.0]
        gain = self._gain_at(aside, self.speed)
        descent = self._descent(height, misfit=math.hypot(aside, HALF_LENGTH * turn))
        return [gain * x, gain * y, descent, self._gain_at(abs(turn), self.turn_speed) * turn]

    def _gain_at(self, error: float, fastest: float) -> float:
        return fastest / error if self.gain * error > fastest else self.gain

    def _descent(self, height: float, misfit: float) -> float:
        """The tip's speed into the socket, in m/s."""
        if (inside := -height - _ENTERED) > 0:
            room = max(DEPTH - _NEAR_FLOOR / 2 + height, 0.0)
            speed = self.touch_speed + min(_ENTRY_GAIN * inside, self.descent_gain * room)
        else:
            hover = min(misfit - _NEARLY_FITS, _HOVER)
            speed = self.descent_gain * height + min(-self.descent_gain * hover, self.touch_speed)
        return min(speed, self.speed)
