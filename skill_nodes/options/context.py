"""What an option knows besides its observations."""

import math
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from skill_nodes.errors import InputError, unknown
from skill_nodes.options.durations import ticks_in
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.options.outcome import Outcome, Status
from skill_nodes.options.payload import as_payload
from skill_nodes.options.references import follow, name_in
from skill_nodes.options.spec import Stamps

_REQUIRED = object()


@dataclass(frozen=True, slots=True)
class Model:
    """Which model ran. Both are empty for a script.

    Attributes:
        checksum: As `skill-nodes show` prints it.
        file: The name of the file that it was read from, which may hold another by now.
    """

    checksum: str = ""
    file: str = ""


@dataclass(frozen=True, slots=True)
class SkillRun:
    """One run of a skill, from its start to its outcome.

    Attributes:
        model: None where the record does not say, as in files of the first release.
        arguments: From the goal and from enclosing `With` and `ForEach` phases.
        by_hand: A person drove it, for some or all of its ticks.
    """

    name: str
    outcome: Outcome
    ticks: int
    model: Model | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    by_hand: bool = False


@dataclass
class Episode:
    """The state that all phases of one episode share. The runtime advances it.

    Attributes:
        realtime: The world moves on whether or not an action is ready.
        stamps: Of the world's observation at `tick`.
        lag: By how many ticks a slowed arm has fallen behind one at full speed.
        ending: Set once the world itself has ended; it preempts whatever runs.
        trip: As `World.trip`, at `tick`.
        starts: How often each skill has started.
        runs: The skills that have finished, in order.
        idle_hand_overs: How many hand-overs there have been since a run that took a step.
    """

    seed: int
    id: int = field(default_factory=lambda: secrets.randbits(63))
    realtime: bool = False
    tick: int = 0
    stamps: Stamps = field(default_factory=dict)
    lag: float = 0.0
    ending: Outcome | None = None
    trip: Outcome | None = None
    starts: dict[str, int] = field(default_factory=dict)
    runs: list[SkillRun] = field(default_factory=list)
    idle_hand_overs: int = 0

    @property
    def paced_tick(self) -> float:
        """The tick at which an arm at full speed would have got this far."""
        return round(self.tick - self.lag, 6)

    def add_run(self, run: SkillRun) -> None:
        self.runs.append(run)
        if run.ticks:
            self.idle_hand_overs = 0

    def count_start(self, skill: str) -> int:
        """Note that `skill` starts, and return how often it started before."""
        earlier = self.starts.get(skill, 0)
        self.starts[skill] = earlier + 1
        return earlier


def world_ending(terminated: bool, truncated: bool, reason: str = "") -> Outcome | None:
    """The outcome of whatever still runs when a world ends by itself."""
    if not (terminated or truncated):
        return None
    usual = "the environment ended" if terminated else "the environment's time ran out"
    return Outcome(Status.PREEMPTED, reason or usual, truncated=not terminated)


@dataclass(frozen=True)
class Context:
    """Given to an option when it starts.

    Attributes:
        arguments: From the action goal and from enclosing `With` and `ForEach` phases.
        previous: The outcome of the option that ran before this one.
        deadline: The tick at which the option is preempted.
        paced_deadline: Likewise, for the episode's `paced_tick`.
        skill: The name of the skill that is running.
        run: How often that skill had already started in this episode.
        started: The tick at which the skill or, outside one, the innermost loop started.
        lag_at_start: The episode's `lag` at that tick.
        kept: The data that the enclosing loops were entered with. Control flow puts it beneath
            each outcome's, so an option finds it in `previous`.
        rate: Ticks per second.
        types: Of the world's observations and, in a skill, of its own.
        sources: For the `source` of each observation that an argument chooses, the world's
            observation that it stands for in this run.
    """

    episode: Episode
    arguments: Mapping[str, Any] = field(default_factory=dict)
    previous: Outcome = field(default_factory=Outcome)
    deadline: int | None = None
    skill: str = ""
    run: int = 0
    started: int = 0
    kept: Mapping[str, Any] = field(default_factory=dict)
    paced_deadline: float | None = None
    lag_at_start: float = 0.0
    rate: float = math.nan
    types: Mapping[str, ObservationSpec] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)

    @cached_property
    def rng(self) -> np.random.Generator:
        """Random numbers that depend on the episode's seed, the skill and its run alone."""
        return np.random.default_rng([self.episode.seed, self.run, *self.skill.encode()])

    @property
    def elapsed(self) -> int:
        """Ticks since the start."""
        return self.episode.tick - self.started

    @property
    def elapsed_seconds(self) -> float:
        """Since the start. For an arm that is slowed down, they pass as much more slowly."""
        return round((self.elapsed - (self.episode.lag - self.lag_at_start)) / self.rate, 9)

    @property
    def overdue(self) -> bool:
        """Whether a deadline has passed."""
        if self.deadline is not None and self.episode.tick >= self.deadline:
            return True
        return self.paced_deadline is not None and self.episode.paced_tick >= self.paced_deadline

    def begun_now(self, **changes: Any) -> "Context":
        """With `changes`, for a skill or a loop that starts at this tick."""
        return replace(self, started=self.episode.tick, lag_at_start=self.episode.lag, **changes)

    def limited(self, ticks: int | None, seconds: float | None) -> "Context":
        """With deadlines that are at most `ticks` and `seconds` from now."""
        deadline, paced = self.deadline, self.paced_deadline
        if ticks is not None:
            own = self.episode.tick + ticks
            deadline = own if deadline is None else min(own, deadline)
        if seconds is not None:
            end = round(self.episode.paced_tick + ticks_in(seconds, self.rate), 6)
            paced = end if paced is None else min(end, paced)
        return replace(self, deadline=deadline, paced_deadline=paced)

    def stamp(self, name: str) -> float:
        """When the present value of the observation `name` was measured, in s since the reset."""
        if name not in self.types:
            raise unknown("observation", name, self.types)
        source = self.source_of(self.types[name].source)
        return self.episode.stamps.get(source, self.episode.tick / self.rate)

    def source_of(self, source: str) -> str:
        """The world's observation that an `ObservationSpec.source` means in this run."""
        return self.sources.get(source, source)

    def private_copy(self) -> "Context":
        """What another process would get: values that no one else sees, and a fresh `rng`."""
        previous = self.previous
        if previous.data:
            previous = replace(previous, data=as_payload(previous.data))
        arguments = as_payload(self.arguments)
        return replace(self, arguments=arguments, previous=previous, kept={}, sources={})

    def argument(self, name: str, default: Any = _REQUIRED) -> Any:
        """The argument `name` or, failing that, the previous option's result of that name.

        Dots lead into it, as in "order.parts.0". Without a `default`, it must be there.
        """
        offered = {**self.previous.data, **self.arguments}
        # An unset flag asks on every tick, and wording the error takes as long as the physics.
        if default is not _REQUIRED and name_in(name, offered) not in offered:
            return default
        try:
            return follow(name, offered)
        except InputError:
            if default is _REQUIRED:
                raise
            return default
