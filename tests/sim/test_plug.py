"""The task `plug`, its judge and its scripts."""

import math
from dataclasses import replace
from functools import cache

import mujoco
import numpy as np
import pytest

from skill_nodes import InputError, load_procedure, run
from skill_nodes.options.poses import compose, relative, rotation_between
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.profile import SHIPPED
from skill_nodes.robots.hardware.sensor_sections import CellSensors, WrenchSource
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.sim.plug import Plug
from skill_nodes.skills.motion import Constant
from skill_nodes.skills.plug.dimensions import DEPTH, REACH
from tests.hardware.bench import Bench

ARMS = ("sawyer", "jaco")


@cache
def world_of(robot):
    return load_procedure("plug", override={"imperfections": None}).make_world(robot)


def runtime_of(name, robot="sawyer", seat=None):
    """`plug` is run by its teacher."""
    procedure, world = load_procedure(name), world_of(robot)
    procedure.with_models({"seat": "teacher"} if name == "plug" else {})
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
    assert [each.name for each in result.skills] == ["pick", "approach", "seat", "release"]
    assert result.skills[2].ticks < 125
    assert 2 < result.metrics["peak_force"] < 20


def test_the_shipped_model_seats_it_by_sight_and_touch_alone():
    result = run("plug", episodes=2, runtime="local")

    assert result.success_rate == 1 and result.metrics["peak_force"].max < 20
    assert all(episode.skills[2].ticks < 150 for episode in result.episodes)
    load_procedure("plug").prepare(
        load_hardware(path=SHIPPED / "sawyer_plug.yaml").world_spec(), real=True
    )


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


def test_a_plug_that_is_rammed_onto_the_rim_slips_in_the_fingers_and_does_not_go_through():
    runtime = runtime_of("plug_search", seat=Constant([0, 0, 0.02, 0, 0, 0], seconds=0.6))
    runtime.procedure.skill("seat").subtask.action.max_force = 45
    runtime.procedure.prepare(runtime.world.spec)
    runtime.begin(0)
    play(runtime, until=lambda: len(runtime.episode.runs) == 2)
    before, sunk = runtime.observation, 0
    while len(runtime.episode.runs) < 3:
        runtime.step(runtime.act())
        contacts = runtime.world.data.contact
        sunk = max(sunk, -contacts.dist[contacts.dim == 3].min(initial=0))
    after = runtime.observation

    reach = [relative(seen["true_plug_pose"], seen["tool_pose"])[0][2] for seen in (before, after)]
    assert reach[0] - reach[1] > 0.002
    assert runtime.world.verdict().metrics["peak_force"] > 15
    assert 0 < sunk < 5e-4


def test_the_teacher_recovers_from_the_rim_into_which_the_plug_does_not_sink():
    runtime = runtime_of("plug")
    runtime.begin(0)
    play(runtime, until=lambda: len(runtime.episode.runs) == 2)
    down = np.array([0, 0, 0.003, 0])
    subtask = runtime.procedure.skill("seat").subtask
    for _ in range(150):
        runtime.act()
        runtime.step(subtask.command(down, runtime.observation))
    assert abs(tip_in_socket(runtime.observation)[2]) < 1e-4
    assert runtime.observation["tool_wrench"][2] < -5
    contacts = runtime.world.data.contact
    assert -contacts.dist[contacts.dim == 3].min() < Plug.clearance / 10

    play(runtime)

    assert runtime.finish().success


@pytest.mark.parametrize("robot", ARMS)
def test_the_blind_search_seats_it(robot):
    result = runtime_of("plug_search", robot).run(seed=1_000_030)

    assert result.success and result.skills[2].outcome.data == {"attempts": 1}
    assert result.metrics["peak_force"] < 25


def test_the_blind_search_gives_up_where_there_is_no_hole():
    procedure = load_procedure("plug_search", override={"task.position_error": 0.015})
    procedure.skill("seat").option.attempts = 1
    world = procedure.make_world("sawyer")
    procedure.prepare(world.spec)

    def miss(seed):
        seen = world.reset(seed)
        return relative(seen["socket_pose"], seen["true_socket_pose"])[0][1]

    result = LocalRuntime(procedure, world).run(max(range(30), key=miss))

    assert not result.success and "did not go in" in result.outcome.text


def bench_of_plug():
    cell = load_hardware("sawyer")
    objects = dict(zip(Plug.objects, cell.objects.values(), strict=True))
    sensors = CellSensors(tool_wrench=WrenchSource(topic="wrench", compensated=True))
    return Bench(replace(cell, objects=objects, sensors=sensors), task=Plug)


def test_through_the_bridge_the_fingers_do_not_overshoot_the_plug():
    bench, procedure = bench_of_plug(), load_procedure("plug_search")
    procedure.prepare(bench.spec, real=True)
    runtime = LocalRuntime(procedure, bench, realtime=True)
    runtime.begin(5000)

    seen = [runtime.step(runtime.act()) for _ in range(150) if runtime.outcome is None]

    assert runtime.outcome is None
    lowest = min(each["tool_pose"][2] for each in seen)
    assert lowest == pytest.approx(seen[0]["holder_pose"][2] + REACH, abs=0.002)


def test_the_stand_ins_tracker_is_wrong_too_and_only_the_blind_search_may_run_on_it():
    bench = bench_of_plug()
    simulated = world_of("sawyer").reset(0)

    bench.reset(0)
    tracked = np.mean([bench.step({})["socket_pose"][:3] for _ in range(20)], axis=0)

    assert math.dist(tracked, simulated["socket_pose"][:3]) < 0.0006
    assert math.dist(tracked, simulated["true_socket_pose"][:3]) > 0.002
    load_procedure("plug_search").prepare(bench.spec, real=True)
    peeking = load_procedure("plug_search")
    peeking.skill("seat").subtask.observe = ()
    with pytest.raises(InputError, match="privileged"):
        peeking.prepare(bench.spec, real=True)
