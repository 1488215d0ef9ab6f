import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_nodes.options import Actuators, Cartesian, Compose, Fix, Scale, Slice
from skill_nodes.recording.importing.inversion import Inverse
from skill_nodes.recording.importing.series import Series
from skill_nodes.recording.importing.trajectories import CommandedTrajectory, commanded_travel
from skill_nodes.robots.kinematics import tool_state
from skill_nodes.robots.profile import load_profile

SAWYER = load_profile("sawyer")
POSE, JACOBIAN = tool_state(SAWYER, [joint.home for joint in SAWYER.joints])
AT_HOME = {"tool_pose": POSE, "tool_jacobian": JACOBIAN.ravel()}


@given(st.lists(st.integers(1, 30), min_size=1, max_size=20))
def test_a_time_is_covered_unless_it_lies_in_a_long_silence(intervals):
    times = np.cumsum([0, *intervals]) / 100
    series, middles = Series(times, 3 * times[:, None]), (times[1:] + times[:-1]) / 2

    covered = series.covers(middles, 0.1)

    assert covered.tolist() == [interval <= 10 for interval in intervals]
    assert series.linear(middles)[covered, 0] == pytest.approx(3 * middles[covered])
    assert not series.covers(np.array([-0.01, times[-1] + 0.11]), 0.1).any()


def test_angles_and_rotations_go_the_short_way_round():
    times, halfway = np.array([0, 0.1]), np.array([0.05])
    poses = np.array([[0, 0, 0, 1, 0, 0, 0], [2, 0, 0, -1, 0, 0, 0]], dtype=float)

    assert Series(times, np.array([[3.1], [-3.1]])).angles(halfway).item() == pytest.approx(np.pi)
    assert Series(times, poses).poses(halfway)[0] == pytest.approx([1, 0, 0, 1, 0, 0, 0])


def test_a_trajectory_is_a_cubic_until_the_next_replaces_it():
    def to(arrival, goal):
        return CommandedTrajectory(arrival, np.array([2.0]), np.array([[goal]]), np.zeros((1, 1)))

    def travel(*trajectories):
        series = commanded_travel(trajectories, lambda times: np.ones((len(times), 1)), 0.25)
        return series.linear(np.array([0.5, 1, 2, 9]))[:, 0]

    assert travel(to(0, 2.0)) == pytest.approx([5 / 32, 0.5, 1, 1])
    # At 1 s it moves at 0.75 rad/s, and so overshoots on its way to rest at the same place.
    assert travel(to(0, 2.0), to(1, 1.5)) == pytest.approx([5 / 32, 0.5, 0.5 + 3 / 16, 0.5])
    # In the pause the arm was put back, which is no command.
    assert travel(to(0, 2.0), to(5, 2.0))[-1] == pytest.approx(2)


@pytest.mark.parametrize(
    "space",
    [
        Actuators(),
        Scale(Actuators(), 0, 1),
        Compose([Actuators(["gripper"]), Cartesian("tool", 0.05, 0.2)]),
        Fix(Cartesian("base", 0.05, 0.2), {"vz": -0.03}),
    ],
)
def test_the_inverse_finds_the_action_behind_a_command(space):
    spec = space.prepare(SAWYER.world_spec(()))
    inverse = Inverse(space, spec)

    for action in np.random.default_rng(0).uniform(spec.low, spec.high, (10, len(spec.names))):
        assert inverse.action(space.command(action, AT_HOME), AT_HOME) == pytest.approx(action)
    assert (inverse.clipped, inverse.lost_share) == (0, pytest.approx(0, abs=1e-6))


def test_a_tilt_that_the_skill_cannot_make_does_not_leak_into_its_actions():
    whole, space = Cartesian(), Slice(Cartesian(), ["vx", "vy"])
    whole.prepare(world := SAWYER.world_spec(()))
    inverse = Inverse(space, space.prepare(world))

    action = inverse.action(whole.command(np.array([0.1, 0, 0, 0.3, 0.3, 0]), AT_HOME), AT_HOME)

    assert action == pytest.approx([0.1, 0], abs=1e-3)
    assert inverse.lost_share > 0.9
