"""Noise, delays and randomised physics, in single worlds, batches, bags and both runtimes."""

from functools import partial

import numpy as np
import pytest

from skill_nodes import (
    Imperfections,
    InputError,
    Procedure,
    Task,
    load_procedure,
    make_env,
    make_vector_env,
    run,
    sensor,
)
from skill_nodes.environments.hand_overs import is_worth_banking
from skill_nodes.evaluation.replay import Replay
from skill_nodes.options import Skill
from skill_nodes.options.poses import rotation_between
from skill_nodes.procedures.loading import find_procedure
from skill_nodes.recording.episodes import Bag
from skill_nodes.robots.kinematics import tool_state
from skill_nodes.robots.profile import load_profile
from skill_nodes.sim.pick_place import PickPlace
from skill_nodes.skills.motion import Constant
from skill_nodes.worlds.batching import make_worlds
from tests.recording.comparing import without_episode_ids
from tests.support import cli_json, refusal
from tests.toys import Sliders

TURN = {"arm": np.full(7, 0.2)}
EVERYTHING = """
imperfections:
  noise: {block_pose: {linear: 0.0005, angular: 0.005}, joint_positions: 1e-5}
  bias: {block_pose: 0.001}
  delay: {block_pose: 0.04}
  dropout: {block_pose: 0.2}
  command_delay: 0.02
  friction: {block: [0.7, 1.3]}
  mass: {block: [0.5, 2]}
  gains: {arm: [0.8, 1.2], gripper: [0.8, 1.2]}
  placement: {block: {linear: 0.01, angular: 0.2}, target: 0.01}
"""
LIFTED = """
from skill_nodes.sim.pick_place import PickPlace

class Lifted(PickPlace):
    def __init__(self, height: float = 0.0):
        self.height = height

    def after_physics_step(self, data):
        self.height = max(self.height, data.body("block").xpos[2])

    def metrics(self, data):
        return {"height": self.height}
"""


class Lab(PickPlace):
    """The block slides away, past a post, under a camera that sees black and white."""

    objects = ("block", "target", "post")

    def build(self, scene):
        super().build(scene)
        scene.worldbody.add_body(name="post", pos=(1, 1, 0))

    def reset(self, data, rng):
        super().reset(data, rng)
        data.joint("block").qvel[0] = 0.5

    @sensor((4, 4), "uint8", rate=10)
    def picture(self, data):
        return np.eye(4) * 255


def world_with(task=Lab, sensors=(), **imperfections):
    idle = Skill("idle", Constant())
    procedure = Procedure(idle, task, imperfections=Imperfections(**imperfections))
    return procedure.make_world(requested=sensors)


def trace(world, name, ticks=20, seed=0):
    """The values and the stamps."""
    seen = [(world.reset(seed)[name], world.stamps.get(name))]
    seen += [(world.step(TURN)[name], world.stamps.get(name)) for _ in range(ticks)]
    return map(np.array, zip(*seen, strict=True))


def errors(seen, true):
    turns = [rotation_between(was[3:], now[3:]) for was, now in zip(true, seen, strict=True)]
    return np.hstack([seen[:, :3] - true[:, :3], turns])


@pytest.fixture(scope="module")
def perfect():
    return world_with()


@pytest.fixture
def imperfect_file(tmp_path):
    path = tmp_path / "imperfect.yaml"
    text = find_procedure("pick_place").read_text()
    path.write_text(text.replace("task: pick_place", "task: lifted:Lifted") + EVERYTHING)
    (tmp_path / "lifted.py").write_text(LIFTED)
    return path


def test_noise_has_its_size_and_leaves_the_scene_and_other_noise_alone(perfect):
    noise = {"block_pose": {"linear": [0.001, 0.002, 0], "angular": 0.1}}
    noisy = world_with(noise=noise)
    noisier = world_with(noise={"tool_pose": 0.01, **noise}, dropout={"target_pose": 0.5})

    (true, _), (seen, _), (again, _) = (
        trace(world, "block_pose", 300) for world in (perfect, noisy, noisier)
    )

    assert errors(seen, true).std(0) == pytest.approx([0.001, 0.002, 0, 0.1, 0.1, 0.1], rel=0.15)
    assert np.linalg.norm(seen[:, 3:], axis=1) == pytest.approx(1, abs=1e-12)
    assert (seen == again).all()
    assert noisy.qpos() == perfect.qpos()


def test_a_bias_lasts_for_an_episode(perfect):
    biased, drawn = world_with(bias={"block_pose": {"linear": 0.005, "angular": 0.1}}), []
    for seed in range(30):
        (true, _), (seen, _) = (trace(each, "block_pose", 2, seed) for each in (perfect, biased))
        first, *later = errors(seen, true)
        np.testing.assert_allclose(later, [first] * 2, atol=1e-12)
        drawn.append(first / [0.005, 0.005, 0.005, 0.1, 0.1, 0.1])

    assert (np.abs(drawn).max(0) <= 1).all()
    assert (np.ptp(drawn, axis=0) > 1.5).all()


def test_stamps_tell_when_late_and_lost_readings_were_measured(perfect):
    true, _ = trace(perfect, "tool_pose", 200)

    late, stamps = trace(world_with(delay={"tool_pose": 0.05}), "tool_pose", 5)
    assert stamps.tolist() == [0, 0, 0, 0, 0.02, 0.04]
    assert (late == true[[0, 0, 0, 0, 1, 2]]).all()

    seen, stamps = trace(world_with(dropout={"tool_pose": 0.3}), "tool_pose", 200)
    assert (seen == true[(stamps * 50).round().astype(int)]).all()
    assert np.mean(np.diff(stamps) == 0) == pytest.approx(0.3, abs=0.08)


def test_an_image_stays_in_range_and_draws_noise_once_for_each_reading():
    pictures, stamps = trace(world_with(noise={"picture": 10}), "picture", 9)

    assert pictures.dtype == np.uint8
    assert 0 < np.abs(pictures - np.eye(4) * 255).max() < 50
    assert (len(np.unique(pictures, axis=0)), sorted(set(stamps))) == (2, [0, 0.1])


def test_the_tool_follows_from_the_joints_that_skills_see():
    world = world_with(noise={"joint_positions": 0.01}, delay={"joint_positions": 0.04})
    world.reset(0)

    seen = [world.step(TURN) for _ in range(5)][-1]

    pose, jacobian = tool_state(load_profile("sawyer"), seen["joint_positions"])
    assert np.abs(seen["tool_pose"]) == pytest.approx(np.abs(pose))
    assert seen["tool_jacobian"] == pytest.approx(jacobian.ravel())
    assert world.stamps["tool_pose"] == world.stamps["joint_positions"] == 0.06


def test_a_tare_takes_out_the_bias_of_the_wrench():
    world = world_with(Task, ["tool_wrench"], bias={"tool_wrench": 5})

    assert np.abs(world.reset(0)["tool_wrench"]).round(6).astype(bool).tolist() == [1] * 3 + [0] * 3
    assert world.step({"tare": np.ones(1)})["tool_wrench"] == pytest.approx(0, abs=1e-6)


def test_commands_arrive_late(perfect):
    late = world_with(command_delay=0.04)
    late.reset(0)
    perfect.reset(0)

    for sent, arrived in zip([TURN] * 3 + [{}] * 3, [{}] * 2 + [TURN] * 3 + [{}], strict=True):
        late.step(sent)
        perfect.step(arrived)
        assert late.qpos() == perfect.qpos()


def test_a_trip_comes_at_once_and_drops_the_commands_on_their_way():
    late, prompt = (world_with(Task, ["tool_wrench"], command_delay=delay) for delay in (0.04, 0))
    for world, commands in ((late, [TURN] * 4), (prompt, [{}, {}, TURN, TURN])):
        world.reset(0)
        for tick, command in enumerate(commands):
            world.data.body("hand").xfrc_applied[2] = 90 * (tick == 3)
            world.step(command)
        assert world.trip
        world.step({})
        world.step({})

    assert late.qpos() == prompt.qpos()


@pytest.mark.parametrize("name", ["block", "table", "world"])
@pytest.mark.parametrize("factor", [0.3, 1.5])
def test_friction_scales_whichever_side_of_a_contact_is_named(name, factor):
    class Scaled(Lab):
        def build(self, scene):
            super().build(scene)
            for geom in scene.geoms:
                geom.friction *= factor

    (expected, _), (slid, _) = (
        trace(world, "block_pose")
        for world in (world_with(Scaled), world_with(friction={name: factor}))
    )

    np.testing.assert_allclose(slid, expected, atol=1e-7)


def test_masses_and_gains_are_drawn_afresh_on_top_of_the_tasks_own():
    class Heavy(Lab):
        def reset(self, data, rng):
            super().reset(data, rng)
            data.model.body("block").mass = 1

    world = world_with(Heavy, mass={"block": [2, 3]}, gains={"arm": [0.5, 1]})
    model, masses = world.model, []
    inertia, gains = model.body("block").inertia.copy(), model.actuator_gainprm[:, 0].copy()

    for seed in (0, 1, 2, 0):
        world.reset(seed)
        block, factors = model.body("block"), model.actuator_gainprm[:, 0] / gains
        masses.append(block.mass.item())
        assert block.inertia == pytest.approx(inertia * block.mass)
        assert block.invweight0[0] == pytest.approx(1 / block.mass.item())
        assert 0.5 <= factors[:7].min() < factors[:7].max() < factors[7] == 1
        assert (model.actuator_biasprm[:7, 2] == -model.actuator_gainprm[:7, 0]).all()

    assert 2 <= min(masses) < max(masses) <= 3
    assert (len(set(masses)), masses[0]) == (3, masses[3])


@pytest.mark.parametrize("body", ["block", "target", "post"])
def test_placement_moves_free_mocap_and_fixed_bodies_on_the_table(perfect, body):
    world, name = world_with(placement={body: {"linear": 0.02, "angular": 0.5}}), f"{body}_pose"

    seen, true = (
        np.array([each.reset(seed)[name] for seed in range(30)]) for each in (world, perfect)
    )

    assert np.abs(errors(seen, true)).max(0) == pytest.approx([0.02, 0.02, 0, 0, 0, 0.5], rel=0.2)
    assert (world.reset(0)["joint_positions"] == perfect.reset(0)["joint_positions"]).all()
    assert world.batchable == (body != "post")


def test_a_restored_world_goes_on_exactly(imperfect_file):
    world = load_procedure(imperfect_file).make_world()
    list(trace(world, "block_pose", 3))
    state, stamps = world.save(), world.stamps

    def rest():
        return [(world.step({}), world.stamps) for _ in range(8)], world.qpos()

    expected = rest()
    for seed in (0, 1):
        world.reset(seed)
        world.restore(state)
        assert world.stamps == stamps
        np.testing.assert_equal(rest(), expected)


def test_noisy_worlds_keep_their_physics_in_one_batch():
    make = partial(world_with, noise={"block_pose": 0.01}, command_delay=0.02)
    worlds = make_worlds(make, 6, threads=1)
    for seed, world in enumerate(worlds.members):
        world.reset(seed)

    for _ in range(4):
        seen, _, _ = worlds.step({"arm": np.full((6, 7), 0.2)}, range(6))

    alone, _ = trace(make(), "block_pose", 4, seed=5)
    assert worlds.members[5].in_batch
    assert (seen["block_pose"][5] == alone[-1]).all()


def test_a_vector_environment_equals_single_ones(imperfect_file):
    settings = {"bank": 1, "override": {"noise.block_pose.angular": 0.02}}
    envs = make_vector_env(imperfect_file, "align", num_envs=4, **settings)
    env = make_env(imperfect_file, "align", **settings)

    together = [envs.reset(seed=0)[0][3]]
    together += [envs.step(np.full((4, 4), 0.05))[0][3] for _ in range(6)]

    for _ in range(2):  # The second time from the bank.
        alone = [env.reset(seed=3)[0], *(env.step(np.full(4, 0.05))[0] for _ in range(6))]
        np.testing.assert_equal(alone, together)


def test_training_keeps_its_bank_with_imperfections_settings_and_a_hook(imperfect_file):
    class Sized(PickPlace):
        def __init__(self, size=1):
            self.size = size

    procedure = load_procedure(imperfect_file)
    assert is_worth_banking(procedure, "align", None)
    procedure.task = partial(Sized, 2)
    assert is_worth_banking(procedure, "align", None)


def test_both_runtimes_give_one_bag_with_the_settings_and_what_skills_saw(imperfect_file, tmp_path):
    words = "run", imperfect_file, "--override", "noise.block_pose.linear=0.001", "--record"

    local = cli_json(*words, tmp_path / "local", "--runtime=local")
    ros = cli_json(*words, tmp_path / "ros")

    assert ros["episodes"] == local["episodes"]
    assert ros["episodes"][0]["metrics"]["height"] > 0.05
    assert without_episode_ids(tmp_path / "ros") == without_episode_ids(tmp_path / "local")
    settings = Replay.read(tmp_path / "ros").settings
    assert settings == Replay.read(tmp_path / "local").settings
    assert settings["noise.block_pose"] == {"linear": 0.001, "angular": 0.005}
    (align,) = Bag(tmp_path / "ros").runs("align")
    assert np.diff(align.observations[:, 0], 2).std() > 0.001


def test_the_judge_sees_the_truth():
    (episode,) = run(
        "pick_place", runtime="local", override={"bias.target_pose": [0.2, 0.2, 0]}
    ).episodes

    assert episode.outcome.succeeded
    assert not episode.success


def test_an_environment_takes_noise_but_randomises_its_own_physics():
    def world(**override):
        procedure = Procedure(Skill("idle", Constant()), environment=Sliders)
        return load_procedure(procedure, override=override).make_world()

    assert world(**{"noise.x": 1}).reset(0)["x"] != world().reset(0)["x"]
    with pytest.raises(InputError, match=r"the override mass\.x: mass is for a task"):
        world(**{"mass.x": 2})


def test_hardware_and_the_stand_in_get_none(imperfect_file):
    world = load_procedure(imperfect_file).make_world(perfect=True)

    np.testing.assert_equal(world.reset(0), load_procedure("pick_place").make_world().reset(0))
    assert load_procedure(imperfect_file, override={"imperfections": None}).imperfections is None


MISTAKES = [
    ("command_delay", "20", "it is in s and at most 1, not 20; for 20 ms write 0.02"),
    ("delay.block_pose", "-1", "not negative"),
    ("dropout.block_pose", "20", "a share from 0 to 1"),
    ("noise.blok_pose", "0.1", "unknown observation 'blok_pose' (did you mean 'block_pose'?)"),
    ("noise.block_pose", "5", "for 5 mm write 0.005"),
    ("noise.block_pose", "5mm", "expected a number"),
    ("noise.block_pose", "[1, 2]", "a list of 3, not of 2"),
    ("bias.block_pose", "{angular: 5}", "for 5 degrees write 0.0873"),
    ("noise.joint_positions", "{linear: 0.1}", "only poses"),
    ("friction.block", "[1.2, 0.8]", "[low, high]"),
    ("mass.target", "2", "unknown moving body 'target'"),
    ("gains.arms", "2", "did you mean 'arm'"),
    ("placement.block", "{angular: 30}", "for 30 degrees"),
    ("nois.block_pose", "0.1", "did you mean 'noise'"),
]


@pytest.mark.parametrize(("name", "value", "expected"), MISTAKES)
def test_a_mistake_is_named_with_its_line_or_its_override(tmp_path, name, value, expected):
    (path := tmp_path / "wrong.yaml").write_text(
        "version: 1\ntask: pick_place\nskills: {idle: {option: constant}}\nprocedure: idle\n"
        "imperfections:\n  " + name.replace(".", ":\n    ") + f": {value}"
    )

    in_file = refusal("run", path)
    overridden = refusal("run", "pick_place", "--override", f"{name}={value}")

    assert f"line {6 if name.startswith(('nois.', 'command')) else 7}: " in in_file
    assert overridden.startswith(f"the override {name}: ")
    assert expected in in_file
    assert expected in overridden
