import math
import threading

import numpy as np
import pytest

from skill_nodes import InputError
from skill_nodes import options as o
from skill_nodes.options.chunks import ChunkModel
from tests.toys import Planner, run, runtime_for, skill, story


def played(option, chunks=None, wrap=lambda planner: planner):
    steps = []
    reward = [o.ObservedReward("x")]
    run(wrap(skill("plan", option, chunks=chunks, observers=[steps.append], reward=reward)))
    return steps, [round(float(step.action[0]), 6) for step in steps]


def test_each_step_of_a_chunk_keeps_its_own_observation_reward_and_ending():
    planner = Planner(steps=6)

    steps, actions = played(planner)

    assert (planner.asked, actions) == ([0, 4], [0, 0.01, 0.02, 0.03, 0.1, 0.11])
    assert [step.reward for step in steps] == pytest.approx(np.cumsum(actions))
    assert [step.terminated for step in steps] == [False] * 5 + [True]


def test_the_policy_is_asked_again_after_k_actions():
    planner = Planner(steps=5)

    assert played(planner, o.Chunking(replan_after=2))[1] == [0, 0.01, 0.1, 0.11, 0.2]


class Procrastinator(Planner, ChunkModel):
    chunking = o.Chunking(replan_after=2)

    def act(self, observation):
        return [[-1], [-1], [1], [1]]


def test_a_model_makes_the_switch_that_it_plans_unless_the_skill_says_how_to_play():
    assert played(Procrastinator(steps=5))[1] == [-1, -1, 1, 1, -1]
    assert played(Procrastinator(steps=5), o.Chunking(replan_after=2))[1] == [-1] * 5


@pytest.mark.parametrize(
    ("planner", "wrap"),
    [
        (Planner(steps=2), lambda phase: o.Repeat(phase, 2)),
        (Planner(), lambda phase: o.Retry(o.Timeout(phase, 2), 2)),
    ],
    ids=["termination", "preemption"],
)
def test_an_ending_empties_the_queue(planner, wrap):
    assert played(planner, wrap=wrap)[1] == [0, 0.01, 0.1, 0.11]


def test_ensembling_averages_the_chunks_that_cover_a_step():
    _, actions = played(Planner(steps=5), o.Chunking(ensemble=math.log(2)))

    assert actions[1] == pytest.approx((0.01 + 0.1 / 2) / 1.5)
    assert actions[4] == pytest.approx((0.13 + 0.22 / 2 + 0.31 / 4 + 0.4 / 8) / 1.875, abs=1e-6)


def test_a_chunk_can_carry_its_own_stop():
    class Stopping(Planner):
        def act(self, observation):
            return o.Chunk(super().act(observation), termination=[0, 0, 1, 1])

    assert story(run(skill("plan", Stopping()))) == [("plan", "succeeded", 2)]


@pytest.mark.parametrize(
    ("chunk", "expected"), [(np.zeros(4), "shape"), (np.full((4, 1), np.nan), "NaN")]
)
def test_a_bad_chunk_names_the_skill(chunk, expected):
    class Broken(Planner):
        def act(self, observation):
            return chunk

    with pytest.raises(InputError, match=f"skill 'plan': its chunk .*{expected}"):
        run(skill("plan", Broken()))


def test_in_real_time_actions_flow_while_the_next_chunk_is_computed():
    class Gated(Planner):
        """Its second chunk is not done until three more actions have been played."""

        def act(self, observation):
            if len(self.asked) == 1:
                assert gate.wait(timeout=20)
            return super().act(observation)

    gate, planner = threading.Event(), Gated(steps=6)
    plan = skill("plan", planner, chunks=o.Chunking(replan_after=1))
    runtime = runtime_for(plan, realtime=True)
    runtime.begin(seed=0)
    for _ in range(3):
        runtime.step(plan.act())
    assert len(planner.asked) == 1

    gate.set()
    assert story(runtime.finish()) == [("plan", "succeeded", 6)]


def test_a_batch_keeps_a_queue_per_environment():
    asked = []

    def policy(observations):
        asked.append(observations[:, 0].tolist())
        return observations[:, None, :] + np.arange(3)[None, :, None] / 10

    chunked = o.ChunkedPolicy(policy)
    endings = [False, [False, True], False, False]

    actions = [chunked([[tick], [10 + tick]], ended) for tick, ended in enumerate(endings)]

    assert np.squeeze(actions).T.tolist() == [[0, 0.1, 0.2, 3], [10, 11, 11.1, 11.2]]
    assert asked == [[0, 10], [11], [3]]
