"""Brings a procedure to the moment at which one skill starts."""

from contextlib import closing
from typing import TYPE_CHECKING, cast

import numpy as np

from skill_nodes.errors import DivergenceError, InputError, require_count
from skill_nodes.options.concurrent import Concurrent
from skill_nodes.options.skill import Skill
from skill_nodes.options.traced import is_built_in
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.runtime.local import LocalRuntime, Snapshot

if TYPE_CHECKING:
    from skill_nodes.worlds.arm_world import ArmWorld

_MAX_ATTEMPTS = 200
_MAX_EPISODE_LENGTHS = 3
"""The search also gives up after this many times the procedure's longest episode."""


class HandOvers:
    """The start of the n-th episode depends on the seed and on n alone.

    Stored states only save time, so a replacement for a lost environment starts just the same.

    Args:
        bank: How many states to keep and take turns with. 0 replays the earlier phases each time.
        refresh: Once the bank is full, every so many episodes a new state replaces the oldest.
    """

    def __init__(self, runtime: LocalRuntime, skill: Skill, bank: int, refresh: int) -> None:
        require_count("bank", bank, 0)
        require_count("refresh", refresh)
        self._runtime = runtime
        self._skill = skill
        self._bank = bank
        self._refresh = refresh
        self._stored: dict[tuple[int, int], Snapshot] = {}

    def begin(self, seed: int, episode: int) -> None:
        key = seed, self._state_for(episode)
        if key in self._stored:
            self._runtime.restore(self._stored[key])
            return
        self._replay(*key)
        if self._bank:
            self._stored[key] = self._runtime.save()
            if len(self._stored) > self._bank:
                del self._stored[next(iter(self._stored))]

    def run_until_skill(self) -> bool:
        """Run the other phases until the skill is about to act, or the procedure has ended."""
        runtime = self._runtime
        while runtime.outcome is None and not self._skill.running:
            runtime.step(runtime.act())
        return runtime.outcome is None

    def _state_for(self, episode: int) -> int:
        if not self._bank or episode < self._bank:
            return episode
        refreshes, since = divmod(episode - self._bank + 1, self._refresh)
        newest = self._bank - 1 + refreshes
        return newest - (episode - refreshes) % self._bank if since else newest

    def _replay(self, seed: int, state: int) -> None:
        runtime, ticks, attempt = self._runtime, 0, 0
        while (
            attempt < _MAX_ATTEMPTS
            and ticks
            < _MAX_EPISODE_LENGTHS * runtime.procedure.longest_episode(runtime.world.spec.rate)
        ):
            # The very first episode is the one that `run --seed` gives.
            runtime.begin(_drawn(seed, state, attempt) if state or attempt else seed)
            if self.run_until_skill():
                return
            ticks, attempt = ticks + runtime.episode.tick, attempt + 1
        endings = "; ".join(
            f"{run.name} {run.outcome.status.name.lower()} after {run.ticks} ticks"
            + (f" ({run.outcome.text})" if run.outcome.text else "")
            for run in runtime.episode.runs[-3:]
        )
        raise InputError(
            f"skill {self._skill} never got to take a step in {attempt} episodes; check the "
            f"phases and conditions before it. The last one ended with: {endings or 'no skill run'}"
        )


def is_worth_banking(procedure: Procedure, skill: str, robot: str | None) -> bool:
    """Whether other skills may run before `skill`, and a stored state surely holds all they left.

    It may not if a skill is in mid-run beside it, or if a task without a hook keeps more than
    its settings outside MuJoCo's data.
    """
    phases = list(procedure.root.walk())
    serial = all(is_built_in(phase) and not isinstance(phase, Concurrent) for phase in phases)
    if procedure.environment or not serial or next(iter(procedure.skills)) == skill:
        return False
    from skill_nodes.worlds.task_state import TaskState  # It imports MuJoCo.

    with closing(cast("ArmWorld", procedure.make_world(robot, perfect=True))) as world:
        as_built = TaskState(world.task)
        try:
            world.reset(0)
        except DivergenceError:
            return False
        return bool(world.save().task) or (
            not world.data.lent and TaskState(world.task) == as_built
        )


def _drawn(*entropy: int) -> int:
    return int(np.random.default_rng(entropy).integers(2**62))
