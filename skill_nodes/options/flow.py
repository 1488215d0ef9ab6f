"""Control flow that runs one child at a time."""

from abc import abstractmethod
from collections import abc
from dataclasses import replace

from skill_nodes.errors import InputError, within
from skill_nodes.options.conditions import Condition
from skill_nodes.options.context import Context
from skill_nodes.options.durations import require_seconds
from skill_nodes.options.intermittent import require_untested
from skill_nodes.options.outcome import Outcome, Status
from skill_nodes.options.phase import Phase
from skill_nodes.options.requests import explain_missing
from skill_nodes.options.spec import Command, Observation, WorldSpec

MAX_IDLE_HAND_OVERS = 500
"""A procedure that hands over this often with no step in between counts as stuck."""


class Serial(Phase):
    """Hands over from child to child. A subclass only says what comes next.

    A preempted child ends the whole phase, so no loop or fallback outlives a deadline.
    """

    _keeps_data = False
    """Whether all inside it get the data that it was entered with. A loop does so in any case."""

    def __init__(self, *children: Phase) -> None:
        self.children = checked_phases(children)
        self._active: Phase | None = None

    @abstractmethod
    def _next(self, observation: Observation, last: Outcome | None) -> Phase | Outcome:
        """The child to run after `self._finished` runs, or the outcome to end with."""

    def start(self, observation: Observation, context: Context) -> None:
        if self.loops:
            context = context.begun_now()
        if self.loops or self._keeps_data:
            context = replace(context, kept=context.previous.data)
        self._context = context
        self._active = None
        self._finished = 0

    def advance(self, observation: Observation) -> Outcome | None:
        if self._active is None:
            return self._hand_over(observation, None)
        outcome = self._active.advance(observation)
        return None if outcome is None else self._hand_over(observation, outcome)

    def act(self) -> Command:
        assert self._active is not None
        return self._active.act()

    def preempt(self, outcome: Outcome) -> None:
        active, self._active = self._active, None
        if active is not None:
            active.preempt(outcome)

    def _skipped(self) -> Outcome:
        """A phase that ran nothing succeeds, and passes on what it was told."""
        return Outcome(Status.SUCCEEDED, data=self._context.previous.data)

    def _hand_over(self, observation: Observation, last: Outcome | None) -> Outcome | None:
        episode = self._context.episode
        while episode.idle_hand_overs < MAX_IDLE_HAND_OVERS:
            self._active = None
            if last is not None:
                if last.status is Status.PREEMPTED:
                    return last
                self._finished += 1
                told = replace(last, data={**self._context.kept, **last.data})
                self._context = replace(self._context, previous=told)
            following = self._next(observation, last)
            if isinstance(following, Outcome):
                return following
            episode.idle_hand_overs += 1
            self._active = following
            following.start(observation, self._context)
            last = following.advance(observation)
            if last is None:
                return None
        raise InputError(
            f"the loop around {self} never takes a step: it ends at once, again and again; "
            "change the loop's condition or the skill's termination"
        )


class Sequence(Serial):
    """Runs `phases` in order and stops at the first that does not succeed."""

    def __init__(self, phases: abc.Sequence[Phase]) -> None:
        super().__init__(*phases)

    def _next(self, observation: Observation, last: Outcome | None) -> Phase | Outcome:
        if last is not None and (not last.succeeded or self._finished == len(self.children)):
            return last
        return self.children[self._finished]


class Fallback(Serial):
    """Runs `phases` in order until one succeeds."""

    _keeps_data = True

    def __init__(self, phases: abc.Sequence[Phase]) -> None:
        super().__init__(*phases)

    def _next(self, observation: Observation, last: Outcome | None) -> Phase | Outcome:
        if last is not None and (last.succeeded or self._finished == len(self.children)):
            return last
        return self.children[self._finished]


class Repeat(Serial):
    """Runs `do` `times` times and stops early if it does not succeed."""

    loops = True

    def __init__(self, do: Phase, times: int) -> None:
        super().__init__(do)
        self._times = _at_least(0, "times", times)

    def _next(self, observation: Observation, last: Outcome | None) -> Phase | Outcome:
        if self._finished == self._times or (last is not None and not last.succeeded):
            return last or self._skipped()
        return self.children[0]


class Retry(Serial):
    """Runs `do` until it succeeds, `attempts` times at most."""

    loops = True

    def __init__(self, do: Phase, attempts: int) -> None:
        super().__init__(do)
        self._attempts = _at_least(1, "attempts", attempts)

    def _next(self, observation: Observation, last: Outcome | None) -> Phase | Outcome:
        if last is not None and (last.succeeded or self._finished == self._attempts):
            return last
        return self.children[0]


class Conditional(Serial):
    """Control flow that tests a `condition`."""

    def __init__(self, condition: Condition, *children: Phase) -> None:
        super().__init__(*children)
        self.condition = condition

    def prepare(self, world: WorldSpec) -> None:
        super().prepare(world)
        try:
            self.condition.prepare(world.observations, world)
            require_untested([self.condition], world.intermittent)
        except InputError as error:
            raise self._blame(error) from error

    def _holds(self, observation: Observation) -> bool:
        # Each test counts as a run of a nameless skill, so that it draws new random numbers.
        context = replace(self._context, run=self._context.episode.count_start(""))
        try:
            return self.condition(observation, context)
        except Exception as error:
            raise self._blame(error) from error

    def _blame(self, error: Exception) -> InputError:
        return within(f"the condition around {self}", explain_missing(error), "procedure")


class While(Conditional):
    """Runs `do` as long as `condition` holds before a run, and stops if it does not succeed."""

    loops = True

    def __init__(self, condition: Condition, do: Phase) -> None:
        super().__init__(condition, do)

    def _next(self, observation: Observation, last: Outcome | None) -> Phase | Outcome:
        if last is not None and not last.succeeded:
            return last
        if self._holds(observation):
            return self.children[0]
        return last or self._skipped()


class If(Conditional):
    """Runs `then` if `condition` holds at the start, else `otherwise`, or succeeds at once."""

    def __init__(self, condition: Condition, then: Phase, otherwise: Phase | None = None) -> None:
        super().__init__(condition, then, *([otherwise] if otherwise else []))

    def _next(self, observation: Observation, last: Outcome | None) -> Phase | Outcome:
        if last is not None:
            return last
        if self._holds(observation):
            return self.children[0]
        return self.children[1] if len(self.children) > 1 else self._skipped()


class Timeout(Serial):
    """Preempts `do` after `ticks` ticks or `seconds` s, and then fails as truncated."""

    def __init__(self, do: Phase, ticks: int | None = None, seconds: float | None = None) -> None:
        super().__init__(do)
        if (ticks is None) == (seconds is None):
            raise InputError("a timeout needs either `ticks` or `seconds`")
        require_seconds("seconds", seconds)
        self._ticks = None if ticks is None else _at_least(1, "ticks", ticks)
        self._seconds = seconds

    def start(self, observation: Observation, context: Context) -> None:
        # The skills enforce the deadline themselves, which keeps it exact across processes.
        self._outer = context
        super().start(observation, context.limited(self._ticks, self._seconds))

    def advance(self, observation: Observation) -> Outcome | None:
        outcome = super().advance(observation)
        if outcome is None or outcome.status is not Status.PREEMPTED:
            return outcome
        if self._expired() and self._context.episode.ending is None:
            limit = f"{self._ticks} ticks" if self._ticks else f"{self._seconds:g} s"
            return Outcome(Status.FAILED, f"timed out after {limit}", truncated=True)
        return outcome

    def _next(self, observation: Observation, last: Outcome | None) -> Phase | Outcome:
        return last or self.children[0]

    def _expired(self) -> bool:
        """Once a deadline around it has passed too, that one must end more than this phase."""
        return self._context.overdue and not self._outer.overdue


def checked_phases(phases: abc.Sequence[Phase]) -> tuple[Phase, ...]:
    if not phases:
        raise InputError("the list of phases is empty; name at least one skill")
    for phase in phases:
        if not isinstance(phase, Phase):
            raise InputError(f"{phase!r} is no phase; put an option into Skill(name, option)")
    return tuple(phases)


def _at_least(lowest: int, name: str, value: int) -> int:
    if value < lowest:
        raise InputError(f"{name} must be at least {lowest}, not {value}")
    return value
