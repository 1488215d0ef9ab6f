"""Episodes are listed, judged, dropped and merged in a data set, which reads like a bag."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import skill_nodes
from skill_nodes.learning import train as learning
from skill_nodes.options.context import Model
from skill_nodes.options.interventions import CANCELED
from skill_nodes.recording import messages
from skill_nodes.recording.curation import UNMARKED
from skill_nodes.recording.data_set import DataSetEntry, as_spans, read_data_set, write_data_set
from skill_nodes.recording.decoding import decode
from skill_nodes.recording.reader import read_messages
from skill_nodes.recording.writer import BagWriter
from tests.released.conftest import FILES
from tests.support import cli, cli_json, refusal

BAGS = FILES / "bags"
ALIGN = "train", "pick_place", "align", "--updates", 1, "--out", "align.onnx"
IQL = *ALIGN, "--algo", "iql", "--set", "evaluation_episodes=0"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    bag = tmp_path_factory.mktemp("recorded") / "bag"
    cli_json("run", "pick_place", "--runtime=local", "--episodes=2", "--seed=7", "--record", bag)
    return bag


@pytest.fixture(autouse=True)
def bags(recorded, tmp_path, monkeypatch):
    """`align` took 74 and 65 steps in `local` and `ros`, and 67 in `hardware`.

    All but `local` are of version 1.
    """
    shutil.copytree(recorded, tmp_path / "work/local")
    for name in ("ros", "hardware", "imported"):
        shutil.copytree(BAGS / name, tmp_path / "work" / name)
    monkeypatch.chdir(tmp_path / "work")


def is_ours(raw):
    return raw.topic.startswith(("/skills/", "/sequencer/"))


def rewritten(name, change):
    """A copy of `local` whose episodes went through `change`. It loses those that give None."""
    with BagWriter(Path(name)) as writer:
        for raw in filter(is_ours, read_messages(Path("local"))):
            data = raw.data
            if raw.type == messages.EPISODE_TYPE:
                result = change(messages.episode_from(decode(raw)))
                data = result and messages.encode_episode(result)
            if data:
                writer.write(messages.Topic(raw.topic[1:], raw.type), data)
    return name


def listed(key, *sources):
    return [episode[key] for episode in cli_json("bag", "list", *sources)["episodes"]]


def steps(*sources):
    return [len(run.actions) for run in skill_nodes.load_runs("pick_place", "align", bags=sources)]


def test_the_list_gives_outcome_length_and_driver():
    sources = "local", "hardware", "imported"

    assert listed("episode", *sources) == ["local:0", "local:1", "hardware:0", "imported:0"]
    assert listed("outcome", *sources) == ["success", "success", "unjudged", "success"]
    assert listed("ticks", *sources) == [243, 245, 237, 74]
    drivers = [who["align"] for who in listed("drivers", *sources)]
    assert drivers == [["script"], ["script"], ["unknown"], ["imported"]]


def test_the_list_tells_scripts_models_and_hands_apart():
    def driven(result):
        first, second, third, last = result.skills
        second = replace(second, model=Model("c0ffee", "align.onnx"))
        return replace(result, skills=(first, second, replace(third, by_hand=True), last))

    assert (
        "script, model (align), by hand (grasp)" in cli("bag", "list", rewritten("a", driven)).out
    )


def test_every_reader_takes_a_data_set_and_the_bags_stay_as_they_were():
    def contents():
        return {file: file.read_bytes() for file in Path("local").iterdir()}

    before = contents()
    cli_json("bag", "merge", "local", "ros", "--out", "data.yaml")
    cli_json("bag", "drop", "data.yaml", "local:0")
    said = cli_json("bag", "judge", "data.yaml", "ros:1", "--as", "failure")

    info = cli_json("bag", "info", "data.yaml")
    cli_json("report", "data.yaml")
    assert (said["outcomes"], said["dropped"]) == ({"success": 2, "failure": 1}, 1)
    assert (info["episodes"], info["successes"], info["skills"]["align"]["runs"]) == (3, 2, 3)
    assert "2 of 3 episodes succeeded" in Path("report.html").read_text()
    assert steps("data.yaml") == [65, 74, 65]
    assert contents() == before


def test_an_export_follows_the_data_set():
    cli_json("bag", "judge", "local", 1, "--as", "failure", "--out", "data.yaml")
    cli_json("bag", "drop", "data.yaml", 0)

    exported = cli_json("bag", "export", "--bags", "data.yaml", "--out", "exported")

    assert (exported["episodes"], exported["frames"], exported["failed"]) == (1, 65, [0])


def test_judgements_and_drops_can_be_taken_back():
    cli_json("bag", "judge", "local", "0-1", "--as", "failure", "--out", "data.yaml")
    cli_json("bag", "drop", "data.yaml", "0,1")
    assert "bag drop --undo" in refusal(*ALIGN, "--bags", "data.yaml")

    cli_json("bag", "drop", "data.yaml", 1, "--undo")
    cli_json("bag", "judge", "data.yaml", 1, "--as", "recorded")

    assert listed("outcome", "data.yaml") == ["failure", "success"]
    assert steps("data.yaml") == [65]


def test_a_judgement_makes_a_real_arms_episode_usable(no_export):
    assert "bag judge" in refusal(*IQL, "--bags", "hardware")

    cli_json("bag", "judge", "hardware", 0, "--as", "success", "--out", "data.yaml")

    assert cli_json(*IQL, "--bags", "data.yaml")["recorded_steps"] == 67 + 1
    assert cli_json(*ALIGN, "--bags", "data.yaml", "--set", "successes_only=true")["steps"] == 67


def test_an_import_that_nobody_marked_becomes_a_demonstration_with_an_end():
    with BagWriter(Path("unmarked")) as writer:
        for raw in filter(is_ours, read_messages(Path("local"))):
            data = raw.data
            if raw.type == messages.EPISODE_TYPE:
                result = messages.episode_from(decode(raw))
                failed = replace(result, outcome=UNMARKED, success=False, score=0.0, judged=True)
                data = messages.encode_episode(failed)
            elif raw.type == messages.STEP_TYPE and (step := decode(raw)).terminated:
                fields = {**vars(step), "outcome": messages.outcome_fields(UNMARKED)}
                data = messages._encode(raw.type, **fields)
            writer.write(messages.Topic(raw.topic[1:], raw.type), data)

    cli_json("bag", "judge", "unmarked", 0, "--as", "success", "--out", "data.yaml")

    [before, _], [after, _] = (
        skill_nodes.load_runs("pick_place", "align", bags=bag) for bag in ("unmarked", "data.yaml")
    )
    assert (before.succeeded, after.outcome.succeeded, after.result.score) == (False, True, 1.0)


def test_it_moves_with_its_bags_and_notices_one_that_is_changed_or_missing(tmp_path):
    cli_json("bag", "drop", "local", 0, "--out", "sets/data.yaml")
    moved = Path(shutil.copytree(".", tmp_path / "moved"))
    shutil.rmtree("local")

    assert steps(moved / "sets/data.yaml") == [65]
    assert "is missing" in refusal("bag", "info", "sets/data.yaml")
    Path("ros").rename("local")
    assert "has changed" in refusal("bag", "info", "sets/data.yaml")


def test_no_episode_counts_twice():
    shutil.copytree("local", "copy")
    cut = rewritten("cut", lambda result: result if result.seed == 7 else None)
    cli_json("bag", "merge", cut, "local", "copy", "--out", "all.yaml")
    cli_json("bag", "drop", "copy", 0, "--out", "fewer.yaml")

    assert listed("episode", "all.yaml") == ["cut:0", "local:1"]
    assert steps("all.yaml") == steps("all.yaml", "copy", "local", "all.yaml") == [74, 65]
    assert steps("local", "all.yaml", "fewer.yaml") == [65]
    assert cli_json("bag", "info", "all.yaml")["episodes"] == 2


def test_an_episode_without_an_end_can_be_dropped_but_not_judged():
    bag = rewritten("a", lambda r: replace(r, outcome=CANCELED) if r.seed == 8 else None)
    assert listed("outcome", bag) == ["interrupted", "unfinished"]

    for number in 0, 1:
        words = "bag", "judge", bag, number, "--as", "success", "--out", "data.yaml"
        assert "cannot be judged" in refusal(*words)
    cli_json("bag", "drop", bag, 1, "--out", "data.yaml")

    assert steps("data.yaml") == [65]


def test_a_model_names_the_curation_and_a_resumed_run_needs_the_same(no_export):
    cli_json("bag", "drop", "local", 0, "--out", "data.yaml")
    cli_json(*IQL, "--bags", "data.yaml")
    *_, provenance, _ = learning.export_skill.call_args.args
    [source] = provenance["bags"]
    [plain] = cli_json("bag", "info", "local")["bags"]

    assert [source] == cli_json("bag", "info", "data.yaml")["bags"]
    assert source == {**plain, "curation": source["curation"]}
    assert cli_json(*IQL, "--resume")["recorded_steps"] == 65 + 1
    assert "curated as" in refusal(*IQL, "--resume", "--bags", "local")
    cli_json("bag", "drop", "data.yaml", 0, "--undo")
    assert "curated as" in refusal(*IQL, "--resume")


def test_cloning_leaves_failed_episodes_out_and_says_how_many(no_export):
    cli_json("bag", "judge", "local", 0, "--as", "failure", "--out", "data.yaml")
    words = *ALIGN, "--bags", "data.yaml", "hardware"

    usual, kept = cli_json(*words), cli_json(*words, "--set", "keep_failures=true")

    assert (usual["steps"], usual["failed_episodes_left_out"]) == (65 + 67, 1)
    assert (kept["steps"], kept["failed_episodes_left_out"]) == (74 + 65 + 67, 0)
    assert "failed episodes left out: 1" in cli(*words).out


def test_cloning_keeps_interrupted_episodes_and_names_the_cure_if_all_failed(no_export):
    interrupted = rewritten("a", lambda result: replace(result, outcome=CANCELED))
    failed = rewritten("b", lambda result: replace(result, success=False))

    assert cli_json(*ALIGN, "--bags", interrupted)["steps"] == 74 + 65
    assert "--set keep_failures=true" in refusal(*ALIGN, "--bags", failed)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("drop local 0", "add --out"),
        ("drop local 2 --out new.yaml", "has no episode 2"),
        ("drop local 0-999999999 --out new.yaml", "has no episode"),
        ("drop local 1-0 --out new.yaml", "a range 3-7"),
        ("drop local 0 --out data.yaml", "already exists"),
        ("drop local 0 --out local/new.yaml", "inside the bag"),
        ("drop local 0 --out new", "such as data.yaml"),
        ("drop data.yaml 0", "as in local:0"),
        ("drop data.yaml locl:0", "did you mean 'local'"),
    ],
)
def test_a_slip_is_refused_and_changes_nothing(words, cause):
    cli_json("bag", "merge", "local", "ros", "--out", "data.yaml")
    before = Path("data.yaml").read_text()

    assert cause in refusal("bag", *words.split())
    assert Path("data.yaml").read_text() == before
    assert not list(Path().rglob("new*"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version: 1", "version: 2", "upgrade skill-nodes"),
        ("failure: [0]", "failure: [0]\n    success: 0-1", "both a success and a failure"),
        ("failure: [0]", "failure: [first]", "line 6: expected an episode's number"),
        ("failure:", "failures:", "did you mean 'failure'"),
        ("bags:", f"{'#' * 300_000}\nbags:", "larger than the limit"),
    ],
    ids=["newer", "contradiction", "word", "key", "size"],
)
def test_a_mistake_in_the_file_is_named(old, new, cause):
    cli_json("bag", "judge", "local", 0, "--as", "failure", "--out", "data.yaml")
    Path("data.yaml").write_text(Path("data.yaml").read_text().replace(old, new))

    assert cause in refusal("bag", "info", "data.yaml")


def test_the_file_keeps_any_choice_of_episodes():
    numbers = np.flatnonzero(np.random.default_rng(0).random(300) < 0.6).tolist()
    entry = DataSetEntry(path=Path("local"), sha256="1" * 64, drop=as_spans(numbers))

    write_data_set(Path("data.yaml"), [entry])

    assert read_data_set(Path("data.yaml")) == (entry,)
    assert [number for span in entry.drop for number in span] == numbers
