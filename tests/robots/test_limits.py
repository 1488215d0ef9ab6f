from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.limits import Limiter
from skill_nodes.robots.kinematics import tool_pose
from skill_nodes.robots.profile import robot_names

PERIOD = 0.02


def home(hardware):
    return np.array([joint.home for joint in hardware.profile.joints])


def limited(robot, **limits):
    hardware = load_hardware(robot)
    return replace(hardware, limits=replace(hardware.limits, **limits))


def drive(hardware, position, wanted, ticks, scale=1):
    limiter, velocity = Limiter(hardware), 0 * position
    for _ in range(ticks):
        motion = limiter.follow(position, velocity, wanted, scale)
        _, position, velocity = motion.at(PERIOD)
    return motion


def assert_keeps_limits(hardware, motion):
    limits, waypoints = hardware.limits, motion.waypoints
    times, _, velocities = map(np.array, zip(*waypoints, strict=True))
    accelerations = np.diff(velocities, axis=0) / np.diff(times)[:, None]
    assert (np.abs(accelerations) <= np.array(limits.acceleration) + 1e-6).all()
    speeds = np.minimum([joint.speed for joint in hardware.profile.joints], limits.speed)
    assert (np.abs(velocities) <= speeds + 1e-9).all()
    assert not velocities[-1].any()

    path = np.array([motion.at(time).position for time in np.linspace(0, times[-1], 4)])
    low, high = np.array(hardware.joint_ranges()).T
    assert ((low - 1e-3 <= path) & (path <= high + 1e-3)).all()
    tool = np.array([tool_pose(hardware.profile, position.tolist())[:3] for position in path])
    assert (tool >= np.array(limits.workspace.low) - 1e-3).all()
    assert (tool <= np.array(limits.workspace.high) + 1e-3).all()


WANTED = st.lists(st.floats(-6, 6), min_size=7, max_size=7)
TICK_LENGTHS = st.sampled_from([PERIOD, PERIOD / 2, 2 * PERIOD, 5 * PERIOD])


@pytest.mark.parametrize("robot", robot_names())
@settings(max_examples=20)
@given(st.lists(st.tuples(WANTED | st.none(), st.integers(1, 25), TICK_LENGTHS), max_size=4))
def test_every_motion_keeps_every_limit_to_its_end(robot, script):
    default = load_hardware(robot)
    position = home(default)
    ranges = {default.arm.joints[-1]: (position[-1] - 0.3, position[-1] + 0.2)}
    hardware = limited(robot, speed=(1.5,), range=ranges)
    limiter, velocity = Limiter(hardware), 0 * position

    for wanted, ticks, length in script:
        for _ in range(ticks):
            if wanted is None:
                motion = limiter.brake(position, velocity)
            else:
                motion = limiter.follow(position, velocity, np.array(wanted[: len(position)]))
            assert_keeps_limits(hardware, motion)
            _, position, velocity = motion.at(length)


@pytest.mark.parametrize(
    ("speed", "scale", "share"), [(9, 1, 1), (9, 0.25, 0.25), (0.1, 0.5, 0.25)]
)
def test_a_motion_is_slowed_as_a_whole(speed, scale, share):
    hardware = limited("sawyer", speed=(speed,))
    wanted = np.array([0.2, 0, -0.1, 0, 0, 0, 0.05])

    motion = drive(hardware, home(hardware), wanted, ticks=5, scale=scale)

    np.testing.assert_allclose(motion.at(PERIOD).velocity, share * wanted)
    assert motion.held_back_by is None


def test_the_tool_gets_right_up_to_the_edge_of_the_workspace():
    hardware = load_hardware("sawyer")

    motion = drive(hardware, home(hardware), np.array([-1.0, 0, 0, 0, 0, 0, 0]), ticks=60)

    assert motion.held_back_by == "the workspace"
    x = tool_pose(hardware.profile, motion.waypoints[-1].position)[0]
    assert 0.25 <= x < 0.253


@pytest.mark.parametrize(("wanted", "reached"), [(-0.5, 0), (0.5, 0.5)])
def test_a_joint_outside_its_range_may_only_come_back(wanted, reached):
    hardware = limited("sawyer", range={"right_j6": (0, 1)})

    motion = drive(hardware, home(hardware), np.array([0, 0, 0, 0, 0, 0, wanted]), ticks=5)

    assert motion.at(PERIOD).velocity[-1] == pytest.approx(reached)
    assert motion.held_back_by == (None if reached else "the range of right_j6")
