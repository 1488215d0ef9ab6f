"""Worlds in which nothing judges success."""

import json
import re

import numpy as np
import pytest

from skill_nodes import Option, make_env
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.runtime.job import Job, JobRunner
from tests.models import steady
from tests.support import cli, cli_json, refusal

CART = """version: 1
environment: CartPole-v1
max_ticks: 40
skills:
  balance:
    option: tests.evaluation.test_scores_only:Balance
    observe: {drop: reward}
    reward: observed
    learnable: true
procedure: balance
"""


class Balance(Option):
    def act(self, seen):
        return int(seen["observation"] @ [0.1, 0.5, 10, 2] > 0)


@pytest.fixture
def cart(tmp_path):
    (tmp_path / "cart.yaml").write_text(CART)
    return tmp_path / "cart.yaml"


def pusher(procedure, skill, **settings):
    spec = JobRunner(Job(str(procedure))).procedure.skill(skill).spec
    return steady(procedure.with_name("model.onnx"), spec, 0, **settings)


def test_run_gives_a_score_and_no_success_rate(cart):
    words = "run", cart, "--runtime", "local", "--episodes", 2
    finished, data = cli(*words), cli_json(*words)

    assert "mean score 40" in finished.out
    assert "%" not in finished.out
    assert "success" not in finished.err
    assert (data["success_rate"], data["unjudged"], data["mean_score"]) == (None, 2, 40)


def test_a_goal_that_is_not_reached_in_time_is_still_a_failure(cart):
    cart.write_text(CART.replace("learnable: true", "succeed_when: {steps: 99}"))

    assert cli_json("run", cart, "--runtime", "local")["success_rate"] == 0


def test_an_environment_claims_neither_success_nor_failure(cart):
    env, ended = make_env(cart, "balance"), False
    env.reset(seed=0)
    while not ended:
        _, _, ended, _, info = env.step(0)

    assert info["is_success"] is None


@pytest.mark.parametrize("settings", [{}, {"stop_above": -9}], ids=["drops it", "claims success"])
def test_compare_goes_by_score(cart, settings):
    words = "compare", cart, "balance", pusher(cart, "balance", **settings), "--episodes", 10

    finished = cli(*words, "--json")

    data = json.loads(finished.out)
    assert (finished.status, data["by"], data["verdict"]) == (3, "score", "worse")
    assert "--by score" in refusal(*words, "--by", "success")


def test_compare_refuses_where_any_model_that_stops_would_pass(tmp_path):
    path = tmp_path / "table.yaml"
    skill = "{option: {constant: {action: 1, steps: 2}}, action: {actuators: gripper}}"
    path.write_text(f"version: 1\nskills: {{close: {skill}}}\nprocedure: close")

    assert "nothing checks" in refusal("compare", path, "close", pusher(path, "close"))


def test_training_keeps_the_best_return_and_states_no_success(cart, no_export):
    settings = "evaluation_episodes=2", "warmup=20", "hidden=8"
    words = (
        "train",
        cart,
        "balance",
        "--algo",
        "dqn",
        "--steps",
        30,
        "--out",
        cart.parent / "a.onnx",
    )

    finished = cli(*words, *(word for each in settings for word in ("--set", each)), "--json")

    data = json.loads(finished.out)
    assert (data["best_success"], data["best_return"] > 0, data["episodes"] > 0) == (
        None,
        True,
        True,
    )
    assert "success" not in finished.err
    assert "exploring" not in finished.err


@pytest.mark.parametrize("end", ["", "    succeed_when: {steps: 30}\n"], ids=["none", "a goal"])
def test_a_clone_never_stops_where_its_teacher_did_not(cart, end):
    cart.write_text(CART.replace("procedure:", f"{end}procedure:"))
    bag, model = cart.parent / "bag", cart.parent / "clone.onnx"
    cli_json("run", cart, "--runtime", "local", "--record", bag)

    words = "--bags", bag, "--updates", 5, "--set=evaluation_episodes=2", "--out", model
    printed = cli("train", cart, "balance", *words).out

    assert re.search("in 2 new episodes of the whole procedure: .*mean score", printed)
    assert not OnnxOption(model).run(np.eye(4))[1].any()
