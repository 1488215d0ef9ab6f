"""Did one program send these commands? A bag does not say who published what."""

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.recording.importing.sense import glitches
from skill_nodes.recording.importing.series import Series

_STREAMING = 0.11
"""Commands that come more seldom than this, in s, may be those of single key presses."""
_LEAST_FLICKER = 0.2
"""As a share of the range of the commands."""


def without_rivals(commands: Series, topic: str, notes: list[str]) -> Series:
    """Leaves out the zeros of an idle second publisher, and refuses any other."""
    idle = np.asarray(~commands.values.any(axis=1))
    live = commands.where(~idle)
    if len(live.times) < 2 or (period := float(np.median(np.diff(live.times)))) > _STREAMING:
        return commands
    # A zero of the sender's own takes the place of a command. These come on top of them.
    extra = idle & live.covers(commands.times, 1.5 * period) & (commands.times < live.times[-1])
    if extra.sum() >= 3:
        reason = "they are zeros between the commands, as an idle second publisher sends"
        commands = glitches.left_out(commands, extra, topic, reason, notes)
    spread = np.ptp(commands.values, axis=0).max()
    if spread and glitches.interleaved(commands.values / spread, _LEAST_FLICKER):
        raise InputError(
            f"the commands on {topic} flicker as those of several publishers do; record one, or "
            "set `arm: {mode: measured}` to learn from the motion itself"
        )
    return commands
