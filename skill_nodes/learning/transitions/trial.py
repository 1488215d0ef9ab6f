"""Runs of skills and of transitions, and what a transition would make of a skill's."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import numpy as np

from skill_nodes.learning.reinforcement.problem import Floats
from skill_nodes.options import Context, Observation, Skill
from skill_nodes.options.context import Episode
from skill_nodes.options.spec import Layout


@dataclass
class Run:
    """A run of a skill.

    Attributes:
        observations: The world's.
        actions: Only those of a network, since they follow from what it sees.
        previous: The name and the run of the skill that handed over to it.
    """

    observations: list[Observation] = field(default_factory=list)
    actions: list[Any] = field(default_factory=list)
    context: Context = field(default_factory=lambda: Context(Episode(seed=0)))
    success: bool = False
    previous: "tuple[str, Run] | None" = None

    def note(self, observation: Observation, context: Context) -> None:
        self.observations.append(observation)
        self.context = context

    def seen_by(self, transition: Skill) -> Floats:
        """One row per observation. `transition` must be prepared, and not running."""
        if not self.observations:
            return np.empty((0, transition.spec.observation_size), np.float32)
        subtask, layout = transition.subtask, Layout(transition.spec.observations)
        subtask.start(self.context.private_copy())
        rows = [layout.join(subtask.view(observation)) for observation in self.observations]
        return np.array(rows, np.float32)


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
        sequel: The first steps of the skill that followed.
        success: That skill's, if it was run.
    """

    observations: list[Floats] = field(default_factory=list)
    actions: list[Floats] = field(default_factory=list)
    probing: bool = False
    ending: Ending | None = None
    sequel: Run = field(default_factory=Run)
    success: bool | None = None
