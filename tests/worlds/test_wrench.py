"""`tool_wrench` and `joint_efforts` in simulation, against known weights and pushes."""

import mujoco
import numpy as np
import pytest

from skill_nodes import InputError, Task, load_procedure
from skill_nodes.options.poses import inverse, rotate
from skill_nodes.robots.profile import load_profile
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.worlds.arm_world import ArmWorld
from skill_nodes.worlds.batching import make_worlds

MASS, GRAVITY = 0.4, np.array([0, 0, -9.81])
LEVER = np.array([0.03, -0.02, 0.12])
"""From the tool point to the weight, along the tool's axes."""
BOTH = "tool_wrench", "joint_efforts"


def add_ball(body):
    ball = mujoco.mjtGeom.mjGEOM_SPHERE
    body.add_geom(type=ball, size=(0.02, 0, 0), mass=MASS, contype=0, conaffinity=0)


class Weighted(Task):
    """A free body that is welded to the tool."""

    def build(self, scene):
        body = scene.worldbody.add_body(name="weight")
        body.add_freejoint(name="weight")
        add_ball(body)
        body.add_site(name="eye")
        tool = scene.site("tool")
        place = np.add(tool.pos, rotate(tool.quat, LEVER))
        tool.parent.add_site(name="hook", pos=place, quat=tool.quat)
        weld = mujoco.mjtEq.mjEQ_WELD
        scene.add_equality(type=weld, objtype=mujoco.mjtObj.mjOBJ_SITE, name1="hook", name2="eye")

    def reset(self, data, rng):
        tool, free = data.site("tool"), data.joint("weight").qpos
        free[:3] = tool.xpos + tool.xmat.reshape(3, 3) @ LEVER
        mujoco.mju_mat2Quat(free[3:], tool.xmat)


class Mounted(Task):
    def build(self, scene):
        tool = scene.site("tool")
        place = np.add(tool.pos, rotate(tool.quat, LEVER))
        body = tool.parent.add_body(pos=place)
        add_ball(body)


def turned(world, rng):
    """Swings the wrist to another orientation, and lets it rest."""
    speeds = np.zeros(len(world.spec.groups["arm"].names))
    speeds[-3:] = rng.uniform(-0.8, 0.8, 3)
    for command in [{"arm": speeds}] * 50 + [{}] * 20:
        observation = world.step(command)
    return observation


def in_tool_axes(observation, vector):
    return np.array(rotate(inverse(observation["tool_pose"][3:]), vector))


def assert_matches(wrench, force, lever):
    for got, true in zip(np.split(wrench, 2), (force, np.cross(lever, force)), strict=True):
        assert np.linalg.norm(got - true) < 0.02 * np.linalg.norm(true)


@pytest.mark.parametrize("task", [Weighted, Mounted])
@pytest.mark.parametrize("robot", ["sawyer", "jaco"])
def test_a_known_weight_is_felt_in_any_orientation(robot, task):
    world, rng = ArmWorld(load_profile(robot), task(), BOTH), np.random.default_rng(1)
    world.reset(0)
    for _ in range(4):
        seen = turned(world, rng)
        assert_matches(seen["tool_wrench"], in_tool_axes(seen, MASS * GRAVITY), LEVER)


@pytest.mark.parametrize("robot", ["sawyer", "jaco"])
def test_a_known_push_is_felt_in_any_orientation_and_the_joints_bear_it(robot):
    world, rng = ArmWorld(load_profile(robot), Task(), BOTH), np.random.default_rng(2)
    world.reset(0)
    data, hand = world.data, world.model.site("tool").bodyid[0]
    for _ in range(4):
        data.xfrc_applied[hand] = 0
        free = turned(world, rng)
        data.xfrc_applied[hand, :3] = push = rng.normal(0, 3, 3)
        seen = [world.step({}) for _ in range(10)][-1]

        lever = data.xipos[hand] - seen["tool_pose"][:3]
        assert np.abs(free["tool_wrench"]).max() < 1e-6
        assert_matches(seen["tool_wrench"], in_tool_axes(seen, push), in_tool_axes(seen, lever))
        borne = -np.r_[push, np.cross(lever, push)] @ seen["tool_jacobian"].reshape(6, -1)
        if robot == "sawyer":  # Friction in the Jaco's joints bears most of it.
            gained = seen["joint_efforts"] - free["joint_efforts"]
            np.testing.assert_allclose(gained, borne, atol=0.05)


def test_a_tared_weight_stays_out_as_the_tool_turns_but_not_out_of_the_load():
    world, rng = ArmWorld(load_profile("sawyer"), Weighted(), BOTH), np.random.default_rng(3)
    world.reset(0)
    for command in [{}] * 30 + [{"tare": np.ones(1)}] * 3:
        tared = world.step(command)
    state = world.save()

    seen = turned(world, rng)

    assert np.abs(tared["tool_wrench"]).max() < 0.05
    assert np.abs(seen["tool_wrench"][:3]).max() < 0.05
    assert_matches(np.array(world.wrench.load), in_tool_axes(seen, MASS * GRAVITY), LEVER)
    world.reset(0)
    assert np.linalg.norm(turned(world, rng)["tool_wrench"][:3]) > 3.8
    world.restore(state)
    again = turned(world, np.random.default_rng(3))
    assert again["tool_wrench"].tolist() == seen["tool_wrench"].tolist()


def test_a_batch_of_worlds_feels_what_single_ones_do():
    def make():
        return ArmWorld(load_profile("sawyer"), Weighted(), BOTH)

    worlds, single = make_worlds(make, 6, threads=1), make()
    for seed, world in enumerate(worlds.members):
        world.reset(seed)
    single.reset(5)

    batch = worlds.step({"arm": np.full((6, 7), 0.2)}, range(6))[0]

    alone = single.step({"arm": np.full(7, 0.2)})
    assert all(batch[name][5].tolist() == alone[name].tolist() for name in BOTH)


def prepared(tmp_path, skills, steps):
    (path := tmp_path / "feel.yaml").write_text(
        f"version: 1\ntask: pick_place\nskills:\n{skills}\nprocedure: {steps}\n"
    )
    procedure = load_procedure(path)
    procedure.prepare((world := procedure.make_world()).spec)
    return procedure, world


def test_naming_a_sensor_brings_it_and_changes_no_other_spec(tmp_path):
    idle = "  idle: {option: {constant: {steps: 1}}}"
    press = """
  down:
    option: {constant: {action: [0, 0, -0.1, 0, 0, 0]}}
    action: cartesian
    succeed_when: {threshold: {of: tool_wrench, index: 2, below: -5}}
  zero: {option: tare, action: {actuators: tare}}
  feel: {option: {constant: {steps: 1}}, observe: {keep: [tool_wrench, joint_efforts]}}"""
    plain, bare = prepared(tmp_path, idle, "idle")
    flow = "{sequence: [idle, down, zero, feel]}\nforce_limit: {force: 500, torque: 50}"
    procedure, world = prepared(tmp_path, idle + press, flow)

    result = LocalRuntime(procedure, world).run(0)

    assert bare.wrench is None and not bare.sensors
    assert procedure.skill("idle").spec == plain.skill("idle").spec
    assert procedure.skill("down").spec.types == plain.skill("idle").spec.types
    assert result.outcome.succeeded
    assert abs(procedure.skill("feel").view["tool_wrench"][2]) < 1 < -world.wrench.load[2]


def test_the_wrench_leaves_an_episode_as_it_was():
    results = []
    for sensors in ((), BOTH):
        procedure = load_procedure("pick_place")
        procedure.skill("place").subtask.sensors = sensors
        procedure.prepare((world := procedure.make_world()).spec)
        LocalRuntime(procedure, world).run(0)
        results.append(world.qpos())

    assert world.wrench and results[0] == results[1]


def is_pressed(observation):
    return observation["tool_wrench"][2] < -1


def test_own_code_is_told_how_to_ask(tmp_path):
    test = f"fail_when: {{holds: {__name__}:is_pressed}}"
    skill = "  wait: {option: {constant: {steps: 1}}, %s}"
    with pytest.raises(InputError, match=r"add `sensors: \[tool_wrench\]` to the skill"):
        LocalRuntime(*prepared(tmp_path, skill % test, "wait")).run(0)

    asking = prepared(tmp_path, skill % f"{test}, sensors: tool_wrench", "wait")

    assert LocalRuntime(*asking).run(0).outcome.succeeded
