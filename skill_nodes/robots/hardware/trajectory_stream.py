"""Streams setpoints through a JointTrajectoryController with its default parameters.

That controller plays a trajectory from the measured state up to its first point. The measured
state lags, so restarting from it on every tick makes the arm swing. Each message here is
therefore a stretch of one continuous path that begins in the past: the controller finds its
present setpoint on it, and never looks at the measured state.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from skill_nodes.options.spec import Array
from skill_nodes.robots.hardware.limits import SHORTEST_SEGMENT, Motion, Waypoint
from skill_nodes.robots.hardware.live_sensors import LiveSensors
from skill_nodes.robots.hardware.profile import Hardware
from skill_nodes.robots.hardware.streams import Stream

LEAD = 0.03
"""How far ahead the path is changed, in s. A message must reach the controller within this."""
_HISTORY = 0.1
"""How far back a message begins, in s. It allows for error in the controller's clock."""
_CLOCK_STEP = 0.05
"""A clock that gains or loses more than this in one tick, in s, has been set."""
_ATTEMPTS = 2
_OUTDATED = 0.06
"""A command that has been held up this long is no longer followed, in s."""

Send = Callable[[Sequence[Waypoint], float, float], bool]
"""As `Driver.follow`."""


class TrajectoryStream(Stream):
    """Every message ends at rest, so the arm stops by itself when no more come.

    The path has a time of its own. It passes as the controller's does, times its speed scaling.
    """

    def __init__(
        self, hardware: Hardware, sensors: LiveSensors, clock: Callable[[], float], send: Send
    ) -> None:
        super().__init__(hardware, sensors, clock)
        self._send = send
        self._turns = np.zeros(len(hardware.arm.joints))
        self._path = Motion(self.motion.waypoints[:1])
        self._time = 0.0
        self._now = clock()
        self._driver_time: float | None = None

    @property
    def idle(self) -> bool:
        return self._time >= self._path.waypoints[-1].time and super().idle

    def step(self, wanted: Array | None, scale: float) -> None:
        self._advance()
        if self.idle:
            self.motion = self._resting()
            if wanted is None:
                return
            self._begin()
        # A change that is held up before it leaves would come too late to be smooth.
        began = self._now
        for _ in range(_ATTEMPTS):
            if self._extend(wanted, scale, deadline=self._now + LEAD / 2):
                return
            self._advance()
            wanted = wanted if self._now - began < _OUTDATED else None
        self._extend(wanted, scale, deadline=math.inf)

    def let_go(self) -> None:
        self._advance()
        # A paused controller would play the rest whenever it is resumed.
        if self._scaling() <= 0 and self._time < self._path.waypoints[-1].time:
            here = self._path.at(self._time).position
            self._end_with(self._limiter.brake(here, np.zeros_like(here)))

    def halt(self) -> None:
        # Going on from the path would keep pushing against whatever is in the way.
        self._end_with(self._limiter.brake(*self._sensors.arm()))

    def shadow(self) -> None:
        """While idle, take the setpoint that another program has given the controller as ours."""
        held, self._turns = self._sensors.setpoint()
        self._path = Motion((Waypoint(self._time, held + self._turns, np.zeros_like(held)),))

    def following_errors(self) -> Array:
        self._advance()
        return super().following_errors()

    def _extend(self, wanted: Array | None, scale: float, deadline: float) -> bool:
        """Plan and send. Returns False, with the path as it was, if `deadline` passed first."""
        before, lead = self._path, LEAD if self._is_stamped() else LEAD * self._scaling()
        start = before.at(self._time + lead)
        self.motion = self._plan(start.position, start.velocity, wanted, scale)
        if wanted is not None or start.velocity.any():
            self._splice(start.time)
        is_over = self._path.waypoints[-1].time <= self._time + lead / 2
        if is_over or self._send_path(deadline):
            return True
        self._path = before
        return False

    def _end_with(self, braking: Motion) -> None:
        """Give the path up, and let the controller find its own way to where `braking` rests."""
        self.motion, rest = braking, braking.waypoints[-1]
        self._send([rest._replace(position=rest.position - self._turns)], 0.0, math.inf)
        self._path = Motion((rest._replace(time=self._time),))
        self._idle_from = self._clock() + rest.time + self._lag_allowed
        self._trail.clear()

    def _scaling(self) -> float:
        return max(self._sensors.speed_scaling, 0.0)

    def _is_stamped(self) -> bool:
        """Whether a message names its start, as opposed to starting on arrival.

        A controller that plays slowly still joins each new message at full speed's place. A stamped
        message that is a moment late thus skips ahead by the share that scaling takes off, and an
        unstamped one falls back by the share that it leaves. Take the smaller of the two.
        """
        return self._driver_time is not None and self._scaling() >= 0.5

    def _advance(self) -> None:
        now = self._clock()
        driver_time, elapsed = self._sensors.clock.at(now), now - self._now
        if driver_time is not None and self._driver_time is not None:
            # Counting in the driver's time keeps the path fixed there, however its clock is judged.
            by_driver = driver_time - self._driver_time
            elapsed = by_driver if abs(by_driver - elapsed) < _CLOCK_STEP else elapsed
        end, scaling = self._path.waypoints[-1].time, self._scaling()
        if self._time < end and scaling > 0:
            self._idle_from = self._now + (end - self._time) / scaling + self._lag_allowed
        self._time += scaling * elapsed
        self._now, self._driver_time = now, driver_time
        self._note_setpoint(now, self._path.at(self._time).position)

    def _begin(self) -> None:
        """Start from the controller's own setpoint if it tells that, and so without a jolt."""
        # Commands stay on the controller's turn of each joint, wherever the readings wrap.
        held, self._turns = self._sensors.setpoint()
        self._time = 0.0
        self._path = Motion((Waypoint(-_HISTORY, held + self._turns, np.zeros_like(held)),))
        self._trail.clear()

    def _splice(self, at: float) -> None:
        """Let `motion` take over from the path at its time `at`."""
        past = [point for point in self._path.waypoints if point.time < at - SHORTEST_SEGMENT]
        while len(past) > 1 and past[1].time < self._time - _HISTORY:
            del past[0]
        future = (point._replace(time=at + point.time) for point in self.motion.waypoints)
        self._path = Motion((*past, *future))

    def _send_path(self, deadline: float) -> bool:
        points, start = self._path.waypoints, 0.0
        if self._driver_time is not None and self._is_stamped():
            start = self._driver_time + (points[0].time - self._time)
        if start <= 0:  # Also for a simulated clock that has only just started.
            coming = (point for point in points if point.time > self._time + SHORTEST_SEGMENT)
            points, start = (self._path.at(self._time), *coming), 0.0
        first = points[0].time
        shifted = [Waypoint(time - first, at - self._turns, speed) for time, at, speed in points]
        return self._send(shifted, start, deadline)
