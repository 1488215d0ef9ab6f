"""Settings that follow the skill, the reward for progress, and the end of a solved run."""

import pytest
import torch

from skill_nodes import InputError
from skill_nodes.learning.common.config import LearningTask, resolve
from skill_nodes.learning.reinforcement.config import DdpgConfig, PpoConfig, SacConfig
from skill_nodes.learning.reinforcement.learners.optimizer import Optimizer
from skill_nodes.learning.reinforcement.shaping import ProgressReward, distances_of
from skill_nodes.learning.train import train
from skill_nodes.options import DistanceReward, SuccessReward
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.runtime.job import Job
from tests.learning.support import Slider, small, whole


def task_of(source, name, demonstrated=False, **subtask):
    procedure = load_procedure(source)
    vars(procedure.skill(name).subtask).update(subtask)
    return LearningTask(procedure, None, Job(procedure).skill_to_learn(name), demonstrated)


@pytest.fixture(scope="module")
def align():
    return task_of("pick_place", "align")


def test_an_arm_takes_few_long_steps_until_its_skill_is_solved(align):
    config = resolve(SacConfig(), align)

    assert (config.horizon, config.discount, config.shaping) == (15, 0.9, 1)
    assert (config.target_success, config.target_episodes) == (0.99, 200)


def test_steps_follow_the_length_of_a_skill_and_how_it_ends():
    brief = resolve(SacConfig(), task_of("pick_place", "align", max_steps=None, max_seconds=2))
    push = resolve(DdpgConfig(hindsight="future"), task_of("push", "push"))

    assert (brief.horizon, brief.discount) == (5, 0.9)
    assert (push.horizon, push.discount, push.shaping) == pytest.approx((6, 0.9625, 0), abs=1e-3)


def test_what_is_given_stands_and_the_rest_follows_it(align):
    budgeted = resolve(PpoConfig(horizon=1, steps=100_000), align)
    targeted = resolve(SacConfig(target_success=0.8), align)

    assert (budgeted.discount, budgeted.rollout_steps, budgeted.target_success) == (
        0.98,
        2048,
        None,
    )
    assert (targeted.target_success, targeted.target_episodes) == (0.8, 0)


def test_a_teacher_is_followed_tick_by_tick_with_no_shaping(align):
    config = resolve(SacConfig(), align._replace(demonstrated=True))

    assert (config.horizon, config.discount, config.shaping) == (1, 0.98, 0)


def test_an_environment_keeps_its_own_step_and_reward():
    config = resolve(SacConfig(), task_of(whole(Slider), "act", max_steps=100))

    assert (config.horizon, config.discount, config.shaping) == (1, 0.98, 0)
    assert (config.steps, config.target_success) == (100_000, None)


@pytest.mark.parametrize(
    ("reward", "distance"),
    [
        ([SuccessReward()], 5),
        ([DistanceReward("tool_pose", index=[2])], 5),
        ([DistanceReward("block_in_tool", to=[1, 4], index=[0, 1], weight=0.5)], 1),
    ],
    ids=["from the tool", "out of view", "of the reward"],
)
def test_the_distance_is_the_rewards_own_or_else_that_from_the_tool(reward, distance):
    (found,) = distances_of(task_of("pick_place", "align", reward=reward).skill)

    assert found(torch.tensor([[3.0, 4, 0, 1, 0, 0, 0, 1, 0]])).item() == distance


def test_no_path_earns_more_for_progress_than_the_straight_one(align):
    shaping = ProgressReward(align.skill, weight=0.5)
    path = torch.randn(50, 9, generator=torch.Generator().manual_seed(0))
    path[-1] = 0

    winding, straight = shaping(path[:-1], path[1:]).sum(), shaping(path[:1], path[-1:])

    assert winding.item() == pytest.approx(straight.item(), abs=1e-6)
    assert 0 < winding < 0.5
    assert not shaping(path, path).any()


def test_shaping_with_nothing_to_go_by_is_refused(out):
    with pytest.raises(InputError, match="no distance for shaping"):
        train(whole(Slider), "act", out, small(algo="sac", shaping=1.0))


@pytest.mark.parametrize(("every", "success"), [(1000, 1), (8, 21 / 24)])
def test_an_evaluation_goes_on_while_it_could_show_the_target(every, success, out, no_export):
    class Lucky(Slider):
        def reset(self, *, seed=None, options=None):
            Lucky.resets = self.number = getattr(Lucky, "resets", 0) + 1
            return super().reset(seed=seed)

        def step(self, action):
            return *super().step(action)[:-1], {"is_success": self.number % every > 0}

    config = small(
        algo="sac", steps=0, evaluation_episodes=4, target_episodes=40, target_success=0.95
    )

    figures = train(whole(Lucky), "act", out, config)

    assert figures["best_success"] == pytest.approx(success, abs=0.03)
    assert (Lucky.resets >= 40) == (success == 1)


def test_the_optimizer_is_torchs_adam_and_goes_on_from_its_state():
    ours, theirs = (torch.tensor([1.0, -2.0], requires_grad=True) for _ in range(2))
    optimizer, adam = Optimizer([ours], 0.1), torch.optim.Adam([theirs], 0.1)

    for step in range(6):
        if step == 3:
            optimizer.restore(adam.state_dict()["state"])
        optimizer(ours.pow(4).sum())
        adam.zero_grad()
        theirs.pow(4).sum().backward()
        adam.step()

    assert torch.allclose(ours, theirs)
