"""Tells another node's silence from one's own deafness."""

import math
import time


class Silence:
    """Measures silences of up to `patience` s, for a process that asks often while it waits.

    A process that was frozen has heard nothing either, and must not blame the others for it. So
    after a long gap between two questions, every silence counts from the end of that gap.
    """

    def __init__(self, patience: float) -> None:
        self._longest_gap = patience / 3
        self._awake = self._listening = -math.inf

    def listen(self) -> float:
        """Note that this process is awake, and return the monotonic time."""
        now = time.monotonic()
        if now - self._awake > self._longest_gap:
            self._listening = now
        self._awake = now
        return now

    def since(self, heard: float) -> float:
        """For how many seconds this process has listened since the monotonic time `heard`."""
        return self.listen() - max(heard, self._listening)
