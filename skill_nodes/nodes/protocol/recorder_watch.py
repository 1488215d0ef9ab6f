"""Keeps a lockstep world from running away from its recorder."""

import time
from typing import Any

from skill_interfaces import msg

from skill_nodes.nodes.process.node import LATCHED, StackNode
from skill_nodes.nodes.protocol.recording import RECORDING_QOS, STATUS

MAX_LEAD_TICKS = RECORDING_QOS.depth // 8
"""Far less than the queues of steps hold, because a status tells of a moment before it arrives."""
_MAX_LEAD_SECONDS = 0.5
_MAX_WAIT = 15.0
"""In s. After 20, DDS forgets a frozen recorder, and with it the steps that it has yet to take."""


class RecorderWatch:
    """A recorder publishes its status whenever it has written all that it holds.

    Once one has been heard, the world may only go a little beyond its latest status.

    Args:
        waits: False for a world in real time, which waits for nothing.

    Attributes:
        complaint: Why goals end once the recorder counts as dead.
    """

    def __init__(self, node: StackNode, waits: bool) -> None:
        self._silence = node.silence
        self._patience = min(3 * node.patience, _MAX_WAIT)
        self._heard: float | None = None
        self._lead = 0
        self.complaint = (
            f"the recorder has been silent for {self._patience:g} s, and the world waits for it; "
            "start it again, or restart the bridge to go on without one"
        )
        if waits:
            node.create_subscription(msg.RecorderStatus, STATUS, self._on_status, LATCHED)

    def ticked(self) -> None:
        self._lead += 1

    def is_behind(self, now: float) -> bool:
        """Whether the world must wait at the monotonic time `now`."""
        if self._heard is None:
            return False
        return self._lead >= MAX_LEAD_TICKS or now - self._heard > _MAX_LEAD_SECONDS

    def is_dead(self) -> bool:
        return self._heard is not None and self._silence.since(self._heard) > self._patience

    def _on_status(self, _: Any) -> None:
        self._heard, self._lead = time.monotonic(), 0
