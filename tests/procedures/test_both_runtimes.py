"""The option language behaves alike in one process and across real nodes."""

from dataclasses import replace

import pytest

from skill_nodes.nodes.launching.client import private_stack
from skill_nodes.options import Status
from skill_nodes.recording.episodes import Bag
from skill_nodes.runtime.job import Job, JobRunner
from tests.models import steady
from tests.nodes.test_runtime import assert_same_steps
from tests.support import REPOSITORY, cli_json, refusal

TREES = 40


@pytest.fixture(autouse=True)
def importable_toys(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(REPOSITORY), prepend=":")


@pytest.mark.parametrize("concurrent", [False, True])
def test_random_trees_give_the_same_episodes(tmp_path, concurrent):
    path = tmp_path / "forest.py"
    path.write_text(
        f"from tests.toys import random_forest\nprocedure = random_forest({TREES}, {concurrent})"
    )
    statuses = set()

    with private_stack(Job(str(path))) as client:
        client.wait_until_ready()
        for tree in range(TREES):
            arguments = {f"tree_{tree}": True}
            local, _ = JobRunner(Job(str(path), arguments=arguments)).run(seed=tree)
            assert replace(client.run(tree, arguments), id=local.id) == local
            statuses |= {run.outcome.status for run in local.skills}

    assert statuses == {Status.SUCCEEDED, Status.FAILED, Status.PREEMPTED}


EVERY_CONSTRUCT = """
version: 1
environment: tests.toys:Sliders
imperfections: {delay: {y: 0.04}}
skills:
  plan:
    option: {tests.toys:Planner: {steps: 7}}
    learnable: true
    chunks: {replan_after: 2, ensemble: 1e-1}
    observe:
      - drop: reward
      - stack: {name: x, depth: 2}
      - merge: {name: all, of: [x, y]}
      - rename: {all: state}
      - argument: {name: goal, size: 2}
    action: {fix: {of: {scale: actuators}, values: {right: 0.5}}}
    reward: [observed, {condition: {condition: {steps: 2}, amount: 3}}]
  left:
    option: tests.toys:Wander
    learnable: true
    observe: {choose: {name: here, by: axis, among: {0: x, 1: y}}}
    action: {actuators: left}
    fail_when: {threshold: {of: x, below: -9}}
    max_seconds: 0.06
  right:
    option: {constant: {action: [1], steps: 2}}
    action: {actuators: right}
    start_when: {any_of: [{previous: succeeded}, {not: {flag: heads}}]}
procedure:
  sequence:
    - with: {arguments: {goal: [1, 2]}, do: {repeat: {do: plan, times: 2}}}
    - fallback:
        - timeout: {do: {with: {arguments: {goal: [3, 4]}, do: plan}}, seconds: 0.06}
        - right
    - while:
        condition: {threshold: {of: y, below: 18}}
        do:
          for_each:
            name: axis
            items: [1, 0]
            do: {retry: {do: {concurrent: {phases: [left, right], until: any}}, attempts: 9}}
    - with:
        arguments: {axis: 0}
        do: {if: {condition: {flag: heads}, then: right, otherwise: left}}
"""


def test_a_file_with_every_construct_gives_the_same_bag(tmp_path):
    path = tmp_path / "everything.yaml"
    path.write_text(EVERY_CONSTRUCT)
    words = "run", path, "--episodes", 4, "--record"

    local = cli_json(*words, tmp_path / "local", "--runtime", "local")
    ros = cli_json(*words, tmp_path / "ros")

    assert ros["episodes"] == local["episodes"]
    for name in ("plan", "left"):
        assert_same_steps(tmp_path / "ros", tmp_path / "local", name)
        on_ros, here = (Bag(tmp_path / bag).runs(name) for bag in ("ros", "local"))
        assert [run.outcome for run in on_ros] == [run.outcome for run in here]
    lengths = [len(run.actions) for run in Bag(tmp_path / "ros").runs("plan")]
    assert lengths == [7, 7, 3] * 4
    goals = [{"goal": [1, 2]}, {"goal": [1, 2]}, {"goal": [3, 4]}, {}]
    assert [run["arguments"] for run in ros["episodes"][0]["skills"][:4]] == goals
    for bag in ("ros", "local"):
        for result in Bag(tmp_path / bag).results.values():
            assert [run.arguments for run in result.skills[:4]] == goals


@pytest.mark.parametrize(
    ("settings", "expected"),
    [("speed=1e999", "skill 'bad': its action holds NaN"), ("steps=0", "never takes a step")],
)
def test_a_mistake_at_run_time_is_the_same_error(tmp_path, settings, expected):
    path = tmp_path / "bad.py"
    path.write_text(
        "from tests.toys import *\n"
        f"procedure = toy(o.While(o.Not(o.Steps(5)), skill('bad', Walk({settings}))))"
    )

    message = refusal("run", path)

    assert message == refusal("run", path, "--runtime", "local")
    assert expected in message


SORTING = """
version: 1
environment: tests.toys:Sliders
max_ticks: 20
skills:
  gauge: {option: tests.toys:Gauge, action: {actuators: left}, learnable: true}
  scrap: {option: constant}
  ship: {option: {constant: {steps: 1}}}
procedure: {sequence: [gauge, {if: {condition: {flag: reject}, then: scrap, otherwise: ship}}]}
"""


def test_a_model_keeps_its_scripts_data_and_a_clone_alone_is_refused(tmp_path):
    path, model, bag = tmp_path / "sort.yaml", tmp_path / "gauge.onnx", tmp_path / "bag"
    path.write_text(SORTING)
    steady(model, JobRunner(Job(str(path))).procedure.skill("gauge").spec, 1, stop_above=1.5)
    words = "run", path, "--use", f"gauge={model}"

    (local,) = cli_json(*words, "--runtime", "local", "--record", bag)["episodes"]

    assert cli_json(*words)["episodes"] == [local]
    assert ([run["name"] for run in local["skills"]], local["judged"]) == (
        ["gauge", "scrap"],
        False,
    )
    assert local["skills"][0]["model"] == cli_json("show", model)["checksum"]
    untrained = "--updates", 0, "--set=evaluation_episodes=0"
    cli_json("train", path, "gauge", "--bags", bag, *untrained, "--out", model)
    path.write_text(SORTING.replace("tests.toys:Gauge", "{onnx: gauge.onnx}"))
    assert "'reject' is read after skill 'gauge'" in refusal("run", path)
