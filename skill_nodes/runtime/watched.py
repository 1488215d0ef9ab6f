"""Lets someone look at a procedure between its ticks, in the local runtime."""

from collections.abc import Callable
from typing import TypeAlias

from skill_nodes.options.context import Context, Episode
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.phase import Phase
from skill_nodes.options.spec import Command, Observation

Watcher: TypeAlias = Callable[[Episode, Observation, bool], Outcome | None]
"""Told of each tick, and whether it is the last. It may return an outcome to end the episode."""


class Watched(Phase):
    """Runs `phase`, and calls `watcher` on every tick once the hand-overs are settled."""

    def __init__(self, phase: Phase, watcher: Watcher) -> None:
        self.children = (phase,)
        self._watcher = watcher

    def start(self, observation: Observation, context: Context) -> None:
        self._episode = context.episode
        self.children[0].start(observation, context)

    def advance(self, observation: Observation) -> Outcome | None:
        outcome = self.children[0].advance(observation)
        interruption = self._watcher(self._episode, observation, outcome is not None)
        if outcome is None and interruption is not None:
            self.preempt(interruption)
            return interruption
        return outcome

    def act(self) -> Command:
        return self.children[0].act()

    def preempt(self, outcome: Outcome) -> None:
        self.children[0].preempt(outcome)
