import math

import mujoco
import numpy as np
import pytest

from skill_nodes.options import Cartesian, Timeout
from skill_nodes.runtime.job import Job, JobRunner
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.skills.motion import Constant

ROBOTS = ["sawyer", "jaco"]


@pytest.fixture(params=ROBOTS)
def runner(request):
    return JobRunner(Job("pick_place", request.param))


def test_the_script_places_the_block_by_contact_alone(runner):
    results = [runner.run(seed)[0] for seed in range(10)]

    assert all(result.success for result in results)
    assert [run.name for run in results[0].skills] == ["approach", "align", "grasp", "place"]
    assert int(mujoco.mjtEq.mjEQ_WELD) not in runner.world.model.eq_type.tolist()


def test_the_other_skills_do_not_do_the_work_of_align(runner):
    runner.procedure.skill("align").use(Constant(steps=1))

    assert not any(runner.run(seed)[0].success for seed in range(10))


def test_a_block_that_is_still_held_on_the_target_is_no_success(runner):
    runtime = LocalRuntime(runner.procedure, runner.world)
    data, verdicts = runner.world.data, []
    runtime.begin(seed=1)
    while runtime.outcome is None:
        observation = runtime.step(runner.procedure.root.act())
        on_target = math.dist(data.body("block").xpos, data.body("target").xpos) < 0.026
        if on_target and data.ctrl[-1] == 1 and observation["gripper_position"][0] > 0.3:
            verdicts.append(runner.world.verdict().success)

    assert verdicts
    assert not any(verdicts)
    assert runner.world.verdict().success


def test_an_episode_depends_on_its_seed_alone(runner):
    first = runner.run(3)[0].final_qpos

    assert runner.run(4)[0].final_qpos != first
    assert runner.run(3)[0].final_qpos == first


def test_an_unfinished_procedure_is_no_success(runner):
    runner.procedure.root = Timeout(runner.procedure.root, ticks=120)

    result = LocalRuntime(runner.procedure, runner.world).run(0)

    assert (result.success, result.ticks, result.outcome.truncated) == (False, 120, True)


@pytest.mark.parametrize("axis", range(3))
def test_the_tool_moves_at_the_cartesian_velocity_asked_for(runner, axis):
    world, space = runner.world, Cartesian()
    space.prepare(world.spec)
    twist = 0.05 * np.eye(6)[axis]
    start = observation = world.reset(0)
    for _ in range(50):
        observation = world.step(space.command(twist, observation))

    moved = observation["tool_pose"][:3] - start["tool_pose"][:3]
    assert moved == pytest.approx(twist[:3], abs=0.006)


def test_an_arm_without_a_command_stops_and_does_not_sag(runner):
    world = runner.world
    world.reset(0)
    for _ in range(10):
        world.step({"arm": np.full(len(world.spec.joint_limits), 0.2)})
    for _ in range(10):
        stopped = world.step({})
    for _ in range(100):
        later = world.step({})

    assert later["joint_positions"] == pytest.approx(stopped["joint_positions"], abs=2e-3)
