import copy
from dataclasses import replace
from functools import wraps

import numpy as np
import pytest

from skill_nodes import InputError
from skill_nodes import options as o
from skill_nodes.options.batches import row_of
from skill_nodes.options.context import Context, Episode
from skill_nodes.options.own_code import Code
from skill_nodes.options.subtask_batch import SubtaskBatch
from skill_nodes.policies.classifier import Classifier
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.procedures.vocabulary import SUBTASK_PARTS
from skill_nodes.skills.goals import Goal, GoalReached
from skill_nodes.skills.offset import Offset
from skill_nodes.skills.push import Planar, block_from_above

RATE = 50.0
POSES = "tool_pose", "block_pose", "target_pose"


def world(joints=7):
    names = tuple(f"joint_{index}" for index in range(joints))
    groups = {
        "arm": o.ActionSpec(names, (-0.5,) * joints, (0.5,) * joints),
        "gripper": o.ActionSpec(("gripper",), (0.0,), (1.0,)),
    }
    sizes = dict.fromkeys(POSES, 7) | {"joint_positions": joints, "tool_jacobian": 6 * joints}
    spec = o.WorldSpec("arm", RATE, sizes | {"reward": 1}, groups, ((-2.0, 2.0),) * joints)
    return spec.with_sensors({"image": o.ObservationSpec((2, 3), "uint8")})


def observations(spec, rng, count):
    seen = {name: rng.normal(size=(count, *kind.shape)) for name, kind in spec.types.items()}
    for name in POSES:
        seen[name][:, 3:] /= np.linalg.norm(seen[name][:, 3:], axis=1, keepdims=True)
    # Where the arithmetic has a special case.
    seen["block_pose"][0] = seen["tool_pose"][0] = 0, 0, 0.1, 0, 1, 0, 0
    seen["tool_jacobian"][-1, : spec.observations["joint_positions"]] = 0
    return seen | {"image": rng.integers(256, size=(count, 2, 3), dtype=np.uint8)}


def bits(named):
    return [(name, each.shape, each.dtype, each.tobytes()) for name, each in named.items()]


def require_rows_as_alone(subtask, spec, count, seed=0):
    rng = np.random.default_rng(seed)
    bounds = subtask.prepare("skill", spec).action
    assert subtask.takes_batches
    runs, contexts = [copy.deepcopy(subtask) for _ in range(count)], []
    first, elapsed = observations(spec, rng, count), rng.integers(1, 20, count)
    for row, run in enumerate(runs):
        given = {"spot": rng.normal(size=2)} | ({"goal": rng.normal(size=2)} if row % 2 else {})
        given["part"] = ("block", "target")[row % 3 % 2]
        contexts.append(Context(Episode(0, tick=int(elapsed[row])), given, rate=RATE))
        run.start(contexts[row])
        run.view(row_of(first, row))
    batch, parent = SubtaskBatch(RATE), observations(spec, rng, count)
    actions = rng.uniform(bounds.low, bounds.high, (count, len(bounds.names)))

    batch.load(runs)
    command, view = batch.command(actions, parent), batch.view(parent)
    ends, paid = batch.ends(parent, view, elapsed), batch.pay(parent, view, elapsed)

    for row, (run, context) in enumerate(zip(runs, contexts, strict=True)):
        seen = row_of(parent, row)
        alone = run.view(seen)
        assert bits(row_of(command, row)) == bits(run.command(actions[row], seen))
        assert bits(row_of(view, row)) == bits(alone)
        assert ends[row] == (run.ending(seen, alone, context) is not None)
        assert paid[row] == run.pay(seen, alone, context, None)
    return ends


def is_high(observation):
    return observation["tool_pose"][..., 2] > 0


def height(observation):
    return observation["tool_pose"][..., 2]


is_high.takes_batches = height.takes_batches = True
GOAL = Goal("block_pose", [0, 1], default="target_pose")
PREPROCESSORS = [
    o.Keep(["image", "tool_pose"]),
    o.Drop(["tool_pose"]),
    o.Rename({"image": "picture"}),
    o.Merge("both", ["reward", "block_pose"]),
    o.RelativePose("block", "block_pose", "tool_pose"),
    o.RelativePose("block", "block_pose", "tool_pose", "axes", symmetry=2),
    o.RelativePose("moved", "block_pose", symmetry=3),
    Offset("to_block", "block_pose"),
    o.Compute("block", 4, block_from_above),
    o.Compute("height", 1, height),
    o.Crop("image", 2, 1),
    o.Resize("image", 2, 1),
    o.Argument("spot", 2),
    o.Choose("part_pose", "part", ["block", "target"]),
    GOAL,
    Goal("block_pose", [0, 2], "spot"),
    Goal("block_pose", [0, 2], "absent", "target_pose"),
]
ACTION_SPACES = [
    o.Actuators(),
    o.Cartesian(),
    o.Cartesian("tool"),
    Planar(0.1, (-0.3, -0.3), (0.3, 0.3)),
    o.Slice(o.Cartesian("tool"), ["tool_wz", "tool_vx"]),
    o.Fix(o.Scale(o.Compose([o.Cartesian(), o.Actuators(["gripper"])])), {"gripper": 1}),
]
CONDITIONS = [
    o.Threshold("block_pose", 0, above=-0.5, below=0.5),
    o.Threshold("block_pose", [0, 1, 2], below=1.5),
    o.Threshold("image", [1, 4], above=200),
    o.OutsideWorkspace((-1, -1, -1), (1, 2, 2)),
    o.NearJointLimit(0.2),
    o.Steps(10),
    o.Seconds(0.14),
    GoalReached(1.5),
    o.Holds(is_high),
    o.Not(o.Steps(10)),
    o.AllOf([o.Steps(5), o.Holds(is_high)]),
    o.AnyOf([o.Steps(15), o.Not(o.Holds(is_high))]),
]
REWARDS = [
    o.SuccessReward(),
    o.DistanceReward("block_pose", weight=0.3),
    o.DistanceReward("block_pose", "tool_pose", [0, 2]),
    o.DistanceReward("image", [3.0, 200.0], [0, 5]),
    o.ConditionReward(o.Steps(10), -2),
    o.ObservedReward(weight=0.1),
    o.ComputedReward(height),
]


def kind_of(word):
    return type(word).__name__


def test_every_word_is_tried_here_or_known_to_need_its_own_run():
    tried = {type(word) for word in (*PREPROCESSORS, *ACTION_SPACES, *CONDITIONS, *REWARDS)}
    words = {kind for family in SUBTASK_PARTS.values() for kind in family.members.values()}
    singly = {o.Stack, o.Previous, o.Flag, o.Force, o.Torque, o.Compliant, Classifier}
    assert words - tried - {o.Scale, o.Compose} == singly


@pytest.mark.parametrize("count", [1, 7])
@pytest.mark.parametrize("step", PREPROCESSORS, ids=kind_of)
def test_a_preprocessor_gives_each_row_what_it_gives_alone(step, count):
    require_rows_as_alone(o.Subtask(observe=[copy.deepcopy(step)]), world(), count)


@pytest.mark.parametrize(("joints", "count"), [(7, 16), (6, 6), (7, 1), (5, 6), (3, 3), (1, 2)])
@pytest.mark.parametrize("space", ACTION_SPACES, ids=kind_of)
def test_an_action_space_gives_each_row_what_it_gives_alone(space, joints, count):
    require_rows_as_alone(o.Subtask(action=copy.deepcopy(space)), world(joints), count, joints)


@pytest.mark.parametrize("condition", CONDITIONS, ids=kind_of)
def test_a_condition_gives_each_row_what_it_gives_alone(condition):
    subtask = o.Subtask(observe=[replace(GOAL)], succeed_when=condition)
    assert set(require_rows_as_alone(subtask, world(), 16)) == {False, True}
    require_rows_as_alone(subtask, world(), 1)


@pytest.mark.parametrize("count", [1, 7])
@pytest.mark.parametrize("term", REWARDS, ids=kind_of)
def test_a_reward_gives_each_row_what_it_gives_alone(term, count):
    require_rows_as_alone(o.Subtask(reward=[term, o.ObservedReward()]), world(), count)


@pytest.mark.parametrize("name", ["pick_place", "push", "insert", "walker_jump", "jaco_serve"])
def test_the_shipped_skills_take_batches(name):
    assert all(skill.subtask.takes_batches for skill in load_procedure(name).skills.values())


def test_a_claim_is_not_inherited():
    class Gentle(o.Cartesian):
        pass

    class Vouched(Gentle):
        takes_batches = True

    class Counting(o.Keep):
        takes_batches = True

        def start(self, context):
            self.ticks = 0

    wrapper = wraps(is_high)(lambda observation: not is_high(observation))

    assert o.Subtask(action=o.Scale(Vouched())).takes_batches
    assert not o.Subtask(action=o.Compose([o.Scale(Gentle())])).takes_batches
    assert not o.Subtask(observe=[Counting(["reward"])]).takes_batches
    assert not o.Subtask(fail_when=o.Not(o.AnyOf([o.Holds(wrapper)]))).takes_batches
    assert not o.Subtask(reward=[o.ConditionReward(o.Flag("paid"))]).takes_batches


def test_a_claim_leaves_models_valid():
    class Gentle(o.Cartesian):
        def command(self, action, observation):
            return super().command(action / 2, observation)

    before, Gentle.takes_batches = Code(Gentle).version, True
    assert Code(Gentle).version == before != ""


class FirstRow(o.Condition):
    takes_batches = True

    def __call__(self, observation, context):
        return observation["reward"][0] > 9


class Total(o.Reward):
    takes_batches = True

    def __call__(self, observation, context, outcome):
        return float(np.linalg.norm(observation["block_pose"]))


def scaled(observation):
    return observation["block_pose"] / np.linalg.norm(observation["block_pose"])


scaled.takes_batches = True


@pytest.mark.parametrize(
    ("parts", "named"),
    [
        ({"fail_when": o.AllOf([o.Steps(3), FirstRow()])}, "FirstRow .* has the shape"),
        ({"reward": [Total()]}, "Total .* in a row that alone gives"),
        ({"observe": [o.Compute("unit", 7, scaled)]}, "scaled .* 'unit' is"),
    ],
)
def test_a_false_claim_is_refused(parts, named):
    with pytest.raises(InputError, match=named):
        require_rows_as_alone(o.Subtask(**parts), world(), 7)
