from contextlib import closing
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

from skill_nodes import InputError, make_vector_env
from skill_nodes.options import Cartesian, Status
from skill_nodes.options.outcome import Cause
from skill_nodes.robots.force.limit import ForceGuard, ForceLimit
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.live_sensors import LiveSensors
from tests.touch.support import (
    bridged,
    feeling_cell,
    moving,
    physics,
    procedure_of,
    run_in,
    simulated,
    text_of,
)

BOTH = pytest.mark.parametrize("make", [simulated, bridged])
RAM = moving("ram", -0.05, 2)


def by_velocity(**settings):
    return bridged(mode="velocity", **settings)


def causes(result):
    return [(run.name, run.outcome.cause) for run in result.skills]


@pytest.mark.parametrize("make", [simulated, bridged, by_velocity])
def test_driving_into_the_table_fails_the_skill_and_a_fallback_backs_away(make):
    world = make(gap=0.005)

    result = run_in(world, RAM, moving("up", 0.05, 0.5), flow="{fallback: [ram, up]}")

    failure = result.skills[0].outcome
    assert (failure.status, failure.truncated) == (Status.FAILED, False)
    assert "over the limit of 50 N" in failure.text
    assert causes(result) == [("ram", Cause.FORCE_LIMIT), ("up", Cause.NONE)]
    assert result.outcome.succeeded
    assert physics(world).forces[-1] == 0


def test_a_stopped_arm_may_hold_still_but_not_press_further():
    bench = bridged(limit=ForceLimit(reaction="stop"), gap=0.005)
    skills = RAM, moving("rest", 0, 0.8), moving("again", -0.001, 1)
    flow = "{sequence: [{fallback: [ram, rest]}, {retry: {do: again, attempts: 20}}]}"

    result = run_in(bench, *skills, flow=flow)

    assert causes(result)[1:] == [("rest", Cause.NONE)] + [("again", Cause.FORCE_LIMIT)] * 20
    assert "may only back away" in result.outcome.text
    assert bench.arm.overloaded
    assert 50 < bench.world.forces[-1] < bench.world.forces[-80] + 0.5


@pytest.mark.parametrize("robot", ["sawyer", "jaco"])
def test_a_yielding_arm_unloads_itself_and_then_rests(robot):
    bench = bridged(robot, gap=0.005)
    run_in(bench, RAM)
    touched = bench.world.position

    bench.run({}, ticks=50)

    assert bench.world.forces[-1] < 5
    assert np.linalg.norm(bench.world.position - touched) < 0.01
    assert bench.arm.stream.idle or bench.speed < 0.01


def wrong_sign():
    receive = LiveSensors.receive_wrench

    def flipped(sensors, frame, values, envelope):
        receive(sensors, frame, [-value for value in values], envelope)

    return patch.object(LiveSensors, "receive_wrench", flipped)


def test_a_sensor_of_the_wrong_sign_does_not_let_a_retry_press_on():
    bench, press = bridged(), moving("press", -0.002, 4, "compliant")

    with wrong_sign():
        outcome = run_in(bench, press, flow="{retry: {do: press, attempts: 20}}").outcome
        bench.run({}, ticks=10)

    assert "the sign of its `scale`" in outcome.text
    assert max(bench.world.forces) < 90


def test_a_sensor_of_the_wrong_sign_does_not_make_the_arm_yield_into_the_table():
    bench = bridged(gap=0.005)

    with wrong_sign():
        assert run_in(bench, RAM).outcome.cause is Cause.FORCE_LIMIT
        bench.run({}, ticks=10)
        braked = bench.stand_in.setpoint.position
        bench.run({}, ticks=20)

    assert bench.stand_in.setpoint.position == pytest.approx(braked)


def test_a_latched_stop_ends_the_yielding():
    bench = bridged(gap=0.005)
    run_in(bench, RAM)

    bench.arm.stop("by hand")
    bench.run({}, ticks=15)
    bench.arm.reset_stop()
    bench.run({}, ticks=15)

    assert bench.world.forces[-1] > 50


def test_a_bridge_that_shuts_down_ends_the_yielding():
    bench = bridged(gap=0.005)
    run_in(bench, RAM)

    bench.arm.stop_yielding()
    bench.run({}, ticks=30)

    assert bench.arm.stream.idle
    assert bench.world.forces[-1] > 50


def test_a_yielding_arm_stays_in_the_workspace():
    limits = feeling_cell().limits
    ceiling = replace(limits.workspace, high=(1, 1, 0.12))
    bench = bridged(gap=0.1, limits=replace(limits, workspace=ceiling), limit=ForceLimit(force=20))
    still, start = {"arm": np.zeros(7)}, bench.reset(0)["tool_pose"][2]

    bench.world.push((0, 0, 25, 0, 0, 0))
    bench.run(still, ticks=5)
    bench.run({}, ticks=90)

    assert start + 0.002 < bench.world.position[2] < 0.122  # The push bends the arm by 1 mm.


def test_a_load_that_never_eases_moves_a_yielding_arm_only_so_far():
    guard = ForceGuard(ForceLimit(reaction="yield"), 0.02)
    travel = 0.0

    for _ in range(300):
        guard.feel((0, 0, 400, 0, 0, 0), driven=True)
        travel += 0.02 * guard.retreat(1)[2] if guard.yielding else 0

    assert travel == pytest.approx(0.03, abs=0.0011)


def test_an_idle_arm_does_not_yield_and_a_growing_load_trips_again():
    guard = ForceGuard(ForceLimit(reaction="yield"), 0.02)
    loads = [60, 90] + [90] * 30 + [100, 105]

    trips = [guard.feel((load, 0, 0, 0, 0, 0), driven=False) for load in loads]

    assert np.flatnonzero(trips).tolist() == [0, len(loads) - 1]
    assert not guard.yielding


@BOTH
def test_a_torque_trips_it_and_a_tare_does_not_hide_the_load(make):
    world, space = make(limit=ForceLimit(torque=1), gap=0.1), Cartesian()
    space.prepare(world.spec)
    seen, trips = world.reset(0), []

    for torque in np.linspace(0, 1.5, 25):
        physics(world).push((0, 0, 0, 0, 0, torque))
        seen = world.step({**space.command(np.zeros(6), seen), "tare": np.ones(1)})
        trips += [world.trip] if world.trip else []

    assert abs(seen["tool_wrench"][5]) < 0.3
    assert "N m, over the limit of 1 N m" in trips[0].text


def test_only_the_skill_that_drives_the_arm_fails():
    grip = "grip: {option: {constant: {action: [0], seconds: 0.5}}, action: {actuators: gripper}}"
    flow = "{concurrent: [grip, {fallback: [ram, up]}]}"

    result = run_in(simulated(), RAM, moving("up", 0.05, 0.1), grip, flow=flow)

    assert result.outcome.succeeded
    assert [run.outcome.succeeded for run in result.skills] == [False, True, True]


def test_a_trip_terminates_its_own_environment_alone(tmp_path):
    path = tmp_path / "ram.yaml"
    path.write_text(text_of(moving("ram", 0, 5), top="force_limit: {force: 20}"))
    actions = np.array([[0, 0, -0.3, 0, 0, 0], [0] * 6], np.float32)

    with closing(make_vector_env(str(path), "ram", num_envs=2)) as envs:
        envs.reset(seed=0)
        while not np.any(ends := envs.step(actions)[2:4]):
            pass

    assert np.array_equal(ends, [[True, False], [False, False]])


def test_a_procedure_can_only_lower_the_limit_of_a_cell():
    cell = feeling_cell(force_limit=ForceLimit(force=30, torque=8))

    limited = cell.limited_by(ForceLimit(force=80, torque=2, reaction="stop"))

    assert limited.force_limit == ForceLimit(force=30, torque=2, reaction="stop")
    assert feeling_cell().limited_by(ForceLimit(force=80)).force_limit == ForceLimit()


@pytest.mark.parametrize(
    ("limit", "complaint"),
    [
        ("{force: 50000}", "limit on force must be above 0 and at most 2000 N, not 50000"),
        ("{torque: 0}", "limit on torque must be above 0"),
        ("{reaction: bounce}", "unknown value 'bounce'"),
    ],
)
def test_a_wrong_limit_is_named(limit, complaint):
    with pytest.raises(InputError, match=complaint):
        procedure_of(RAM, top=f"force_limit: {limit}")


def test_a_limit_is_refused_where_nothing_could_keep_it():
    blind = load_hardware()

    with pytest.raises(InputError, match="needs a `tool_wrench`"):
        replace(blind, force_limit=ForceLimit())
    with pytest.raises(InputError, match="needs 'tool_wrench'"):
        procedure_of(RAM, top="force_limit: {}").prepare(blind.world_spec(), real=True)
    with pytest.raises(InputError, match="`force_limit` needs an arm"):
        procedure_of(RAM, top="force_limit: {}\nenvironment: Pendulum-v1")
