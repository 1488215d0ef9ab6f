from dataclasses import replace

import numpy as np
import pytest

from skill_nodes import InputError
from skill_nodes.options import Actuators, Chosen, Compliant, Status
from skill_nodes.options.compliant import Gains
from skill_nodes.robots.force.admittance import ZERO, Admittance
from skill_nodes.robots.hardware.sections import AdmittanceController
from tests.touch.support import (
    bridged,
    feeling_cell,
    moving,
    physics,
    procedure_of,
    run_in,
    simulated,
)

BOTH = pytest.mark.parametrize("make", [simulated, bridged])
UPRIGHT = (1.0, 0.0, 0.0, 0.0)
HALF_A_SECOND = 100


def hold(world, space, ticks, action=ZERO):
    space.prepare(world.spec)
    seen = world.step({})
    for _ in range(ticks):
        seen = world.step(space.command(np.array(action), seen))
        assert world.trip is None


@BOTH
@pytest.mark.parametrize("robot", ["sawyer", "jaco"])
def test_pressing_on_a_rigid_surface_settles_at_the_most_force(make, robot):
    world = make(robot)

    assert run_in(world, moving("press", -0.002, 2.5, "compliant")).outcome.succeeded

    forces = physics(world).forces
    assert forces[-HALF_A_SECOND:] == pytest.approx([15] * HALF_A_SECOND, abs=1)
    assert max(forces) < 35


@BOTH
def test_a_damper_presses_with_its_damping_times_its_speed(make):
    world = make(gap=0.0003)

    run_in(world, moving("press", -0.0005, 2.5, "{compliant: {linear_damping: 12000}}"))

    assert physics(world).forces[-1] == pytest.approx(6, rel=0.06)


@BOTH
def test_each_axis_has_its_own_spring_and_damper(make):
    world = make(gap=0.1)
    space = Compliant(linear_stiffness=(4000, 0, 0), linear_damping=(500, 1000, 1e6))
    world.reset(0)
    start = physics(world).position
    physics(world).push((8, 5, 5, 0, 0, 0))
    hold(world, Compliant(linear_damping=1e6), 15)
    bent = physics(world).position  # The arm itself is not rigid.

    hold(world, space, 50)
    pushed = physics(world).position - bent
    physics(world).push(ZERO)
    hold(world, space, 40)
    released = physics(world).position - start

    assert pushed == pytest.approx((0.002, 0.005, 0), abs=0.0006)
    assert released == pytest.approx((0, 0.005, 0), abs=0.0003)


def test_the_axes_turn_with_the_tool():
    quarter_turn = (0.5**0.5, 0.0, 0.0, 0.5**0.5)
    gains = Gains([0] * 6, [500, 1000, 2000, 1, 2, 4], [15] * 6, in_tool_frame=True)
    wrench = (2, 0, 0, 0.1, 0, 0)

    in_tool = Admittance(0.02).twist(ZERO, wrench, gains, quarter_turn)
    in_base = Admittance(0.02).twist(
        ZERO, wrench, gains._replace(in_tool_frame=False), quarter_turn
    )

    assert in_tool == pytest.approx((0, 0.004, 0, 0, 0.1, 0))
    assert in_base == pytest.approx((0, 0.002, 0, 0, 0.05, 0))


@pytest.mark.parametrize("stiffness", [0, 2000, 1e6])
def test_no_reference_winds_up_more_than_the_most_force(stiffness):
    law, height = Admittance(0.02), 0.0
    gains = Gains([stiffness] * 6, [2000] * 6, [10] * 6, in_tool_frame=False)

    for _ in range(500):
        force = 20_000 * max(-height, 0)
        height += (
            0.02 * law.twist((0, 0, -0.02, 0, 0, 0), (0, 0, force, 0, 0, 0), gains, UPRIGHT)[2]
        )

    assert force == pytest.approx(10)
    assert stiffness * law.offset[2] <= 10 + 1e-9


@BOTH
def test_a_damping_that_is_too_low_is_stopped_before_the_limit(make):
    world, soft = make(), "{compliant: {linear_damping: 1500, angular_damping: 5}}"

    outcome = run_in(world, moving("press", -0.002, 6, soft)).outcome

    assert outcome.status is Status.FAILED
    assert "oscillates" in outcome.text


def test_a_skill_that_taps_is_not_taken_for_an_oscillation():
    taps = moving("down", -0.003, 0.4, "compliant"), moving("up", 0.003, 0.2, "compliant")
    world, flow = simulated(gap=0.0003), "{repeat: {times: 6, do: {sequence: [down, up]}}}"

    assert run_in(world, *taps, flow=flow).outcome.succeeded
    assert np.sum(np.diff(np.array(world.forces) > 5)) >= 10


@pytest.mark.parametrize("stale_after", [0.1, 1])
def test_a_silent_force_sensor_stops_a_compliant_arm(stale_after):
    bench, space = bridged(gap=0.1, stale_after=stale_after), Compliant()
    bench.reset(0)
    hold(bench, space, 15, (0, 0, -0.05, 0, 0, 0))
    bench.numb, start = True, bench.world.position
    seen = bench.step({})

    for _ in range(15):
        seen = bench.step(space.command(np.array((0, 0, -0.05, 0, 0, 0)), seen))

    assert "tool_wrench" in (bench.arm.hindrance or bench.trip.text)
    assert bench.speed < 0.01
    assert start[2] - bench.world.position[2] < 0.01


def test_the_workspace_holds_beneath_a_tool_that_gives_way():
    limits = feeling_cell().limits
    floor = replace(limits, workspace=replace(limits.workspace, low=(0, -1, 0.11)))
    bench = bridged(gap=0.1, limits=floor)
    bench.reset(0)

    bench.world.push((0, 0, -10, 0, 0, 0))
    hold(bench, Compliant(linear_damping=500), 40)

    assert bench.world.position[2] == pytest.approx(0.11, abs=0.001)


def test_a_restored_world_goes_on_exactly():
    world, space = simulated(), Compliant(linear_stiffness=2000)
    world.reset(0)
    hold(world, space, 30, (0, 0, -0.003, 0, 0, 0))
    state, ends = world.save(), []

    for _ in range(2):
        hold(world, space, 10)
        ends.append(world.qpos())
        world.restore(state)

    assert ends[0] == ends[1]


def test_a_range_becomes_actions_and_plain_actuators_leave_the_gains_out():
    world, space = simulated(), Compliant(frame="tool", angular_damping=Chosen(low=100, high=900))

    actions = space.prepare(world.spec)
    gains = Gains.of(space.command(np.array((*ZERO, 200, 300, 400)), world.reset(0))["compliance"])

    assert actions.names[5:] == ("tool_wz", "damping_rx", "damping_ry", "damping_rz")
    assert (actions.low[-1], actions.high[-1]) == (100, 900)
    assert gains == ([0] * 6, [20_000] * 3 + [200, 300, 400], [15] * 3 + [1.5] * 3, True)
    assert Actuators().prepare(world.spec).names[-1] == "gripper"


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("linear_damping: 20", "linear_damping must be from 500 to 1e.06 N s/m, not 20; with less"),
        ("angular_damping: {low: 0, high: 5}", "angular_damping must be from 1 to"),
        ("linear_stiffness: -1", "linear_stiffness must be from 0 to"),
        ("linear_stiffness: [1, 2]", "one for each of x, y and z, not 2"),
        ("linear_stiffness: {low: 5, high: 5}", "`low` to be less than `high`"),
        ("max_force: 15000", "max_force must be from 0.05 to 50 N, .* raise the `force_limit`"),
        ("frame: world", "unknown value 'world'"),
    ],
)
def test_a_wrong_setting_is_named_with_its_line(settings, complaint):
    with pytest.raises(InputError, match=complaint) as refusal:
        skill = moving("press", 0, 1, f"{{compliant: {{{settings}}}}}")
        procedure_of(skill).prepare(feeling_cell().world_spec())

    assert "touch.yaml, line 4" in str(refusal.value)


@pytest.mark.parametrize(
    ("space", "complaint"),
    [
        (Compliant(frame="tool"), "linear_stiffness must be from 1000 .* needs a spring"),
        (Compliant(linear_stiffness=1e3, angular_stiffness=20), "does not act in the base frame"),
    ],
)
def test_what_an_admittance_controller_cannot_do_is_refused(space, complaint):
    cell = feeling_cell(admittance_controller=AdmittanceController(frame="tool"))

    with pytest.raises(InputError, match=complaint):
        space.prepare(cell.world_spec())


def test_a_bridge_that_hands_over_waits_for_the_controller_and_applies_no_law():
    bench = bridged(gap=0.1, admittance_controller=AdmittanceController(frame="base"))
    space = Compliant(linear_stiffness=1000, angular_stiffness=20, linear_damping=500)
    bench.reset(0)
    start, given = bench.world.position, []

    bench.comply = given.append
    hold(bench, space, 10, (0.05, 0, 0, 0, 0, 0))
    assert "arm" not in bench.sent
    bench.comply = lambda gains: True
    bench.world.push((0, 10, 0, 0, 0, 0))
    hold(bench, space, 25, (0.05, 0, 0, 0, 0, 0))

    assert given[0][:2] == ([1000] * 3 + [20] * 3, [500] * 3 + [1000] * 3)
    assert bench.world.position - start == pytest.approx((0.022, 0, 0), abs=0.002)
