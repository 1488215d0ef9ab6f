"""Where learners get their steps from."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from skill_nodes.environments.divergences import Divergences
from skill_nodes.environments.env_group import Columns, Slots
from skill_nodes.environments.vector_env import GroupVectorEnv
from skill_nodes.errors import FaultError
from skill_nodes.learning.reinforcement.problem import Floats
from skill_nodes.learning.reinforcement.replay_buffer import Rows, Trajectory
from skill_nodes.options.model_inputs import JOINED

Behaviour = Callable[[Rows], Floats]
"""From a batch of raw observations to the learners' actions."""
# Far from each other, and from any seed that someone would type to test the result.
EVALUATION_SEEDS = 2**40
TRAINING_SEEDS = 2**41, 2**42
_EVALUATING_ARMS = 64
_FIRST_CAPACITY = 256
_BANK = 16
"""How many of its latest starts each environment stores, to spare it the phases before them."""
_REFRESH = 4
"""Where starts are revisited, one in so many is new. The others are among those stored."""


class Playable(Protocol):
    """A skill's environments, and the terms in which a learner sees them and acts in them."""

    @property
    def action_size(self) -> int: ...
    @property
    def pays_procedure(self) -> bool: ...
    @property
    def banks_starts(self) -> bool: ...
    def make_envs(self, count: int, **settings: Any) -> GroupVectorEnv: ...
    def as_rows(self, observations: Columns) -> Rows: ...
    def to_environment(self, action: Floats) -> NDArray[np.float64]: ...


class StepSource(Protocol):
    """Plays a behaviour, in simulations or on a robot. A void episode is left out."""

    def run(
        self, behaviour: Behaviour, seeds: Iterable[int], revisit: bool = False
    ) -> Iterator[Trajectory]:
        """One whole episode per seed, in the order in which they end.

        Args:
            revisit: To save time, an earlier seed may be played in the place of a new one.
        """

    def stream(
        self, behaviour: Behaviour, seeds: Iterator[int], steps: int
    ) -> Iterator[Trajectory]:
        """About `steps` steps. Episodes still running then come in pieces, and go on next time.

        It revisits seeds.
        """

    def state(self) -> Any:
        """What a checkpoint needs for `restore` to go on with the stream."""

    def restore(self, state: Any) -> None: ...

    def close(self) -> None: ...


class _Ending(NamedTuple):
    terminated: bool
    success: bool | None


class Rollouts:
    """A `StepSource` on `count` environments, with one call of the behaviour per step for all.

    A step holds its action for the problem's horizon. No environment is made before it is needed.

    Args:
        placement: `threads`, `workers` and `ray`, as for `make_vector_env`.
    """

    def __init__(self, problem: Playable, count: int, **placement: Any) -> None:
        self._problem, self._count, self._placement = problem, count, placement
        self._divergences = Divergences()
        self._running = np.zeros(count, bool)
        self._seeds = np.zeros(count, np.int64)
        self._stored = [deque[int](maxlen=_BANK) for _ in range(count)]
        # Each environment's episode so far. The steps before `_given` have been yielded.
        shape: tuple[int, ...] = count, _FIRST_CAPACITY
        self._observations: Rows = np.zeros(0)  # Until the first shows their type.
        self._actions = np.zeros((*shape, problem.action_size), np.float32)
        self._rewards = np.zeros(shape)
        self._lengths, self._given = np.zeros(count, int), np.zeros(count, int)

    @cached_property
    def envs(self) -> GroupVectorEnv:
        bank = _BANK if self._problem.banks_starts else 0
        envs = self._problem.make_envs(self._count, bank=bank, **self._placement)
        envs.on_divergence = self._divergences.forgive
        return envs

    def run(
        self, behaviour: Behaviour, seeds: Iterable[int], revisit: bool = False
    ) -> Iterator[Trajectory]:
        waiting = iter(seeds)
        self._running[:] = False
        while self._fill(waiting, revisit):
            yield from self._step(behaviour)

    def stream(
        self, behaviour: Behaviour, seeds: Iterator[int], steps: int
    ) -> Iterator[Trajectory]:
        for _ in range(-(-steps // self._count)):
            if self._fill(seeds, revisit=True):
                yield from self._step(behaviour)
        for slot in np.flatnonzero(self._running).tolist():
            yield self._take(slot, None)

    def state(self) -> dict[str, Any]:
        """An episode's seed and its actions are enough to play it again."""
        under_way = {
            slot: (self._seeds.item(slot), torch.tensor(self._actions[slot, : self._lengths[slot]]))
            for slot in np.flatnonzero(self._running).tolist()
        }
        return {"under_way": under_way, "stored": list(map(list, self._stored))}

    def restore(self, state: Mapping[str, Any]) -> None:
        """There may be more or fewer environments than there were."""
        for stored, earlier in zip(self._stored, state["stored"], strict=False):
            stored.extend(earlier)
        under_way = state["under_way"]
        seeds = {slot: seed for slot, (seed, _) in under_way.items() if slot < self._count}
        taken = {slot: under_way[slot][1].numpy() for slot in seeds}
        # Each begins so late that all get to where they were on the same step.
        for left in range(max(map(len, taken.values()), default=0), 0, -1):
            self._begin({slot: seeds[slot] for slot in seeds if len(taken[slot]) == left})
            if len(slots := np.flatnonzero(self._running)):
                self._act(slots, np.array([taken[slot][-left] for slot in slots.tolist()]))
        self._given[:] = self._lengths

    def close(self) -> None:
        if "envs" in vars(self):
            self.envs.close()

    def _fill(self, seeds: Iterator[int], revisit: bool) -> bool:
        """Start episodes in the idle environments. Returns whether any is running."""
        while begun := dict(zip(np.flatnonzero(~self._running).tolist(), seeds, strict=False)):
            if revisit and self._problem.banks_starts:
                begun = {slot: self._new_or_stored(slot, seed) for slot, seed in begun.items()}
            self._begin(begun)
        return bool(self._running.any())

    def _new_or_stored(self, slot: int, seed: int) -> int:
        """The seed itself makes the choice, so that no generator has to be kept."""
        stored, (pick, turn) = self._stored[slot], divmod(seed, _REFRESH)
        if turn and len(stored) == _BANK:
            return stored[pick % _BANK]
        stored.append(seed)
        return seed

    def _begin(self, seeds: Mapping[int, int]) -> None:
        if not seeds:
            return
        slots, mask = np.array(list(seeds)), np.zeros(self._count, bool)
        mask[slots], self._seeds[slots] = True, list(seeds.values())
        self._divergences.episodes += len(slots)
        observations, info = self.envs.reset(
            seed=self._seeds.tolist(), options={"reset_mask": mask}
        )
        self._running |= mask & ~info.get("diverged", np.False_)
        self._lengths[slots] = self._given[slots] = 0
        self._note(slots, observations)

    def _step(self, behaviour: Behaviour) -> list[Trajectory]:
        slots = np.flatnonzero(self._running)
        actions = behaviour(self._observations[slots, self._lengths[slots]])
        if not np.isfinite(actions).all():
            raise FaultError("the policy diverged to NaN; lower learning_rate")
        return [self._take(*ended) for ended in self._act(slots, actions).items()]

    def _act(self, slots: Slots, actions: Floats) -> dict[int, _Ending]:
        """Returns how the sound episodes that have ended did so."""
        problem, endings = self._problem, {}
        wanted = problem.to_environment(actions)
        commands = np.zeros((self._count, *wanted.shape[1:]))
        commands[slots] = wanted
        observations, earned, terminated, truncated, info = self.envs.step(commands)
        for slot in np.flatnonzero((terminated | truncated) & self._running).tolist():
            self._running[slot] = False
            if _given_by(slot, "diverged", info):
                continue
            # The whole score, as in a bag, and not only what the later phases added to it.
            if (score := _given_by(slot, "score", info)) is not None:
                earned[slot] = score
            # A score is paid once. Nothing may be expected after it, even if time had run out.
            final = terminated[slot] or (problem.pays_procedure and earned[slot] != 0)
            endings[slot] = _Ending(bool(final), _given_by(slot, "is_success", info))
        now = slots, self._lengths[slots]
        self._actions[now], self._rewards[now] = actions, earned[slots]
        self._lengths[slots] += 1
        if self._lengths.max() == self._rewards.shape[1]:
            self._grow()
        self._note(slots, observations)
        return endings

    def _note(self, slots: Slots, observations: Any) -> None:
        """`observations` are the vector environment's, of all slots."""
        keyed = observations if isinstance(observations, dict) else {JOINED: observations}
        columns = {name: values[slots] for name, values in keyed.items()}
        for values in columns.values():
            if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
                slot = slots[finite.reshape(len(slots), -1).all(1).argmin()]
                raise FaultError(
                    f"the episode with seed {self._seeds[slot]} gave NaN or infinity after "
                    f"{self._lengths[slot]} steps; fix its observation"
                )
        rows = self._problem.as_rows(columns)
        if not len(self._observations):
            self._observations = np.zeros((*self._rewards.shape, *rows.shape[1:]), rows.dtype)
        self._observations[slots, self._lengths[slots]] = rows

    def _take(self, slot: int, ending: _Ending | None) -> Trajectory:
        start, end = self._given[slot], self._lengths[slot]
        self._given[slot] = end
        return Trajectory(
            self._observations[slot, start : end + 1].copy(),
            self._actions[slot, start:end].copy(),
            self._rewards[slot, start:end].copy(),
            *(ending or _Ending(terminated=False, success=None)),
            goes_on=ending is None,
        )

    def _grow(self) -> None:
        self._observations = np.hstack([self._observations] * 2)
        self._actions = np.hstack([self._actions] * 2)
        self._rewards = np.hstack([self._rewards] * 2)


def placement(threads: int | None, workers: int | None, ray: str | None) -> dict[str, Any]:
    """For `Rollouts`. Where there are workers, they are what fills the cores."""
    return {"threads": threads or (1 if workers or ray else None), "workers": workers, "ray": ray}


def evaluators(practising: int, episodes: int, in_environment: bool) -> int:
    """How many environments play an evaluation.

    Arms are cheap to make. With one each, episodes share a batch and find their starts stored.
    """
    return min(practising if in_environment else max(practising, _EVALUATING_ARMS), episodes or 1)


def scored(played: Iterable[Trajectory], begun: int) -> dict[str, float]:
    """The figures of an evaluation. An episode that diverged is missing, and is no success."""
    endings = [(episode.rewards.sum(), episode.success) for episode in played]
    if not endings:
        return {}
    returns, successes = zip(*endings, strict=True)
    judged = {} if None in successes else {"success": sum(map(bool, successes)) / begun}
    return {**judged, "return": fmean(returns)}


def _given_by(slot: int, name: str, info: Mapping[str, Any]) -> Any:
    """What the environment in `slot` put into a vector's `info` under `name`, if anything."""
    return info[name].item(slot) if name in info and info[f"_{name}"][slot] else None
