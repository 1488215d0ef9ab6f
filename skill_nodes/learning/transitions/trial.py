"""One run of a transition, and what came of it."""

from dataclasses import dataclass, field
from enum import Enum, auto

from skill_nodes.learning.reinforcement.problem import Floats
from skill_nodes.options import Observation


class Ending(Enum):
    CHOSEN = auto()
    """The transition decided to stop."""
    FORCED = auto()
    """It was stopped, by its step limit or to find out how the skill does from there."""
    BROKEN = auto()
    """The episode ended under it."""


@dataclass
class Trial:
    """
    Attributes:
        observations: One more than `actions`, once it has ended.
        actions: In the learners' terms.
        probing: It is about to be stopped against its will.
        sequel: The first states of the skill that followed.
        success: That skill's, if it was run.
    """

    observations: list[Floats] = field(default_factory=list)
    actions: list[Floats] = field(default_factory=list)
    probing: bool = False
    ending: Ending | None = None
    sequel: list[Observation] = field(default_factory=list)
    success: bool | None = None
