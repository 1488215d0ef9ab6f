import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_nodes import InputError
from skill_nodes import options as o
from skill_nodes.options.context import Context, Episode
from skill_nodes.robots.kinematics import tool_state
from skill_nodes.robots.profile import load_profile

PROFILE = load_profile("sawyer")
WORLD = PROFILE.world_spec(())
CONTEXT = Context(Episode(seed=0), arguments={"goal": [1, 2]})


def views(preprocessors, *observations):
    """What a skill sees of each observation, checked against what its spec promises."""
    sizes = {name: len(values) for name, values in observations[0].items()}
    for preprocessor in preprocessors:
        sizes = preprocessor.prepare(sizes)
    subtask = o.Subtask(observe=preprocessors)
    subtask.start(CONTEXT)
    seen = [
        subtask.view({name: np.array(values, float) for name, values in observation.items()})
        for observation in observations
    ]
    assert all([(k, len(v)) for k, v in view.items()] == list(sizes.items()) for view in seen)
    return [{name: values.tolist() for name, values in view.items()} for view in seen]


@pytest.mark.parametrize(
    ("preprocessor", "expected"),
    [
        (o.Keep(["b"]), {"b": [2, 3]}),
        (o.Drop(["b"]), {"a": [1]}),
        (o.Rename({"a": "b", "b": "a"}), {"b": [1], "a": [2, 3]}),
        (o.Merge("ba", of=["b", "a"]), {"ba": [2, 3, 1]}),
        (o.Compute("a", 1, lambda seen: seen["b"].sum()), {"a": [5], "b": [2, 3]}),
        (o.Argument("goal", 2), {"a": [1], "b": [2, 3], "goal": [1, 2]}),
    ],
)
def test_preprocessors(preprocessor, expected):
    assert views([preprocessor], {"a": [1], "b": [2, 3]}) == [expected]


def test_a_stack_fills_from_the_first_value_and_forgets_the_last_run():
    stack = [o.Stack("a", depth=3)]

    assert views(stack, {"a": [1]}, {"a": [2]})[-1] == {"a": [1, 1, 2]}
    assert views(stack, {"a": [7]}) == [{"a": [7, 7, 7]}]


def test_a_pose_without_a_frame_is_relative_to_its_start():
    half_turn = [0, 0, 0, 1]
    moved = {"p": [1, 0, 0, *half_turn]}, {"p": [3, 0, 0, *half_turn]}

    assert views([o.RelativePose("p", of="p")], *moved)[-1] == {"p": [-2, 0, 0, 1, 0, 0, 0]}


@pytest.mark.parametrize(
    ("space", "action", "expected"),
    [
        (
            o.Slice(o.Actuators(["arm"]), ["right_j6", "right_j0"]),
            [1, 0.5],
            {"arm": [0.5, 0, 0, 0, 0, 0, 1]},
        ),
        (o.Scale(o.Actuators(["gripper"])), [0.5], {"gripper": [0.75]}),
        (
            o.Fix(o.Slice(o.Actuators(), ["right_j0", "gripper"]), {"gripper": 1}),
            [1],
            {"arm": [1, 0, 0, 0, 0, 0, 0], "gripper": [1]},
        ),
        (
            o.Compose([o.Actuators(["gripper"]), o.Slice(o.Actuators(["arm"]), [])]),
            [1],
            {"gripper": [1], "arm": [0] * 7},
        ),
    ],
)
def test_action_spaces(space, action, expected):
    assert len(space.prepare(WORLD).names) == len(action)

    command = space.command(np.array(action, float), {})

    assert {group: values.tolist() for group, values in command.items()} == expected
    assert space.groups == tuple(expected)


@pytest.mark.parametrize(
    "space",
    [
        o.Compose([o.Cartesian(), o.Actuators()]),
        o.Fix(o.Actuators(), {"gripper": 2}),
        o.Slice(o.Cartesian(), ["up"]),
        o.Actuators(["leg"]),
    ],
)
def test_an_impossible_action_space_is_refused(space):
    with pytest.raises(InputError):
        space.prepare(WORLD)


@given(st.integers(0, 10**6))
def test_a_cartesian_command_keeps_its_direction_within_the_joint_speeds(seed):
    rng, space = np.random.default_rng(seed), o.Cartesian(linear_speed=2, angular_speed=6)
    spec = space.prepare(WORLD)
    pose, jacobian = tool_state(PROFILE, [j.home + rng.uniform(-0.3, 0.3) for j in PROFILE.joints])
    twist = rng.uniform(spec.low, spec.high)

    speeds = space.command(twist, {"tool_pose": pose, "tool_jacobian": jacobian.ravel()})["arm"]

    achieved = jacobian @ speeds
    assert np.all(np.abs(speeds) <= np.array(WORLD.groups["arm"].high) + 1e-9)
    assert achieved @ twist > 0.999 * np.linalg.norm(achieved) * np.linalg.norm(twist)


SEEN = {"tool_pose": np.array([0.3, 0.4, 0.2, 1, 0, 0, 0]), "joint_positions": np.full(7, 2.25)}


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        (o.Threshold("tool_pose", index=2, above=0.1, below=0.3), True),
        (o.Threshold("tool_pose", index=[0, 1], above=0.51), False),
        (o.OutsideWorkspace((0, 0, 0), (1, 1, 1)), False),
        (o.OutsideWorkspace((0, 0, 0.3), (1, 1, 1)), True),
        (o.NearJointLimit(0.05), True),
        (o.NearJointLimit(0.01), False),
        (o.AllOf([o.Flag("goal"), o.Not(o.Steps(1))]), True),
        (o.AnyOf([o.Flag("other"), o.Holds(lambda seen: seen["tool_pose"][0] > 1)]), False),
    ],
)
def test_conditions(condition, holds):
    condition.prepare(WORLD.observations, WORLD)

    assert condition(SEEN, CONTEXT) is holds


def test_reward_terms_add_up():
    subtask = o.Subtask(
        reward=[
            o.DistanceReward("tool_pose", to=[0, 0], index=[0, 1], weight=2),
            o.DistanceReward("tool_pose", to="joint_positions", index=[3]),
            o.ConditionReward(o.NearJointLimit(), -10),
            o.ComputedReward(lambda seen: 100),
            o.SuccessReward(1000),
        ]
    )
    subtask.prepare("paid", WORLD)

    assert subtask.pay(SEEN, {}, CONTEXT, None) == pytest.approx(-1 - 1.25 - 10 + 100)
