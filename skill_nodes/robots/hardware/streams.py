"""Turns a wanted velocity on each tick into what the arm's controller is sent."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable

import numpy as np

from skill_nodes.options.spec import Array
from skill_nodes.robots.hardware.limits import Limiter, Motion
from skill_nodes.robots.hardware.live_sensors import LiveSensors
from skill_nodes.robots.hardware.profile import Hardware

_COMMAND_LAG = 0.1
"""How long the arm may take to act on a command, in s."""
_TRAIL = 1.0
"""How long setpoints are remembered at least, in s."""
_SPEED_ERROR = 0.1
"""A drive may run fast or slow by this share. More drift is a following error."""
_SHARE_OF_TIMEOUT = 0.75
_REPEATS = 3
"""How often a velocity of zero is sent. If all are lost, the driver's timeout stops the arm."""


class Stream(ABC):
    """The setpoints of an arm. An idle one is sent nothing, so that other programs may move it.

    Attributes:
        motion: The newest plan. It begins where the next command will act.
    """

    def __init__(
        self, hardware: Hardware, sensors: LiveSensors, clock: Callable[[], float]
    ) -> None:
        self._sensors = sensors
        self._clock = clock
        self._period = 1 / hardware.profile.rate
        self._limiter = Limiter(hardware)
        self._lag_allowed = hardware.stale_after.arm + _COMMAND_LAG
        self._trail: deque[tuple[float, Array]] = deque()
        self._idle_from = -math.inf
        self.motion = self._resting()

    @property
    def idle(self) -> bool:
        """Whether the arm has had time to come to rest."""
        return self._clock() >= self._idle_from

    @abstractmethod
    def step(self, wanted: Array | None, scale: float) -> None:
        """Approach `scale` of the joint velocities `wanted`, or brake without any."""

    def let_go(self) -> None:
        """Leave the controller alone as soon as is safe: it may no longer have our last command."""
        self.step(None, 1)

    def cede(self) -> None:  # noqa: B027
        """Do not even brake, since another program commands the arm. `let_go` follows."""

    def halt(self) -> None:  # noqa: B027
        """Stop pushing an arm that does not follow. Braking does, where velocities are sent."""

    def following_errors(self) -> Array:
        """How far each joint is from all the places where it was lately told to be, in rad."""
        return np.abs(self._beyond_trail(self._lag_allowed))

    def lag(self) -> float | None:
        """How far the readings are behind the setpoint, in s. Only a moving arm shows it."""
        if self.idle or not self._trail or not self.motion.waypoints[0].velocity.any():
            return None
        times, positions = zip(*self._trail, strict=True)
        distances = np.abs(np.array(positions) - self._sensors.arm()[0]).max(axis=1)
        return float(times[-1] - times[::-1][distances[::-1].argmin()])

    def _plan(self, position: Array, velocity: Array, wanted: Array | None, scale: float) -> Motion:
        if wanted is None:
            return self._limiter.brake(position, velocity)
        return self._limiter.follow(position, velocity, wanted, scale)

    def _resting(self) -> Motion:
        position = self._sensors.arm()[0]
        return self._limiter.brake(position, np.zeros_like(position))

    def _note_setpoint(self, now: float, position: Array) -> None:
        self._trail.append((now, position))
        while len(self._trail) > 1 and self._trail[1][0] < now - max(_TRAIL, self._lag_allowed):
            self._trail.popleft()

    def _beyond_trail(self, seconds: float) -> Array:
        """How far the arm is outside the span of the setpoints of the last `seconds`."""
        measured, lately = self._sensors.arm()[0], []
        for time, position in reversed(self._trail):
            lately.append(position)
            if time < self._trail[-1][0] - seconds:
                break
        span = lately or [measured]
        return np.asarray(measured - np.clip(measured, np.min(span, 0), np.max(span, 0)))


class VelocityStream(Stream):
    """For a forward velocity controller, whose driver stops by itself after a timeout.

    Limits are checked from where the velocities sent so far will take the arm, not from the
    readings, which are behind by an unknown lag.
    """

    def __init__(
        self,
        hardware: Hardware,
        sensors: LiveSensors,
        clock: Callable[[], float],
        send: Callable[[Array, float], bool],
    ) -> None:
        super().__init__(hardware, sensors, clock)
        self._send = send
        self._timeout = hardware.arm.timeout or 0.0
        self._velocity = np.zeros(len(hardware.arm.joints))
        self._sent_at = -math.inf
        self._excess_drift = np.zeros_like(self._velocity)
        self._repeats = 0

    def step(self, wanted: Array | None, scale: float) -> None:
        now = self._clock()
        position = self._reckon(now)
        self.motion = self._plan(position, self._velocity, wanted, scale)
        # A tick that follows a late one must not change the velocity by a whole tick's worth.
        elapsed, deadline = min(now - self._sent_at, 2 * self._period), now + self._period
        if wanted is not None or self._velocity.any():
            self._repeats = _REPEATS
            self._idle_from = now + _TRAIL
        if self._velocity.any():
            # It might arrive just after the driver has stopped the arm, and start it with a jolt.
            deadline = min(deadline, self._sent_at + _SHARE_OF_TIMEOUT * self._timeout)
        velocity = self.motion.at(elapsed if self._velocity.any() else self._period).velocity
        if self._repeats and self._send(velocity, deadline):
            self._velocity, self._sent_at = velocity, now
            self._repeats -= 1

    def cede(self) -> None:
        self._velocity, self._repeats = np.zeros_like(self._velocity), 0

    def following_errors(self) -> Array:
        self._reckon(self._clock())
        return np.asarray(super().following_errors() + np.abs(self._excess_drift))

    def _reckon(self, now: float) -> Array:
        """Where the velocities sent so far take the arm. Each holds until the driver's timeout."""
        lapse, travel = self._sent_at + self._timeout, np.zeros_like(self._velocity)
        if self.idle:
            self._trail.clear()
            self._excess_drift = np.zeros_like(self._velocity)
            position = self._sensors.arm()[0]
        else:
            then, position = self._trail[-1]
            travel = self._velocity * max(min(now, lapse) - then, 0.0)
        if now >= lapse:
            self._velocity = np.zeros_like(self._velocity)
        self._note_setpoint(now, position + travel)
        # What no lag explains is drift: a drive that runs a little fast or slow.
        if (drift := self._beyond_trail(_TRAIL)).any():
            self._trail = deque((time, setpoint + drift) for time, setpoint in self._trail)
        excess, allowed = self._excess_drift + drift, _SPEED_ERROR * np.abs(travel)
        self._excess_drift = excess - np.clip(excess, -allowed, allowed)
        return self._trail[-1][1]


class DryStream(Stream):
    """Computes each command from where the arm really is, and sends none."""

    def step(self, wanted: Array | None, scale: float) -> None:
        velocity = self.motion.at(self._period).velocity
        self.motion = self._plan(self._sensors.arm()[0], velocity, wanted, scale)
