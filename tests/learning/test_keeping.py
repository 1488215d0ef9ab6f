"""A training destroys no earlier one, and a resumed one keeps its settings and its data."""

import shutil
from pathlib import Path

import pytest
import torch

from skill_nodes.files import replacing
from skill_nodes.learning.cloning.trainer import CloningTrainer
from skill_nodes.learning.common.export import export_skill
from skill_nodes.learning.reinforcement.trainer import Trainer
from skill_nodes.policies.onnx_file import OnnxOption
from tests.released.conftest import FILES
from tests.support import cli, cli_json, refusal

UNEVALUATED = ("--set=evaluation_episodes=0",)
TINY = "--set=hidden=8", "--set=batch_size=8", "--set=warmup=4", *UNEVALUATED
BITS = "train", FILES / "bits.yaml", "flip", "--out", "a.onnx"
NEW = *BITS, "--algo", "td3", "--steps", 8, *TINY
ALIGN = "train", "pick_place", "align", "--out", "a.onnx"
OFFLINE = "--algo", "td3", "--steps", 0, "--updates", 2, *TINY
CHECKPOINT = Path("a.training/checkpoint.pt")


@pytest.fixture(autouse=True)
def exported(tmp_path, monkeypatch):
    """Works in an empty folder. Each model's provenance stands in for it, as tracing is slow."""
    provenances = []

    def export(network, spec, path, samples, provenance, encoder):
        provenances.append(provenance)
        with replacing(path) as draft:
            draft.write_text(repr(provenance))
        return 0.0

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("skill_nodes.learning.train.export_skill", export)
    return provenances


def contents(folder=Path()):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_training_again_keeps_the_earlier_run_whole_and_says_where():
    cli_json(*NEW)
    first = contents()

    again = cli(*NEW, "--seed", 1)

    assert again.status == 0
    assert again.err.count("kept the earlier") == 1
    assert "kept the earlier a.onnx, a.training in earlier/a-1" in again.err
    assert contents(Path("earlier/a-1")) == first
    assert len(list(CHECKPOINT.parent.glob("events.*"))) == 1
    assert cli_json(*BITS, "--resume", "--steps", 30, "--out", "earlier/a-1/a.onnx")["steps"] >= 30


def test_a_run_that_fails_before_its_first_checkpoint_changes_nothing(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    cli_json(*NEW)
    before = contents()
    monkeypatch.setattr(Trainer, "advance", interrupt)

    assert cli(*NEW).status == 130
    assert contents() == before


def test_two_trainings_do_not_share_a_folder(monkeypatch):
    advance, refusals = Trainer.advance, []

    def intrude(trainer):
        monkeypatch.setattr(Trainer, "advance", advance)
        refusals.append(refusal(*NEW))

    monkeypatch.setattr(Trainer, "advance", intrude)
    cli_json(*NEW)

    assert "another training is writing to a.training" in refusals[0]


def test_a_resumed_run_has_its_settings_and_refuses_others(exported):
    cli_json(*NEW, "--seed", 3, "--set=learning_rate=0.02", "--set=discount=0.5")

    cli_json(*BITS, "--resume", "--steps", 30)

    assert exported[1]["config"] == {**exported[0]["config"], "steps": 30}
    assert "it has seed=3, not 0" in refusal(*BITS, "--resume", "--seed", 0)
    assert "it has algo=td3, not sac" in refusal(*BITS, "--resume", "--algo", "sac")


def test_a_resumed_run_has_its_bags_wherever_they_are_and_refuses_others(exported):
    shutil.copytree(FILES / "bags/local", "bag")
    steps = cli_json(*ALIGN, *OFFLINE, "--bags", "bag")["recorded_steps"]

    assert cli_json(*ALIGN, "--resume", "--updates", 4)["recorded_steps"] == steps
    assert "not from ros (" in refusal(*ALIGN, "--resume", "--bags", FILES / "bags/ros")
    Path("bag").rename("moved")
    assert "say with --bags where" in refusal(*ALIGN, "--resume")
    assert cli_json(*ALIGN, "--resume", "--bags", "moved")["recorded_steps"] == steps
    assert exported[-1]["bags"] == cli_json("bag", "info", "moved")["bags"]


def test_a_checkpoint_that_noted_no_bags_does_not_go_on_with_none_or_others(monkeypatch):
    monkeypatch.setattr("skill_nodes.learning.train.export_skill", export_skill)
    cli_json(*ALIGN, *OFFLINE, "--bags", FILES / "bags/local")
    content = torch.load(CHECKPOINT, weights_only=True)
    del content["state"]["sources"], content["robot"]
    torch.save(content, CHECKPOINT)

    assert "repeat the run's --bags" in refusal(*ALIGN, "--resume")
    assert "from bags of" in refusal(*ALIGN, "--resume", "--bags", FILES / "bags/imported")


def test_a_model_that_is_improved_in_place_is_kept_and_remains_the_teacher(exported):
    teacher = Path(shutil.copy(FILES / "align.onnx", "a.onnx")).read_bytes()
    named = {"name": "a.onnx", "checksum": OnnxOption(Path("a.onnx")).info.checksum}
    cli_json(*ALIGN, *OFFLINE, "--start-from", "a.onnx", "--set=environments=1")

    assert cli_json(*ALIGN, "--resume", "--updates", 4)["updates"] == 4
    assert [provenance["start_from"] for provenance in exported] == [named, named]
    assert Path("earlier/a-1/a.onnx").read_bytes() == teacher


def test_a_resumed_run_has_its_robot_and_takes_no_new_teacher():
    words = "--algo", "td3", "--steps", 1, "--set=environments=1", *TINY
    cli_json(*ALIGN, *words, "--robot", "jaco")

    assert cli_json(*ALIGN, "--resume")["steps"] > 0
    assert "did not start from" in refusal(*ALIGN, "--resume", "--start-from", FILES / "align.onnx")


def test_a_clone_names_its_bags_and_not_where_they_lie(tmp_path, monkeypatch):
    monkeypatch.setattr("skill_nodes.learning.train.export_skill", export_skill)
    bag = shutil.copytree(FILES / "bags/local", tmp_path / "private" / "monday")
    cli_json(*ALIGN, "--bags", bag, "--updates", 0, *UNEVALUATED)

    [named] = cli_json("show", "a.onnx")["provenance"]["bags"]

    assert [named] == cli_json("bag", "info", bag)["bags"]
    assert all(f"  {value}\n" in cli("show", "a.onnx").out for value in ("monday", named["sha256"]))
    assert b"private" not in Path("a.onnx").read_bytes()


def test_a_clone_sets_aside_the_whole_run_that_it_replaces():
    cli_json(*NEW)
    first = contents()

    cli_json(*ALIGN, "--bags", FILES / "bags/local", "--updates", 1, *UNEVALUATED)

    assert contents(Path("earlier/a-1")) == first
    assert len(list(CHECKPOINT.parent.glob("events.*"))) == 1


def test_an_interrupted_clone_goes_on_and_ends_exactly_as_an_unbroken_one(monkeypatch):
    def advance(trainer, advance=CloningTrainer.advance):
        advance(trainer)
        if trainer.done > 8:
            raise KeyboardInterrupt

    words = "--bags", FILES / "bags/local", "--updates", 12, "--set=evaluate_every=4", *UNEVALUATED
    unbroken = cli_json(*ALIGN, *words, "--out", "b.onnx")
    with monkeypatch.context() as patches:
        patches.setattr(CloningTrainer, "advance", advance)
        assert "add --resume" in cli(*ALIGN, *words).err
    assert "unfinished run" in refusal(*ALIGN, *words)
    assert "not from ros (" in refusal(*ALIGN, "--resume", "--bags", FILES / "bags/ros")

    resumed = cli_json(*ALIGN, "--resume")

    assert [row["updates"] for row in resumed["history"]] == [4, 8, 12]
    assert resumed["training_loss"] == unbroken["training_loss"]
    assert b"validation_loss" in min(CHECKPOINT.parent.glob("events.*")).read_bytes()
