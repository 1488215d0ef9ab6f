"""Exports to LeRobot's format, and the way back."""

import json
import shutil
from dataclasses import fields

import msgspec
import numpy as np
import pyarrow.parquet as pq
import pytest

import skill_nodes
from skill_nodes.options.context import Context, Episode, Model, SkillRun
from skill_nodes.options.observation_spec import ObservationSpec, sizes_of
from skill_nodes.options.outcome import Cause, Outcome, Status
from skill_nodes.options.result import EpisodeResult, conclude
from skill_nodes.options.spec import ActionSpec, SkillSpec
from skill_nodes.options.step import Step
from skill_nodes.options.world import Verdict
from skill_nodes.recording import messages
from skill_nodes.recording.episodes import Bag
from skill_nodes.recording.lerobot import tables, writer
from skill_nodes.recording.lerobot.supplement import RunSegment
from skill_nodes.recording.steps import StepPacker
from skill_nodes.recording.writer import BagWriter
from tests.recording.lerobot_sets import DATA, EPISODES, change_cell, change_info, contents
from tests.sensing import write_procedure
from tests.support import cli_json, refusal

TYPES = {
    "pose": ObservationSpec((2,), unit="m", names=("x", "y"), source="pose"),
    "wrist_image": ObservationSpec((6, 8, 3), "uint8", rate=5, source="wrist_image"),
    "depth": ObservationSpec((3, 4), "uint16", source="depth"),
    "clock": ObservationSpec((1,), "float32"),
}
SEGMENTS = "meta/skill_nodes/segments.parquet"


def write_bag(folder, names=tuple(TYPES)):
    """A success, a failure with a step left out, and a run whose episode never ended."""
    types, rng = {name: TYPES[name] for name in names}, np.random.default_rng(0)
    spec = SkillSpec("reach", "arm", 12.5, sizes_of(types), ActionSpec(("v",), (-1,), (1,)), types)
    endings = Outcome.success("there", at=[0.1]), Outcome.failure("slipped"), Outcome.success()
    with BagWriter(folder) as bag:
        bag.write(messages.spec_topic("reach"), messages.encode_spec(spec))
        for seed, ticks in enumerate(([3, 4, 5, 6], [0, 1, 4, 5, 6], [2])):
            episode, packer = Episode(seed), StepPacker(spec)
            context = Context(episode, {"speed": 0.1}, endings[0], started=ticks[0])
            seen = [
                {name: rng.uniform(0, 255, t.shape).astype(t.dtype) for name, t in types.items()}
                for _ in range(8)
            ]
            for index, tick in enumerate(ticks):
                step = Step(
                    *(context, index, tick, seen[tick], rng.random(1), rng.random()),
                    *(seen[tick + 1], {}, {}, {}),
                    outcome=endings[seed] if tick == ticks[-1] else None,
                    stamps={"wrist_image": tick // 2 / 7},
                    next_stamps={"wrist_image": (tick + 1) // 2 / 7},
                )
                bag.write(messages.steps_topic("reach"), messages.encode_step(step, packer))
            if seed < 2:
                result = conclude(episode, 7, endings[seed], Verdict(None, 1 / 3), [0.1, 0.2])
                bag.write(messages.EPISODES, messages.encode_episode(result))
    return folder


def export(bag, out, *more):
    return "bag", "export", *more, "--format=lerobot", "--bags", bag, "--out", out


def import_(data_set, out, *more):
    return "bag", "import", *more, "--format=lerobot", "--bags", data_set, "--out", out


def assert_same_runs(first, second):
    assert Bag(first).specs == Bag(second).specs
    for pair in zip(*(skill_nodes.load_runs(bags=bag) for bag in (first, second)), strict=True):
        for name in {field.name for field in fields(pair[0])} - {"bag", "world"}:
            ours, theirs = (getattr(run, name) for run in pair)
            np.testing.assert_equal(ours, theirs, name)
        assert [a.dtype for a in pair[0].arrays.values()] == [
            a.dtype for a in pair[1].arrays.values()
        ]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    summary = cli_json(*export(write_bag(folder / "bag"), folder / "set", "--task", "Reach out"))
    assert [summary[key] for key in ("runs", "episodes", "frames", "failed")] == [3, 4, 10, [1, 2]]
    return folder


@pytest.mark.parametrize("names", [tuple(TYPES), ("pose",), ("wrist_image",), ()])
def test_every_value_comes_back(tmp_path, monkeypatch, names):
    monkeypatch.setattr(writer, "FILE_MEGABYTES", 0)
    monkeypatch.setattr(tables, "BATCH_BYTES", 100)
    before = contents(write_bag(tmp_path / "bag", names))

    cli_json(*export(tmp_path / "bag", tmp_path / "set"))
    cli_json(*import_(tmp_path / "set", tmp_path / "back"))

    assert len(list(tmp_path.glob("set/data/*/*"))) == 4
    assert_same_runs(tmp_path / "bag", tmp_path / "back")
    assert contents(tmp_path / "bag") == before


def test_a_real_recording_comes_back_for_its_skill(tmp_path):
    skill, bag = ("pick_place", "align"), tmp_path / "bag"
    skill_nodes.run("pick_place", episodes=2, runtime="local", record=bag)

    cli_json(*export(bag, tmp_path / "set", *skill))
    cli_json(*import_(tmp_path / "set", tmp_path / "back", *skill))

    assert_same_runs(bag, tmp_path / "back")
    assert len(skill_nodes.load_runs(*skill, bags=tmp_path / "back")) == 2
    # LeRobot's ACT takes no data set that has neither this nor a camera.
    assert "observation.environment_state" in pq.read_schema(tmp_path / "set" / DATA).names
    assert "made for another" in refusal(*import_(tmp_path / "set", tmp_path / "x", "push", "push"))


def test_the_view_is_exported_as_the_procedure_now_has_it(tmp_path):
    procedure, bag = write_procedure(tmp_path), tmp_path / "bag"
    skill_nodes.run(procedure, runtime="local", record=bag)
    write_procedure(tmp_path, observe="{keep: [clock, camera]}")

    cli_json(*export(bag, tmp_path / "set", procedure, "look"))
    cli_json(*import_(tmp_path / "set", tmp_path / "back"))

    derived, back = (
        skill_nodes.load_runs(procedure, "look", bags=each)[0] for each in (bag, tmp_path / "back")
    )
    assert back.observations.shape == (12, 1)
    for name in "observations", "next_observations", "arrays", "next_arrays", "stamps":
        np.testing.assert_equal(getattr(back, name), getattr(derived, name))


def test_drops_and_judgements_are_exported(exported, tmp_path):
    choices = tmp_path / "choices.yaml"
    cli_json("bag", "drop", exported / "bag", "1", "--out", choices)
    cli_json("bag", "judge", choices, "0", "--as", "failure")

    summary = cli_json(*export(choices, tmp_path / "set"))

    assert (summary["frames"], summary["failed"]) == (5, [0])
    successes = pq.read_table(tmp_path / "set" / DATA)["next.success"].to_pylist()
    assert np.flatnonzero(successes).tolist() == [4]
    assert cli_json(*import_(tmp_path / "set", tmp_path / "back"))["successes"] == 0


def test_the_data_set_says_what_lerobot_needs(exported):
    root, runs = exported / "set", skill_nodes.load_runs(bags=exported / "bag")
    info, stats = (json.loads((root / f"meta/{n}.json").read_text()) for n in ("info", "stats"))
    data, episodes = (pq.read_table(root / name).to_pydict() for name in (DATA, EPISODES))
    states = np.concatenate([run.observations for run in runs])

    assert (info["codebase_version"], info["fps"], info["total_frames"]) == ("v3.0", 12.5, 10)
    assert list(info["features"]) == list(stats)
    assert list(data) == [key for key, each in info["features"].items() if each["dtype"] != "video"]
    assert info["features"]["observation.state"]["names"] == ["pose.x", "pose.y"]
    assert info["features"]["observation.images.wrist"]["dtype"] == "video"
    starts = episodes["videos/observation.images.wrist/from_timestamp"]
    assert starts == pytest.approx(np.array([0, 4, 6, 9]) / 12.5)
    assert data["observation.state"] == states.tolist()
    assert data["timestamp"] == pytest.approx(np.array(data["frame_index"]) / 12.5)
    assert np.flatnonzero(data["next.success"]).tolist() == [3, 9]
    assert np.flatnonzero(data["next.done"]).tolist() == [3, 8, 9]
    assert episodes["dataset_to_index"] == [4, 6, 9, 10]
    assert episodes["stats/observation.state/max"][0] == states[:4].max(0).tolist()
    assert pq.read_table(root / "meta/tasks.parquet")["task"].to_pylist() == ["Reach out"]
    for name, figure in {"mean": np.mean, "std": np.std, "min": np.min, "q50": np.median}.items():
        assert stats["observation.state"][name] == pytest.approx(figure(states, axis=0))
    assert np.shape(brightness := stats["observation.images.wrist"]["mean"]) == (3, 1, 1)
    assert np.allclose(brightness, 0.5, atol=0.05)


def test_without_its_supplement_an_export_reads_like_any_data_set(exported, tmp_path):
    root = shutil.copytree(exported / "set", tmp_path / "set")
    shutil.rmtree(root / "meta/skill_nodes")

    cli_json(*import_(root, tmp_path / "back"))

    ours, back = (skill_nodes.load_runs(bags=b)[0] for b in (exported / "bag", tmp_path / "back"))
    assert np.array_equal(back.arrays["wrist_image"], ours.arrays["wrist_image"])
    assert np.array_equal(back.rewards, ours.rewards)
    assert back.succeeded


def test_lossy_videos_are_smaller_and_nearly_right(tmp_path):
    skill_nodes.run(write_procedure(tmp_path), runtime="local", record=(bag := tmp_path / "bag"))

    cli_json(*export(bag, tmp_path / "set", "--lossy"))
    cli_json(*import_(tmp_path / "set", tmp_path / "back"))

    ours, back = (
        skill_nodes.load_runs(bags=b)[0].arrays["camera"] for b in (bag, tmp_path / "back")
    )
    assert 0 < np.median(np.abs(ours.astype(int) - back)) < 5
    assert next(tmp_path.glob("set/videos/*/*/*.mp4")).stat().st_size < ours.nbytes / 10


def test_the_supplement_of_earlier_exports_still_reads():
    """Its keys are the names of dataclasses' fields, which must therefore stay."""
    outcome = {"status": 2, "text": "no", "data": {"a": 1}, "truncated": True, "cause": 4}
    model = {"checksum": "sha256:0", "file": "a.onnx"}
    run = {"name": "reach", "outcome": outcome, "ticks": 1, "model": model}
    result = {
        "id": 7,
        "seed": 1,
        "outcome": outcome,
        "success": False,
        "score": 0.5,
        "ticks": 1,
        "skills": [{**run, "arguments": {"b": 2}, "by_hand": True}],
        "final_qpos": [0.1],
        "judged": False,
    }
    stored = {"episode": 7, "run": 0, "index": 0, "tick": 3, "steps": 1, "stamps": {"x": [0, 1]}}

    segment = msgspec.convert({**stored, "outcome": outcome, "result": result}, RunSegment)

    ended = Outcome(Status.FAILED, "no", {"a": 1}, True, Cause.PERSON)
    ran = SkillRun("reach", ended, 1, Model("sha256:0", "a.onnx"), {"b": 2}, by_hand=True)
    assert segment.outcome == ended
    assert segment.result == EpisodeResult(7, 1, ended, False, 0.5, 1, (ran,), (0.1,), False)


def change_segment(root, row, old, new):
    text = pq.read_table(root / SEGMENTS)["segment"][row].as_py()
    assert old in text
    change_cell(root, SEGMENTS, "segment", row, text.replace(old, new))


def flip_a_value(root):
    data, reward = (root / DATA).read_bytes(), pq.read_table(root / DATA)["next.reward"][1]
    (root / DATA).write_bytes(data.replace(np.float64(reward.as_py()).tobytes(), bytes(8)))


CHANGES = {
    "had 3": lambda r: pq.write_table(pq.read_table(r / SEGMENTS)[1:], r / SEGMENTS),
    "had 12.5": lambda r: change_info(r, fps=13),
    "segments.parquet is missing": lambda r: (r / SEGMENTS).unlink(),
    "spec.json is damaged": lambda r: (r / "meta/skill_nodes/spec.json").write_text("{"),
    "does not describe episode 2": lambda r: change_segment(r, 2, '"index":2', '"index":3'),
    "out of range": lambda r: change_segment(r, 0, '"seed":0', '"seed":-1'),
    "checksum": flip_a_value,
}


@pytest.mark.parametrize("cause", CHANGES)
def test_an_export_that_has_changed_is_refused(exported, tmp_path, cause):
    CHANGES[cause](shutil.copytree(exported / "set", tmp_path / "set"))

    assert cause in refusal(*import_(tmp_path / "set", tmp_path / "back"))
    assert [path.name for path in tmp_path.iterdir()] == ["set"]


def test_an_export_replaces_nothing_and_leaves_nothing_when_refused(exported, tmp_path):
    bag = shutil.copytree(exported / "bag", tmp_path / "bag")
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)

    assert "never overwritten" in refusal(*export(bag, tmp_path))
    assert "never overwritten" in refusal(*export(bag, tmp_path / "notes.txt"))
    assert "inside" in refusal(*export(bag, bag / "set"))
    assert "both the procedure and its skill" in refusal(*export(bag, tmp_path / "a", "push"))
    assert "no finished run" in refusal(*export(bag, tmp_path / "a/b", "pick_place", "align"))
    assert contents(tmp_path) == before
