from dataclasses import replace

import numpy as np
import pytest

from skill_nodes.procedures.loading import load_procedure
from skill_nodes.procedures.local import LocalRuntime
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.limits import Waypoint
from tests.hardware.bench import Bench

TURN = {"arm": np.array([0, 0, 0, 0, 0, 0, 1.0])}
AT_REST = 0.01
MODES = ["trajectory", "velocity"]


def bench_for(mode="trajectory", robot="sawyer", **settings):
    hardware = load_hardware(robot)
    if mode == "velocity":
        arm, gripper = replace(hardware.arm, mode=mode), replace(hardware.gripper, mode="position")
        hardware = replace(hardware, arm=arm, gripper=gripper)
    bench = Bench(hardware, **settings)
    bench.reset(0)
    return bench


def turning(mode="trajectory"):
    bench = bench_for(mode)
    bench.run(TURN, ticks=20)
    assert bench.speed == pytest.approx(1, abs=0.2)
    return bench


@pytest.mark.parametrize(
    ("mode", "robot"), [("trajectory", "sawyer"), ("velocity", "sawyer"), ("trajectory", "jaco")]
)
def test_pick_place_runs_unchanged_with_delay_and_noise(mode, robot):
    bench, procedure = bench_for(mode, robot), load_procedure("pick_place")
    procedure.prepare(bench.spec)

    assert LocalRuntime(procedure, bench).run(seed=3).success


@pytest.mark.parametrize(("mode", "speed"), [("trajectory", 0), ("velocity", 1)])
def test_only_trajectories_stop_an_arm_that_hears_no_more(mode, speed):
    bench = turning(mode)

    bench.coast(0.3)
    assert bench.speed == pytest.approx(speed, abs=0.02)

    # A bridge that is told to end after such a stall must still see that it has to brake.
    bench.coast(0.2)
    assert bench.arm.idle == (speed == 0)


@pytest.mark.parametrize("mode", MODES)
def test_stale_sensors_stop_the_arm_until_they_return(mode):
    bench = turning(mode)

    bench.mute = True
    bench.run(TURN, ticks=20)
    assert "stale" in bench.arm.hindrance
    assert bench.speed < AT_REST

    bench.mute = False
    bench.run({}, ticks=5)
    assert bench.arm.hindrance is None


def test_a_stop_brakes_at_once_and_the_gripper_keeps_its_grip():
    bench = turning()
    bench.run({**TURN, "gripper": np.ones(1)}, ticks=1)

    bench.arm.latch = "stop"
    bench.step({**TURN, "gripper": np.zeros(1)})
    assert bench.arm.motion.at(0.02).velocity[-1] == pytest.approx(1 - 12 * 0.02)

    observation = bench.run({**TURN, "gripper": np.zeros(1)}, ticks=30)
    assert bench.speed < AT_REST
    assert observation["gripper_position"] > 0.9


def test_an_arm_that_does_not_follow_latches_a_stop_and_does_not_catch_up():
    bench = bench_for()
    start = bench.world.data.qpos[6]

    bench.deaf = True
    for _ in range(20):
        bench.step(TURN)
        bench.deaf = bench.arm.latch is None
    bench.run(TURN, ticks=10)

    assert "right_j6 strayed" in bench.arm.latch
    assert bench.speed < AT_REST
    assert bench.world.data.qpos[6] == pytest.approx(start, abs=0.02)


def test_an_idle_arm_is_left_to_other_programs_and_taken_up_where_it_is():
    bench = turning()
    bench.run({}, ticks=20)
    bench.sent.clear()
    elsewhere = bench.world.data.qpos[:7] + 0.2
    bench.stand_in.follow("arm", bench.hardware.arm.joints, [Waypoint(0.4, elsewhere, np.zeros(7))])

    bench.run({}, ticks=30)
    bench.arm.reset(0)
    assert not bench.sent

    bench.run({"arm": np.zeros(7)}, ticks=10)
    assert bench.arm.hindrance is None
    np.testing.assert_allclose(bench.world.data.qpos[:7], elsewhere, atol=0.002)


def test_a_stalled_bridge_goes_on_from_where_the_trajectory_ended():
    bench = turning()
    bench.coast(0.2)

    speeds = [(bench.step(TURN), bench.world.data.qvel[6])[1] for _ in range(15)]

    assert bench.arm.hindrance is None
    assert -0.05 < min(speeds) < max(speeds) < 1.25


@pytest.mark.parametrize("mode", MODES)
def test_the_physical_tool_stays_in_the_workspace(mode):
    bench, least = bench_for(mode), 1.0

    for _ in range(60):
        bench.step({"arm": np.array([-1.7, 0, 0, 0, 0, 0, 0])})
        least = min(least, bench.world.data.site("tool").xpos[0])

    assert least == pytest.approx(0.25, abs=0.005)


@pytest.mark.parametrize("mode", MODES)
def test_a_dry_run_computes_but_sends_nothing(mode):
    bench = bench_for(mode, dry_run=True)

    bench.run({**TURN, "gripper": np.ones(1)}, ticks=30)

    assert bench.arm.motion.at(0).velocity == pytest.approx(TURN["arm"])
    assert bench.arm.hindrance is None
    assert not bench.sent


@pytest.mark.parametrize(
    ("joints", "times", "velocity", "reason"),
    [(6, [0.1], 0, "joints"), (7, [], 0, "points"), (7, [1, 1], 0, "rising"), (7, [1], 1, "rest")],
)
def test_the_stand_in_refuses_what_ros2_control_refuses(joints, times, velocity, reason):
    bench = bench_for()
    points = [Waypoint(time, np.zeros(joints), np.full(joints, velocity)) for time in times]

    with pytest.raises(ValueError, match=reason):
        bench.stand_in.follow("arm", bench.hardware.arm.joints[:joints], points)
