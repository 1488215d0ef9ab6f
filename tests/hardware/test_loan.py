"""The arm while another program's trajectories drive it, on the clock of the physics."""

import numpy as np
import pytest

from skill_nodes.options.outcome import Cause
from skill_nodes.robots.hardware.limits import Waypoint
from skill_nodes.robots.hardware.loan import RETURN_TIME
from tests.hardware.bench import Bench
from tests.hardware.test_force_sensor import cell
from tests.hardware.test_real_arm import AT_REST, TURN, assert_smooth, bench_for

WRIST, BASE = 6, 0


def lent(**settings):
    bench = bench_for(**settings)
    bench.arm.lend()
    return bench


def move(bench, joint, angle, seconds):
    """As another program would, on the controller's topic."""
    start = bench.stand_in.setpoint.position
    end = start + angle * np.eye(len(start))[joint]
    points = [Waypoint(0, start, 0 * start), Waypoint(seconds, end, 0 * start)]
    bench.stand_in.follow("arm", bench.hardware.arm.joints, points)
    return end


def until(bench, ready, ticks=150):
    assert any(bench.step({}) and ready() for _ in range(ticks))


def test_the_arm_comes_back_without_a_jump_and_is_sent_nothing_meanwhile():
    bench = lent()
    end = move(bench, WRIST, 0.4, seconds=0.7)
    bench.run({}, ticks=35)
    assert (bench.arm.hindrance, bench.trip) == (None, None)

    until(bench, lambda: not bench.sensors.controller.velocity.any())
    bench.arm.recall()
    until(bench, lambda: bench.arm.loan is None, ticks=10)
    assert (bench.sent, bench.stand_in.setpoint.position.tolist()) == ([], end.tolist())
    bench.run(TURN, ticks=15)

    assert bench.speed == pytest.approx(1, abs=0.2)
    assert_smooth(bench)


@pytest.mark.parametrize(
    ("joint", "angle", "seconds", "scale", "limit"),
    [
        (WRIST, 1.0, 2.0, 0.1, "the speed limit of right_j6"),
        (WRIST, 1.0, 2.0, 1, "the range of right_j6"),
        (BASE, 1.5, 3.0, 1, "the workspace"),
    ],
)
def test_a_motion_is_stopped_at_a_limit_and_fails_its_skill(joint, angle, seconds, scale, limit):
    wrist = bench_for().sensors.arm()[0][WRIST]
    bench = lent(limits={"range": {"right_j6": (wrist - 1, wrist + 0.3)}})
    bench.arm.speed_scale = scale
    move(bench, joint, angle, seconds)

    until(bench, lambda: bench.trip)
    assert limit in bench.trip.text
    until(bench, lambda: bench.arm.loan is None)

    assert bench.speed < 5 * AT_REST
    assert bench.arm.hindrance is None
    assert bench.sensors.arm()[0][WRIST] < wrist + 0.3 + 0.02
    x, y = bench.sensors.observation()["tool_pose"][:2]
    assert (x > 0.25 - 0.02, abs(y) < 0.45 + 0.02) == (True, True)


def test_the_force_limit_holds_for_a_borrower_too():
    bench = Bench(cell(compensated=True))
    bench.reset(0)
    bench.arm.lend()
    move(bench, WRIST, 1.0, seconds=4.0)
    bench.run({}, ticks=10)

    bench.world.data.body("right_hand").xfrc_applied[2] = 80
    until(bench, lambda: bench.trip)

    assert bench.trip.cause is Cause.FORCE_LIMIT
    bench.world.data.body("right_hand").xfrc_applied[2] = 0
    until(bench, lambda: bench.arm.loan is None)


def test_a_borrower_that_will_not_stop_latches_a_stop():
    bench = lent()
    bench.arm.recall()
    for tick in range(round((RETURN_TIME + 0.1) * 50)):
        if tick % 5 == 0:
            move(bench, WRIST, 0.01, seconds=0.15)
        bench.step({})

    assert "still drove it" in bench.arm.stopped


@pytest.mark.parametrize("settings", [{"mode": "velocity"}, {"tells_state": False}])
def test_an_arm_that_could_not_be_taken_back_is_not_lent(settings):
    assert "could not take it back" in bench_for(**settings).arm.lending_problem
