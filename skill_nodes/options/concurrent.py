"""Control flow that runs its children side by side."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Literal

from skill_nodes.errors import InputError, choose
from skill_nodes.options.context import Context
from skill_nodes.options.flow import checked_phases
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.phase import Phase
from skill_nodes.options.skill import skills_in
from skill_nodes.options.spec import Command, Observation, WorldSpec

OUTRUN = Outcome.interruption("a concurrent phase ended")


class Concurrent(Phase):
    """Runs `phases` at the same time, each on its own actuator groups.

    It ends when `all` of them, or `any` one, have succeeded, or as soon as one does not succeed.
    Those still running are preempted. A success carries the data of all that succeeded.
    """

    def __init__(self, phases: Sequence[Phase], until: Literal["all", "any"] = "all") -> None:
        self.children = checked_phases(phases)
        self._until = choose("value of until", until, ("all", "any"))
        self._running: tuple[Phase, ...] = ()

    def prepare(self, world: WorldSpec) -> None:
        super().prepare(world)
        for left, right in combinations(self.children, 2):
            for first in skills_in(left).values():
                for second in skills_in(right).values():
                    shared = [group for group in first.groups if group in second.groups]
                    if shared:
                        raise InputError(
                            f"skills {first.name!r} and {second.name!r} run concurrently and both "
                            f"claim the actuator group {shared[0]!r}; give each its own action",
                            ("procedure", "concurrent"),
                        )
                    if first is second:
                        problem = f"skill {first} cannot run beside itself; define a second one"
                        raise InputError(problem, ("procedure", "concurrent"))

    def start(self, observation: Observation, context: Context) -> None:
        self._running = self.children
        self._outcomes: tuple[Outcome, ...] = ()
        for child in self.children:
            child.start(observation, context)

    def advance(self, observation: Observation) -> Outcome | None:
        for child in self._running:
            outcome = child.advance(observation)
            if outcome is not None:
                self._running = tuple(other for other in self._running if other is not child)
                self._outcomes += (outcome,)
        if not self._outcomes:
            return None
        successes = [outcome for outcome in self._outcomes if outcome.succeeded]
        setbacks = [outcome for outcome in self._outcomes if not outcome.succeeded]
        if not setbacks and self._until == "all" and self._running:
            return None
        self.preempt(OUTRUN)
        if setbacks and not (successes and self._until == "any"):
            return setbacks[0]
        data = {key: value for outcome in successes for key, value in outcome.data.items()}
        return replace(successes[-1], data=data)

    def act(self) -> Command:
        return {group: values for child in self._running for group, values in child.act().items()}

    def preempt(self, outcome: Outcome) -> None:
        running, self._running = self._running, ()
        for child in running:
            child.preempt(outcome)
