"""The task `plug`, its judge and its scripts."""

import math
from functools import cache

import mujoco
import numpy as np
import pytest

from skill_nodes import InputError, load_procedure
from skill_nodes.options.poses import compose, relative, rotation_between
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.sim.plug import Plug
from skill_nodes.skills.motion import Constant
from skill_nodes.skills.plug.dimensions import DEPTH

ARMS = ("sawyer", "jaco")


@cache
def world_of(robot):
    return load_procedure("plug").make_world(robot)


def runtime_of(name, robot="sawyer", seat=None):
    procedure, world = load_procedure(name), world_of(robot)
    procedure.skill("seat").option = seat or procedure.skill("seat").option
    procedure.prepare(world.spec)
    return LocalRuntime(procedure, world)


def play(runtime, until=lambda: False):
    while runtime.outcome is None and not until():
        runtime.step(runtime.act())


def tip_in_socket(observation):
    return relative(observation["true_plug_pose"], observation["true_socket_pose"])[0]


def test_the_reported_poses_are_as_wrong_as_the_settings_say():
    world, errors = world_of("sawyer"), []
    for seed in range(100):
        seen = world.reset(seed)
        socket, true = seen["socket_pose"], seen["true_socket_pose"]
        turn = math.hypot(*rotation_between(socket[3:], true[3:]))
        grasp = math.dist(seen["holder_pose"][:3], seen["true_plug_pose"][:3])
        errors.append((math.dist(socket[:3], true[:3]), turn, grasp))

    shares = np.max(errors, axis=0) / (0.005, math.radians(5), 0.002)
    assert shares.min() > 0.95 and shares.max() <= 1
    poses = {name: kind.privileged for name, kind in world.spec.types.items() if "pose" in name}
    assert [name for name in poses if not poses[name]] == [
        "tool_pose",
        "holder_pose",
        "socket_pose",
    ]
    with pytest.raises(InputError, match=r"clearance must be from 0 to 0\.003 m, not 0\.25"):
        Plug(clearance=0.25)


@pytest.mark.parametrize("robot", ARMS)
def test_the_true_poses_seat_it_quickly_and_gently(robot):
    result = runtime_of("plug", robot).run(seed=0)

    assert result.success
    assert [run.name for run in result.skills] == ["pick", "approach", "seat", "release"]
    assert result.skills[2].ticks < 125
    assert 2 < result.metrics["peak_force"] < 12


def test_the_judge_wants_a_plug_that_was_pushed_home_and_let_go():
    runtime = runtime_of("plug")
    world = runtime.world
    runtime.begin(0)
    play(runtime, until=lambda: len(runtime.episode.runs) == 3)
    assert tip_in_socket(runtime.observation)[2] == pytest.approx(DEPTH, abs=5e-5)
    assert not world.verdict().success
    play(runtime)
    assert world.verdict().success

    seated, socket = world.save(), runtime.observation["true_socket_pose"]
    for place in ((0, 0, DEPTH - 0.002), (0, 0, DEPTH + 0.002), (0.002, 0, DEPTH)):
        world.restore(seated)
        world.data.joint("plug").qpos = compose(socket, (*place, 1, 0, 0, 0))
        assert not world.verdict().success, place

    world.data.joint("plug").qpos = compose(
        world.reset(0)["true_socket_pose"], (0, 0, 0, 1, 0, 0, 0)
    )
    mujoco.mj_forward(world.model, world.data)
    fallen = [world.step({}) for _ in range(10)][-1]
    assert tip_in_socket(fallen)[2] == pytest.approx(DEPTH, abs=5e-5)
    assert not world.verdict().success


def test_a_plug_that_is_rammed_onto_the_rim_slips_in_the_fingers_and_does_not_sink_in():
    runtime = runtime_of("plug", seat=Constant([0, 0, 0.02, 0, 0, 0], seconds=0.6))
    runtime.procedure.skill("seat").subtask.action.max_force = 45
    runtime.procedure.prepare(runtime.world.spec)
    runtime.begin(0)
    play(runtime, until=lambda: len(runtime.episode.runs) == 2)
    before = runtime.observation
    play(runtime, until=lambda: len(runtime.episode.runs) == 3)
    after = runtime.observation

    reach = [relative(seen["true_plug_pose"], seen["tool_pose"])[0][2] for seen in (before, after)]
    assert reach[0] - reach[1] > 0.002
    assert runtime.world.verdict().metrics["peak_force"] > 15
    assert runtime.world.data.contact.dist[runtime.world.data.contact.dim == 3].min() > -5e-5
