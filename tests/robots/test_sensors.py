import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.sensors import Sensors

HARDWARE = load_hardware("sawyer")
JOINTS = [*HARDWARE.arm.joints, *HARDWARE.gripper.joints]
POSE = (0.5, 0, 0.02, 1, 0, 0, 0)


def hear_all(sensors, now, but=None):
    names = [name for name in JOINTS if name != but]
    sensors.hear_joints(names, [0.0] * len(names), [0.0] * len(names), now, now)
    for name in HARDWARE.objects.keys() - {but}:
        sensors.hear_pose(name, "base", POSE, now, now)


@pytest.fixture
def sensors():
    sensors = Sensors(HARDWARE)
    hear_all(sensors, 1.0)
    return sensors


def test_nothing_is_trusted_before_it_has_spoken():
    assert (
        Sensors(HARDWARE).problem(0) == "nothing has been heard of joint right_j0 on joint_states"
    )


@given(st.permutations([*JOINTS, "head_pan"]), st.integers(0, 9))
def test_joints_are_matched_by_name_across_messages(names, cut):
    sensors = Sensors(HARDWARE)
    values = {**dict(zip(JOINTS, [*range(7), 0.011], strict=True)), "head_pan": math.nan}

    for part in (names[:cut], names[cut:]):
        positions = [values[name] for name in part]
        sensors.hear_joints(part, positions, [-position for position in positions], 1, 1)

    observation = sensors.observation()
    assert observation["joint_positions"].tolist() == list(range(7))
    assert observation["joint_velocities"].tolist() == [-index for index in range(7)]
    assert observation["gripper_position"] == pytest.approx([0.75])


@pytest.mark.parametrize("velocities", [[], [math.nan]])
@pytest.mark.parametrize("stamp", [1.05, 0])
def test_missing_velocities_come_from_the_positions(sensors, velocities, stamp):
    sensors.hear_joints(["right_j0"], [0.1], velocities, stamp, 1.05)

    assert sensors.observation()["joint_velocities"][0] == pytest.approx(2)


@pytest.mark.parametrize(
    ("silent", "limit"), [("right_j3", 0.1), (JOINTS[-1], 0.25), ("block", 0.25)]
)
def test_one_silent_sensor_is_named_once_it_is_stale(sensors, silent, limit):
    hear_all(sensors, 0.99 + limit, but=silent)

    assert sensors.problem(0.99 + limit) is None
    assert silent in sensors.problem(1.01 + limit)


@pytest.mark.parametrize(
    ("positions", "stamp", "reason"),
    [
        ([], 2, "1 names come with 0 positions"),
        ([math.nan], 2, "NaN"),
        ([math.inf], 2, "infinity"),
        ([0.3], 1, "does not advance"),
    ],
)
def test_an_unusable_joint_state_counts_as_silence(sensors, positions, stamp, reason):
    hear_all(sensors, 2, but="right_j0")
    sensors.hear_joints(["right_j0"], positions, [], stamp, 2)

    assert reason in sensors.problem(2)
    assert not sensors.observation()["joint_positions"].any()


@pytest.mark.parametrize(
    ("frame", "pose", "reason"),
    [
        ("camera", (9, 9, 9, 1, 0, 0, 0), "its frame is 'camera', not 'base'"),
        ("", (9, 9, 9, 1, 0, 0, 0), "its frame is ''"),
        ("base", (9, 9, 9, 0, 0, 0, 0), "not a unit quaternion"),
        ("base", (1, 1, 1, math.nan, 0, 0, 0), "NaN"),
        ("base", (400, 300, 0, 1, 0, 0, 0), "500 m from the base"),
    ],
)
def test_an_unusable_pose_counts_as_silence(sensors, frame, pose, reason):
    hear_all(sensors, 2, but="block")
    sensors.hear_pose("block", frame, pose, 2, 2)

    assert reason in sensors.problem(2)
    assert sensors.observation()["block_pose"].tolist() == list(POSE)


def test_an_overtaken_message_is_dropped_but_a_restarted_clock_is_followed(sensors):
    sensors.hear_joints(["right_j0"], [0.3], [0], stamp=0.9, heard=1.01)
    assert sensors.arm()[0][0] == 0

    sensors.hear_joints(["right_j0"], [0.3], [0], stamp=0.1, heard=5)
    assert sensors.arm()[0][0] == 0.3
