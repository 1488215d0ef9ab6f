"""Finds the waits that are part of a skill, although nothing that it observes says why."""

from collections import Counter
from collections.abc import Collection, Iterator

from skill_nodes.errors import InputError
from skill_nodes.learning.cloning.waits import SkippedWait
from skill_nodes.options.spec import SkillSpec

_FEWEST_RUNS, _LEAST_SHARE = 5, 0.8
_JITTER = 1
"""In steps: by how much a timer's length may vary either way."""
_CONTRAST = 4
"""How much rarer than a timer's length those beside it are. People's pauses have all lengths."""


class BlindWaits:
    """Hesitation comes anywhere and lasts any time. A wait that nearly every run has is meant.

    A clone has no clock, so it would skip a dwell for glue, or lift before its gripper has closed.
    """

    def __init__(self, spec: SkillSpec) -> None:
        self._spec, self._runs = spec, 0
        # Each counts runs. A timer may start with the hold, or when the last thing has settled.
        self._held, self._still, self._switched = Counter[int](), Counter[int](), Counter[int]()

    def add(self, waits: Collection[SkippedWait]) -> None:
        """Those of one run."""
        self._runs += 1
        spread = range(-_JITTER, _JITTER + 1)
        self._held.update({wait.held + off for wait in waits for off in spread})
        self._still.update({wait.still + off for wait in waits for off in spread})
        self._switched.update({index for wait in waits for index in wait.switched})

    def require_none(self) -> None:
        for wait in self._described():
            raise InputError(
                f"nearly every run of skill {self._spec.skill!r} waits {wait}, with no change in "
                "what it observes to end the wait, so a clone would not wait; observe what it "
                "waits for, give the wait to a skill of its own such as `constant: {seconds: 1}`, "
                "or, if it is not needed, use --set skip_blind_waits=true"
            )

    def _described(self) -> Iterator[str]:
        enough = max(_FEWEST_RUNS, _LEAST_SHARE * self._runs)
        for index, runs in self._switched.items():
            if runs >= enough:
                yield f"after it switches {self._spec.action.names[index]!r}"
        apart = 2 * _JITTER + 1
        for lengths in (self._held, self._still):
            timed = [
                steps
                for steps, runs in sorted(lengths.items())
                if runs
                >= max(enough, _CONTRAST * (lengths[steps - apart] + lengths[steps + apart]))
            ]
            if timed:
                steps = timed[0] + _JITTER
                yield f"for about {steps / self._spec.rate:.2g} s"
