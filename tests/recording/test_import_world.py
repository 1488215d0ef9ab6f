"""An imported bag holds the world, with the sensors that the task declares."""

from types import SimpleNamespace as Message

import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from skill_nodes import Task, sensor
from skill_nodes.recording.episodes import Bag
from skill_nodes.recording.importing import wrenches
from skill_nodes.recording.importing.bags.topics import Source, Topics
from skill_nodes.recording.sensor_messages import MessageReader
from skill_nodes.robots.hardware.sensor_sections import TopicSensor
from skill_nodes.robots.images import COMPRESSED_IMAGE, encode_file
from tests.recording import teleoperation
from tests.recording.rosbag2_forms import write_bag
from tests.recording.teleoperation import TYPES, mapping, nanoseconds
from tests.support import cli_json, refusal

PROCEDURE = """
version: 1
task: tests.recording.test_import_world:Equipped
skills:
  align:
    option: grasp
    observe: {keep: [joint_positions, camera]}
    action: cartesian
procedure: align
"""
SENSORS = "\nsensors: {camera: wrist/image, touch: wrist/touch}\n"
IMAGE, ARRAY = "sensor_msgs/msg/Image", "std_msgs/msg/Float64MultiArray"


class Equipped(Task):
    @sensor((2, 3, 3), "uint8", rate=10, frame="wrist")
    def camera(self, data):
        return np.zeros((2, 3, 3))

    @sensor(2)
    def touch(self, data):
        return [0, 0]


@pytest.fixture(scope="module")
def arm():
    """One episode, which starts at 1 s."""
    return teleoperation.standard_messages(teleoperation.demonstrate("align", range(1)))


def image(number, frame="wrist", width=3, encoding="bgr8"):
    """Its red is `number`, and its rows are padded."""
    rows = np.zeros((2, 12), np.uint8)
    rows[:, 2:9:3] = number
    header = Message(stamp=Message(sec=0, nanosec=0), frame_id=frame)
    shape = {"height": 2, "width": width, "step": 12, "is_bigendian": 0}
    return Message(header=header, encoding=encoding, data=rows.ravel(), **shape)


def sensed(**unlike):
    """Reading n of each sensor comes just before n / 50 s."""
    for number in range(40, 200):
        touch = Message(layout=Message(dim=[], data_offset=0), data=np.array([number, 0.1]))
        for topic, kind, each in ("image", IMAGE, image(number, **unlike)), ("touch", ARRAY, touch):
            data = bytes(TYPES.serialize_cdr(each, kind))
            yield f"/cell/wrist/{topic}", kind, nanoseconds(number / 50 - 0.005), data


@pytest.fixture
def words(arm, tmp_path):
    def prepare(readings, sensors=SENSORS):
        bag = write_bag(tmp_path / "bag", sorted([*arm, *readings], key=lambda each: each[2]))
        (tmp_path / "own.yaml").write_text(PROCEDURE)
        (tmp_path / "mapping.yaml").write_text(mapping("twist") + sensors)
        paths = "--bags", bag, "--mapping", tmp_path / "mapping.yaml", "--out", tmp_path / "out"
        return "bag", "import", tmp_path / "own.yaml", "align", *paths

    return prepare


def test_the_world_is_there_with_each_sensor_at_its_declared_rate(words, tmp_path):
    cli_json(*words(sensed()))

    (run,) = Bag(tmp_path / "out").runs("align", world=True)
    seen, ticks = run.world.observations, np.arange(len(run.ticks) + 1)
    assert np.array_equal(seen["joint_positions"][:-1], run.observations)
    assert np.array_equal(seen["camera"][1:], run.next_arrays["camera"])
    assert seen["camera"][:, 1, 2].tolist() == [[50 + 5 * (tick // 5), 0, 0] for tick in ticks]
    assert seen["touch"].tolist() == [[50 + tick, 0.1] for tick in ticks]
    assert [stamps["camera"] for stamps in run.world.stamps] == (ticks // 5 / 10).tolist()
    assert seen["block_pose"].shape == (len(ticks), 7)
    moved = np.diff(seen["joint_positions"], axis=0).sum(axis=0)
    told = sum(command["arm"] for command in run.world.commands) / 50
    np.testing.assert_allclose(told, moved, atol=0.03)


def test_compressed_frames_are_imported_and_black_ones_are_a_gap(words, tmp_path):
    def compressed(topic, kind, time, data):
        if kind == IMAGE:
            red = 0 if nanoseconds(1.2) < time < nanoseconds(1.7) else time // 20_000_000 % 100 + 99
            file = encode_file(np.full((2, 3, 3), (red, 0, 0), np.uint8), "png")
            fields = {"format": "rgb8; png compressed bgr8", "data": np.frombuffer(file, np.uint8)}
            message, kind = Message(header=image(0).header, **fields), COMPRESSED_IMAGE
            data = bytes(TYPES.serialize_cdr(message, kind))
        return topic, kind, time, data

    summary = cli_json(*words([compressed(*each) for each in sensed()]))

    assert [gap["signal"] for gap in summary["gaps"]] == ["wrist/image"]
    assert any("it is black" in warning for warning in summary["warnings"])
    for run in Bag(tmp_path / "out").runs("align"):
        assert run.arrays["camera"][..., 0].min() >= 99 and not run.arrays["camera"][..., 1:].any()


def test_a_silent_sensor_is_a_gap_with_a_world_on_either_side(words, tmp_path):
    silence = range(nanoseconds(1.2), nanoseconds(1.7))
    heard = [each for each in sensed() if not (each[1] == ARRAY and each[2] in silence)]

    summary = cli_json(*words(heard))

    assert [gap["signal"] for gap in summary["gaps"]] == ["wrist/touch"]
    _, after = Bag(tmp_path / "out").runs("align", world=True)
    assert after.world.observations["touch"][:, 0].tolist() == (50 + after.world.ticks).tolist()


@pytest.mark.parametrize(
    ("unlike", "sensors", "cause"),
    [
        ({}, "", "with `sensors: {camera: TOPIC}`"),
        ({}, "\nsensors: {camra: wrist/image}", "did you mean 'camera'"),
        ({}, "\nsensors: {camera: wrist/touch}", "it has 2 values, but the sensor 'camera'"),
        (
            {},
            "\nsensors: {camera: {topic: x, frame: head}}",
            "has the frame 'head' in the hardware",
        ),
        ({"frame": "head"}, SENSORS, "it is in the frame 'head'"),
        ({"width": 4}, SENSORS, "4 wide, bgr8, and should be uint8[2, 3, 3]"),
        ({"encoding": "yuv422"}, SENSORS, "yuv422"),
    ],
)
def test_a_sensor_that_is_not_as_declared_is_refused(words, unlike, sensors, cause):
    assert cause in refusal(*words(sensed(**unlike), sensors))


def test_a_wrench_is_weighed_moved_and_zeroed_and_a_field_is_picked(words, tmp_path):
    def vector(x, y, z):
        return Message(x=x, y=y, z=z)

    def heard(topic, kind, time, **fields):
        data = bytes(TYPES.serialize_cdr(Message(**fields), kind))
        return topic, kind, nanoseconds(time), data

    def header(frame):
        return Message(stamp=Message(sec=0, nanosec=0), frame_id=frame)

    # The sensor is upside down on a tool that points down. A push begins at 1.3 s.
    pose = Message(translation=vector(0, 0, 0.05), rotation=Message(w=0, x=1, y=0, z=0))
    edge = Message(header=header("right_hand"), child_frame_id="cell", transform=pose)
    messages = [*sensed(), heard("/tf_static", "tf2_msgs/msg/TFMessage", 0.9, transforms=[edge])]
    for time in np.arange(0.9, 4, 0.01):
        push = 8.0 * (time > 1.3)
        wrench = Message(force=vector(push, 2, -4.905), torque=vector(0, 0, 0))
        kind = "geometry_msgs/msg/WrenchStamped"
        messages.append(heard("/ft", kind, time, header=header("cell"), wrench=wrench))
    sensors = """
sensors:
  camera: wrist/image
  tool_wrench: {topic: ft, mass: 0.5, center_of_mass: [0, 0, 0.05]}
  shear: {topic: ft, field: wrench.force.x, scale: 1000, unit: mN}
"""

    cli_json(*words(messages, sensors))

    (run,) = Bag(tmp_path / "out").runs("align", world=True)
    seen = run.world.observations
    np.testing.assert_allclose(seen["tool_wrench"][0], 0, atol=0.2)
    np.testing.assert_allclose(seen["tool_wrench"][-1], [8, 0, 0, 0, -0.8, 0], atol=0.2)
    assert seen["shear"][[0, -1], 0].tolist() == [0, 8000]


def test_a_type_of_ones_own_is_read_by_the_definition_in_the_bag(tmp_path):
    types, kind = get_typestore(Stores.EMPTY), "skin_msgs/msg/Pad"
    types.register(get_types_from_msg("uint8 OK=0\nuint8 status\nfloat32[3] cells", kind))
    with Writer(tmp_path / "bag", version=9) as writer:
        data = types.serialize_cdr(Message(status=0, cells=np.float32([1, 2, 3])), kind)
        writer.write(writer.add_connection("/pad", kind, typestore=types), 1, data)
    reader, read = MessageReader("pad", TopicSensor(topic="pad", field=("cells[1]",))), []

    source = Source("sensors", (), lambda heard: read.append(reader.read(heard.message)))
    Topics(tmp_path / "bag").deliver({"pad": source})

    assert read == [2]


def test_an_episode_after_a_tare_begins_at_zero_and_the_weight_stays_out():
    upright, sideways = [0, 0, 2, 0, 0, 0, 0, 0, 9.81], [2, 0, 0, 0, 0, 0, 9.81, 0, 0]

    seen = wrenches.observed([*np.array([upright, sideways])], tared=True)

    np.testing.assert_allclose(seen, 0, atol=1e-12)
