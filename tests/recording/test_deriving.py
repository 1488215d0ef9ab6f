"""A bag serves the procedure as it now stands."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest

import skill_nodes
from skill_nodes import InputError, sensor
from skill_nodes import options as o
from skill_nodes.learning.cloning.examples import make_examples
from skill_nodes.options.spec import Layout
from skill_nodes.recording import messages
from skill_nodes.recording.decoding import decode
from skill_nodes.recording.deriving import derive_runs
from skill_nodes.recording.episodes import Bag
from skill_nodes.recording.reader import read_messages
from skill_nodes.recording.stencil import Stencil
from skill_nodes.recording.world_topics import WorldTopics
from skill_nodes.runtime.local import LocalRuntime
from tests.recording.rosbag2_forms import write_bag
from tests.recording.views import SLIDE, Smooth, random_parts, swaying
from tests.sensing import Watched
from tests.support import REPOSITORY

SEED = 3
STACKED = [o.Stack("tool_pose", 3), o.Keep(["tool_pose"])]


@pytest.fixture(scope="module")
def world():
    return swaying().make_world()


def record(folder, runtime):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(REPOSITORY), prepend=":")
        skill_nodes.run(swaying(STACKED), episodes=1, seed=SEED, runtime=runtime, record=folder)
    return folder


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return record(tmp_path_factory.mktemp("local"), "local")


def derived(bag, world, *observe, rewards=True, **parts):
    procedure = swaying(observe, **parts)
    procedure.prepare(world.spec)
    return list(derive_runs([bag], procedure.skill("sway"), rewards))


def same_bits(found, expected):
    expected = np.array(expected)
    return (found.shape, found.dtype, found.tobytes()) == (
        expected.shape,
        expected.dtype,
        expected.tobytes(),
    )


@pytest.mark.parametrize("runtime", ["local", "ros"])
def test_the_derived_view_is_the_live_one_bit_for_bit(bag, world, tmp_path, runtime):
    bag = bag if runtime == "local" else record(tmp_path / "bag", runtime)
    for seed in range(12):
        procedure, live = swaying(**random_parts(seed)), []
        procedure.prepare(world.spec)
        skill = procedure.skill("sway")
        runs = list(derive_runs([bag], skill))
        skill.observers.append(live.append)
        LocalRuntime(procedure, world).run(SEED)

        assert [len(run.ticks) for run in runs] == [12, 12]
        for run, steps in zip(runs, (live[:12], live[12:]), strict=True):
            assert same_bits(run.actions, [step.action for step in steps])
            assert same_bits(run.rewards, [step.reward for step in steps])
            for later, when in enumerate(("", "next_")):
                views = [getattr(step, f"{when}observation") for step in steps]
                vectors = list(map(Layout(skill.spec.vectors).join, views))
                assert same_bits(getattr(run, f"{when}observations"), vectors)
                for name in skill.spec.arrays:
                    arrays = getattr(run, f"{when}arrays")
                    assert same_bits(arrays[name], [view[name] for view in views])
                for name, kind in skill.spec.types.items():
                    stamps = [
                        getattr(step, f"{when}stamps").get(kind.source, (step.tick + later) / 50)
                        for step in steps
                    ]
                    assert same_bits(getattr(run, f"{when}stamps")[name], stamps)


def test_an_unchanged_view_is_read_without_the_world_and_is_the_derived_one(bag, world):
    full, quick = (derived(bag, world, *STACKED, rewards=paid)[1] for paid in (True, False))

    assert full.world and not quick.world
    for name in ("ticks", "observations", "actions", "next_observations"):
        assert same_bits(getattr(quick, name), getattr(full, name))
    assert derived(bag, world, o.Keep(["tool_pose"]), rewards=False)[1].world


def test_a_stencil_reads_what_its_codec_does_even_in_another_layout(world):
    rng = np.random.default_rng(0)
    for codec in filter(lambda codec: codec.parts, WorldTopics(world.spec).observations):
        arrays = {n: rng.uniform(0, 9, shape).astype(t) for n, (shape, t) in codec.arrays.items()}
        message = codec.encode(10**9 + 7, arrays.values())
        for other in (message, message + bytes(1)):
            read = Stencil(codec).read([message, other])
            assert all(same_bits(read[name], [values] * 2) for name, values in arrays.items())


def test_another_action_space_gets_the_actions_that_give_the_same_commands(bag, world):
    recorded = next(Bag(bag).runs("sway", world=True))

    scaled = derived(bag, world, action=o.Scale(SLIDE))[0]
    joints = derived(bag, world, action=o.Actuators(["arm"]))[0]

    assert scaled.actions == pytest.approx(recorded.actions / 0.2, abs=1e-9)
    commands = np.array([command["arm"] for command in recorded.world.commands])
    assert joints.actions == pytest.approx(commands, abs=1e-9)


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (replace(SLIDE, names=["tool_vx", "tool_vy"]), r"is now `\[tool_vx, tool_vy\]`.*no action"),
        (replace(SLIDE, of=o.Cartesian("tool", 0.01)), "`linear_speed` was `0.2`, is now `0.01`"),
        (o.Actuators(), "no commands for 'gripper'"),
        (o.Actuators(["gripper"]), "no longer drives 'arm'"),
    ],
)
def test_an_action_space_that_cannot_give_those_commands_is_refused(bag, world, action, words):
    with pytest.raises(InputError, match=words):
        derived(bag, world, action=action)


class Rewired(Watched):
    @sensor(1, rate=25, unit="ms", names=["time"])
    def clock(self, data):
        return 1000 * data.time

    @sensor(2, rate=5, unit="m", privileged=True)
    def secret(self, data):
        return [0, 0]

    @sensor(1)
    def warmth(self, data):
        return 20.0


def test_what_a_bag_lacks_is_named_and_matters_only_where_it_is_needed(bag):
    world = swaying(task=Rewired).make_world()
    warm = [o.DistanceReward("warmth")]

    with pytest.raises(InputError, match="lacks 'warmth', which the view needs"):
        derived(bag, world, o.Keep(["tool_pose", "warmth"]))
    with pytest.raises(InputError, match="the unit of `clock` was `s`, is now `ms`"):
        derived(bag, world, o.Keep(["clock"]))
    with pytest.raises(InputError, match="the rate of `secret` was `50`, is now `5`"):
        derived(bag, world, o.Keep(["secret"]))
    with pytest.raises(InputError, match="unknown argument 'colour'"):
        derived(bag, world, o.Argument("colour", 1), o.Keep(["colour"]))
    with pytest.raises(InputError, match="lacks 'warmth', which the reward needs"):
        derived(bag, world, *STACKED, reward=warm)
    assert derived(bag, world, o.Stack("warmth", 2), *STACKED, reward=warm, rewards=False)


def test_a_bag_does_not_serve_a_view_of_another_tool(bag, world):
    x, *others = world.spec.tool
    procedure = swaying(STACKED)
    procedure.prepare(msgspec.structs.replace(world.spec, tool=(x + 0.05, *others)))

    with pytest.raises(InputError, match="the tool of `tool_pose` has moved by 50 mm"):
        list(derive_runs([bag], procedure.skill("sway")))


def test_a_bag_without_the_world_serves_only_the_view_that_it_holds(bag, world, tmp_path):
    ours = [m for m in read_messages(bag) if m.topic.startswith(("/skills", "/sequencer"))]
    steps_alone = write_bag(tmp_path / "bag", ours)

    assert len(derived(steps_alone, world, *STACKED)) == 2
    with pytest.raises(InputError, match=r"holds one view.*`of` was `tool_pose`, is now"):
        derived(steps_alone, world, o.RelativePose("tool_pose", "tool_pose"), *STACKED)


def with_late_steps(bag, folder, late):
    """A copy whose runs lack the steps `late`, as a skill server would have published them."""
    kept, context = [], ""
    for message in read_messages(bag):
        if message.type == messages.STEP_TYPE:
            step = decode(message)
            context = step.context or context
            if step.index in late:
                continue
            step.index -= sum(index < step.index for index in late)
            step.context = "" if step.index else context
            data = bytes(messages.typestore().serialize_cdr(step, message.type))
            message = message._replace(data=data)
        kept.append(message)
    return write_bag(folder, kept)


POSE = o.Keep(["tool_pose"])
FROM_START = o.RelativePose("tool_pose", "tool_pose"), POSE


@pytest.mark.parametrize(
    ("late", "observe", "kept"),
    [
        ({4, 5}, [POSE], [0, 1, 2, 3, 6, 7, 8, 9, 10, 11]),
        ({4, 5}, FROM_START, [0, 1, 2, 3, 6, 7, 8, 9, 10, 11]),
        ({0, 4, 5}, STACKED, [1, 2, 3, 6, 7, 8, 9, 10, 11]),  # The bag holds this very view.
        ({4}, [o.Stack("tool_pose", 4), POSE], [0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11]),
        ({4, 5}, [o.Stack("tool_pose", 4), POSE], [0, 1, 2, 3, 9, 10, 11]),
        ({0}, [o.Stack("tool_pose", 2), POSE], range(2, 12)),
        ({2, 3}, [o.Stack("clock", 2), o.Keep(["clock"])], [0, 1, 8, 9, 10, 11]),
        ({4, 5}, [Smooth(), o.Keep(["smooth"])], range(4)),
    ],
)
def test_after_late_steps_a_view_is_true_or_left_out(bag, world, tmp_path, late, observe, kept):
    reward = [o.SuccessReward(), o.DistanceReward("joint_positions")]
    whole = derived(bag, world, *observe, reward=reward)[0]

    run = derived(with_late_steps(bag, tmp_path / "bag", late), world, *observe, reward=reward)[0]

    for column in ("ticks", "observations", "actions", "rewards", "next_observations"):
        assert same_bits(getattr(run, column), getattr(whole, column)[list(kept)])
    assert run.outcome.succeeded == (11 in kept)


def test_a_view_from_the_start_needs_the_first_step(bag, world, tmp_path, capsys):
    with pytest.raises(InputError, match="no finished run"):
        derived(with_late_steps(bag, tmp_path / "bag", {0}), world, *FROM_START)
    assert "left out 22 steps" in capsys.readouterr().err


def test_no_chunk_of_actions_spans_late_steps(bag, world, tmp_path):
    run = derived(with_late_steps(bag, tmp_path / "bag", {4, 5}), world, POSE)[0]

    examples = make_examples(run, next(iter(Bag(bag).specs.values())), horizon=3)

    assert examples.acted[2:5].tolist() == [[1, 1, 0], [1, 0, 0], [1, 1, 1]]
    assert not examples.stops[:5].any()


@pytest.mark.parametrize("algo", ["bc", "iql"])
def test_learners_take_a_view_that_the_recorded_script_could_not(tmp_path, no_export, algo):
    align_bag = tmp_path / "bag"
    skill_nodes.run("pick_place", episodes=2, runtime="local", record=align_bag)
    procedure = skill_nodes.load_procedure("pick_place")
    procedure.skill("align").subtask.observe = [
        o.RelativePose("block_in_tool", "block_pose", "tool_pose"),
        o.Keep(["block_in_tool", "gripper_position"]),
    ]
    unevaluated = {"evaluation_episodes": 0}
    out = tmp_path / "a.onnx"

    runs = skill_nodes.load_runs(procedure, "align", bags=align_bag)
    result = skill_nodes.train(
        procedure, "align", algo=algo, bags=align_bag, out=out, updates=2, set=unevaluated
    )

    steps = sum(len(run.actions) for run in runs)
    assert runs[0].observations.shape[1] == 8
    assert result.figures["steps" if algo == "bc" else "recorded_steps"] >= steps
