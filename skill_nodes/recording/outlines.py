"""How the runs in a bag went, found without decoding their steps."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from skill_nodes.options.interventions import HANDED_BACK, TAKEN_OVER, ends_take_over
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.result import EpisodeResult
from skill_nodes.recording import messages
from skill_nodes.recording.decoding import decode
from skill_nodes.recording.storage.records import RawMessage, Schema


@dataclass(frozen=True)
class RunOutline:
    """One run of a skill.

    Attributes:
        episode: The episode's ID.
        complete: Every step is there, up to the one that carries the outcome, and its episode's
            simulation did not diverge. If its world was asked for, none of that is lost either.
        result: How the whole procedure went; None without a sequencer, or after a crash.
    """

    episode: int
    run: int
    outcome: Outcome
    complete: bool
    result: EpisodeResult | None

    @property
    def succeeded(self) -> bool:
        return self.result.credits(self.outcome) if self.result else self.outcome.succeeded

    @property
    def unjudged(self) -> bool:
        """Whether its episode ran to the end, and nothing judged it."""
        return self.result is not None and not self.result.judged

    @property
    def by_hand(self) -> bool:
        """Whether a person drove it to its end, or handed it back."""
        return ends_take_over(self.outcome)

    @property
    def interrupted(self) -> bool:
        """Whether it was cut short from outside, and so neither succeeded nor failed."""
        return self.outcome.interrupted or self.outcome in (TAKEN_OVER, HANDED_BACK)

    @property
    def left_open(self) -> bool:
        """Whether it lasted until its episode ended, with a score and no verdict."""
        return self.result is not None and self.result.leaves_open(self.outcome)

    @property
    def terminated(self) -> bool:
        return self.complete and not self.outcome.truncated


class RunEnd(NamedTuple):
    """What the last step that a bag holds of a run says. It `ended` if that carries the outcome."""

    episode: int
    run: int
    steps: int
    outcome: Outcome
    ended: bool


class RunFollower:
    """Follows the steps of one skill by their first bytes, and decodes only the last of a run."""

    def __init__(self) -> None:
        self._ends: list[RunEnd] = []
        self._orderly = True
        self._last: RawMessage | None = None
        self._expected = 0, 0, -1

    def add(self, step: RawMessage) -> None:
        if not self._orderly:
            return
        try:
            episode, run, index, _ = messages.place_of(step.data)
            if (episode, run, index) != self._expected:
                self._end_run()
                self._orderly = not index and step.schema == _present_schema()
        except Exception:  # Reading every step says what is wrong with it.
            self._orderly = False
        else:
            self._last, self._expected = step, (episode, run, index + 1)

    def ends(self) -> list[RunEnd] | None:
        """None unless the steps came run by run, without a gap, and as this release writes them."""
        if self._orderly:
            self._end_run()
        return self._ends if self._orderly else None

    def _end_run(self) -> None:
        if self._last is not None:
            step, self._last = decode(self._last), None
            outcome, ended = messages.outcome_from(step.outcome), step.terminated or step.truncated
            self._ends.append(RunEnd(step.episode, step.run, step.index + 1, outcome, ended))


@cache
def _present_schema() -> Schema:
    return Schema("ros2msg", messages.definition_of(messages.STEP_TYPE).encode())
