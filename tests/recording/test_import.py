import math
import shutil

import numpy as np
import pytest

from skill_nodes.recording.episodes import Bag
from tests.recording import teleoperation
from tests.recording.rosbag2_forms import write_bag
from tests.recording.teleoperation import ARM_SOURCES, MARKS, TYPES, mapping, nanoseconds
from tests.support import cli, cli_json, refusal

TWIST = mapping("twist")
SKILL = """
version: 1
skills:
  align:
    option: grasp
    action: {action}
    {rule}
procedure: align
"""


@pytest.fixture(scope="module")
def runs():
    return teleoperation.demonstrate("align", range(2))


@pytest.fixture(scope="module")
def messages(runs):
    """The first episode starts at 1 s, and the second at 21 s."""
    return teleoperation.standard_messages(runs)


@pytest.fixture
def words(tmp_path):
    """The command that imports `messages` by the mapping `text` into `tmp_path / "out"`."""

    def prepare(messages, text=TWIST, skill=("pick_place", "align"), **form):
        write_bag(tmp_path / "bag", messages, **form)
        (tmp_path / "mapping.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        paths = "--bags", tmp_path / "bag", "--mapping", tmp_path / "mapping.yaml"
        return "bag", "import", *skill, *paths, "--out", tmp_path / "out"

    return prepare


@pytest.fixture
def imported(tmp_path):
    return lambda skill="align": list(Bag(tmp_path / "out").runs(skill))


@pytest.fixture
def own_skill(tmp_path):
    def write(action="cartesian", rule=""):
        (tmp_path / "own.yaml").write_text(SKILL.format(action=action, rule=rule))
        return tmp_path / "own.yaml", "align"

    return write


def without(messages, topic, start=0, end=1000):
    lost = range(nanoseconds(start), nanoseconds(end))
    return [m for m in messages if not (m[0].endswith(topic) and m[2] in lost)]


def altered(messages, topic, change, start=0, end=1000):
    def alter(name, kind, time, data):
        if name.endswith(topic) and nanoseconds(start) <= time < nanoseconds(end):
            change(message := TYPES.deserialize_cdr(data, kind))
            data = bytes(TYPES.serialize_cdr(message, kind))
        return name, kind, time, data

    return [alter(*message) for message in messages]


def actions_of(steps):
    return np.array([step.action for step in steps])


def test_a_clone_of_an_imported_bag_places_the_block(words, tmp_path):
    runs = teleoperation.demonstrate("align", range(25))
    summary = cli_json(*words(teleoperation.standard_messages(runs, None, ["twist"], 5e-4)))
    model = tmp_path / "align.onnx"
    training = "--bags", summary["bag"], "--out", model, "--updates", 1000

    trained = cli_json("train", "pick_place", "align", *training, "--set=evaluation_episodes=10")

    assert (summary["episodes"], summary["successes"], summary["gaps"]) == (25, 25, [])
    assert trained["evaluation"]["success_rate"] >= 0.8


@pytest.mark.parametrize("source", ARM_SOURCES)
def test_each_source_gives_the_steps_that_the_skill_took(words, imported, runs, messages, source):
    summary = cli_json(*words(messages, mapping(source), storage="db3", splits=2))

    assert (summary["gaps"], summary["warnings"]) == ([], [])
    for run, steps in zip(imported(), runs, strict=True):
        seen = np.array([step.observation["block_in_tool"] for step in steps])
        assert run.observations == pytest.approx(seen, abs=0.01)
        assert np.abs(run.actions - actions_of(steps)).mean() < 0.1 * np.abs(run.actions).mean()
        assert run.rewards == pytest.approx([step.reward for step in steps], abs=1e-3)
        assert run.terminated
        assert run.result.success


def test_a_jaco_grasp_keeps_the_grippers_command_and_the_worlds_observations(words, imported):
    [steps] = teleoperation.demonstrate("grasp", [0], "jaco")
    messages = teleoperation.standard_messages([steps], "jaco", ["velocity"])

    cli_json(*words(messages, "robot: jaco\n" + mapping("velocity"), ("pick_place", "grasp")))

    [run] = imported("grasp")
    seen = np.array([np.concatenate(list(step.observation.values())) for step in steps])
    assert np.median(np.abs(run.actions - actions_of(steps)).max(axis=1)) < 1e-3
    assert run.actions[:, -1] == pytest.approx(1)
    # The recording flips the signs of quaternions at random.
    assert np.abs(np.abs(run.observations) - np.abs(seen)).mean(axis=0).max() < 0.01


@pytest.mark.parametrize(
    ("topic", "signal", "duration"),
    [
        ("joint_states", "the arm's joint states", 0.4),
        ("block/pose", "objects/block/pose", 0.4),
        ("teleop/twist", "teleop/twist", 0.15),
    ],
)
def test_a_gap_is_reported_and_no_step_spans_it(words, imported, messages, topic, signal, duration):
    summary = cli_json(*words(without(messages, topic, 1.2, 1.6)))

    [gap] = [gap for gap in summary["gaps"] if gap["signal"] == signal]
    before, after, _ = imported()
    assert gap["duration"] == pytest.approx(duration, abs=0.07)
    assert (summary["episodes"], summary["runs"], before.episode) == (2, 3, after.episode)
    assert (after.ticks[0] - before.ticks[-1] - 1) / 50 > gap["duration"]
    assert before.outcome.truncated
    assert after.outcome.succeeded


@pytest.mark.parametrize("storage", ["mcap", "db3"])
def test_a_bag_that_lacks_a_split_is_not_imported(words, messages, tmp_path, storage):
    command = words(messages, storage=storage, splits=4)
    (tmp_path / "bag" / f"take_2.{storage}").unlink()

    assert f"lists take_2.{storage}, which the folder lacks" in refusal(*command)
    assert not (tmp_path / "out").exists()


def test_no_episode_takes_the_ending_of_another_across_a_hole(words, imported, messages):
    summary = cli_json(*words(without(messages, "", 1.3, 21.3)))

    [run] = imported()
    assert (summary["episodes"], summary["successes"]) == (1, 0)
    assert (run.outcome.text, run.outcome.truncated) == ("the recording has a hole", True)
    assert len(run.actions) <= 15
    assert "runs into a hole" in summary["warnings"][0]


def test_a_gap_at_the_end_never_gives_a_false_success(words, imported, messages):
    finished = cli(*words(without(messages, "block/pose", 1.6, 5)))

    assert [run.outcome.succeeded for run in imported()] == [False, True]
    assert "objects/block/pose" in finished.out
    assert "1 successful episodes end without success: the recording has a gap" in finished.out


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda pose: setattr(pose.pose.position, "x", math.nan), "NaN"),
        (lambda pose: setattr(pose.header, "frame_id", "camera"), "its frame is 'camera'"),
    ],
)
def test_unusable_readings_make_a_gap(words, messages, change, reason):
    spoiled = altered(messages, "block/pose", change, 1.2, 1.33)

    summary = cli_json(*words(spoiled, TWIST + "stale_after: {objects: 0.1}"))

    assert [gap["signal"] for gap in summary["gaps"]] == ["objects/block/pose"]
    assert reason in summary["warnings"][0]


def test_marks_decide_the_outcome_and_what_is_kept(words, imported, messages, tmp_path):
    failed = altered(messages, "success", lambda mark: setattr(mark, "data", False), 0, 20)
    command = words(failed)
    cli_json(*command)
    (tmp_path / "mapping.yaml").write_text(TWIST.replace("success}", "success, keep: successful}"))

    summary = cli_json(*command[:-1], tmp_path / "successes")

    outcomes = [(run.outcome.succeeded, run.result.success) for run in imported()]
    assert outcomes == [(False, False), (True, True)]
    assert (summary["episodes"], summary["skipped"]) == (1, 1)


def test_an_episode_that_the_bag_does_not_see_out_is_truncated(words, imported, messages):
    cli_json(*words(without(messages, "", 21.5)))

    assert [run.terminated for run in imported()] == [True, False]


def test_a_bare_bag_of_the_arm_alone_is_one_episode(words, imported, messages, own_skill):
    def unstamped(state):
        state.header.stamp.sec = state.header.stamp.nanosec = 0
        state.velocity = np.empty(0)

    arm = [m for m in without(messages, "", 20) if b"right_j0" in m[3] and "joint_states" in m[0]]
    text = "version: 1\narm: {mode: measured}\ngripper: {mode: none}\nobjects: {}"

    summary = cli_json(*words(altered(arm, "", unstamped), text, own_skill("actuators")))

    [run] = imported()
    moved = run.next_observations[:, :7] - run.observations[:, :7]
    assert (summary["successes"], summary["gaps"]) == (1, [])
    assert run.actions == pytest.approx(moved * 50)
    assert run.next_observations[:, 7:14].mean(axis=0) == pytest.approx(
        moved.mean(0) * 50, abs=0.05
    )


def test_the_subtask_says_where_a_run_starts_and_ends(words, imported, messages, own_skill):
    rule = """start_when: {threshold: {of: tool_pose, index: 2, below: 0.14}}
    succeed_when: {threshold: {of: tool_pose, index: 2, below: 0.06}}"""

    cli_json(*words(messages, TWIST, own_skill(rule=rule)))

    assert [(run.run, len(run.result.skills)) for run in imported()] == [(0, 1)] * 2
    for run in imported():
        assert 0.13 < run.observations[0, 17] < 0.14
        assert run.next_observations[-1, 17] < 0.06 <= run.observations[-1, 17]


@pytest.mark.parametrize(
    ("action", "problem"),
    [
        ("{slice: {of: cartesian, names: [vx]}}", "cannot express"),
        ("{cartesian: {linear_speed: 0.01}}", "beyond the skill's bounds"),
    ],
)
def test_unfit_actions_are_refused(words, messages, own_skill, tmp_path, action, problem):
    assert problem in refusal(*words(messages, TWIST, own_skill(action)))
    assert {path.name for path in tmp_path.iterdir()} == {"bag", "mapping.yaml", "own.yaml"}


def test_a_mapping_reads_as_people_save_it_and_can_name_a_profile(words, messages, tmp_path):
    (tmp_path / "cell.yaml").write_text(
        "version: 1\nrobot: sawyer\nbase_frame: base\nobjects: {block: block/pose}\n"
        "arm: {mode: velocity, topic: velocity_controller/commands, joints: "
        f"{[f'right_j{n}' for n in range(7)]}}}\n"
        "gripper: {topic: grip, joints: right_gripper_l_finger_joint, open: 0.044, closed: 0}\n"
        "limits: {acceleration: 8, workspace: {low: [0, -1, 0], high: [1, 1, 1]}}"
    )
    text = f"Version: 1\nHardware: cell.yaml\nARM: {{Timeout: 2e-1}}\n{MARKS}".replace("\n", "\r\n")

    assert cli_json(*words(messages, text.encode("utf-8-sig")))["successes"] == 2


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (TWIST.replace("version: 1", "version: 2"), "upgrade skill-nodes"),
        (TWIST.replace("mode: twist", "mode: twirl"), "line 2: unknown value 'twirl'"),
        (TWIST.replace("mode:", "scale: [1, 2], mode:"), "line 2: scale needs 1 value or 6"),
        (TWIST.replace("mode: twist", "mode: velocity"), "needs a std_msgs/msg/Float64MultiArray"),
        (TWIST.replace("teleop/twist", "/teleop/twist"), "right type: /cell/teleop/tool_twist"),
        (TWIST.replace("mode:", "frame: tool, mode:"), "the twist is in the frame 'base'"),
        (TWIST + "objects: {block: pose}", "could be /cell/objects"),
        (TWIST + "objects: {}", "unknown observation 'block_pose'"),
        (TWIST + "gripper: {joints: thumb}", "lack thumb; they name right_gripper"),
        (TWIST + "stale_after: {arm: 1e-6}", "set `stale_after: {arm: 0.024}`"),
        (TWIST + "stale_after: {objects: 1e-6}", "every episode has gaps"),
        (TWIST + "units: {arm: mm}", "line 4: unknown unit 'mm'"),
        (TWIST + "units: {cube: mm}", "line 4: unknown name 'cube'"),
        (TWIST.replace("mode:", "order: [right_j1], mode:"), "line 2: order must name each"),
        (mapping("measured") + "base_frame: world", "set `base_frame: base`"),
        ("version: 1\nepisodes: {active: teleop/activ}", "no message on teleop/activ"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(words, messages, tmp_path, text, problem):
    assert problem in refusal(*words(messages, text))
    assert {path.name for path in tmp_path.iterdir()} == {"bag", "mapping.yaml"}


def test_importing_writes_neither_over_a_bag_nor_into_one(words, messages, tmp_path):
    command = words(messages)
    cli_json(*command)

    assert "never overwritten" in refusal(*command)
    assert "inside the folder of the bag" in refusal(*command[:-1], tmp_path / "bag" / "out")


def test_a_storage_file_alone_imports_into_the_folder_it_lies_in(words, messages, tmp_path):
    command = words(messages)
    file = (tmp_path / "bag" / "take_0.mcap").rename(tmp_path / "loose.mcap")

    summary = cli_json(*(file if word == tmp_path / "bag" else word for word in command))

    assert summary["successes"] == 2


def test_a_trajectory_that_began_in_the_past_is_joined_at_the_present(
    messages, words, imported, tmp_path
):
    def backdated(name, kind, time, data):
        if name.endswith("arm_controller/joint_trajectory"):
            message = TYPES.deserialize_cdr(data, kind)
            past = TYPES.deserialize_cdr(data, kind).points[0]
            past.positions, past.time_from_start.nanosec = past.positions + 1, 0
            message.points[0].time_from_start.nanosec += 10**8
            message.points.insert(0, past)
            stamp = message.header.stamp
            stamp.sec, stamp.nanosec = divmod(time - 10**8, 10**9)
            data = bytes(TYPES.serialize_cdr(message, kind))
        return name, kind, time, data

    def actions(messages):
        cli_json(*words(messages, mapping("trajectory")))
        found = np.concatenate([run.actions for run in imported()])
        for folder in ("bag", "out"):
            shutil.rmtree(tmp_path / folder)
        return found

    np.testing.assert_allclose(
        actions([backdated(*it) for it in messages]), actions(messages), atol=1e-3
    )
