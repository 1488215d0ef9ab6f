"""A skill's teacher: in the skill's place, beside a learner, and kept off hardware."""

import numpy as np
import pytest

import skill_nodes
from skill_nodes import InputError, Option, load_procedure, make_env
from skill_nodes import options as o
from skill_nodes.environments.teacher_feed import ACTION, ACTS, STOPS, VIEW
from skill_nodes.robots.hardware import load_hardware
from tests.toys import Walk, skill, toy


class Home(Option):
    """Brings x to y + 2."""

    def termination(self, observation):
        return abs(self.act(observation)) < 0.1

    def act(self, observation):
        return (observation["y"] + 2 - observation["x"]).item()


class Latched(Home):
    def start(self, observation, context):
        pass


def taught(teacher=None, observe=("x",), option=None):
    student = skill("go", option or Walk(9), observe=[o.Keep(observe)], max_steps=9)
    student.teacher = teacher or o.Teacher(Home(), [o.Keep(["x", "y"])])
    return toy(student)


def labels(procedure, actions):
    env = make_env(procedure, "go", teacher="labels", stop_action=True)
    seen = [env.reset(seed=1)[0], *(env.step([action, 0])[0] for action in actions)]
    assert all(each in env.observation_space for each in seen)
    return [[each[key].item() for key in (ACTION, ACTS, STOPS)] for each in seen]


def test_in_the_skills_place_it_acts_on_its_own_view_and_the_bag_holds_the_students(tmp_path):
    result = skill_nodes.run(
        taught(), episodes=2, seed=1, runtime="local", use={"go": "teacher"}, record=tmp_path / "b"
    )

    runs = skill_nodes.load_runs(bags=tmp_path / "b")
    assert [run.observations.ravel().tolist() for run in runs] == [[0, 1], [0, 1, 2]]
    assert result.episodes[0].skills[0].model.file == "teacher"
    assert result.replay.use == {"go": "teacher"}


def test_it_labels_the_learners_states_within_the_bounds_and_starts_again_after_its_end():
    assert labels(taught(), [1, 1, 0.5]) == [[1, 1, 0], [1, 1, 0], [0, 0, 1], [-0.5, 1, 0]]


def test_one_with_memory_says_no_more_once_it_has_ended():
    procedure = taught(o.Teacher(Latched(), [o.Keep(["x", "y"])]))

    assert labels(procedure, [1, 1, 0.5])[2:] == [[0, 0, 1], [0, 0, 0]]


def test_by_default_it_is_the_script_with_the_skills_view():
    assert labels(taught(o.Teacher(), ["x", "y"], Home()), [1.0]) == [[1, 1, 0], [1, 1, 0]]


def test_its_view_has_a_memory_of_its_own_that_each_run_begins_anew():
    env = make_env(
        taught(o.Teacher(observe=[o.Keep(["x"]), o.Stack("x", 2)])), "go", teacher="view"
    )

    for _ in range(2):
        views = env.reset()[0][VIEW], env.step([1])[0][VIEW]
        np.testing.assert_array_equal(views, [[0, 0], [0, 1]])


def test_a_mistake_in_it_is_named():
    with pytest.raises(InputError, match=r"skill 'go': its teacher: unknown observation 'z'"):
        make_env(taught(o.Teacher(observe=[o.Keep(["z"])])), "go", teacher="labels")


FILE = """
version: 1
skills:
  go: {option: constant, observe: {keep: tool_pose}, teacher: %s}
procedure: go
"""


@pytest.mark.parametrize(
    ("teacher", "problem"),
    [
        ("{option: not_on_the_robot:Teacher}", "cannot be loaded.*not_on_the_robot"),
        ("{option: {onnx: absent.onnx}}", "cannot be loaded.*absent.onnx"),
        ("{observe: {keep: [tool_wrench, true_pose]}}", "unknown observation 'true_pose'"),
    ],
)
def test_hardware_needs_nothing_that_only_a_teacher_does(tmp_path, teacher, problem):
    (file := tmp_path / "p.yaml").write_text(FILE % teacher)

    load_procedure(file).prepare(load_hardware("sawyer").world_spec(), real=True)

    with pytest.raises(InputError, match=problem):
        make_env(file, "go", teacher="labels")


def test_it_is_refused_on_hardware_at_the_start_and_later(tmp_path):
    (file := tmp_path / "p.yaml").write_text(FILE % "{}")
    world, served = load_hardware("sawyer").world_spec(), load_procedure(file)
    served.prepare(world, real=True)

    with pytest.raises(InputError, match="only in a simulation"):
        load_procedure(file).with_models({"go": "teacher"}).prepare(world, real=True)
    with pytest.raises(InputError, match="only in a simulation"):
        served.skill("go").teaching()
