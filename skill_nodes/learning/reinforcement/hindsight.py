"""Hindsight experience replay (Andrychowicz et al., 2017): steps replayed with goals they met."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from skill_nodes.errors import InputError, within
from skill_nodes.learning.reinforcement.config import Strategy
from skill_nodes.learning.reinforcement.replay_buffer import Indices, ReplayBuffer, Rows
from skill_nodes.options import ObservedReward, Skill, SkillSpec, SuccessReward
from skill_nodes.skills.goals import ACHIEVED, DESIRED, GoalReached

_OfGoals = Callable[[Any, Any], Any]

_CANDIDATES_PER_ROW = 3
_HOLDING_WEIGHT = 0.2
_TRIAL_STEPS = 20
_CONTRACT = "compute_reward and compute_terminated must work from two goals and an empty info"


class GoalJudge(NamedTuple):
    """From batches of achieved and desired goals to their rewards, and to whether runs end."""

    reward: Callable[[Rows, Rows], Rows]
    ends: Callable[[Rows, Rows], Rows]


class GoalSlots(NamedTuple):
    """Where the two goals lie in a joined observation."""

    achieved: slice
    desired: slice

    @classmethod
    def of(cls, spec: SkillSpec) -> "GoalSlots | None":
        sizes = spec.vectors
        if ACHIEVED not in sizes or sizes[ACHIEVED] != sizes.get(DESIRED):
            return None
        ends = dict(zip(sizes, np.cumsum(list(sizes.values())).tolist(), strict=True))
        return cls(*(slice(ends[name] - sizes[name], ends[name]) for name in (ACHIEVED, DESIRED)))


@dataclass(frozen=True)
class Hindsight:
    """Relabels `share` of the steps as they are sampled. What is stored never changes."""

    slots: GoalSlots
    judge: GoalJudge
    strategy: Strategy
    share: float

    def sample(self, replay: ReplayBuffer, count: int, rng: np.random.Generator) -> Rows:
        achieved, desired = self.slots
        indices = replay.draw(_CANDIDATES_PER_ROW * count, rng)
        rows = replay[indices]
        real = rows["observation"][:, desired]
        met = replay[self._sources(replay, indices, rows, rng)]["next_observation"][:, achieved]
        goals = np.where(rng.random((len(rows), 1)) < self.share, met, real)

        # Until a policy moves its object, nearly every relabelled goal is met before the step
        # begins. Such steps are impossible if goals end runs, and otherwise only teach to hold.
        before = rows["observation"][:, achieved]
        weights = np.where(self._meets(before, goals), _HOLDING_WEIGHT, 1.0)
        if self.judge.ends(goals[:1], goals[:1])[0]:  # It may have to be asked row by row.
            weights[self.judge.ends(before, goals)] = 1e-9
        kept = np.argpartition(rng.exponential(size=len(rows)) / weights, count - 1)[:count]
        return self._relabel(rows.take(kept), goals[kept])

    def eventful(self, rows: Rows) -> Rows:
        """An episode's steps up to the one that brings its achieved goal to where it ends."""
        before = rows["observation"][:, self.slots.achieved]
        final = rows["next_observation"][-1:, self.slots.achieved].repeat(len(rows), 0)
        away = np.flatnonzero(~self._meets(before, final))
        kept = rows[: away.max(initial=-1) + 1].copy()
        kept["later"] = kept["earlier"][::-1]
        return kept

    def approach(self, rows: Rows) -> Rows:
        """An episode's steps before its achieved goal first moves; none if it never does."""
        after = rows["next_observation"][:, self.slots.achieved]
        first = rows["observation"][:1, self.slots.achieved].repeat(len(rows), 0)
        return rows[: np.argmin(self._meets(after, first))]

    def _meets(self, achieved: Rows, goals: Rows) -> Rows:
        met: Rows = self.judge.reward(achieved, goals) == self.judge.reward(goals, goals)
        return met

    def _sources(
        self, replay: ReplayBuffer, indices: Indices, rows: Rows, rng: np.random.Generator
    ) -> Indices:
        """The steps whose outcomes become the goals of the steps `indices`."""
        last: Indices = indices + rows["later"]
        if self.strategy == "final":
            return last
        if self.strategy == "random":
            return replay.draw(len(indices), rng)
        first = indices if self.strategy == "future" else indices - rows["earlier"]
        return rng.integers(np.maximum(first, replay.start), last + 1)

    def _relabel(self, rows: Rows, goals: Rows) -> Rows:
        achieved, desired = self.slots
        after = rows["next_observation"]
        # A run that ended for another reason than its goal would have ended with any goal.
        failed = rows["terminated"] > 0
        if len(last := np.flatnonzero(failed)):
            failed[last] = ~self.judge.ends(after[last, achieved], after[last, desired])
        rows["reward"] = self.judge.reward(after[:, achieved], goals)
        rows["terminated"] = self.judge.ends(after[:, achieved], goals) | failed
        rows["observation"][:, desired] = after[:, desired] = goals
        return rows


def find_judge(skill: Skill, environment: str | Callable[[], Any] | None) -> GoalJudge:
    """What `skill` would have been paid, and whether it would have ended, with another goal."""
    if "reward" in skill.spec.observations:
        raise InputError(
            f"skill {skill.name!r} observes `reward`, which gives the real goal away; "
            "for hindsight add `observe: {drop: reward}`"
        )
    match skill.subtask.succeed_when, list(skill.subtask.reward):
        case GoalReached(tolerance), [SuccessReward(amount)]:

            def reached(achieved: Rows, desired: Rows) -> Rows:
                near: Rows = np.square(achieved - desired).sum(1) < tolerance**2
                return near

            return GoalJudge(lambda *goals: amount * reached(*goals), reached)
        case None, [ObservedReward("reward", weight)] if environment is not None:
            env = gymnasium.make(environment) if isinstance(environment, str) else environment()
            asked = _EnvironmentJudge(env, weight)
            return GoalJudge(asked.reward, asked.ends)
    raise InputError(
        f"hindsight cannot recompute the reward of skill {skill.name!r}; give it `succeed_when: "
        "goal_reached` with `reward: success` or, in a goal environment, `reward: observed` alone"
    )


def _require_goals_suffice(env: gymnasium.Env[Any, Any], reward: _OfGoals) -> None:
    """Stop unless some random steps are paid what `compute_reward` makes of their goals alone."""
    ended = True
    env.action_space.seed(0)
    for seed in range(_TRIAL_STEPS):
        try:
            if ended:
                env.reset(seed=seed)
            seen, paid, terminated, truncated, _ = env.step(env.action_space.sample())
            goals = np.array([seen[ACHIEVED]]), np.array([seen[DESIRED]])
            computed = float(np.ravel(reward(*goals))[0])
        except Exception as error:
            raise within(_CONTRACT, error) from error
        if not np.isclose(computed, float(paid), atol=1e-5):
            raise InputError(
                f"a step paid {float(paid):g}, but compute_reward gives {computed:g}; hindsight "
                "needs a reward that depends on the goals alone, and that no wrapper changes"
            )
        ended = terminated or truncated


class _EnvironmentJudge:
    """Asks `compute_reward` and, if there is one, `compute_terminated`.

    Gymnasium-Robotics defines both for one pair of goals. Its mazes compute a batch of rewards,
    but of a batch they give one termination, by the distance between all goals at once.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], weight: float) -> None:
        seen = env.observation_space
        if not (env.has_wrapper_attr("compute_reward") and isinstance(seen, spaces.Dict)):
            raise InputError("hindsight needs a goal environment, one with `compute_reward`")
        self._space, self._weight = seen[DESIRED], weight
        self._reward = self._for_batches(env.get_wrapper_attr("compute_reward"))
        self._terminated: _OfGoals = lambda achieved, _: np.zeros(len(achieved))
        if env.has_wrapper_attr("compute_terminated"):
            self._terminated = self._for_batches(env.get_wrapper_attr("compute_terminated"))
        _require_goals_suffice(env, self._reward)

    def reward(self, achieved: Rows, desired: Rows) -> Rows:
        return self._weight * self._ask(self._reward, achieved, desired)

    def ends(self, achieved: Rows, desired: Rows) -> Rows:
        return self._ask(self._terminated, achieved, desired).astype(bool)

    def _ask(self, compute: _OfGoals, achieved: Rows, desired: Rows) -> Rows:
        goals = self._unflatten(achieved), self._unflatten(desired)
        try:
            return np.reshape(compute(*goals), len(achieved))
        except Exception as error:
            raise within(_CONTRACT, error) from error

    def _for_batches(self, compute: Callable[[Any, Any, Any], Any]) -> _OfGoals:
        """`compute` at once if it gives an answer for each row, and otherwise row by row."""

        def at_once(achieved: Any, desired: Any) -> Any:
            return compute(achieved, desired, np.full(len(achieved), {}))

        def by_row(achieved: Any, desired: Any) -> Any:
            return [compute(one, other, {}) for one, other in zip(achieved, desired, strict=True)]

        # More rows than a goal has values, so that an answer for each value does not pass.
        size = spaces.flatdim(self._space)
        goals = self._unflatten(np.zeros((size + 1, size), np.float32))
        try:
            return at_once if np.size(at_once(goals, goals)) == len(goals) else by_row
        except Exception:  # If single goals fail too, that is told when they do.
            return by_row

    def _unflatten(self, flat: Rows) -> Any:
        space = self._space
        if isinstance(space, spaces.Discrete):
            return flat.argmax(1) + space.start
        if isinstance(space, spaces.MultiDiscrete):
            parts = np.split(flat, np.cumsum(space.nvec)[:-1], axis=1)
            flat = np.stack([part.argmax(1) for part in parts], 1) + space.start.ravel()
        return flat.reshape(-1, *space.shape or ()).astype(space.dtype)
