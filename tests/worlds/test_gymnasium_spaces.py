"""Every kind of Gymnasium space, as the base of a procedure."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces as s

from skill_nodes import InputError, Option, Procedure, load_runs, make_env, run, train
from skill_nodes import options as o
from skill_nodes.learning.reinforcement.config import SacConfig
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.worlds.gymnasium_world import GymnasiumWorld

BOX = s.Box(-1, 1, (2,))
NESTED = s.Dict(
    arm=s.Tuple([BOX, s.Dict(tool=s.Discrete(3, start=4))]), lamps=s.MultiBinary(2), pace=BOX
)
SPACES = [
    s.Discrete(3, start=-1),
    s.MultiDiscrete([[3, 2], [2, 4]], start=[[1, 0], [-1, 5]]),
    s.MultiBinary([2, 2]),
    s.Box(-1, 1, (), np.float64),
    s.Box(-0.1, 0.3, (2, 1, 2), np.float16),
    s.Box(0, 255, (2, 2), np.uint8),
    s.Box(0, 1, (2,), np.bool_),
    s.Tuple([s.Discrete(2), s.Discrete(5)]),
    NESTED,
]


class Sentence(gymnasium.Space):
    def sample(self):
        return "go to the door"


class Sampler(gymnasium.Env):
    """Shows samples of one space, and insists on elements of another."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.steps = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space, action
        self.steps, self.action = self.steps + 1, action
        return self.observation_space.sample(), 1.0, self.steps == 4, False, {}


class Flail(Option):
    def prepare(self, spec):
        self.bounds = np.array([spec.action.low, spec.action.high])

    def start(self, observation, context):
        self.rng = context.rng

    def act(self, observation):
        return self.rng.uniform(*self.bounds.clip(-1000, 1000))


def procedure(seen=BOX, driven=BOX, observe=None):
    subtask = o.Subtask(observe=[observe or o.Drop(["reward"])], reward=[o.ObservedReward()])
    skill = o.Skill("act", Flail(), subtask, learnable=True)
    return Procedure(skill, environment=partial(Sampler, seen, driven))


def recorded(based, folder):
    run(based, runtime="local", record=folder / "bag")
    return load_runs(based, "act", bags=folder / "bag")[0]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("space", SPACES, ids=lambda space: type(space).__name__)
def test_a_skill_sees_the_flattened_space_and_acts_within_it(space, tmp_path):
    steps = recorded(procedure(space, space), tmp_path)

    assert (steps.observations[0] == s.flatten(space, Sampler(space, BOX).reset(seed=0)[0])).all()
    assert len(steps.actions) == 4


def test_each_array_of_a_nested_action_is_a_group_and_an_idle_one_is_nearest_to_zero():
    world = GymnasiumWorld(partial(Sampler, BOX, NESTED))
    world.reset(0)

    world.step({"arm.0": np.array([0.5, -1]), "lamps": np.array([0.0, 1])})

    assert list(world.spec.groups) == ["arm.0", "arm.1.tool", "lamps", "pace"]
    wanted = {"arm": ([0.5, -1], {"tool": 4}), "lamps": [0, 1], "pace": [0, 0]}
    np.testing.assert_equal(world.env.action, wanted)


def test_only_the_discrete_values_of_a_mixed_action_are_rounded(tmp_path):
    actions = recorded(procedure(driven=NESTED), tmp_path).actions

    assert (actions == actions.round()).all(0).tolist() == [0, 0, 1, 1, 1, 0, 0]


def test_a_slice_of_a_mixed_action_is_discrete_if_all_of_it_is():
    world = GymnasiumWorld(partial(Sampler, BOX, NESTED)).spec

    assert o.Slice(o.Actuators(), ["arm.1.tool"]).prepare(world).discrete
    assert o.Slice(o.Actuators(), ["pace_0", "arm.1.tool"]).prepare(world).whole == (False, True)
    with pytest.raises(InputError, match="scale needs a continuous"):
        o.Scale(o.Actuators()).prepare(world)


@pytest.mark.parametrize("odd", [Sentence(), s.Sequence(BOX), s.Graph(BOX, None)])
def test_an_observation_of_no_fixed_size_is_refused_only_if_the_skill_sees_it(odd, tmp_path):
    seen = s.Dict(view=BOX, task=s.Tuple([s.Discrete(3), odd]))

    steps = recorded(procedure(seen, observe=o.Keep(["view", "task.0"])), tmp_path)

    assert steps.observations.shape == (4, 5)
    with pytest.raises(InputError, match=f"a {type(odd).__name__} space .* `drop: task.1`"):
        run(procedure(seen), runtime="local")


@pytest.mark.parametrize("odd", [s.Text(5), s.OneOf([BOX, s.Discrete(2)])])
def test_a_script_may_read_indices_that_no_learner_is_given(odd, tmp_path):
    based = procedure(s.Dict(view=BOX, task=odd), observe=o.Merge("both", ["view", "task"]))

    assert run(based, runtime="local").mean_score == 4
    with pytest.raises(InputError, match=f"its {type(odd).__name__} space gives indices"):
        train(based, "act", algo="ppo", out=tmp_path / "act.onnx")


@pytest.mark.parametrize("odd", [s.Text(5), s.Sequence(BOX), s.Graph(BOX, None), s.OneOf([BOX])])
def test_an_action_that_is_no_array_is_refused(odd):
    with pytest.raises(InputError, match=f"'say' is a {type(odd).__name__} .*TransformAction"):
        run(procedure(driven=s.Dict(move=BOX, say=odd)), runtime="local")


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_an_unbounded_action_runs_but_is_not_explored(dtype, tmp_path):
    based = procedure(driven=s.Box(-np.inf, np.inf, (2,), dtype))

    assert run(based, runtime="local").mean_score == 4
    assert isinstance(make_env(based, "act").action_space, s.Box)
    with pytest.raises(InputError, match="bounds"):
        train(based, "act", algo="ppo", out=tmp_path / "act.onnx")


class Quiz(gymnasium.Env):
    """Pays for naming the category that it shows, and for turning a dial up."""

    observation_space = s.Tuple([s.Discrete(3, start=1)])
    action_space = s.Tuple([s.Box(0, 2, (1,)), s.Dict(answer=s.Discrete(4, start=-1))])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = int(self.np_random.integers(1, 4))
        return (self.shown,), {}

    def step(self, action):
        right = action[1]["answer"] == {1: 2, 2: -1, 3: 1}[self.shown]
        return (self.shown,), right + action[0][0] / 4, True, False, {"is_success": right}


def test_a_mixed_action_is_learned_with_its_categories_and_runs_as_a_model(tmp_path):
    quiz, model = Procedure(procedure().root, environment=Quiz), tmp_path / "act.onnx"
    settings = {"rollout_steps": 128, "batch_size": 64, "learning_rate": 0.01, "hidden": (16,)}

    train(quiz, "act", algo="ppo", steps=1500, out=model, set=settings | {"evaluation_episodes": 1})

    result = run(quiz, runtime="local", episodes=20, use={"act": model})
    assert result.success_rate == 1
    assert result.mean_score > 1.3


def test_a_recorded_action_is_the_same_after_a_learner_has_taken_it(tmp_path):
    based = procedure(driven=NESTED)
    problem, actions = Problem(based, "act", None, SacConfig()), recorded(based, tmp_path).actions

    taken = np.array([problem.from_skill(action[None]) for action in actions])

    assert taken.shape == (4, 9)
    np.testing.assert_allclose(problem.to_environment(taken), actions, atol=1e-6)


def test_two_parts_with_one_name_are_refused():
    with pytest.raises(InputError, match=r"named 'a\.b'"):
        GymnasiumWorld(partial(Sampler, BOX, s.Dict({"a.b": BOX, "a": s.Dict(b=BOX)})))
