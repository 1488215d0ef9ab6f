"""The shipped `push`, and the ways in which a goal reaches a skill."""

import json
import math

import pytest

from skill_nodes import Outcome, load_procedure, make_env
from skill_nodes.options import Sequence, Skill
from skill_nodes.runtime.job import Job, JobRunner
from skill_nodes.skills.motion import Constant
from tests.support import REPOSITORY, cli_json, refusal

GOAL = [0.56, -0.06]


def block_position(final_qpos):
    return final_qpos[-7:-5]


class Chooser(Constant):
    def outcome(self, observation):
        return Outcome.success(goal=GOAL)


def test_the_shipped_model_pushes_to_random_targets_and_standing_still_does_not():
    idle = load_procedure("push")
    idle.skill("push").option = Constant()
    runner = JobRunner(Job("push"), idle)

    assert cli_json("run", "push", "--runtime", "local", "--episodes", 20)["success_rate"] >= 0.8
    assert not any(runner.run(seed)[0].success for seed in range(3))
    assert (REPOSITORY / "models" / "push.onnx").stat().st_size < 2e6


def test_a_goal_in_the_action_goal_is_where_the_block_ends_up_over_ros():
    words = "run", "push", "--episodes", 4, "--arguments", json.dumps({"goal": GOAL})

    episodes = cli_json(*words, "--runtime", "ros")["episodes"]

    misses = [math.dist(block_position(episode["final_qpos"]), GOAL) for episode in episodes]
    assert [miss < 0.025 for miss in misses] == [episode["success"] for episode in episodes]
    assert sum(episode["success"] for episode in episodes) >= 3


def test_a_goal_can_be_the_previous_skills_result():
    procedure = load_procedure("push")
    close, lower, push, _ = procedure.root.children
    procedure.root = Sequence([close, lower, Skill("choose", Chooser(steps=0)), push])

    observation, _ = make_env(procedure, "push", flatten=False).reset(seed=0)

    assert observation["desired_goal"] == pytest.approx(GOAL)


def test_a_goal_of_the_wrong_size_is_refused():
    message = refusal("run", "push", "--runtime", "local", "--arguments", '{"goal": [1, 2, 3]}')

    assert "'goal' must be 2 finite numbers" in message


def test_the_tool_stays_level_and_inside_its_rectangle():
    env = make_env("push", "push")
    env.reset(seed=0)

    for _ in range(100):
        env.step([0.25, -0.25])

    assert env.data.site("tool").xpos == pytest.approx([0.68, -0.18, 0.025], abs=0.003)
