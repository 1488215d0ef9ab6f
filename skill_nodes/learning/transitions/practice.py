"""Plays a procedure over and over from its hand-overs, and reports each trial to its method."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skill_nodes.environments.procedure_fleet import Member, ProcedureFleet
from skill_nodes.errors import FaultError
from skill_nodes.learning.reinforcement.problem import Floats
from skill_nodes.learning.reinforcement.rollouts import TRAINING_SEEDS
from skill_nodes.learning.transitions.config import TransitionConfig
from skill_nodes.learning.transitions.method import TransitionMethod
from skill_nodes.learning.transitions.survey import never_had_a_chance
from skill_nodes.learning.transitions.trial import Ending, Trial
from skill_nodes.options import Status
from skill_nodes.options.bridged import transition_name
from skill_nodes.options.context import SkillRun
from skill_nodes.options.spec import Layout
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.runtime.local import Snapshot

_STORED_PER_MEMBER = 16
_FRESH_SHARE = 0.03
_SEQUEL_STEPS = 20
_RECENT_TRIALS = 200
_LEAST_NEED = 0.03


class _Kind(NamedTuple):
    """Of a hand-over. Where the transition stopped at once, its policy had nothing to learn."""

    target: str
    acted: bool


class Practice:
    """Most of an episode is skills that already work, so members restart from stored hand-overs.

    Those of the kinds that fail most are picked most. An episode that goes on stores more.

    A trial succeeds if its skill does, and the procedure then reaches the next transition or ends
    in success, with no failure between. A grasp that holds is worth nothing if it holds too badly
    for what follows.

    Attributes:
        recent: For each target, whether the last trials that had a verdict succeeded.
    """

    def __init__(
        self,
        procedure: Procedure,
        robot: str | None,
        methods: Mapping[str, TransitionMethod],
        config: TransitionConfig,
        rng: np.random.Generator,
    ) -> None:
        self._methods, self._rng = methods, rng
        self._targets = {transition_name(target): target for target in methods}
        drivers = {name: partial(self._drive, target) for name, target in self._targets.items()}
        self.fleet = ProcedureFleet(procedure, robot, config.environments, drivers, config.threads)
        self.fleet.on_run, self.fleet.on_divergence = self._note, self._forget
        self.recent = {target: deque[bool](maxlen=_RECENT_TRIALS) for target in methods}
        self._trials: dict[Member, dict[str, Trial]] = defaultdict(dict)
        self._verdicts: dict[_Kind, deque[bool]] = defaultdict(partial(deque, (), _RECENT_TRIALS))
        self._stored: dict[Member, dict[_Kind, deque[Snapshot]]] = defaultdict(dict)
        self._origins: dict[tuple[Member, str], Snapshot] = {}
        self._promising: dict[Member, list[tuple[str, Trial]]] = defaultdict(list)

    def tick(self) -> None:
        for member in self.fleet.members:
            if not member.playing:
                self._restart(member)
        self.fleet.decide()
        for member, trials in self._trials.items():
            for target, trial in trials.items():
                if trial.ending and len(trial.sequel.observations) < _SEQUEL_STEPS:
                    trial.sequel.note(member.runtime.observation, member.skills[target].context)
        self._judge_ended()
        self.fleet.step()
        self._judge_ended()

    def _judge_ended(self) -> None:
        """A batch spoils the slots that sit a step out, so this cannot wait for the restart."""
        for member in [member for member in self._promising if not member.playing]:
            ended = member.runtime.outcome is not None
            self._judge(self._promising.pop(member), not ended or member.runtime.finish().success)

    def _restart(self, member: Member) -> None:
        self._trials[member].clear()
        stored = {kind: snapshots for kind, snapshots in self._stored[member].items() if snapshots}
        if not stored or self._rng.random() < _FRESH_SHARE:
            self.fleet.begin(member, int(self._rng.integers(*TRAINING_SEEDS)))
            return
        needs = np.array([self._need(kind) for kind in stored])
        snapshots = list(stored.values())[self._rng.choice(len(needs), p=needs / needs.sum())]
        # It is stored again when the transition ends, as the kind that it has turned out to be.
        self.fleet.resume(member, snapshots.popleft())

    def _forget(self, member: Member) -> None:
        self._trials[member].clear()
        self._promising.pop(member, None)

    def _need(self, kind: _Kind) -> float:
        recent = self._verdicts[kind]
        return _LEAST_NEED + (recent.count(False) + 1) / (len(recent) + 1)

    def _drive(self, target: str, members: Sequence[Member], seen: Floats) -> tuple[Any, Any]:
        method = self._methods[target]
        trials = [
            self._trials[member].get(target) or self._open(member, target) for member in members
        ]
        actions, stops = method.explore(seen, trials)
        if not np.isfinite(actions).all():
            raise FaultError("the policy diverged to NaN; lower learning_rate")
        for trial, observation, action, stop in zip(trials, seen, actions, stops, strict=True):
            trial.observations.append(observation)
            if not stop:
                trial.actions.append(action)
        low, high = method.problem.low, method.problem.high
        return low + (actions[:, : len(low)].clip(-1, 1) + 1) / 2 * (high - low), stops

    def _open(self, member: Member, target: str) -> Trial:
        self._judge(self._promising.pop(member, ()), True)
        self._origins[member, target] = member.runtime.save()
        trial = self._trials[member][target] = Trial()
        return trial

    def _note(self, member: Member, run: SkillRun) -> None:
        target, trials = self._targets.get(run.name, run.name), self._trials[member]
        if run.outcome.status is Status.FAILED:  # A retry or a fallback must not redeem them.
            self._judge(self._promising.pop(member, ()), False)
        if target not in trials:
            return
        trial, method = trials[target], self._methods[target]
        if run.name == target:
            if member.succeeded(run) and not never_had_a_chance(member, run):
                self._promising[member].append((target, trials.pop(target)))
            else:
                self._judge([(target, trials.pop(target))], False)
            return
        self._end(trial, member, run)
        kind = _Kind(target, bool(trial.actions))
        stored = self._stored[member].setdefault(kind, deque(maxlen=_STORED_PER_MEMBER))
        stored.append(self._origins[member, target])
        wanted = method.ended(trial)
        if trial.ending is Ending.BROKEN and wanted:
            self._count(target, trial, False)
        if trial.ending is Ending.BROKEN or not wanted:
            del trials[target]
            member.playing &= wanted

    def _judge(self, trials: Iterable[tuple[str, Trial]], success: bool) -> None:
        for target, trial in trials:
            trial.success = success
            self._methods[target].judged(trial)
            if not trial.probing:
                self._count(target, trial, success)

    def _count(self, target: str, trial: Trial, success: bool) -> None:
        self.recent[target].append(success)
        self._verdicts[_Kind(target, bool(trial.actions))].append(success)

    @staticmethod
    def _end(trial: Trial, member: Member, run: SkillRun) -> None:
        if len(trial.observations) > len(trial.actions):
            trial.ending = Ending.FORCED if trial.probing else Ending.CHOSEN
            return
        transition = member.skills[run.name]
        last = Layout(transition.spec.observations).join(transition.view)
        trial.observations.append(last.astype(np.float32))
        alive = run.outcome.succeeded and member.runtime.world.ending is None
        trial.ending = Ending.FORCED if alive else Ending.BROKEN
