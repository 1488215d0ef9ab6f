import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_nodes.options.poses import IDENTITY, compose, invert
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.hardware.clocks import Envelope, SenderClock
from skill_nodes.robots.hardware.frames import MAX_FRAMES, FrameError, FrameTree
from skill_nodes.robots.hardware.live_sensors import LiveSensors
from skill_nodes.robots.hardware.sections import TfFrame

SAWYER = replace(load_hardware("sawyer"), gripper=None, objects={"block": "block"})
DATE = 1.8e9
HALF_TURN = (0, 0, 0, 0, 0, 0, 1)
POSES = st.builds(
    lambda at, turn: (*at, *(np.array(turn) / math.hypot(*turn))),
    st.tuples(*[st.floats(-2, 2)] * 3),
    st.tuples(st.floats(0.1, 1), *[st.floats(-1, 1)] * 3),
)


def at(x, y=0):
    return x, y, 0, 1, 0, 0, 0


def sent(now, late=0.0, clock=DATE, topic="joint_states", sequence=None):
    """An envelope from a machine whose clock reads `clock + now`."""
    return Envelope(topic, clock + now - late, clock + now, now, sequence)


def hear_arm(sensors, envelope, first=0.0, hardware=SAWYER):
    positions = [first, *(joint.home for joint in hardware.profile.joints[1:])]
    sensors.receive_joints(hardware.arm.joints, positions, [], envelope)


def cell(now=10.0, hardware=SAWYER):
    sensors = LiveSensors(hardware)
    hear_arm(sensors, sent(now))
    return sensors


def block_problem(sensors, envelope, frame="base", pose=IDENTITY):
    sensors.receive_pose("block", frame, pose, envelope)
    sensors.process(envelope.departed)
    return sensors.problem(envelope.departed)


@pytest.mark.parametrize("clock", [DATE, DATE + 7, DATE - 3600])
@pytest.mark.parametrize(("late", "stale"), [(0, False), (0.2, False), (0.3, True), (4, True)])
def test_a_pose_is_as_old_as_its_stamp_on_any_machine(clock, late, stale):
    problem = block_problem(cell(), sent(10, late, clock))

    assert ("off its stamp" in problem) if stale else problem is None


def test_a_pose_may_be_stamped_in_the_drivers_simulated_time_or_not_at_all():
    sensors = LiveSensors(SAWYER)
    hear_arm(sensors, sent(10)._replace(stamp=55.0))

    assert block_problem(sensors, sent(10)._replace(stamp=54.9)) is None
    assert "off its stamp" in block_problem(sensors, sent(10)._replace(stamp=59.0))
    assert block_problem(sensors, sent(10)._replace(stamp=0.0)) is None


def test_joint_states_that_come_late_are_stale():
    sensors = LiveSensors(SAWYER)
    hear_arm(sensors, sent(10, late=4))

    assert "right_j0 on joint_states is stale: it comes 4 s" in sensors.arm_problem(10)


def test_time_in_a_queue_counts_even_if_the_middleware_hides_it():
    clock = SenderClock()
    assert clock.departure(DATE, None, arrived=10) == 10

    assert clock.departure(DATE + 0.1, None, arrived=13) == pytest.approx(10.1, abs=0.001)


def test_a_restarted_sender_may_have_another_clock():
    clock = SenderClock()
    clock.departure(DATE, 500, arrived=10)

    assert clock.departure(DATE + 5, 1, arrived=70) == 70


@pytest.mark.parametrize(
    "second",
    [
        lambda now, n: (sent(now, sequence=n), 0.0),
        lambda now, n: (sent(now, late=0.03), 1.0),
        lambda now, n: (sent(now, clock=DATE + 9), 1.0),
        lambda now, n: (sent(now, topic="other"), 0.0),
    ],
    ids=["own count", "older stamps", "another clock", "another topic"],
)
def test_a_second_source_of_a_joint_is_noticed_until_it_has_gone(second):
    sensors = LiveSensors(SAWYER)
    for n in range(1, 400):
        now = n / 100
        hear_arm(sensors, sent(now, sequence=1000 + n))
        if n % 10 == 0 and n <= 100:
            hear_arm(sensors, *second(now + 0.005, n))
        if 30 < n < 100:
            assert "two sources" in sensors.arm_problem(now)

    assert sensors.arm_problem(now) is None


def test_a_restarted_driver_is_soon_trusted():
    sensors = LiveSensors(SAWYER)
    hear_arm(sensors, sent(1, sequence=900))

    for n in range(1, 15):
        hear_arm(sensors, sent(1.5 + n / 100, sequence=n), first=0.5)

    assert sensors.arm_problem(1.65) is None


@given(st.floats(-math.pi, math.pi), st.floats(-0.6, 0.6))
def test_a_free_joint_is_seen_near_home_at_first_and_never_jumps(start, speed):
    jaco = load_hardware("jaco")
    sensors, seen = LiveSensors(jaco), []

    for n in range(150):
        hear_arm(sensors, sent(n / 10), math.remainder(start + speed * n / 10, math.tau), jaco)
        seen.append(sensors.arm()[0][0])

    assert abs(seen[0] - jaco.profile.joints[0].home) <= math.pi + 1e-9
    np.testing.assert_allclose(np.diff(seen), speed / 10, atol=1e-9)
    assert sensors.arm()[1][0] == pytest.approx(speed, abs=1e-4)
    assert sensors.contradiction(14.9) is None


def test_a_joint_that_stands_outside_a_narrowed_range_is_not_taken_to_be_on_another_turn():
    narrowed = replace(SAWYER, limits=replace(SAWYER.limits, range={"right_j6": (3.3, 4.5)}))

    assert cell(hardware=narrowed).arm()[0][6] == -2.19


def test_a_pose_in_a_moving_frame_waits_for_the_transform_of_its_time():
    sensors = cell()
    sensors.receive_transform("base", "camera", at(0.1), sent(9.9))

    assert "older than the pose" in block_problem(sensors, sent(10, 0.05), "camera", at(0, 1))

    sensors.receive_transform("base", "camera", at(0.3), sent(10))
    sensors.process(10)
    assert sensors.problem(10) is None
    assert sensors.observation()["block_pose"] == pytest.approx(at(0.2, 1), abs=1e-5)


def test_a_frame_that_is_turned_is_not_taken_for_the_base():
    sensors = cell()
    assert "no way from its frame 'turned'" in block_problem(sensors, sent(10), "turned")

    sensors.receive_transform("base", "turned", HALF_TURN, None)

    assert block_problem(sensors, sent(10.01), "/turned", at(0.5, 0.1)) is None
    assert sensors.observation()["block_pose"][:3] == pytest.approx([-0.5, -0.1, 0])


def test_an_object_on_tf_is_as_old_as_its_oldest_moving_transform():
    sensors = cell(hardware=replace(SAWYER, objects={"block": TfFrame(frame="tag")}))
    sensors.receive_transform("base", "camera", at(1), None)
    sensors.receive_transform("camera", "tag", at(0, 1), sent(10))

    sensors.process(10)
    assert sensors.problem(10) is None
    assert sensors.observation()["block_pose"] == pytest.approx(at(1, 1))

    hear_arm(sensors, sent(10.3))
    sensors.process(10.3)
    assert "the block pose on TF is stale" in sensors.problem(10.3)


@given(POSES, POSES, POSES)
def test_a_lookup_goes_through_the_common_ancestor(base, camera, tag):
    tree = FrameTree()
    for parent, child, pose in (
        ("world", "base", base),
        ("world", "eye", camera),
        ("eye", "tag", tag),
    ):
        tree.add(parent, child, pose)

    found = compose(base, tree.lookup("tag", "base", 0))

    assert compose(invert(found), compose(camera, tag)) == pytest.approx(IDENTITY, abs=1e-9)


def test_a_loop_of_frames_is_refused_and_a_flood_of_them_is_bounded():
    tree = FrameTree()
    tree.add("a", "b", IDENTITY)
    tree.add("b", "a", IDENTITY)
    with pytest.raises(FrameError, match="loop"):
        tree.lookup("a", "base", 0)

    tree.add("base", "fixed", at(1))
    for n in range(MAX_FRAMES + 1):
        tree.add("base", f"detection_{n}", IDENTITY, time=1)
    assert tree.lookup("fixed", "base", 1) == at(1)
    with pytest.raises(FrameError, match="no way"):
        tree.lookup("detection_0", "base", 1)
