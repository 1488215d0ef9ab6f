"""The form that options take inside a procedure."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from skill_nodes.options.context import Context
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.spec import Command, Observation, WorldSpec


class Phase(ABC):
    """An option that drives actuators: a skill, a skill in another process, or control flow.

    Each tick has two halves. `advance` settles every termination and hand-over; only then does
    `act` ask for a command. So no action follows a stop, and a hand-over costs no tick.
    """

    children: tuple["Phase", ...] = ()
    loops = False

    def __str__(self) -> str:
        """The names of its skills, for messages."""
        return ", ".join(dict.fromkeys(str(leaf) for leaf in self.walk() if not leaf.children))

    @property
    def groups(self) -> tuple[str, ...]:
        """The actuator groups that this phase may drive. Known after `prepare`."""
        return tuple(dict.fromkeys(group for child in self.children for group in child.groups))

    def prepare(self, world: WorldSpec) -> None:
        """Check this phase against `world`, once, before anything moves."""
        for child in self.children:
            child.prepare(world)

    @abstractmethod
    def start(self, observation: Observation, context: Context) -> None:
        """Begin a run. `advance` follows with the same observation."""

    @abstractmethod
    def advance(self, observation: Observation) -> Outcome | None:
        """Take in this tick's observation. Returns the outcome if the phase ends here."""

    @abstractmethod
    def act(self) -> Command:
        """The command that answers the observation last given to `advance`."""

    @abstractmethod
    def preempt(self, outcome: Outcome) -> None:
        """End the run from outside. Does nothing to a phase that is not running."""

    def save(self) -> Any:
        """This phase's own state between `advance` and `act`, without its children's."""
        return dict(vars(self))

    def restore(self, state: Any) -> None:
        """Return to a state from `save`. One state can be restored any number of times."""
        vars(self).update(state)

    def walk(self) -> Iterator["Phase"]:
        """This phase and all below it, parents first."""
        yield self
        for child in self.children:
            yield from child.walk()

    def may_repeat(self, skill: "Phase") -> bool:
        """Whether `skill` can run more than once in one run of this phase."""
        holders = [child for child in self.children if skill in child.walk()]
        if len(holders) != 1:
            return bool(holders)
        return self.loops or holders[0].may_repeat(skill)

    def replace_leaves(self, replacement: Callable[["Phase"], "Phase"]) -> "Phase":
        """A copy of this control flow that runs `replacement(skill)` for each skill."""
        flow = copy.copy(self)
        flow.children = tuple(child.replace_leaves(replacement) for child in self.children)
        return flow
