"""Seats the plug by the poses that only a simulation knows."""

import math
from dataclasses import dataclass

from skill_nodes.options import Observation, Option, SkillSpec
from skill_nodes.options.poses import inverse, relative, rotate, rotation_between
from skill_nodes.options.requests import TOOL_WRENCH
from skill_nodes.options.spec import size_of
from skill_nodes.robots.wrench import cross
from skill_nodes.skills.motion import TOOL_TWIST, require
from skill_nodes.skills.plug.dimensions import DEPTH, HALF_LENGTH

_FITS = 0.0002
"""A plug whose corners are all this near their places goes in, in m."""
_FUNNEL, _HOVER = 3.0, 0.002
"""Any other keeps above the rim by this multiple of the excess, and at most by this height in m."""
_ENTERED = 0.0003
"""A tip that is this deep is not merely pressed onto the rim, in m."""
_BESIDE = 0.02
"""A tip that is below the rim, and this far from the hole, is beside the socket, in m."""
_NEAR_FLOOR = 0.00015
"""In m."""


@dataclass
class SeatByTruePoses(Option):
    """A teacher: its action and its end depend on the present observation alone.

    It steers the tip down a funnel into the hole. So it lifts a plug that lies on the rim, and it
    backs off one that jams. It slows at the mouth and at the floor, where a student that is a
    little wrong would strike, and ends when it feels the floor, as a student can.

    Attributes:
        gain: In 1/s.
        speed: The fastest, in m/s.
        turn_speed: The fastest, in rad/s. The Jaco's wrist overshoots from much more.
        touch_speed: At the mouth and at the floor, in m/s.
        seated_force: Against the floor, in N.
        jam_force: At which it stops going in, in N.
    """

    gain: float = 10.0
    speed: float = 0.04
    turn_speed: float = 0.2
    touch_speed: float = 0.001
    seated_force: float = 2.0
    jam_force: float = 8.0
    sensors = (TOOL_WRENCH,)

    def prepare(self, spec: SkillSpec) -> None:
        size_of(TOOL_WRENCH, spec.observations, 6)
        require(spec, ["tool_pose", "true_plug_pose", "true_socket_pose"], TOOL_TWIST)

    def termination(self, observation: Observation) -> float:
        plug, socket = observation["true_plug_pose"], observation["true_socket_pose"]
        (x, y, depth), _ = relative(plug.tolist(), socket.tolist())
        home = depth > DEPTH - _NEAR_FLOOR and math.hypot(x, y) < _BESIDE
        return float(home and -observation[TOOL_WRENCH][2] > self.seated_force)

    def act(self, observation: Observation) -> list[float]:
        tool, plug, socket = (
            observation[name].tolist()
            for name in ("tool_pose", "true_plug_pose", "true_socket_pose")
        )
        (x, y, depth), _ = relative(plug, socket)
        turn = rotation_between(plug[3:], socket[3:])
        aside, askew = math.hypot(x, y), math.hypot(*turn)
        if depth > 0 and aside > _BESIDE:
            velocity = 0.0, 0.0, -self.speed
        else:
            misfit = math.hypot(aside, HALF_LENGTH * askew)
            force = math.hypot(*observation[TOOL_WRENCH].tolist()[:3])
            gain = self._gain_at(aside, self.speed)
            velocity = -gain * x, -gain * y, self._descent(depth, misfit, force)

        to_tool = inverse(tool[3:])
        linear = rotate(to_tool, rotate(socket[3:], velocity))
        angular = [self._gain_at(askew, self.turn_speed) * part for part in rotate(to_tool, turn)]
        # It turns about the tip, and the action is the velocity of the tool point.
        swing = cross(angular, relative(plug, tool)[0])
        return [*(wanted - swung for wanted, swung in zip(linear, swing, strict=True)), *angular]

    def _gain_at(self, error: float, fastest: float) -> float:
        return fastest / error if self.gain * error > fastest else self.gain

    def _descent(self, depth: float, misfit: float, force: float) -> float:
        """The tip's speed into the socket, in m/s."""
        room = max(min(abs(depth), DEPTH - _NEAR_FLOOR - depth), 0.0)
        speed = min(self.speed, self.touch_speed + self.gain * room)
        if depth > _ENTERED:
            return max(speed * (1 - force / self.jam_force), -self.touch_speed)
        height = min(_FUNNEL * (misfit - _FITS), _HOVER)
        return min(speed, self.gain * (-height - min(depth, 0.0)))
