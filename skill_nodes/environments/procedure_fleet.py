"""Many whole episodes of a procedure at once, with one call per tick for each learned skill."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skill_nodes.environments.divergences import Divergences
from skill_nodes.environments.external_policy import ExternalPolicy
from skill_nodes.environments.fleet import Fleet
from skill_nodes.errors import DivergenceError
from skill_nodes.options.context import Context, SkillRun
from skill_nodes.options.result import EpisodeResult
from skill_nodes.options.skill import Skill
from skill_nodes.options.spec import Observation
from skill_nodes.options.world import World
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.runtime.local import LocalRuntime, Snapshot

Driver: TypeAlias = Callable[[Sequence["Member"], NDArray[np.float32]], tuple[Any, Any]]
"""From members and their joined observations to actions and probabilities of stopping first."""


class _DrivenPolicy(ExternalPolicy):
    """Stands in for the option of `skill`, which is `model` unless a learner drives it."""

    def __init__(self, skill: Skill, model: OnnxOption | None) -> None:
        super().__init__(skill, stops_itself=True)
        self._skill, self.model = skill, model

    def termination(self, observation: Observation) -> float:
        if self.model is None or self._skill.time_up() is None:
            return self.stopping
        # The run ends on this tick, before the next call for all members.
        return float(np.ravel(self.model.act(observation).termination)[0])

    def __deepcopy__(self, memo: dict[int, Any]) -> "_DrivenPolicy":
        return self  # A skill that is restored in mid-run must keep its driver.


class Member:
    """One copy of the procedure in its world.

    Attributes:
        policies: The options that stand in for the skills that have a driver.
        playing: It is in an episode that has not ended.
        voided: The result of its episode, if the simulation diverged.
    """

    def __init__(self, procedure: Procedure, world: World, driven: Collection[str]) -> None:
        procedure.prepare(world.spec)
        self.skills = procedure.skills
        self.policies: dict[str, _DrivenPolicy] = {}
        for name, skill in self.skills.items():
            model = None if name in driven else _batchable_model(skill)
            if model or name in driven:
                self.policies[name] = _DrivenPolicy(skill, model)
                skill.use(self.policies[name])
        self.runtime = LocalRuntime(procedure, world)
        self.playing = False
        self.voided: EpisodeResult | None = None

    def succeeded(self, run: SkillRun) -> bool:
        """Whether `run`, which has just ended, did its job. The episode's last answers for it."""
        runtime = self.runtime
        if runtime.outcome is None or run is not runtime.episode.runs[-1]:
            return run.outcome.succeeded
        unfinished = runtime.world.ending is None and runtime.verdict().success is False
        return runtime.credits(run.outcome) and not unfinished


class ProcedureFleet(Fleet[Member]):
    """A tick is `decide`, then `step`. Members take the same steps as in the local runtime,
    except that `drivers` are not asked whether to stop on the tick at which the time is up.

    Args:
        drivers: Act for the skills of these names. An ONNX skill without chunks gets one unasked.

    Attributes:
        on_run: Told of each skill's run as it ends.
        on_divergence: Told of a member whose episode is void. Its running skills are not reported.
        steps: Taken so far, by all members.
    """

    def __init__(
        self,
        procedure: Procedure,
        robot: str | None,
        count: int,
        drivers: Mapping[str, Driver] | None = None,
        threads: int | None = None,
    ) -> None:
        drivers = drivers or {}
        super().__init__(procedure, robot, count, partial(Member, driven=drivers), threads)
        self._drivers: dict[str, Driver] = {
            name: partial(_infer, policy.model)
            for name, policy in self.members[0].policies.items()
            if policy.model
        }
        self._drivers |= drivers
        self.on_run: Callable[[Member, SkillRun], None] = lambda member, run: None
        self.on_divergence: Callable[[Member], None] = lambda member: None
        self.steps = 0
        self._divergences = Divergences()

    def begin(self, member: Member, seed: int) -> None:
        self._divergences.episodes += 1
        member.voided = None
        try:
            member.runtime.begin(seed)
        except DivergenceError as error:
            self._void(member, error)
        else:
            self._report(member, 0)

    def resume(self, member: Member, snapshot: Snapshot) -> None:
        self._divergences.episodes += 1
        member.runtime.restore(snapshot)
        member.playing, member.voided = True, None

    def decide(self) -> None:
        """Give every running skill that has a driver its action, or stop it and go on."""
        undecided = [member for member in self.members if member.playing]
        decided: dict[tuple[Member, str], Context] = {}
        while undecided:
            stopping: dict[Member, None] = {}
            for name, driver in self._drivers.items():
                # A run that is still the same one, beside a hand-over, has its action already.
                running = [
                    member
                    for member in undecided
                    if (skill := member.skills[name]).running
                    and decided.get((member, name)) is not skill.context
                ]
                if running:
                    decided |= {(member, name): member.skills[name].context for member in running}
                    stopping |= dict.fromkeys(self._drive(name, driver, running))
            undecided = [member for member in stopping if self._settle(member)]

    def step(self) -> None:
        known = {
            slot: len(member.runtime.episode.runs)
            for slot, member in enumerate(self.members)
            if member.playing
        }
        diverged = self.tick(known)
        for slot, runs in known.items():
            if slot in diverged:
                self._void(self.members[slot], diverged[slot])
            else:
                self._report(self.members[slot], runs)
        self.steps += len(known)

    def play(
        self, seeds: Iterable[int], before_step: Callable[[], None] = lambda: None
    ) -> Iterator[EpisodeResult]:
        """One episode per seed, in the order in which they end."""
        waiting, idle, busy = iter(seeds), list(self.members), list[Member]()
        while True:
            while idle and (seed := next(waiting, None)) is not None:
                busy.append(idle.pop())
                self.begin(busy[-1], seed)
            if not busy:
                return
            self.decide()
            for member in [member for member in busy if not member.playing]:
                yield member.voided or member.runtime.finish()
                busy.remove(member)
                idle.append(member)
            before_step()
            self.step()

    def _drive(self, name: str, driver: Driver, members: list[Member]) -> Iterator[Member]:
        """Returns those that may stop."""
        names = list(members[0].skills[name].spec.observations)
        views = [member.skills[name].view for member in members]
        joined = np.concatenate([view[part] for view in views for part in names], dtype=np.float32)
        actions, stops = driver(members, joined.reshape(len(members), -1))
        for member, action, stop in zip(members, actions, stops.tolist(), strict=True):
            policy = member.policies[name]
            policy.action, policy.stopping = action, stop
            if stop:
                yield member

    def _settle(self, member: Member) -> bool:
        """Returns whether another skill has started."""
        known = len(member.runtime.episode.runs)
        member.runtime.settle()
        for policy in member.policies.values():
            policy.stopping = False
        self._report(member, known)
        return member.playing and len(member.runtime.episode.runs) > known

    def _void(self, member: Member, error: DivergenceError) -> None:
        self._divergences.forgive(error)
        member.playing, member.voided = False, member.runtime.void(error)
        self.on_divergence(member)

    def _report(self, member: Member, known: int) -> None:
        member.playing = member.runtime.outcome is None
        for run in member.runtime.episode.runs[known:]:
            self.on_run(member, run)


def _batchable_model(skill: Skill) -> OnnxOption | None:
    model = skill.option
    if isinstance(model, OnnxOption) and model.horizon == 1 and not skill.spec.arrays:
        return None if model.noise_size else model  # Each run draws noise of its own.
    return None


def _infer(model: OnnxOption, members: Sequence[Member], observations: Any) -> tuple[Any, Any]:
    actions, termination = model.run(observations)
    return actions[:, 0], termination[:, 0]
