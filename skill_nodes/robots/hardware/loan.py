"""The arm while another program drives it, and until it is back at rest."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from skill_nodes.options.spec import Array
from skill_nodes.robots.hardware.limits import Limiter
from skill_nodes.robots.hardware.live_sensors import ControllerState, LiveSensors
from skill_nodes.robots.hardware.profile import Hardware
from skill_nodes.robots.hardware.trajectory_stream import TrajectoryStream

RETURN_TIME = 3.0
"""How long a recalled arm may take to come to rest, in s."""
_INSIST_AFTER = 0.25
"""How long a controller gets to stop in its own way, before the bridge brakes the arm, in s."""
_STILL_FOR, _STILL_WITHIN = 0.1, 0.005
"""The readings are at rest if they have stayed within so many rad for so many s."""
STILL_SPEED = 1e-3
"""A setpoint is at rest below this, in rad/s."""


class Loan:
    """The bridge cannot shape another program's motion, so it watches, and ends it at a limit.

    Args:
        cancel: Cancels all goals of the arm's controller, and tells whether it had any.

    Attributes:
        recalled: When the borrower lost its right to the arm, in monotonic s.
    """

    def __init__(
        self,
        hardware: Hardware,
        sensors: LiveSensors,
        stream: TrajectoryStream,
        cancel: Callable[[], bool],
    ) -> None:
        self.recalled: float | None = None
        self._sensors, self._stream, self._cancel = sensors, stream, cancel
        self._limiter = Limiter(hardware)
        self._start = np.add(*sensors.setpoint())
        self._insisted, self._sighted = -math.inf, True
        self._recent: deque[Array] = deque(maxlen=1 + round(_STILL_FOR * hardware.profile.rate))

    def watch(self, sighted: bool) -> None:
        """Call this on each tick. It is `sighted` if the readings and the controller are sound."""
        self._sighted = sighted
        self._recent.append(self._sensors.arm()[0])
        if self._stream.idle:
            self._stream.shadow()

    def breach(self, speed_scale: float) -> str | None:
        """The limit that the controller's setpoint breaks, or could no longer brake for."""
        position = np.add(*self._sensors.setpoint())
        velocity = self._controller.velocity * self._controller.scaling
        return self._limiter.breach(self._start, position, velocity, speed_scale)

    def recall(self, now: float) -> None:
        """Stop the arm. Call this on each tick until it is `at_rest`."""
        if self.recalled is None:
            self.recalled = now
        # A trajectory of ours would not end a goal, but make it succeed where we stop.
        if self._cancel() and now - self.recalled < _INSIST_AFTER:
            self._insisted = self.recalled
        # An older state may be from the last moments of a motion that has ended by itself.
        still_driven = self._controller.heard > self.recalled and self._is_driven
        if self._sighted and still_driven and now - self._insisted >= _INSIST_AFTER:
            self._insisted = now
            self._stream.halt()

    @property
    def at_rest(self) -> bool:
        recent = self._recent
        still = len(recent) == recent.maxlen and np.ptp(recent, axis=0).max() <= _STILL_WITHIN
        return bool(still) and self._stream.idle and not self._is_driven

    @property
    def _is_driven(self) -> bool:
        return bool(np.abs(self._controller.velocity).max() > STILL_SPEED)

    @property
    def _controller(self) -> ControllerState:
        assert self._sensors.controller
        return self._sensors.controller
