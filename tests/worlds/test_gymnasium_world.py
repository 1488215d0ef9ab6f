"""How the end of a Gymnasium environment reaches its skills."""

from enum import IntEnum

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from skill_nodes import Procedure, make_env
from skill_nodes.options import Skill, Steps, Subtask
from skill_nodes.runtime.job import Job, JobRunner
from skill_nodes.skills.motion import Constant

Mishap = IntEnum("Mishap", {"TIPPED": 0})


def one_step(terminated=True, subtask=None, **info):
    class OneStep(gymnasium.Env):
        observation_space = action_space = spaces.Box(-1, 1, (1,))

        def reset(self, *, seed=None, options=None):
            return np.zeros(1, np.float32), {}

        def step(self, action):
            return np.zeros(1, np.float32), 0.0, terminated, not terminated, info

    return Procedure(Skill("go", Constant(), subtask or Subtask()), environment=OneStep)


def result_of(procedure):
    return JobRunner(Job("one step"), procedure).run(0)[0]


@pytest.mark.parametrize(
    ("terminated", "reason", "text"),
    [
        (True, "it tipped over", "it tipped over"),
        (True, Mishap.TIPPED, "TIPPED"),
        (True, np.array(["hot", "stuck"]), "['hot' 'stuck']"),
        (True, None, "the environment ended"),
        (False, None, "the environment's time ran out"),
    ],
)
def test_the_outcome_says_why_the_environment_ended(terminated, reason, text):
    assert result_of(one_step(terminated, end_reason=reason)).outcome.text == text


@pytest.mark.parametrize(("fail_when", "credited"), [(None, True), (Steps(1), False)])
def test_learners_and_results_credit_the_last_run_alike(fail_when, credited):
    procedure = one_step(subtask=Subtask(fail_when=fail_when), is_success=True)
    env = make_env(procedure, "go")
    env.reset(seed=0)

    info, result = env.step(np.zeros(1, np.float32))[-1], result_of(procedure)

    assert info["is_success"] == result.credits(result.skills[0].outcome) == credited


def test_an_environment_with_a_legacy_generator_takes_the_long_seeds_of_training():
    class Legacy(gymnasium.Env):
        observation_space = action_space = spaces.Box(0, 1, (1,))

        def reset(self, *, seed=None, options=None):
            return np.random.RandomState(seed).rand(1).astype(np.float32), {}

    env = make_env(Procedure(Skill("go", Constant()), environment=Legacy), "go")

    first, again, other, short = (env.reset(seed=s)[0][0] for s in (2**41, 2**41, 2**40, 0))

    assert first == again and len({first, other, short}) == 3
    assert short == Legacy().reset(seed=0)[0][0]
