"""The replay table, hindsight relabelling, and recorded runs as steps."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from skill_nodes.errors import InputError
from skill_nodes.learning.common.networks import RunningStandardize
from skill_nodes.learning.reinforcement.hindsight import GoalJudge, GoalSlots, Hindsight
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.learning.reinforcement.recorded import as_trajectory
from skill_nodes.learning.reinforcement.replay_buffer import (
    ReplayBuffer,
    Trajectory,
    as_rows,
    row_type,
)
from skill_nodes.options.interventions import TAKEN_OVER
from skill_nodes.recording.episodes import Bag
from tests.learning.support import small, whole

SLOTS = GoalSlots(achieved=slice(0, 1), desired=slice(1, 2))
UNREACHED = -1


def walk(number, length, terminated=False):
    """Episode `number` achieves 100 * number, then one more with each step."""
    achieved = 100 * number + np.arange(length + 1)
    observations = np.stack((achieved, np.full(length + 1, UNREACHED)), 1)
    return Trajectory(observations, np.zeros((length, 1)), np.zeros(length), terminated, False)


def reached(achieved, desired):
    return (achieved == desired).all(1)


judge = GoalJudge(reward=reached, ends=reached)


def relabelled(strategy, episodes, capacity=1000, share=1.0):
    replay = ReplayBuffer.in_memory(row_type(2, 1), capacity)
    for episode in episodes:
        replay.add(as_rows(episode))
    stored = replay.held()
    rows = Hindsight(SLOTS, judge, strategy, share).sample(replay, 400, np.random.default_rng(0))
    assert (replay.held() == stored).all()
    assert (rows["observation"][:, 1] == rows["next_observation"][:, 1]).all()
    return rows, *rows["next_observation"].T


@given(
    strategy=st.sampled_from(["future", "final", "episode"]),
    lengths=st.lists(st.integers(1, 20), min_size=1, max_size=8),
    capacity=st.integers(1, 60),
)
def test_goals_come_from_the_steps_own_episode_however_the_ring_turns(strategy, lengths, capacity):
    episodes = [walk(number, length) for number, length in enumerate(lengths)]

    rows, achieved, goals = relabelled(strategy, episodes, capacity)

    assert (goals // 100 == achieved // 100).all()
    assert (rows["reward"] == (goals == achieved)).all()
    assert (rows["terminated"] == (goals == achieved)).all()
    if strategy == "future":
        assert (goals >= achieved).all()
    if strategy == "final":
        assert (goals % 100 == np.take(lengths, achieved.astype(int) // 100)).all()


def test_episode_looks_back_and_random_looks_elsewhere():
    episodes = [walk(number, 10) for number in range(5)]

    _, achieved, goals = relabelled("episode", episodes)
    assert (goals < achieved).any()
    _, achieved, goals = relabelled("random", episodes)
    assert (goals // 100 != achieved // 100).mean() > 0.6


def test_the_share_that_is_not_relabelled_keeps_its_goal():
    *_, goals = relabelled("future", [walk(0, 10)], share=0.8)

    assert (goals == UNREACHED).mean() == pytest.approx(0.2, abs=0.06)


def test_a_crash_stays_terminal_and_a_success_with_another_goal_does_not():
    crash, success = walk(0, 3, terminated=True), walk(1, 3, terminated=True)
    success.observations[:, 1] = 103

    rows, achieved, goals = relabelled("random", [crash, success])

    assert rows["terminated"][achieved == 3].all()
    assert set(rows["terminated"][(achieved == 103) & (goals != 103)]) == {0}


def test_highlights_end_where_the_achieved_goal_comes_to_rest():
    episode, hindsight = walk(0, 6), Hindsight(SLOTS, judge, "future", 0.8)

    episode.observations[:, 0] = 0, 0, 1, 2, 2, 2, 2
    assert hindsight.eventful(as_rows(episode))["later"].tolist() == [2, 1, 0]
    episode.observations[:, 0] = 0
    assert len(hindsight.eventful(as_rows(episode))) == 0


class RandomGoals(gymnasium.Env):
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        seen, info = self.observation_space.sample(), {"effort": 1}
        goals = np.array([seen["achieved_goal"]]), np.array([seen["desired_goal"]])
        return seen, np.ravel(self.compute_reward(*goals, info))[0], False, False, info


def test_a_reward_that_needs_more_than_the_goals_is_refused():
    line = spaces.Box(0, 1, (1,))

    class Costly(RandomGoals):
        observation_space = spaces.Dict(observation=line, achieved_goal=line, desired_goal=line)

        def compute_reward(self, achieved, desired, info):
            return -info.get("effort", 0)

    with pytest.raises(InputError, match="a step paid -1, but compute_reward gives 0"):
        Problem(whole(Costly), "act", None, small(algo="dqn", hindsight="final"))


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(0, 1, (2, 2)),
        spaces.Discrete(4, start=2),
        spaces.MultiBinary(3),
        spaces.MultiDiscrete([2, 3], start=[1, 0]),
    ],
    ids=lambda space: type(space).__name__,
)
def test_an_environment_gets_goals_back_in_its_own_space(space):
    asked = []

    class Goals(RandomGoals):
        observation_space = spaces.Dict(
            observation=spaces.Box(0, 1, (7,)), achieved_goal=space, desired_goal=space
        )

        def compute_reward(self, achieved, desired, info):
            asked.append(desired)
            return np.ones(len(desired))

    space.seed(0)
    goals = np.array([space.sample() for _ in range(5)])
    flat = np.float32([spaces.flatten(space, goal) for goal in goals])
    problem = Problem(whole(Goals), "act", None, small(algo="dqn", hindsight="final"))

    rewards, ended = (ask(flat, flat) for ask in problem.hindsight.judge)

    assert np.array_equal(asked[-1], goals)
    assert (rewards.tolist(), ended.any()) == ([1] * 5, False)


@pytest.mark.parametrize("rewards_in_batches", [True, False])
def test_each_step_ends_by_its_own_goal_where_an_environment_takes_one_pair(rewards_in_batches):
    plane = spaces.Box(-9, 9, (2,))

    class Maze(RandomGoals):
        observation_space = spaces.Dict(observation=plane, achieved_goal=plane, desired_goal=plane)

        def compute_reward(self, achieved, desired, info):
            return 1.0 * (
                np.linalg.norm(achieved - desired, axis=-1 if rewards_in_batches else None) < 1
            )

        def compute_terminated(self, achieved, desired, info):
            return bool(np.linalg.norm(achieved - desired) < 1)

    problem = Problem(whole(Maze), "act", None, small(algo="dqn", hindsight="final"))
    achieved = np.float32([[0, 0.5], [5, 5], [0.5, 0]])

    rewards, ended = (ask(achieved, np.zeros_like(achieved)) for ask in problem.hindsight.judge)

    assert (rewards.tolist(), ended.tolist()) == ([1, 0, 1], [True, False, True])


def test_a_table_on_disk_holds_the_same_steps_and_leaves_no_file(tmp_path):
    episodes = [walk(number, 3 + number) for number in range(4)]

    replay = ReplayBuffer.on_disk(iter(episodes), tmp_path)

    assert (replay.held() == np.concatenate([as_rows(episode) for episode in episodes])).all()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("reward", ["procedure", "skill"])
def test_a_recorded_run_becomes_held_actions_and_then_a_paid_stop(align_bag, reward):
    run = next(Bag(align_bag).runs("align"))
    problem = Problem("pick_place", "align", None, small(algo="iql", horizon=5, reward=reward))

    observations, actions, rewards, terminated, success, _ = as_trajectory(run, problem)

    steps = len(run.actions) // 5
    assert actions[:, -1].tolist() == [-1] * steps + [1]
    assert problem.to_environment(actions[-2])[:-1] == pytest.approx(
        run.actions[-5:].mean(0), abs=1e-6
    )
    assert (observations[-3] == run.observations[-5]).all()
    assert (observations[-2] == run.next_observations[-1]).all()
    assert terminated and success
    paid = 1 if reward == "procedure" else run.rewards[-5 * steps :].sum()
    assert (rewards.sum(), rewards[-1]) == pytest.approx((paid, 1), abs=1e-3)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6))
def test_running_statistics_do_not_depend_on_the_batches(sizes):
    samples = torch.randn(sum(sizes), 3, generator=torch.Generator().manual_seed(0)) * 2 + 5
    standardize = RunningStandardize(3)

    for batch in samples.split(sizes):
        standardize.observe(batch)

    assert torch.allclose(standardize.mean, samples.mean(0), atol=1e-4)
    assert torch.allclose(standardize.variance, samples.var(0, correction=0), atol=1e-4)


def test_a_run_that_was_taken_over_gets_no_credit_for_the_success_that_followed(align_bag):
    run = next(Bag(align_bag).runs("align"))
    problem = Problem("pick_place", "align", None, small(algo="iql", reward="skill"))
    cut = TAKEN_OVER

    taken_over = replace(run, outcome=cut)
    lasted = replace(taken_over, result=replace(run.result, outcome=cut))

    assert run.result.success
    assert [as_trajectory(each, problem).success for each in (taken_over, lasted)] == [False, True]
