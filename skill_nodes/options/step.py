"""What observers and recorders are told about each step of a skill."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from skill_nodes.options.context import Context
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.spec import Array, Command, Observation, Stamps


@dataclass(slots=True)
class Step:
    """One executed action and what came of it, as the skill and as its parent saw it.

    Attributes:
        context: Names the skill, its run and the episode.
        index: Counts the run's steps from 0.
        tick: When `observation` was made.
        outcome: Set on the run's last step only.
        stamps: Of `parent_observation`, and `next_stamps` of the next.
        given: `context` as it was at the start, since the option may change its arguments.
    """

    context: Context
    index: int
    tick: int
    observation: Observation
    action: Array
    reward: float
    next_observation: Observation
    parent_observation: Observation
    command: Command
    next_parent_observation: Observation
    outcome: Outcome | None = None
    stamps: Stamps = field(default_factory=dict)
    next_stamps: Stamps = field(default_factory=dict)
    given: Context | None = None

    @property
    def terminated(self) -> bool:
        return self.outcome is not None and not self.outcome.truncated

    @property
    def truncated(self) -> bool:
        return self.outcome is not None and self.outcome.truncated


Observer: TypeAlias = Callable[[Step], None]
"""Called exactly once per step: a tick later, when it is known whether the step was the last."""
