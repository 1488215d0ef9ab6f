"""The task `insert`, its shipped skills, and the search among continuous end states."""

import gymnasium
import numpy as np
import pytest
from ruamel.yaml import YAML

from skill_nodes import load_procedure
from skill_nodes.learning.diversity.continuous.controller import PController
from skill_nodes.learning.diversity.learner import pack
from skill_nodes.learning.diversity.methods import make_learner
from skill_nodes.learning.diversity.sketch import Sketch
from skill_nodes.procedures.loading import find_procedure
from skill_nodes.runtime.job import Job, JobRunner
from tests.landmarks.support import EXAMPLES, trained, written
from tests.landmarks.tabular_grids import practise_until
from tests.support import cli_json, refusal

LEDGE = """
version: 1
environment: tests.landmarks.test_insert:Ledge
orders: [up, along]
facts:
  up:
    observe: {keep: to_ledge}
    test: {threshold: {of: to_ledge, index: 1, below: 0.05}}
    skills: 3
    max_steps: 12
  along:
    observe: {keep: to_end}
    test: {threshold: {of: to_end, index: 1, below: 0.05}}
    max_steps: 12
"""


class Ledge(gymnasium.Env):
    """A point that cannot move sideways above y = 0.9, where only x above 0.2 leads on to y = 2."""

    observation_space = gymnasium.spaces.Dict(
        {name: gymnasium.spaces.Box(-99, 99, (2,), float) for name in ("to_ledge", "to_end")}
    )
    action_space = gymnasium.spaces.Box(-4, 4, (2,), float)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.point = np.array([self.np_random.uniform(-0.05, 0.05), 0])
        return self.observe(), {}

    def step(self, action):
        self.point = self.point + 0.05 * action * (self.point[1] < 0.9, 1)
        self.point[1] = min(self.point[1], 2 if self.point[0] > 0.2 else 1)
        return self.observe(), 0.0, False, False, {}

    def observe(self):
        return {"to_ledge": (0, 1) - self.point, "to_end": (0, 2) - self.point}


def test_the_shipped_skills_insert_the_peg_alike_in_both_runtimes():
    local = cli_json("run", "insert", "--runtime", "local", "--episodes", 10)
    ros = cli_json("run", "insert", "--runtime", "ros")

    assert local["success_rate"] >= 0.9
    assert ros["episodes"][0]["final_qpos"] == local["episodes"][0]["final_qpos"]


@pytest.mark.parametrize(("behind_middle", "works"), [(-0.05, False), (0, False), (0.05, True)])
def test_every_grasp_holds_but_only_one_near_the_head_gets_the_peg_in(behind_middle, works):
    runner = JobRunner(Job("insert"), load_procedure("insert"))
    hold = runner.procedure.skill("hold")
    aim, gains = [behind_middle, 0, 0.005, 0, 0, 0], [12, 12, 4, 8, 8, 8]
    hold.use(PController(hold.spec, np.array([*aim, *np.log([*gains, 0.02]), 0, 1])))

    results = [runner.run(seed)[0] for seed in range(2)]

    assert all(result.skills[0].outcome.succeeded for result in results)
    assert [result.success for result in results] == [works] * 2


def test_the_built_in_procedure_is_the_sketchs():
    skills = YAML(typ="safe").load(find_procedure("insert"))["skills"]

    for landmark in Sketch(EXAMPLES / "insert.yaml").landmarks.values():
        assert landmark.entry.items() <= skills[landmark.skill.name].items()


def test_the_search_finds_the_end_that_works_and_one_skill_does_not(tmp_path):
    path = written(tmp_path, LEDGE)

    several, single = (trained(make_learner, path, 5000, method=m) for m in ("archive", "single"))

    assert several.skill_counts()["up"] == 3
    assert (several.success_rate(10), single.success_rate(10)) == (1, 0)
    assert (0, 140, 70) in [colour for _, colour in several.picture().getcolors(9999)]


def test_a_restored_search_goes_on_exactly_as_the_original(tmp_path):
    path = written(tmp_path, LEDGE.replace("skills: 3", "skills: 2"))
    original, restored = (trained(make_learner, path, steps) for steps in (900, 0))

    restored.restore(original.state())
    for learner in (original, restored):
        practise_until(learner, 1200)

    assert pack(restored.memory).equal(pack(original.memory))
    assert restored.progress.steps == original.progress.steps


@pytest.mark.parametrize(
    ("old", "new", "flags", "expected"),
    [
        ("", "", ("--method", "standard"), "needs discrete actions"),
        ("{keep: to_end}", "{drop: reward}", (), "observes 4 values and has 2 actions"),
        ("skills: 3", "ends_by: 2", (), "`ends_by` of up"),
    ],
)
def test_what_the_search_cannot_do_is_refused(tmp_path, old, new, flags, expected):
    path = written(tmp_path, LEDGE.replace(old, new))

    assert expected in refusal("discover", path, "--out", tmp_path / "out", *flags)
