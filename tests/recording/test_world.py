import shutil
from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
from ruamel.yaml import YAML

from skill_nodes.errors import InputError
from skill_nodes.options.observation_spec import ObservationSpec, sizes_of
from skill_nodes.options.poses import POSE_NAMES
from skill_nodes.options.spec import ActionSpec, WorldSpec
from skill_nodes.recording.episodes import Bag, read_runs
from skill_nodes.recording.messages import Topic, encode_step
from skill_nodes.recording.reader import read_messages
from skill_nodes.recording.recording import Preamble, Recording, Take
from skill_nodes.recording.steps import StepPacker
from skill_nodes.recording.stretch import Stretch
from skill_nodes.recording.world_reader import WorldReader
from skill_nodes.runtime.job import Job, JobRunner
from tests.recording.rosbag2_forms import write_bag
from tests.support import cli_json, refusal

PERIOD = 20_000_000
KINDS = {
    "joint_positions": (ObservationSpec((2,)), None),
    "joint_velocities": (ObservationSpec((2,)), None),
    "cup_pose": (ObservationSpec((7,), frame="base", names=POSE_NAMES), "PoseStamped"),
    "wrench": (ObservationSpec((6,), unit=("N",) * 3 + ("N m",) * 3), "WrenchStamped"),
    "gravity": (ObservationSpec((3,), frame="tool"), "Vector3Stamped"),
    "colour": (ObservationSpec((4, 5, 3), "uint8", rate=10), "Image"),
    "depth": (ObservationSpec((3, 5), "float32"), "Image"),
    "raw": (ObservationSpec((3, 3, 1), "uint16"), "Image"),
    "taxels": (ObservationSpec((2, 3)), "Float64MultiArray"),
    "counts": (ObservationSpec((3,), "int32", rate=10), "Int32MultiArray"),
    "flag": (ObservationSpec((1,), "uint8"), "UInt8MultiArray"),
    "nothing": (ObservationSpec((0,)), "Float64MultiArray"),
}
TYPES = {name: kind for name, (kind, _) in KINDS.items()}
TYPES |= dict.fromkeys(["2 odd/key", "2 odd key", ""], ObservationSpec((2,)))
GROUPS = {"arm": ActionSpec(("a", "b"), (-1, -1), (1, 1)), "hand": ActionSpec(("h",), (0,), (1,))}
WORLD = WorldSpec("rig", 50.0, sizes_of(TYPES), GROUPS, types=TYPES)


def moments(rng, count):
    """Slow sensors are read every fifth tick, and the joints before their tick, as on hardware."""
    observation, stamps = {}, {}
    for tick in range(count):
        due = {name: kind for name, kind in TYPES.items() if not (kind.rate and tick % 5)}
        new = {name: 100 * rng.random(kind.shape) for name, kind in due.items()}
        observation = observation | {k: v.astype(TYPES[k].dtype) for k, v in new.items()}
        observation["taxels"][0] = -0.0, np.inf, 5e-324
        stamps = stamps | {name: tick / 50 for name, kind in due.items() if kind.rate}
        stamps["joint_positions"] = tick / 50 - rng.uniform(0, 0.05)
        command = {"arm": rng.random(2)} | ({"hand": rng.random(1)} if tick % 3 else {})
        yield command if tick else {}, observation, stamps, tick / 7


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A bag of two episodes of 12 ticks, and those ticks."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("rig")
    episodes = [list(moments(rng, 12)) for _ in range(2)]
    with Recording(folder) as bag:
        bag.describe(Preamble(WORLD, []))
        for number, ticks in enumerate(episodes):
            bag.add(Take(2**62 + number, [Stretch.of(WORLD, 0, ticks)], []))
    return folder, episodes


@pytest.fixture(scope="module")
def played():
    """The preamble and three takes of pick_place, with the steps that `align` really took."""
    runner, steps = JobRunner(Job("pick_place", record="unused")), []
    runner.procedure.skills["align"].observers.append(steps.append)
    return runner.preamble, [runner.run(seed)[1] for seed in range(3)], steps


def record(folder, played):
    with Recording(folder) as bag:
        bag.describe(played[0])
        for take in played[1]:
            bag.add(take)
            bag.flush()
    return folder


@pytest.fixture(scope="module")
def bag(played, tmp_path_factory):
    return record(tmp_path_factory.mktemp("bag"), played)


def bits(arrays):
    return {name: (values.dtype, values.shape, values.tobytes()) for name, values in arrays.items()}


def decoded(folder):
    """By `rosbags` alone."""
    topics = defaultdict(list)
    with AnyReader([folder]) as reader:
        for link, time, data in reader.messages():
            topics[link.topic].append((time, reader.deserialize(data, link.msgtype)))
    return topics


def nanoseconds(header):
    return header.stamp.sec * 10**9 + header.stamp.nanosec


def test_every_kind_of_observation_comes_back_with_every_bit(rig):
    folder, episodes = rig
    reader, steps = WorldReader(folder, Bag(folder).world), [2, 3, 4, 7, 8]

    for number, ticks in enumerate(episodes):
        times = [(1 + 12 * number + tick) * PERIOD for tick in steps]
        world = reader.read(2**62 + number, steps, times)

        assert world.spec == WORLD
        assert world.ticks.tolist() == [2, 3, 4, 5, 7, 8, 9]
        for row, tick in enumerate(world.ticks):
            assert bits(world.observation(row)) == bits(ticks[tick][1])
            assert (world.stamps[row], world.lags[row]) == ticks[tick][2:]
        assert list(map(bits, world.commands)) == [bits(ticks[tick + 1][0]) for tick in steps]


def test_each_kind_has_its_standard_type_and_the_fields_their_meaning(rig):
    topics, ticks = decoded(rig[0]), rig[1][0]
    first = {topic: messages[0][1] for topic, messages in topics.items()}
    seen = ticks[0][1]

    for name, (_, message_type) in KINDS.items():
        topic = f"/observations/{name}" if message_type else "/joint_states"
        assert first[topic].__msgtype__.endswith(message_type or "JointState")
    joints, pose = first["/joint_states"], first["/observations/cup_pose"].pose
    assert (joints.name, joints.velocity.tolist()) == (["a", "b"], [*seen["joint_velocities"]])
    assert (pose.position.z, pose.orientation.w, pose.orientation.x) == (*seen["cup_pose"][2:5],)
    (link,) = first["/tf"].transforms
    assert (link.header.frame_id, link.child_frame_id) == ("base", "cup")
    assert vars(link.transform.rotation) == vars(pose.orientation)
    image = first["/observations/colour"]
    assert (image.height, image.width, image.step, image.encoding) == (4, 5, 15, "rgb8")
    assert len(topics["/observations/colour"]) == 6
    assert topics["/commands/arm"][0][0] == topics["/joint_states"][0][0] == PERIOD


def test_neither_log_times_nor_stamps_go_back_between_episodes(rig, bag):
    stamps = [nanoseconds(state.header) for _, state in decoded(rig[0])["/joint_states"]]
    assert stamps == sorted(stamps)
    assert stamps[0] > 0

    topics = decoded(bag)
    times = [time for time, _ in topics["/joint_states"]]
    assert {later - earlier for earlier, later in pairwise(times)} == {PERIOD}
    assert [nanoseconds(state.header) for _, state in topics["/joint_states"]] == times
    assert [nanoseconds(tf.transforms[1].header) for _, tf in topics["/tf"]] == times
    ticks = {time: mark.data[1] for time, mark in topics["/world/tick"]}
    assert all(ticks[time] == step.tick for time, step in topics["/skills/align/steps"])


def test_mcaps_reader_and_the_stock_definitions_decode_every_standard_topic(rig, bag):
    stock = get_typestore(Stores.ROS2_HUMBLE)
    for folder in rig[0], bag:
        counts = defaultdict(int)
        with (folder / "bag_0.mcap").open("rb") as file:
            for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages():
                counts[channel.topic] += 1
                if not schema.name.startswith("skill_interfaces"):
                    fields = stock.deserialize_cdr(message.data, schema.name)
                    assert stock.serialize_cdr(fields, schema.name) == message.data

        assert counts == cli_json("bag", "info", folder)["topics"]
        assert counts == {topic: len(messages) for topic, messages in decoded(folder).items()}


def test_a_run_has_the_world_that_its_skill_saw_and_the_commands_that_it_gave(bag, played):
    steps = iter(played[2])
    for run in read_runs([bag], Bag(bag).specs["align"]):
        for row, command in enumerate(run.world.commands):
            step = next(steps)
            assert bits(run.world.observation(row)) == bits(step.parent_observation)
            assert bits(run.world.observation(row + 1)) == bits(step.next_parent_observation)
            assert command.keys() == step.command.keys()
            np.testing.assert_allclose(command["arm"], step.command["arm"], rtol=1e-15)
    assert next(steps, None) is None


def test_steps_that_are_encoded_together_are_those_that_are_encoded_one_by_one(bag, played):
    packer = StepPacker(Bag(bag).specs["align"])
    stored = [message.data for message in read_messages(bag) if message.topic.endswith("/steps")]

    # One object serves as every episode of a runtime, so only the last is still as it was.
    last = [step.index for step in played[2]][::-1].index(0) + 1
    assert stored[-last:] == [encode_step(step, packer) for step in played[2][-last:]]


@pytest.mark.parametrize("topic", ["/world/tick", "/joint_states", "/commands/arm"])
def test_a_run_that_lacks_one_message_of_its_world_is_left_out(bag, tmp_path, topic, capsys):
    messages = [message for message in read_messages(bag) if message.topic != "/tf"]
    time = next(message.time for message in messages if message.topic.endswith("/steps"))
    kept = [m for m in messages if (m.topic, m.time) != (topic, time + 3 * PERIOD)]
    whole = Bag(bag)

    runs = read_runs([write_bag(tmp_path / "bag", kept, "db3")], whole.specs["align"])

    assert [run.episode for run in runs] == list(whole.results)[1:]
    assert "left out 1 runs" in capsys.readouterr().err


@pytest.mark.parametrize("lost", [slice(0), slice(5, 6), slice(-9, None)])
def test_outlines_say_what_a_reading_of_every_step_does(bag, tmp_path, lost):
    ours = [m for m in read_messages(bag) if m.topic.endswith(("/spec", "/steps", "/episodes"))]
    steps = [message for message in ours if message.topic.endswith("/steps")]
    with Recording(tmp_path) as copy:
        for message in ours:
            if message not in steps[lost]:
                copy.write(Topic(message.topic[1:], message.type), message.data, message.time)

    def told(run, steps):
        return run.episode, run.run, run.outcome, run.complete, run.result, steps

    expected = [told(run, len(run.ticks)) for run in Bag(tmp_path).runs("align")]
    assert [told(*outline) for outline in Bag(tmp_path).outlines("align")] == expected
    assert sum(complete for *_, complete, _, _ in expected) == 3 - bool(steps[lost])


def test_a_bag_keeps_its_identity_when_a_converter_sorts_it_by_time(bag, tmp_path):
    ours = (m for m in read_messages(bag) if m.topic.endswith(("/spec", "/steps", "/episodes")))
    ordered = sorted(ours, key=lambda message: (message.time, message.topic))

    assert Bag(write_bag(tmp_path / "bag", ordered)).identity == Bag(bag).identity


def test_a_slow_reading_is_not_held_across_lost_ticks(rig, tmp_path):
    kept = [message for message in read_messages(rig[0]) if message.time != 6 * PERIOD]
    reader = WorldReader(write_bag(tmp_path / "bag", kept), WORLD)

    assert reader.read(2**62, [9], [10 * PERIOD]) is None


def test_damage_to_the_world_is_found_without_reading_it(bag, tmp_path):
    path = shutil.copytree(bag, tmp_path / "bag") / "bag_0.mcap"
    content = bytearray(path.read_bytes())
    content[50_000] ^= 1
    path.write_bytes(content)

    assert "is damaged" in refusal("bag", "info", path.parent)


@pytest.fixture
def split(played, tmp_path, monkeypatch):
    monkeypatch.setattr("skill_nodes.recording.writer.SPLIT_BYTES", 100_000)
    return record(tmp_path / "split", played)


def test_a_long_recording_is_split_between_episodes_and_each_file_stands_alone(split, bag):
    information = YAML().load(split / "metadata.yaml")["rosbag2_bagfile_information"]
    files, spec = information["files"], Bag(bag).specs["align"]

    assert [file["path"] for file in files] == [f"bag_{number}.mcap" for number in range(3)]
    for file, episode in zip(files, Bag(bag).results, strict=True):
        times = [message.time for message in read_messages(split / file["path"])]
        assert file["message_count"] == len(times)
        assert file["starting_time"]["nanoseconds_since_epoch"] == min(times)
        assert file["duration"]["nanoseconds"] == max(times) - min(times)
        assert [run.episode for run in read_runs([split / file["path"]], spec)] == [episode]
    assert len(list(read_runs([split], spec))) == 3
    assert Bag(split).identity == Bag(bag).identity
    assert len(decoded(split)["/tf"]) == len(decoded(bag)["/tf"])


def test_a_player_latches_the_specs_alone(bag):
    with AnyReader([bag]) as reader:
        offers = {link.topic: link.ext.offered_qos_profiles for link in reader.connections}

    latched = {topic for topic, (qos,) in offers.items() if qos.durability.name != "VOLATILE"}
    assert latched == {"/world/spec", "/skills/align/spec"}
    assert {qos.reliability.name for (qos,) in offers.values()} == {"RELIABLE"}


def test_a_crash_keeps_the_earlier_files_and_a_lost_file_shows(played, tmp_path, monkeypatch):
    monkeypatch.setattr("skill_nodes.recording.writer.SPLIT_BYTES", 100_000)
    with Recording(tmp_path / "live") as writer:
        writer.describe(played[0])
        for take in played[1]:
            writer.add(take)
            writer.flush()
        crashed = shutil.copytree(writer.folder, tmp_path / "crashed")
    spec = Bag(crashed).specs["align"]

    assert len(list(read_runs([crashed], spec))) == 3
    (crashed / "bag_0.mcap").unlink()
    with pytest.raises(InputError, match="which the folder lacks"):
        list(read_runs([crashed], spec))
