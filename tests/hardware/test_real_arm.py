import math
from dataclasses import replace

import numpy as np
import pytest

from skill_nodes.errors import FaultError
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.clocks import Envelope
from skill_nodes.robots.hardware.limits import Waypoint
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.worlds.physics_options import PHYSICS_STEP
from skill_nodes.worlds.stand_in import Flaws
from tests.hardware.bench import Bench
from tests.robots.test_hardware_profile import SAWYER

WRIST = np.array([0, 0, 0, 0, 0, 0, 1.0])
TURN = {"arm": WRIST}
WRIST_ACCELERATION = 12
AT_REST = 0.01
MODES = ["trajectory", "velocity"]


def bench_for(mode="trajectory", robot="sawyer", limits=None, **settings):
    hardware = load_hardware(robot)
    hardware = replace(hardware, limits=replace(hardware.limits, **(limits or {})))
    if mode == "velocity":
        hardware = replace(hardware, arm=replace(hardware.arm, mode=mode, timeout=0.1))
    bench = Bench(hardware, **settings)
    bench.reset(0)
    return bench


def turning(mode="trajectory", **settings):
    bench = bench_for(mode, **settings)
    bench.run(TURN, ticks=20)
    assert bench.speed == pytest.approx(1, abs=0.2)
    return bench


def commanded_speeds(bench, joint=-1):
    return np.diff(np.array(bench.setpoints)[:, joint]) / PHYSICS_STEP


def assert_smooth(bench):
    accelerations = np.diff(commanded_speeds(bench)) / PHYSICS_STEP
    assert np.abs(accelerations).max() < 1.05 * WRIST_ACCELERATION


@pytest.mark.parametrize(
    ("mode", "robot"), [("trajectory", "sawyer"), ("velocity", "sawyer"), ("trajectory", "jaco")]
)
def test_pick_place_runs_unchanged_with_delay_and_noise(mode, robot):
    bench, procedure = bench_for(mode, robot), load_procedure("pick_place")
    procedure.prepare(bench.spec)

    assert LocalRuntime(procedure, bench).run(seed=3).success


def test_restarting_from_the_measured_state_makes_the_stand_in_swing_as_ros2_control_does():
    bench = bench_for()
    position = bench.world.data.qpos[:7].copy()

    for _ in range(50):
        position = position + 0.02 * WRIST / 2
        cruise = Waypoint(0.06, position + 0.06 * WRIST / 2, WRIST / 2)
        bench.follow([cruise, cruise.then(0.05, 0 * WRIST)], start=0.0)
        bench.coast(0.02)

    assert commanded_speeds(bench).min() < -1


@pytest.mark.parametrize(
    "settings",
    [
        {"flaws": Flaws(delay=0)},
        {"flaws": Flaws(delay=0.04)},
        {"flaws": Flaws(lag=0.04)},
        {"tells_state": False, "flaws": Flaws(joint_noise=0)},
        {"offset": 0.0},
        {"offset": 1.8e9 - 7200, "pace": 1.0001},
    ],
    ids=["ideal", "delay", "lag", "no state", "simulated time", "another clock"],
)
def test_the_controller_is_led_smoothly_to_speed_and_back_to_rest(settings):
    bench = turning(**settings)
    bench.run(TURN, ticks=20)
    steady = commanded_speeds(bench)[-80:]
    bench.run({}, ticks=25)

    assert steady == pytest.approx(1, abs=0.01)
    assert_smooth(bench)
    assert bench.arm.stream.idle
    assert bench.arm.hindrance is None


@pytest.mark.parametrize("step", [-3600, 3600])
def test_a_clock_that_is_set_while_the_arm_moves_does_not_throw_it(step):
    bench = turning(flaws=Flaws(jitter=0))
    bench.coast(0.01)

    bench.offset += step
    bench.run(TURN, ticks=20)

    assert commanded_speeds(bench)[-100:].min() >= 0
    assert commanded_speeds(bench).max() < 1.1


@pytest.mark.parametrize("scaling", [0.1, 0.4, 0.8])
def test_speed_scaling_slows_the_arm_and_no_more(scaling):
    bench = bench_for(flaws=Flaws(speed_scaling=scaling))

    bench.run(TURN, ticks=100)

    assert commanded_speeds(bench)[-100:] == pytest.approx(scaling, rel=0.05)
    assert bench.arm.hindrance is None


def test_a_paused_controller_ends_the_motion_for_good():
    bench = turning()

    bench.stand_in.speed_scaling = 0.0
    bench.run(TURN, ticks=30)
    assert "speed scaling is 0" in bench.arm.hindrance
    paused_at = bench.world.data.qpos[6]

    bench.stand_in.speed_scaling = 1.0
    bench.run({}, ticks=30)
    assert bench.arm.hindrance is None
    assert bench.world.data.qpos[6] == pytest.approx(paused_at, abs=0.05)


@pytest.mark.parametrize("tells_state", [True, False])
def test_a_joint_that_wraps_is_followed_through_the_wrap(tells_state):
    bench = bench_for(robot="jaco", wraps=True, tells_state=tells_state)
    start = bench.world.data.qpos[0]
    assert start > math.pi

    seen = [bench.step({"arm": np.array([-0.3, 0, 0, 0, 0, 0])}) for _ in range(75)]

    angles = [observation["joint_positions"][0] for observation in seen]
    assert angles[0] == pytest.approx(start, abs=0.01)
    assert angles[-1] == pytest.approx(bench.world.data.qpos[0], abs=0.02)
    assert angles[-1] < math.pi
    assert np.abs(commanded_speeds(bench, joint=0)).max() < 0.35
    assert bench.arm.hindrance is None


@pytest.mark.parametrize("mode", MODES)
def test_an_arm_that_hears_no_more_stops(mode):
    bench = turning(mode)

    bench.coast(0.25)

    assert bench.speed < 2 * AT_REST


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("flaws", [Flaws(delay=0), Flaws(delay=0.08), Flaws(lag=0.15)])
@pytest.mark.parametrize("killed", [False, True])
def test_a_range_holds_whatever_the_lag(mode, flaws, killed):
    bench = bench_for(mode, limits={"range": {"right_j6": (-3, -1.5)}}, flaws=flaws)
    angles = []

    for _ in range(80):
        bench.step(TURN)
        angles.append(bench.world.data.qpos[6])
        if killed and bench.arm.stream.motion.held_back_by:
            break
    bench.coast(1)

    assert max(*angles, bench.world.data.qpos[6]) < -1.5 + 0.005
    assert bench.world.data.qpos[6] > -1.6
    assert bench.arm.hindrance is None


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("delay", [0.01, 0.06])
def test_the_lag_is_measured(mode, delay):
    bench = turning(mode, flaws=Flaws(delay=delay))

    # The drives, the link and the wait for a tick add a little.
    assert 2 * delay - 1e-9 <= bench.arm.stream.lag() < 2 * delay + 0.05


@pytest.mark.parametrize("mode", MODES)
def test_stale_sensors_stop_the_arm_until_they_return(mode):
    bench = turning(mode)

    bench.mute = True
    bench.run(TURN, ticks=20)
    assert "stale" in bench.arm.hindrance
    assert bench.speed < AT_REST

    bench.mute = False
    bench.run({}, ticks=60)
    assert bench.arm.hindrance is None


def test_the_arm_does_not_jump_when_a_broken_link_returns():
    bench = turning()

    bench.mute = bench.deaf = True
    bench.run(TURN, ticks=8)
    bench.mute = bench.deaf = False
    bench.run(TURN, ticks=50)

    assert bench.speed == pytest.approx(1, abs=0.2)
    assert_smooth(bench)


def test_a_stop_brakes_at_once_and_the_gripper_keeps_its_grip():
    bench = turning()
    bench.run({**TURN, "gripper": np.ones(1)}, ticks=1)

    bench.arm.stop("stop")
    bench.step({**TURN, "gripper": np.zeros(1)})
    assert bench.arm.stream.motion.at(0.02).velocity[-1] == pytest.approx(1 - 12 * 0.02)

    observation = bench.run({**TURN, "gripper": np.zeros(1)}, ticks=30)
    assert bench.speed < AT_REST
    assert observation["gripper_position"] > 0.9


@pytest.mark.parametrize("mode", MODES)
def test_an_arm_that_does_not_follow_latches_a_stop_and_does_not_catch_up(mode):
    bench = bench_for(mode)
    start = bench.world.data.qpos[6]

    bench.deaf = True
    for _ in range(25):
        bench.step(TURN)
        bench.deaf = bench.arm.stopped is None
    bench.run(TURN, ticks=10)

    assert "right_j6 strayed" in bench.arm.stopped
    assert bench.speed < AT_REST
    assert bench.world.data.qpos[6] == pytest.approx(start, abs=0.04)


@pytest.mark.parametrize("mode", MODES)
def test_an_arm_that_does_not_follow_a_slow_command_is_noticed_too(mode):
    bench = bench_for(mode, deaf=True)

    bench.run({"arm": WRIST / 10}, ticks=100)

    assert "right_j6 strayed" in bench.arm.stopped


def test_a_pause_holds_the_arm_where_it_was_sent_and_not_where_a_second_source_says():
    bench = turning()
    bench.stand_in.speed_scaling, paused_at = 0.0, bench.world.data.qpos[:7].copy()
    bench.coast(0.02)
    bench.update(in_use=True)
    stamp = bench.stand_in.now + 0.001
    false = Envelope("joint_states", stamp, stamp, bench.now)
    bench.sensors.receive_joints(bench.hardware.arm.joints, paused_at + 1, [], false)

    bench.arm.sense()
    bench.arm.step(TURN)
    bench.stand_in.speed_scaling = 1.0
    bench.run({}, ticks=30)

    np.testing.assert_allclose(bench.world.data.qpos[:7], paused_at, atol=0.06)


def test_an_arm_that_stands_away_from_its_controllers_setpoint_is_not_sent_there():
    bench = bench_for()
    stand_in = bench.stand_in
    stand_in.follow(
        "arm",
        bench.hardware.arm.joints,
        [Waypoint(0, stand_in.setpoint.position + WRIST, 0 * WRIST)],
    )
    bench.coast(0.02)

    bench.step(TURN)

    assert "right_j6 stands 1.00 rad from its controller's setpoint" in bench.arm.hindrance
    assert not bench.sent


@pytest.mark.parametrize("tells_state", [True, False])
def test_an_idle_arm_is_left_to_other_programs_and_taken_up_where_it_rests(tells_state):
    bench = turning(tells_state=tells_state)
    bench.run({}, ticks=20)
    bench.sent.clear()
    elsewhere = bench.world.data.qpos[:7] + 0.2
    bench.stand_in.follow("arm", bench.hardware.arm.joints, [Waypoint(0.4, elsewhere, np.zeros(7))])

    hindrances = []
    for _ in range(40):
        bench.coast(0.02)
        bench.arm.sense(in_use=False)
        bench.arm.step({})
        hindrances.append(bench.arm.hindrance)
    assert "moving the arm" in hindrances[10]
    assert not bench.sent

    bench.run({"arm": np.zeros(7)}, ticks=10)
    assert bench.arm.hindrance is None
    np.testing.assert_allclose(bench.world.data.qpos[:7], elsewhere, atol=0.002)


def test_velocity_ticks_that_bunch_keep_the_acceleration():
    bench = bench_for("velocity")
    bench.step(TURN)

    bench.coast(0.01)
    bench.arm.step(TURN)
    bench.arm.step(TURN)

    velocity = bench.arm.stream.motion.waypoints[0].velocity[-1]
    assert velocity == pytest.approx(0.03 * WRIST_ACCELERATION)


@pytest.mark.parametrize("mode", MODES)
def test_the_arm_is_left_to_a_rival_at_once(mode):
    bench = turning(mode)
    bench.sent.clear()

    bench.rival_is = "servo commands it"
    bench.run(TURN, ticks=20)

    assert bench.arm.hindrance == "servo commands it"
    assert not bench.sent
    assert bench.speed < AT_REST


@pytest.mark.parametrize("stall", [0.02, 0.06, 0.2, 1])
def test_a_stalled_bridge_goes_on_from_where_the_controller_is(stall):
    bench = turning()

    bench.coast(stall)
    bench.run(TURN, ticks=15)

    assert bench.arm.hindrance is None
    assert bench.speed == pytest.approx(1, abs=0.2)
    assert_smooth(bench)


@pytest.mark.parametrize("stall", [0.02, 0.05, 0.12, 1])
def test_a_trajectory_that_was_held_up_is_planned_anew(stall):
    bench = turning()

    bench.hold_up = stall
    bench.run(TURN, ticks=20)

    assert bench.speed == pytest.approx(1, abs=0.2)
    assert_smooth(bench)


@pytest.mark.parametrize("stall", [0.06, 0.08, 0.3, 1.5])
@pytest.mark.parametrize("while_sending", [False, True])
def test_a_velocity_that_lapsed_in_a_stall_is_not_taken_up_again(stall, while_sending):
    bench = bench_for("velocity")
    bench.run({"arm": 3 * WRIST}, ticks=20)
    if while_sending:
        bench.hold_up = stall
    else:
        bench.coast(stall)

    speeds = [(bench.step({}), bench.speed)[1] for _ in range(30)]

    assert np.diff(speeds).max() < 0.05
    assert speeds[-1] < AT_REST
    assert bench.arm.hindrance is None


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

    assert bench.arm.stream.motion.at(0).velocity == pytest.approx(TURN["arm"])
    assert bench.arm.hindrance is None
    assert not bench.sent


def test_an_arm_may_have_no_gripper():
    bench = Bench(replace(load_hardware(), gripper=None))
    bench.reset(0)

    observation = bench.run(TURN, ticks=20)

    assert list(bench.spec.groups) == ["arm"]
    assert list(observation) == list(bench.spec.observations)
    assert bench.speed == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(
    ("joints", "times", "velocity", "start", "reason"),
    [
        (6, [0.1], 0, 0, "joints"),
        (7, [], 0, 0, "points"),
        (7, [1, 1], 0, 0, "rising"),
        (7, [1], 1, 0, "rest"),
        (7, [1], 0, 5, "in the past"),
    ],
)
def test_the_stand_in_refuses_what_ros2_control_refuses(joints, times, velocity, start, reason):
    bench = bench_for()
    points = [Waypoint(time, np.zeros(joints), np.full(joints, velocity)) for time in times]

    with pytest.raises(ValueError, match=reason):
        bench.stand_in.follow("arm", bench.hardware.arm.joints[:joints], points, start)


@pytest.mark.parametrize(("below", "verdict"), [(0.03, True), (0.01, False)])
def test_a_condition_judges_what_is_seen_and_nothing_that_is_stale(tmp_path, below, verdict):
    (tmp_path / "cell_checks.py").write_text(
        f"def low(seen): return seen['block_pose'][2] < {below}"
    )
    (tmp_path / "cell.yaml").write_text(SAWYER + "judge: {condition: {holds: 'cell_checks:low'}}")
    bench = Bench(load_hardware(path=tmp_path / "cell.yaml"))
    bench.reset(0)
    assert bench.arm.verdict().success is verdict

    bench.mute = True
    bench.run({}, ticks=20)
    with pytest.raises(FaultError):
        bench.arm.verdict()


def test_a_slowed_arm_falls_behind_and_its_readings_keep_their_age():
    bench = bench_for()
    bench.arm.speed_scale = 0.25
    bench.run(TURN, ticks=8)
    fresh = bench.arm.stamps["joint_positions"]
    bench.mute = True

    bench.run(TURN, ticks=4)

    assert bench.arm.lag == 9
    assert fresh == pytest.approx(13 / 50, abs=0.02)
    assert bench.arm.stamps["joint_positions"] == pytest.approx(fresh, abs=0.011)
