"""The local runtime: a procedure and its world, stepped in one process."""

import copy
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from skill_nodes.errors import DivergenceError, InputError
from skill_nodes.options.context import Episode
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.result import EpisodeResult, conclude
from skill_nodes.options.skill import Skill
from skill_nodes.options.spec import Command, Observation
from skill_nodes.options.world import Verdict, World
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.progress import beat
from skill_nodes.recording.stretch import Moment


@dataclass(frozen=True)
class Snapshot:
    """An episode between two ticks."""

    world: Any
    observation: Observation
    episode: dict[str, Any]
    phases: list[Any]


class LocalRuntime:
    """Steps a prepared `procedure` in `world`, tick by tick or an episode at a time.

    Args:
        arguments: Given to every skill.
        witness: Told of every tick of the world.

    Attributes:
        outcome: Set once the procedure has ended.
    """

    def __init__(
        self,
        procedure: Procedure,
        world: World,
        arguments: Mapping[str, Any] | None = None,
        realtime: bool = False,
        witness: Callable[[Moment], None] | None = None,
    ) -> None:
        self.procedure = procedure
        self.world = world
        # Contexts refer to the episode, so one object serves all episodes and snapshots stay valid.
        self.episode = Episode(seed=0, realtime=realtime)
        self.outcome: Outcome | None = None
        self._arguments = arguments or {}
        self._witness = witness
        self._root = procedure.root
        self._phases = list(dict.fromkeys(procedure.root.walk()))
        self._checked = False
        beat()

    @property
    def observation(self) -> Observation:
        """The world's latest."""
        return self._observation

    def run(self, seed: int) -> EpisodeResult:
        try:
            self.begin(seed)
            return self.finish()
        except BaseException:
            with suppress(InputError):  # An error from the clean-up must not hide the first.
                self.abandon()
            raise

    def begin(self, seed: int) -> None:
        if not self._checked:  # Not sooner: a runtime is also made to learn a skill's spec.
            self.procedure.require_runnable()
            self.procedure.require_order(self._arguments)
            self._checked = True
        self.abandon()
        vars(self.episode).update(vars(Episode(seed, realtime=self.episode.realtime)))
        observation = self._observation = self.world.reset(seed)
        beat()
        self.episode.stamps, self.episode.lag = self.world.stamps, self.world.lag
        if self._witness:
            self._witness(({}, observation, self.world.stamps, self.world.lag))
        context = self.procedure.first_context(self.episode, self._arguments, self.world.spec)
        self._root.start(observation, context)
        self.outcome = self._root.advance(observation)

    def act(self) -> Command:
        """What the running skills command on this tick."""
        return self._root.act()

    def step(self, command: Command) -> Observation:
        """Execute `command` and settle the hand-overs that follow."""
        observation = self.world.step(command)
        if self._witness:
            self._witness((command, observation, self.world.stamps, self.world.lag))
        self.receive(observation)
        return observation

    def receive(self, observation: Observation) -> None:
        """The second half of `step`, for a world that was stepped together with others."""
        self._observation = observation
        episode, world = self.episode, self.world
        episode.tick += 1
        beat()
        episode.stamps, episode.lag, episode.ending = world.stamps, world.lag, world.ending
        episode.trip = world.trip
        self.outcome = self._root.advance(observation)

    def fast_forward(self, skill: Skill, ticks: int, observation: Observation) -> None:
        """Catch up with a world in which `skill` alone has run for `ticks` uneventful ticks."""
        self._observation = observation
        self.episode.tick += ticks
        self.episode.stamps = self.world.stamps
        skill.fast_forward(ticks, observation)

    def settle(self) -> None:
        """Ask the running skills once more whether they stop, without a step."""
        self.outcome = self._root.advance(self._observation)

    def verdict(self) -> Verdict:
        """The world's as things stand or, where that cannot tell, the procedure's judge's."""
        verdict = self.world.verdict_by(self.procedure.judge, self._observation, self.episode.tick)
        return self.procedure.for_order(verdict, self._arguments)

    def judge(self, outcome: Outcome) -> bool | None:
        """Whether a run that has just ended so succeeded. None if nothing can tell."""
        if self.outcome is None:
            return None if outcome.unchecked else outcome.succeeded
        if outcome.unchecked:
            return self.verdict().success
        result = self.finish()
        return None if result.leaves_open(outcome) else result.credits(outcome)

    def credits(self, outcome: Outcome) -> bool:
        """`EpisodeResult.credits`, for a run that has just ended in an episode that may go on."""
        return outcome.succeeded or (self.outcome is not None and self.finish().credits(outcome))

    def finish(self) -> EpisodeResult:
        """Run the rest of the episode."""
        period = 1 / self.world.spec.rate
        due = time.monotonic()
        while self.outcome is None:
            command = self._root.act()
            if self.episode.realtime:
                due = max(due + period, time.monotonic())
                time.sleep(max(0.0, due - time.monotonic()))
            self.step(command)
        verdict, qpos = self.verdict(), self.world.qpos()
        return conclude(
            self.episode, self.episode.tick, self.outcome, verdict, qpos, root=self._root
        )

    def void(self, error: DivergenceError) -> EpisodeResult:
        """End an episode whose simulation has diverged, for a caller that goes on to others."""
        self.abandon()
        outcome = Outcome.fault(error)
        return conclude(self.episode, self.episode.tick, outcome, Verdict(success=False), ())

    def abandon(self) -> None:
        """Preempt whatever still runs."""
        self._root.preempt(Outcome.interruption("the episode was abandoned"))

    def save(self) -> Snapshot:
        phases = [phase.save() for phase in self._phases]
        return Snapshot(self.world.save(), self._observation, _copied(vars(self.episode)), phases)

    def restore(self, snapshot: Snapshot) -> None:
        self.abandon()
        self.world.restore(snapshot.world)
        vars(self.episode).update(_copied(snapshot.episode), id=Episode(seed=0).id)
        for phase, state in zip(self._phases, snapshot.phases, strict=True):
            phase.restore(state)
        self._observation, self.outcome = snapshot.observation, None


def _copied(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: copy.copy(value) for name, value in fields.items()}
