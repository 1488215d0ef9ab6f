"""`compare` with a task's metrics, and across the values of one setting."""

import json
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest

import skill_nodes
from skill_nodes import Task, Verdict
from skill_nodes.evaluation import intervals
from skill_nodes.runtime.job import Job
from tests.models import steady
from tests.support import cli, refusal

PROCEDURE = """
version: 1
task: tests.evaluation.test_sweep:Travel
skills:
  turn:
    option: {constant: {action: [0.5], steps: 5}}
    observe: {keep: gripper_position}
    action: {slice: {of: {actuators: arm}, names: right_j0}}
    max_steps: 5
procedure: turn
"""


@dataclass
class Travel(Task):
    needed: float = 0.03
    travel = 0.0

    def after_physics_step(self, data):
        self.travel += data.qvel[0] * 0.005

    def verdict(self, data):
        return Verdict(self.travel > self.needed)

    def metrics(self, data):
        return {"travel": self.travel}


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(intervals, "_RESAMPLES", 100)


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """The procedure, its skill, and a model that turns more slowly."""
    folder = tmp_path_factory.mktemp("sweep")
    (path := folder / "turn.yaml").write_text(PROCEDURE)
    steady(folder / "slow.onnx", Job(str(path)).prepared().skill("turn").spec, 0.2)
    return path, "turn", folder / "slow.onnx"


def test_a_comparison_has_the_metrics_of_both_versions(versions):
    found = skill_nodes.compare(*versions, episodes=10, override={"task.needed": 0.001})

    baseline, candidate, change = found.metrics["travel"]
    assert (found.baseline.value, found.candidate.value) == (1, 1)
    assert baseline.min > 0.03 > candidate.max
    assert change.value == pytest.approx(candidate.mean - baseline.mean)
    assert "baseline mean" in cli("compare", *versions, "--episodes=10").out


def test_a_sweep_gives_each_versions_success_at_each_value(versions, tmp_path):
    procedure, *compared = versions
    words = "--episodes=10", "--sweep=task.needed=0.001,0.03,0.1", "--plot", tmp_path / "a.svg"

    finished = cli("compare", procedure, *words, *compared, "--json")

    sweep = json.loads(finished.out)
    assert (finished.status, sweep["promote"], sweep["setting"]) == (3, False, "task.needed")
    assert [
        (point["value"], point["baseline"]["value"], point["candidate"]["value"], point["verdict"])
        for point in sweep["points"]
    ] == [(0.001, 1, 1, "undecided"), (0.03, 1, 0, "worse"), (0.1, 0, 0, "undecided")]
    assert sweep["points"][0]["baseline"]["low"] == intervals.of_share(10, 10).low
    curves = ElementTree.parse(tmp_path / "a.svg").findall(".//{*}polyline")
    heights = [[point.split(",")[1] for point in each.get("points").split()] for each in curves]
    assert heights == [["70.0", "70.0", "340.0"], ["70.0", "340.0", "340.0"]]


def test_a_procedure_is_swept_without_a_model(versions):
    finished = cli("compare", versions[0], "--episodes=10", "--sweep", "command_delay=0,0.06")

    rows = [line.split()[:2] for line in finished.out.splitlines()]
    assert finished.status == 0
    assert rows[1:4] == [["command_delay", "success"], ["0", "100.0%"], ["0.06", "0.0%"]]
    assert ["0.06", "travel"] in rows


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], "name a skill and its model"),
        (["--sweep=command_delay=0,20"], "for 20 ms write 0.02"),
        (["--sweep=command_delay"], "--sweep takes NAME=VALUES"),
        (["--sweep=command_delay=0", "--sweep=task.needed=1"], "one setting"),
        (["--sweep=command_delay=0", "--override=command_delay=0"], "keep one"),
        (["--sweep=command_delay=0", "--plot=a.png"], "ends in .svg"),
        (["--plot=a.svg"], "add --sweep"),
    ],
)
def test_a_wrong_sweep_is_refused_before_any_episode(versions, monkeypatch, words, expected):
    monkeypatch.delattr("skill_nodes.api.comparing.run_episodes")

    assert expected in refusal("compare", versions[0], *words)
