"""`train` ends by saying how the saved file does."""

import shutil

import pytest

import skill_nodes
from skill_nodes.learning import train as training
from skill_nodes.procedures.loading import find_procedure
from tests.released.conftest import FILES
from tests.support import cli, cli_json

BAG, SAVED = FILES / "bags/local", FILES / "align.onnx"


@pytest.fixture(autouse=True)
def _known_model(monkeypatch):
    """Whatever was trained, the file is one that a test can run by itself."""

    def export(network, spec, path, samples, provenance, encoder):
        shutil.copy(SAVED, path)
        return 0.0

    monkeypatch.setattr("skill_nodes.learning.train.export_skill", export)


def evaluation(procedure, out, **keywords):
    trained = skill_nodes.train(procedure, "align", bags=BAG, updates=0, out=out, **keywords)
    return trained.figures["evaluation"]


def test_the_figures_are_those_of_the_file_in_the_whole_procedure(out):
    words = "train", "pick_place", "align", "--out", out
    first = "--bags", BAG, "--updates", 0, "--set=evaluation_episodes=2"

    said = cli_json(*words, *first)["evaluation"]

    seeds = {"seed": said["first_seed"], "episodes": 2}
    run = skill_nodes.run("pick_place", runtime="local", use={"align": SAVED}, **seeds)
    assert (said["episodes"], said["success_rate"]) == (2, run.success_rate)
    line = f"in 2 new episodes of the whole procedure: success {run.successes}/2"
    assert line in cli(*words, "--resume").out


def test_long_episodes_are_fewer_unless_their_number_is_given(out, monkeypatch):
    monkeypatch.setattr("skill_nodes.api.training._BRIEF_TICKS", 10)

    assert evaluation("pick_place", out)["episodes"] == 1
    assert evaluation("pick_place", out, set={"evaluation_episodes": 2})["episodes"] == 2
    assert evaluation("pick_place", out, set={"evaluation_episodes": 0}) is None


def test_a_procedure_that_cannot_run_yet_still_gets_its_model(out, capsys):
    text = find_procedure("pick_place").read_text()
    procedure = out.with_name("later.yaml")
    procedure.write_text(text.replace("  grasp:\n", "  grasp:\n    model: later.onnx\n"))

    assert evaluation(procedure, out) is None
    assert out.exists()
    assert "saved, but was not evaluated" in capsys.readouterr().err


def test_arguments_hold_in_training_and_are_kept_for_resuming(out, monkeypatch):
    text = find_procedure("pick_place").read_text().partition("\nprocedure:")[0]
    procedure = out.with_name("order.yaml")
    loop = "{for_each: {name: n, items_from: lot, do: {sequence: [approach, align, grasp, place]}}}"
    procedure.write_text(f"{text}\narguments: {{lot: no list}}\nprocedure: {loop}\n")
    practised, make = [], training.LearningTask
    monkeypatch.setattr(training, "LearningTask", lambda *a: practised.append(a[0]) or make(*a))
    words = "train", procedure, "align", "--out", out
    first = "--bags", BAG, "--updates", 0, "--set=evaluation_episodes=1"

    assert "did you mean 'lot'" in cli(*words, *first, "--arguments", '{"lots": [1]}').err
    cli_json(*words, *first, "--arguments", '{"lot": [1]}')
    resumed = cli_json(*words, "--resume")

    assert [each.arguments for each in practised] == [{"lot": [1]}] * 2
    assert resumed["evaluation"]["episodes"] == 1
