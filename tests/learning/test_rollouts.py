from contextlib import closing
from itertools import count

import numpy as np
import pytest

from skill_nodes import Procedure, Task
from skill_nodes import options as o
from skill_nodes.learning.reinforcement.config import PpoConfig
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.learning.reinforcement.rollouts import Rollouts
from skill_nodes.skills.motion import Constant


class Remembering(Task):
    def reset(self, data, rng):
        self.luck = rng.random()


def problem(flow=o.Sequence, task=Task, skill="learn"):
    before = o.Skill("before", Constant(steps=2), o.Subtask(action=o.Actuators(["gripper"])))
    subtask = o.Subtask(
        observe=[o.Keep(["joint_positions"])], action=o.Actuators(["arm"]), max_steps=2
    )
    procedure = Procedure(flow([before, o.Skill("learn", Constant(), subtask)]), task)
    return Problem(procedure, skill, None, PpoConfig(stop=False, horizon=1))


def stream(rollouts, seeds, steps):
    return list(rollouts.stream(np.sin, seeds, steps))


def test_a_stream_takes_most_starts_from_the_bank_and_resumes_exactly():
    banked = problem()
    with closing(Rollouts(banked, 1)) as unbroken, closing(Rollouts(banked, 1)) as resumed:
        stream(unbroken, count(), 41)
        resumed.restore(unbroken.state())
        world, replays = unbroken.envs.group.example.world, []
        world.reset = lambda seed, reset=world.reset: replays.append(seed) or reset(seed)

        pieces = stream(unbroken, count(100), 33)

        np.testing.assert_equal(stream(resumed, count(100), 33), pieces)
    assert (len(pieces), replays) == (17, [100, 104, 108, 112])


@pytest.mark.parametrize(
    "unfit", [{"flow": o.Concurrent}, {"task": Remembering}, {"skill": "before"}]
)
def test_no_start_is_stored_where_that_might_change_the_episode_or_save_nothing(unfit):
    assert not problem(**unfit).banks_starts
