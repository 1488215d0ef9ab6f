"""LeRobot data sets that other software wrote."""

import os
import shutil

import gymnasium
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from gymnasium import spaces

import skill_nodes
from skill_nodes.options import ObservationSpec
from skill_nodes.recording.episodes import Bag
from tests.recording.lerobot_sets import (
    ACTION,
    CAMERA,
    DATA,
    EPISODES,
    FPS,
    FRAMES,
    JOINTS,
    LENGTHS,
    STATE,
    VIDEO,
    add_feature,
    change_cell,
    change_column,
    change_info,
    colour,
    contents,
    png,
    write_data_set,
    write_video,
)
from tests.support import cli_json, refusal, without_export


@pytest.fixture
def root(tmp_path):
    return tmp_path / "data_set"


def words(root, *more):
    out = root.parent / "a/bag"
    return "bag", "import", *more, "--format=lerobot", "--bags", root, "--out", out


def imported(root, *more):
    summary = cli_json(*words(root, *more))
    return summary, skill_nodes.load_runs(bags=summary["bag"])


def refused(root, *more):
    before = contents(root.parent)
    message = refusal(*words(root, *more))
    assert contents(root.parent) == before
    return message


def joined(runs, name):
    return np.concatenate([getattr(run, name) for run in runs])


def test_every_frame_keeps_its_values_and_nothing_is_guessed(root):
    before = contents(write_data_set(root))

    summary, runs = imported(root)

    assert (summary["episodes"], summary["unjudged"], summary["steps"]) == (3, 3, FRAMES)
    assert np.array_equal(joined(runs, "observations"), STATE)
    assert np.array_equal(joined(runs, "actions"), ACTION)
    assert np.array_equal(runs[0].next_observations, STATE[[1, 2, 3, 4, 4]])
    assert np.array_equal(runs[0].next_stamps["state"], np.float32([1, 2, 3, 4, 4]) / FPS)
    assert not any(run.succeeded or run.result.failed or run.terminated for run in runs)
    assert runs[0].result.skills[0].arguments == {"task": "Pick the cube"}
    (spec,) = Bag(runs[0].bag.path).specs.values()
    assert (spec.robot, spec.rate, list(spec.action.names)) == ("so101_follower", 30, JOINTS)
    assert (list(spec.types["state"].names), spec.types["state"].unit) == (JOINTS, "")
    assert cli_json("bag", "info", summary["bag"])["skills"]["demonstration"]["steps"] == FRAMES
    assert contents(root) == before


@pytest.mark.parametrize(("camera", "error"), [("video", 4), ("image", 0)])
def test_each_step_gets_its_own_picture(root, camera, error):
    _, runs = imported(write_data_set(root, camera))

    pixels = np.concatenate([run.arrays["front_image"][:, 9, 9] for run in runs])
    assert np.abs(pixels - np.array([colour(i) for i in range(FRAMES)])).max() <= error


def test_a_video_frame_bears_its_own_time(root):
    write_data_set(root, "video")
    change_cell(root, EPISODES, f"videos/{CAMERA}/from_timestamp", 1, 5 / FPS + 0.01)

    _, runs = imported(root)

    assert runs[1].stamps["front_image"] == pytest.approx(np.arange(7) / FPS - 0.01)


def test_cameras_are_left_out_if_asked_or_if_no_video_came(root):
    write_data_set(root, "video")
    assert "--no-images" in imported(root, "--no-images")[0]["left_out"][CAMERA]
    shutil.rmtree(root.parent / "a")
    (root / VIDEO).unlink()

    summary, runs = imported(root)

    assert "without its videos" in summary["left_out"][CAMERA]
    assert (summary["steps"], runs[0].arrays) == (FRAMES, {})


def test_rewards_verdicts_and_other_features_are_read(root):
    write_data_set(root)
    add_feature(root, "next.reward", "float64", np.arange(FRAMES) / 7)
    add_feature(root, "next.success", "bool", np.arange(FRAMES) == 4)
    add_feature(root, "next.done", "bool", np.arange(FRAMES) == 11)
    add_feature(root, "observation.touch", "uint16", [[[1, 2], [3, 4]]] * FRAMES, (2, 2))
    add_feature(root, "comment", "string", ["hm"] * FRAMES)

    summary, runs = imported(root)

    assert np.array_equal(joined(runs, "rewards"), np.arange(FRAMES) / 7)
    assert [(run.succeeded, run.result.failed, run.terminated) for run in runs] == [
        (True, False, True),
        (False, True, True),
        (False, True, False),
    ]
    assert runs[0].arrays["touch"][0].tolist() == [[1, 2], [3, 4]]
    assert list(summary["left_out"]) == ["comment"]


class Follower(gymnasium.Env):
    observation_space = action_space = spaces.Box(-120, 120, (3,))
    dt = 1 / FPS


class Narrow(Follower):
    action_space = spaces.Box(-1, 1, (3,))


class Slow(Follower):
    dt = 0.1


class Longer(Follower):
    observation_space = spaces.Box(-120, 120, (4,))


class InRadians(Follower):
    def __init__(self):
        self.metadata = {"observation_specs": {"observation": ObservationSpec((3,), unit="rad")}}


def procedure_in(folder, environment, view="observe: {keep: [observation]}"):
    (path := folder / "follow.yaml").write_text(f"""
version: 1
environment: {__name__}:{environment}
skills:
  follow: {{option: tests.toys:Walk, learnable: true, {view}}}
procedure: follow
""")
    return path


def test_a_skill_that_fits_is_cloned(root, tmp_path):
    procedure = procedure_in(tmp_path, "Follower")
    bag = cli_json(*words(write_data_set(root, "video"), procedure, "follow"))["bag"]

    runs = skill_nodes.load_runs(procedure, "follow", bags=bag)
    with without_export():
        trained = skill_nodes.train(
            procedure, "follow", bags=bag, out=tmp_path / "a.onnx", updates=2
        )

    assert np.array_equal(joined(runs, "actions"), ACTION)
    assert trained.figures["steps"] == FRAMES


@pytest.mark.parametrize(
    ("environment", "cause"),
    [
        ("Narrow", "in -1..1"),
        ("Slow", "30 fps, but skill 'follow' has a rate of 10 Hz"),
        ("Longer", "float64[3], but skill 'follow' has float64[4]"),
        ("InRadians", "no unit for 'state'"),
    ],
)
def test_a_skill_that_does_not_fit_is_refused(root, tmp_path, environment, cause):
    procedure = procedure_in(tmp_path, environment)
    write_data_set(root)

    assert cause in refusal(*words(root, procedure, "follow"))
    assert not (tmp_path / "a").exists()


def test_raw_values_never_pass_for_what_a_skill_makes_of_them(root, tmp_path):
    scaled = "observe: {keep: observation}, action: {scale: {of: actuators, low: -200, high: 200}}"
    procedure = procedure_in(tmp_path, "Follower", scaled)

    assert "has `scale(" in refusal(*words(write_data_set(root), procedure, "follow"))


def test_values_without_units_are_never_taken_for_an_arms(root):
    assert "states no units" in refused(write_data_set(root), "pick_place", "align")


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def make_a_pipe(path):
    path.unlink()
    os.mkfifo(path)


def plant_a_bomb(root):
    """One row holds 34 million zeros, in a small file."""
    count = 34_000_000
    offsets = np.int32([0, *[count] * FRAMES])
    change_column(root, DATA, "action", pa.ListArray.from_arrays(offsets, np.zeros(count, bool)))


def camera_of(*shape):
    return {CAMERA: {"dtype": "video", "shape": shape, "names": None}}


DAMAGE = {
    "has no meta/info.json": lambda r: (r / "meta/info.json").unlink(),
    "info.json is damaged (Input data was truncated": lambda r: cut(r / "meta/info.json"),
    "limit of 4 MiB": lambda r: (r / "meta/info.json").write_text(" " * (5 << 20)),
    "convert_dataset_v21_to_v30": lambda r: change_info(r, codebase_version="v2.1"),
    "upgrade skill-nodes": lambda r: change_info(r, codebase_version="v4.0"),
    "only Parquet": lambda r: change_info(r, storage_format="lance"),
    "$.fps": lambda r: change_info(r, fps=0),
    "at 10 fps it is due at 0.1 s": lambda r: change_info(r, fps=10),
    "limit of 10,000,000": lambda r: change_info(r, total_frames=10**12),
    "counts 3 of 17": lambda r: change_info(r, total_frames=17),
    "it has 0 episodes": lambda r: (r / EPISODES).unlink(),
    "tasks.parquet is missing": lambda r: (r / "meta/tasks.parquet").unlink(),
    f"{DATA} is missing": lambda r: make_a_pipe(r / DATA),
    f"{DATA} is damaged": lambda r: cut(r / DATA),
    "15 rows": lambda r: pq.write_table(pq.read_table(r / DATA)[1:], r / DATA),
    "needs one column 'action'": lambda r: change_column(r, DATA, "action", None),
    "episode 1 is missing or out of place": lambda r: change_cell(r, EPISODES, "length", 1, 6),
    "has episode_index 2, and not 1": lambda r: change_cell(r, DATA, "episode_index", 11, 2),
    "has frame_index 1, and not 2": lambda r: change_cell(r, DATA, "frame_index", 2, 1),
    "has task 5": lambda r: change_cell(r, DATA, "task_index", 2, 5),
    "NaN": lambda r: change_cell(r, DATA, "action", 15, [0, np.nan, 0]),
    "action lacks values": lambda r: change_cell(r, DATA, "action", 3, [0, None, 0]),
    "stated shape [3]": lambda r: change_cell(r, DATA, "action", 3, [0.0]),
    "holds string": lambda r: change_column(r, DATA, "timestamp", ["now"] * FRAMES),
    "cannot hold": lambda r: add_feature(r, "observation.id", "int64", [2**60 + 1] * FRAMES),
    "'../x.parquet' leaves": lambda r: change_info(r, data_path="../x.parquet"),
    "/x.mp4' leaves": lambda r: change_info(r, video_path=f"{r.parent}/x.mp4"),
    "real}' is no path": lambda r: change_info(r, data_path="{file_index.real}"),
    "99d}' is no path": lambda r: change_info(r, data_path="{file_index:9999999999d}"),
    "unpacks to 259 MiB": plant_a_bomb,
    "limit of 64 MiB": lambda r: change_info(r, camera_of(90_000, 90_000, 3)),
    "not the stated 48x32": lambda r: write_video(r / VIDEO, range(FRAMES), (64, 64, 3)),
    f"{VIDEO} is damaged": lambda r: cut(r / VIDEO),
    "no frame at 0.500 s": lambda r: write_video(r / VIDEO, range(FRAMES - 1)),
    "no frame at 0.200 s": lambda r: write_video(r / VIDEO, [*range(6), *range(7, FRAMES)]),
    "git lfs pull": lambda r: (r / VIDEO).write_text("version https://git-lfs.github.com/spec/v1"),
    "file-001.mp4 is missing": lambda r: change_cell(
        r, EPISODES, f"videos/{CAMERA}/file_index", 2, 1
    ),
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return write_data_set(tmp_path_factory.mktemp("sound"), "video")


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_refused_and_leaves_nothing(sound, root, cause):
    DAMAGE[cause](shutil.copytree(sound, root))

    assert cause in refused(root)


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (png(0, (900, 900)), "900 high and 900 wide"),
        (png(0)[:50], "damaged"),
        (b"GIF89a", "PNG or JPEG"),
    ],
    ids=["vast", "cut", "other"],
)
def test_a_damaged_image_is_refused(root, stored, cause):
    change_cell(write_data_set(root, "image"), DATA, CAMERA, 8, {"bytes": stored, "path": ""})

    assert cause in refused(root)


def test_a_data_set_that_unpacks_to_terabytes_is_refused(sound, root):
    shutil.copytree(sound, root)
    frames = 9_000_000
    change_info(root, camera_of(480, 640, 3), total_frames=frames)
    change_cell(root, EPISODES, "length", 2, frames - sum(LENGTHS[:2]))
    change_cell(root, EPISODES, "dataset_to_index", 2, frames)

    assert "over the limit of 256 GiB" in refused(root)


def test_a_data_set_that_would_fill_the_disk_is_refused(sound, root, monkeypatch):
    usage = shutil.disk_usage(sound)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))

    assert "make room" in refused(shutil.copytree(sound, root))


def test_the_bag_goes_beside_the_data_set(sound):
    arguments = "bag", "import", "--format=lerobot", "--bags", sound, "--out", sound / "bag"

    assert "inside the data set" in refusal(*arguments)
    assert "add --format lerobot" in refusal(*arguments[:2], *arguments[3:])
    assert "bag import --format lerobot" in refusal("bag", "info", sound)
