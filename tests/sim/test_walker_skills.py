"""How the shipped Walker2d skills see and act, and that their recipe fits them."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from skill_nodes import InputError, load_procedure
from skill_nodes.learning.reinforcement.config import PpoConfig
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.options import WorldSpec
from skill_nodes.sim import walker
from skill_nodes.skills.walker import Servos, curb_view, leg_points, servo_torques
from skill_nodes.worlds.gymnasium_world import GymnasiumWorld
from skill_nodes.worlds.task_batch import TaskBatch
from tests.sim.walker_training.drafts import DraftEnv
from tests.sim.walker_training.recipe import STAGES, train_in_stages
from tests.support import cli, cli_json
from tests.worlds.test_group import require_slots_as_alone


def scattered(count=32):
    """Walkers in random poses, from 3 m before a curb to 1 m past it."""
    task, rng = walker.Jump(count), np.random.default_rng(0)
    for slot in range(count):
        task.reset(slot, rng)
    task.qpos[:, 2:] = rng.uniform(-1.5, 0.5, (count, 7))
    curbs = task.sims.bind("mocap_pos")[:, 0, 0]
    task.x[:] = curbs - rng.uniform(-1, 3, count)
    joints = task.sims.bind("xanchor")
    task.sims.forward()
    return task, curbs, joints


def test_the_knees_and_heels_are_where_mujoco_has_them():
    task, _, joints = scattered()

    ahead, up, _ = leg_points(task.observe()["positions"])

    theirs = joints[:, [[4, 5], [7, 8]]]
    np.testing.assert_allclose(ahead[..., :2] + task.x[:, None, None], theirs[..., 0], atol=1e-9)
    np.testing.assert_allclose(up[..., :2], theirs[..., 2], atol=1e-9)


def test_the_view_of_a_curb_follows_the_torso_whichever_foot_trails():
    task, curbs, _ = scattered()

    marks = curb_view(task.observe())[:, 4:17]

    distances = (curbs - task.x).clip(max=2.4)
    seen = marks.any(1)
    assert seen.sum() > 20
    np.testing.assert_equal(marks.argmax(1)[seen], np.round((distances[seen] + 1.2) / 0.3))


def test_a_curb_out_of_sight_leaves_only_the_heels_and_a_row_stands_alone():
    seen = scattered()[0].observe()
    seen["obstacle"][0] = 5.1, 5.2

    views = curb_view(seen)

    assert not views[0, 4:].any()
    for index in range(2):
        np.testing.assert_allclose(curb_view({k: v[index] for k, v in seen.items()}), views[index])


def test_the_servos_bring_the_joints_of_a_falling_walker_to_their_targets():
    task = walker.Hurdle()
    task.reset(0, np.random.default_rng(0))
    task.height[0] = 20
    for _ in range(100):
        task.step(servo_torques(np.zeros(6), task.observe()))

    np.testing.assert_allclose(task.qpos[0, 3:], [-0.6, -0.7, 0] * 2, atol=0.02)


def test_the_servos_refuse_another_robot():
    with pytest.raises(InputError, match="drives the Walker2d tasks, not 'jaco'"):
        Servos().prepare(WorldSpec("jaco", 125, {}, {}))


def test_a_subclass_of_the_servos_is_not_given_batches_unasked():
    class Own(Servos):
        pass

    def takes_batches(space):
        procedure = load_procedure("walker_forward")
        procedure.skill("forward").subtask.action = space
        return (
            Problem(procedure, "forward", None, PpoConfig())
            .make_envs(1)
            .group.example.takes_batches
        )

    assert (takes_batches(Servos()), takes_batches(Own())) == (True, False)


def test_a_skill_that_lasts_to_a_successful_end_counts_as_a_success_and_can_be_cloned(
    tmp_path, no_export
):
    bag = tmp_path / "bag"
    assert "balance  1/1" in cli("run", "walker_balance", "--runtime", "local", "--record", bag).out

    words = "train", "walker_balance", "balance", "--algo", "bc", "--bags", bag, "--set=updates=1"

    assert cli_json(*words, "--out", tmp_path / "clone.onnx")["steps"] == 1000


def test_a_batch_of_drafts_follows_its_targets_as_one_draft_does():
    task, *_ = STAGES["forward"][0]
    require_slots_as_alone(partial(GymnasiumWorld, partial(DraftEnv, task)), TaskBatch)


def test_what_the_recipe_trains_fits_the_shipped_skill(tmp_path):
    task, _, settings = STAGES["jump"][0]
    brief = replace(settings, environments=4, rollout_steps=64, evaluation_episodes=1)
    train_in_stages("jump", [(task, 64e-6, brief)], tmp_path / "jump.onnx")

    figures = cli_json(
        "run", "walker_jump", "--use", f"jump={tmp_path}/jump.onnx", "--runtime", "local"
    )

    assert figures["episodes"][0]["skills"][0]["ticks"] > 0
