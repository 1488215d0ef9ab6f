"""Relates other machines' clocks to this one's. All times are in s."""

import math
from collections import deque
from typing import NamedTuple

_DRIFT = 1e-3
"""How much slower than ours a sender's system clock may run, as a share. Quartz is within 1e-4."""
_SAME_CLOCK = 60.0
"""A stamp further than this from its sender's system time is in simulated or controller time."""
_SAMPLES = 10


class Envelope(NamedTuple):
    """What is known of a message besides its content.

    Attributes:
        stamp: From its header; 0 if it has none.
        sent: When it was published, by the sender's system clock; 0 if the middleware does not say.
        departed: The same by our monotonic clock, as well as that can be told.
        sequence: Its number among its publisher's messages, if the middleware counts them.
    """

    topic: str
    stamp: float
    sent: float
    departed: float
    sequence: int | None = None


class SenderClock:
    """Tells when a topic's messages left, so that time spent in a queue counts towards their age.

    The quickest message so far is taken to have needed no time.
    """

    def __init__(self) -> None:
        self._offset = self._sent = -math.inf
        self._sequence = 0

    def departure(self, sent: float, sequence: int | None, arrived: float) -> float:
        """`sent` is by the sender's system clock, `arrived` and the result by our monotonic one."""
        if not sent:
            return arrived
        another_sender = sent < self._sent or (sequence is not None and sequence <= self._sequence)
        known = -math.inf if another_sender else self._offset - _DRIFT * (sent - self._sent)
        self._offset = max(sent - arrived, known)
        self._sent, self._sequence = sent, sequence or 0
        return sent - self._offset


class DriverClock:
    """The time of the arm's controller, in which trajectories are stamped and readings are aged.

    It is read from the controller's own reports if there are any, and else from the joint states.
    """

    def __init__(self) -> None:
        self._offsets: deque[float] = deque(maxlen=_SAMPLES)
        self._newest = 0.0
        self._from_controller = False

    def at(self, now: float) -> float | None:
        """Its time at our monotonic time `now`. None until a message has had a stamp."""
        # The largest offset is that of the message which was least delayed.
        return now + max(self._offsets) if self._offsets else None

    def hear_controller(self, envelope: Envelope) -> None:
        if not self._from_controller:
            self._from_controller = True
            self._offsets.clear()
        self._hear(envelope.stamp, envelope.departed)

    def hear_joints(self, envelope: Envelope) -> None:
        if envelope.stamp and not self._from_controller:
            # A stamp may be old. The time of publishing, if on the same clock, is not.
            on_system_time = abs(envelope.sent - envelope.stamp) < _SAME_CLOCK
            self._hear(envelope.sent if on_system_time else envelope.stamp, envelope.departed)

    def lateness(self, envelope: Envelope) -> float:
        """How old a reading was when it left, by whichever fits its stamp better: this clock or
        its sender's. One that fits neither cannot be told from a late one, and counts as late.
        """
        if not envelope.stamp:
            return 0.0
        times = filter(None, (envelope.sent, self.at(envelope.departed)))
        return min((abs(time - envelope.stamp) for time in times), default=0.0)

    def _hear(self, time: float, departed: float) -> None:
        if time < self._newest:  # It was set back, or the driver has started again.
            self._offsets.clear()
        self._newest = time
        self._offsets.append(time - departed)
