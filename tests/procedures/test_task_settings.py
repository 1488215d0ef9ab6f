"""A task's settings, and the metrics that it reports."""

from functools import partial

import pytest

import skill_nodes
from skill_nodes import InputError, Procedure, Task, load_procedure
from skill_nodes.evaluation.replay import Replay
from skill_nodes.options import Skill
from skill_nodes.recording.episodes import open_bags
from skill_nodes.skills.motion import Constant
from tests.support import cli, cli_json, refusal

MODULE = """\
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from skill_nodes import Task, Verdict


@dataclass
class Shelf(Task):
    height: float = 0.1
    side: Literal["left", "right"] = "left"
    notes: Path | None = None
    objects = ("shelf",)

    def __post_init__(self):
        if self.height > 1:
            raise ValueError("height is in m, and at most 1")

    def build(self, scene):
        scene.worldbody.add_body(name="shelf", pos=(1, 0, self.height), mocap=True)

    def verdict(self, data):
        return Verdict(self.side == "left")

    def metrics(self, data):
        return {"height": data.body("shelf").xpos[2], "joint": data.qpos[:1], "up": True}
"""
PROCEDURE = """\
version: 1
task:
  shelf:Shelf:
    side: left
    height: 0.3
skills:
  wait: {option: {constant: {steps: 2}}, learnable: true}
procedure: wait
"""


@pytest.fixture
def shelf(tmp_path):
    (tmp_path / "shelf.py").write_text(MODULE)
    (tmp_path / "shelf.yaml").write_text(PROCEDURE)
    return tmp_path / "shelf.yaml"


def test_settings_reach_the_scene_and_metrics_reach_every_output(shelf, tmp_path):
    bag, page = tmp_path / "bag", tmp_path / "report.html"
    words = "run", shelf, "--runtime=local", "--episodes=3", "--override", "task.side=Right"

    run = cli_json(*words, "--record", bag)

    metrics = [episode["metrics"] for episode in run["episodes"]]
    assert [(each["height"], each["up"]) for each in metrics] == [(0.3, 1.0)] * 3
    assert run["success_rate"] == 0
    assert run["metrics"]["joint"]["max"] == max(each["joint"] for each in metrics)
    assert [result.metrics for result in next(iter(open_bags([bag]))).results.values()] == metrics
    assert Replay.read(bag).settings == {"task.side": "right", "task.height": 0.3}
    assert "height  0.3" in cli(*words).out
    assert cli("report", bag, "--out", page).status == 0
    assert "<td>height</td><td>0.3</td>" in page.read_text()
    assert "--override task.side=Right" in page.read_text()


def test_python_gives_settings_and_overrides(shelf):
    shelf_class = load_procedure(shelf).task.func
    procedure = Procedure(Skill("wait", Constant(steps=1)), partial(shelf_class, 0.2))

    def height(**keywords):
        return skill_nodes.run(procedure, runtime="local", **keywords).metrics["height"].mean

    assert [height(override={"task.height": 0.4}), height()] == [0.4, 0.2]
    env = skill_nodes.make_env(shelf, "wait", override={"task.height": 0.5})
    assert env.world.task == shelf_class(0.5)


def test_a_path_is_relative_to_where_it_was_written(shelf, tmp_path, monkeypatch):
    shelf.write_text(PROCEDURE.replace("side: left", "notes: a.txt"))
    monkeypatch.chdir(tmp_path.parent)

    assert load_procedure(shelf).task.keywords["notes"] == tmp_path / "a.txt"
    overridden = load_procedure(shelf, override={"task.notes": "b.txt"})
    assert overridden.task.keywords["notes"] == tmp_path.parent / "b.txt"


def test_a_lone_value_is_the_first_setting(shelf):
    shelf.write_text(PROCEDURE.replace("\n    side: left\n    height:", ""))

    assert load_procedure(shelf).task.keywords == {"height": 0.3}


@pytest.mark.parametrize(
    ("wrong", "expected"),
    [
        ("hight: 0.3", "line 5: unknown setting 'hight' (did you mean 'height'?)"),
        ("height: 30cm", "line 5: expected a number"),
        ("height: 30", "line 5: task Shelf: ValueError: height is in m"),
    ],
)
def test_a_wrong_setting_is_named_with_its_line(shelf, wrong, expected):
    shelf.write_text(PROCEDURE.replace("height: 0.3", wrong))

    assert expected in refusal("run", shelf, "--runtime=local")


@pytest.mark.parametrize(
    ("wrong", "expected"),
    [
        ("task.hight=1", "the override task.hight: unknown setting 'hight' (did you mean 'height'"),
        ("task.height=tall", "the override task.height: expected a number"),
        ("task.height=30", "the override task.height: task Shelf: ValueError: height is in m"),
        ("task.height=[1,", "the override task.height, line 1: bad YAML"),
        ("height=1", "the override height: "),
        ("task.height", "--override takes NAME=VALUE"),
    ],
)
def test_a_wrong_override_is_named(shelf, wrong, expected):
    assert refusal("run", shelf, "--runtime=local", "--override", wrong).startswith(expected)


def test_hardware_takes_no_override():
    assert "not a real arm" in refusal("serve", "pick_place", "--hardware", "--override=task.a=1")


@pytest.mark.parametrize("reported", [{"peak": float("nan")}, {"peak": "1"}, {"peak": [1, 2]}])
def test_a_metric_must_be_a_finite_number(reported):
    class Reporting(Task):
        def metrics(self, data):
            return reported

    with pytest.raises(InputError, match="task Reporting: its metric 'peak' is"):
        skill_nodes.run(Procedure(Skill("wait", Constant(steps=1)), Reporting), runtime="local")
