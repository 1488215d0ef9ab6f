"""`skill-nodes discover`: its files, its checkpoints and its refusals."""

import pytest
from PIL import Image

from skill_nodes.learning.diversity.sketch import Sketch
from skill_nodes.learning.diversity.tabular.archive import Archive
from tests.landmarks import corridor
from tests.landmarks.support import EXAMPLES, SMALL, written
from tests.support import cli, cli_json, refusal

OWN_TEST = SMALL.replace("{threshold: {of: at_goal, above: 0}}", "{holds: own_tests:arrived}")


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """A run that is interrupted after its first checkpoint, and then resumed."""
    folder = tmp_path_factory.mktemp("sketch")
    written(folder, "def arrived(seen):\n    return seen['at_goal'][0] > 0\n", "own_tests.py")
    words = "discover", written(folder, OWN_TEST), "--out", folder / "out", "--steps", 1000
    words += "--set", "evaluate_every=500", "--set", "evaluation_episodes=2"
    practise = Archive.advance

    def interrupted(learner):
        if learner.progress.steps > 700:
            raise KeyboardInterrupt
        practise(learner)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Archive, "advance", interrupted)
        assert cli(*words).status == 130
    assert "holds an unfinished run; add --resume" in refusal(*words)
    return words, cli_json(*words[:4], "--resume")


def test_a_resumed_run_keeps_its_history_and_leaves_a_picture_and_curves(found):
    words, figures = found

    assert [entry["steps"] // 500 for entry in figures["history"]] == [1, 2]
    assert (figures["success_rate"], figures["skills_found"]["key"]) == (1, 2)
    assert (214, 48, 49) in [colour for _, colour in Image.open(figures["picture"]).getcolors(9999)]
    page = words[3] / "report.html"
    assert cli("report", words[3] / "procedure.training", "--out", page).status == 0
    assert all(part in page.read_text() for part in ("landmarks_reached", "key.onnx", "goal.onnx"))


def test_the_result_is_an_ordinary_procedure_in_both_runtimes(found):
    procedure = found[1]["procedure"]

    local, ros = (cli_json("run", procedure, "--runtime", where) for where in ("local", "ros"))

    assert local["success_rate"] == 1
    assert [skill["ticks"] for skill in local["episodes"][0]["skills"]] == [1, 5]
    assert ros["episodes"][0]["skills"] == local["episodes"][0]["skills"]


def test_a_checkpoint_belongs_to_its_sketch_and_its_settings(found):
    command, path, *rest = found[0]
    other = written(path.parent, OWN_TEST.replace("xA", "Ax"), "other.yaml")

    assert "comes from another world" in refusal(command, other, *rest, "--resume")
    assert "another config" in refusal(command, path, *rest, "--resume", "--method", "plain")


def test_a_run_that_finds_no_chain_fails_and_keeps_what_it_replaces(tmp_path):
    earlier = {
        "procedure.yaml": "# Written by `skill-nodes discover`.\n# Edited.",
        "ends.png": "mine",
    }
    (tmp_path / "out").mkdir()
    for name, text in earlier.items():
        written(tmp_path / "out", text, name)
    sketch = written(tmp_path, SMALL.replace("at_goal, above: 0", "at_goal, above: 9"))

    finished = cli("discover", sketch, "--out", tmp_path / "out", "--steps", 200)

    assert finished.status == 1
    assert "go on with --resume" in finished.out + finished.err
    assert {file.name: file.read_text() for file in tmp_path.glob("out/earlier/*/*")} == earlier


def test_tests_that_all_pass_at_the_start_are_refused(tmp_path):
    sketch = written(tmp_path, corridor.SKETCH.replace("index: 4, ", "").replace("index: 0, ", ""))

    assert "passes before the first step" in refusal("discover", sketch, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_procedure_of_the_users_own_is_not_overwritten(tmp_path):
    own = written(tmp_path, "version: 1\n", "procedure.yaml")

    assert "choose another --out" in refusal("discover", written(tmp_path), "--out", tmp_path)
    assert own.read_text() == "version: 1\n"


def test_facts_are_matched_in_any_case_and_spacing(tmp_path):
    text = (EXAMPLES / "mario.yaml").read_text().replace(": mario_", f": {EXAMPLES}/mario_")

    sketch = Sketch(written(tmp_path, text.replace("(has-key)", "( HAS-Key )")))

    assert sketch.landmarks["(has-key)"].skill.name == "has_key"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("[key, goal]", "[key, goal, key]", "line 7: the orderings form a cycle: key before goal"),
        ("[key, goal]", "[key, door, goal]", "line 9: the landmark door has no test"),
        ("[key, goal]", "[key]", "line 11: goal is in none of the orders"),
        ("#a###", "#a##", "line 4: environment 'skill_nodes/Household-v0': the map is ragged"),
        ("at_goal", "at_gaol", "line 11: skill 'goal': unknown observation 'at_gaol'"),
        ("skills: 2", "skills: 0", "line 10: skills must be from 1"),
        ("skills: 2", "name: goal", "the name 'goal' is taken"),
        ("skills: 2", "observe: {keep: held}", "line 10: with discrete actions a skill sees all"),
        ("orders:", "domain: d.pddl\norders:", "give either a PDDL `domain` and `problem`, or"),
        ("facts:", "fact:", "line 9: unknown setting 'fact'"),
    ],
)
def test_a_bad_sketch_is_refused_before_anything_is_written(tmp_path, old, new, expected):
    path = written(tmp_path, SMALL.replace(old, new))

    assert expected in refusal("discover", path, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_limit_in_seconds_counts_at_the_worlds_rate_and_is_written_as_seconds(tmp_path):
    sketch = Sketch(written(tmp_path, SMALL.replace("max_steps: 30", "max_seconds: 2.5")))

    key = sketch.landmarks["key"]

    assert (sketch.world.spec.rate, key.skill.subtask.max_steps) == (10, 25)
    assert key.entry.keys() & {"max_steps", "max_seconds"} == {"max_seconds"}
    assert key.entry["max_seconds"] == 2.5
