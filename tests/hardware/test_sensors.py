"""A cell's declared sensors: in messages of any type, and from the stand-in to a skill's bag."""

from pathlib import Path

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import WrenchStamped
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Imu, Temperature
from std_msgs.msg import Float32

from skill_nodes import InputError
from skill_nodes.nodes.hardware.stand_in_sensors import filled
from skill_nodes.recording.episodes import Bag
from skill_nodes.recording.sensor_messages import MessageReader
from skill_nodes.robots.hardware.sensor_sections import TopicSensor
from skill_nodes.runtime.job import Job
from tests.hardware.cell import PATIENT, Cell
from tests.hardware.rehearsal import rehearsal
from tests.support import REPOSITORY

PROCEDURE = """
version: 1
task: tests.sensing:Shaken
skills:
  zero: {option: tare, action: {actuators: tare}}
  feel:
    option: {constant: {action: [0], steps: 32}}
    learnable: true
    observe: {keep: [shake, warmth, tool_wrench, joint_efforts]}
    action: {actuators: gripper}
  wait: {option: constant, action: {actuators: arm}}
procedure: {sequence: [zero, feel, wait]}
"""
SIMULATED = """
sensors:
  tool_wrench: {topic: ft/wrench, mass: 0.8, center_of_mass: [0, 0, 0.05], stale_after: 1}
  joint_efforts: {scale: 2}
  shake:
    {topic: imu, type: sensor_msgs/Imu, field: linear_acceleration, shape: 3, stale_after: 1}
"""
WARMTH = "  warmth: {topic: warmth, field: temperature, rate: 10, scale: 2, stale_after: 1}\n"


@pytest.mark.parametrize(
    ("kind", "field", "shape"),
    [
        ("", (), (5,)),
        ("", (), (2, 3)),
        ("std_msgs/Float32", (), (1,)),
        ("std_msgs/Int16MultiArray", ("data",), (4,)),
        ("sensor_msgs/Imu", ("orientation", "angular_velocity_covariance[4]"), (5,)),
        ("sensor_msgs/LaserScan", ("range_max", "ranges[2:5]"), (4,)),
        ("geometry_msgs/PoseArray", ("poses[1].position",), (3,)),
    ],
)
def test_what_the_stand_in_puts_into_a_message_is_read_from_it(kind, field, shape):
    sensor = TopicSensor(topic="any", type=kind, field=field, shape=shape)
    values = np.arange(1.0, 1 + np.prod(shape)).reshape(shape)

    message = filled(None, "probe", sensor, values)

    sent = deserialize_message(serialize_message(message), type(message))
    assert np.array_equal(MessageReader("probe", sensor).read(sent), values)


@pytest.mark.parametrize(
    ("message", "field", "complaint"),
    [
        (Imu(), (), "set its `field` to one of orientation, "),
        (Imu(), ("angular_velocty.x",), "did you mean 'angular_velocity'"),
        (Imu(), ("orientation",), r"it has 4 values, but the sensor 'probe' is float64\[1\]"),
        (Imu(), ("orientation_covariance[9]",), "has 9 elements"),
        (Float32(), ("data[0]",), "is no array"),
    ],
)
def test_a_wrong_field_is_named(message, field, complaint):
    with pytest.raises(InputError, match=complaint):
        MessageReader("probe", TopicSensor(topic="any", field=field)).read(message)


def test_sensors_reach_a_bag_and_a_silent_one_ends_the_goal(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(REPOSITORY), prepend=":")
    bare = PATIENT[: PATIENT.index("objects:")] + PATIENT[PATIENT.index("limits:") :]
    texts = {"own": PROCEDURE, "driver": bare + SIMULATED, "cell": bare + SIMULATED + WARMTH}
    own, driver, profile = paths = [tmp_path / f"{name}.yaml" for name in texts]
    for path, text in zip(paths, texts.values(), strict=True):
        path.write_text(text)

    with rehearsal(Job(str(own), record=tmp_path / "bag"), profile, driver) as client:
        client.wait_until_ready()
        cell = Cell(client, 7)
        cell.until_status("nothing has been heard of the sensor warmth")
        warmth = cell.node.create_publisher(Temperature, "warmth", 1)
        with cell.repeating(0.05, lambda: warmth.publish(Temperature(temperature=21.0))):
            shown = cell.listen(WrenchStamped, "observations/tool_wrench")
            cell.until_ready()
            for skill in ("zero", "feel"):
                assert cell.result(cell.send(skill)).status == GoalStatus.STATUS_SUCCEEDED
            cell.until(lambda: client.recorded.steps)
            waiting = cell.send("wait")
        assert "the sensor warmth on warmth is stale" in cell.result(waiting).result.outcome.text
        (run,) = Bag(Path(client.recorded.bag)).runs("feel", world=True)

    assert shown[-1].header.frame_id == "tool"
    seen = run.world.observations
    assert (seen["warmth"] == 42).all() and len(set(run.stamps["warmth"])) < len(run.ticks) / 3
    assert np.linalg.norm(seen["shake"], axis=1) == pytest.approx(9.81, abs=0.3)
    assert 0 < np.abs(seen["tool_wrench"]).max() < 0.5
    assert np.abs(seen["joint_efforts"][:, 1]).min() > 5
