from contextlib import closing, nullcontext

import gymnasium
import mujoco
import numpy as np
import pytest

from skill_nodes import (
    DivergenceError,
    FaultError,
    InputError,
    Task,
    Verdict,
    make_env,
    make_vector_env,
)
from skill_nodes.environments.procedure_fleet import ProcedureFleet
from skill_nodes.learning.reinforcement.config import PpoConfig, SacConfig
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.learning.reinforcement.rollouts import Rollouts
from skill_nodes.nodes.launching.client import private_stack
from skill_nodes.recording.episodes import Bag
from skill_nodes.robots.hardware import load_hardware
from skill_nodes.robots.profile import load_profile
from skill_nodes.runtime.job import Job
from skill_nodes.sim.pick_place import PickPlace
from skill_nodes.worlds.arm_world import ArmWorld
from skill_nodes.worlds.gymnasium_world import GymnasiumWorld
from skill_nodes.worlds.stand_in import Flaws, StandIn
from tests.support import cli
from tests.worlds.trap import trapped

SAWYER = load_profile("sawyer")


@pytest.fixture(autouse=True)
def _keep_mujocos_log_aside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def procedure_file(tmp_path):
    path = tmp_path / "trapped.py"
    path.write_text("from tests.worlds.trap import trapped\nprocedure = trapped()\n")
    return path


@pytest.fixture(scope="module")
def world():
    return ArmWorld(SAWYER, PickPlace())


@pytest.mark.parametrize(
    ("field", "value", "named"),
    [
        ("qpos", np.nan, "position of joint 'block'"),
        ("qvel", np.inf, "motion of joint 'block'"),
        ("qvel", 1e7, "motion of joint 'block'"),
        ("qfrc_applied", 1e30, "motion of joint 'block'"),
    ],
)
def test_a_diverged_world_names_the_joint_and_gives_nothing_until_restored(
    world, field, value, named
):
    world.reset(4)
    state, expected = world.save(), world.step({})
    getattr(world.data.joint("block"), field)[0] = value
    for call in (lambda: world.advance(0) or world.step({}), world.verdict, world.save):
        with pytest.raises(DivergenceError, match=f"seed 4: the {named}"):
            call()

    world.restore(state)

    np.testing.assert_equal(world.step({}), expected)


def test_a_command_of_nan_names_its_joint(world):
    world.reset(0)
    with pytest.raises(DivergenceError, match="actuator 'right_j2'"):
        world.step({"arm": np.array([0, 0, np.nan, 0, 0, 0, 0])})


def test_a_full_contact_buffer_is_a_fault():
    class Heap(Task):
        def build(self, scene):
            scene.memory, box = 300_000, mujoco.mjtGeom.mjGEOM_BOX
            body = scene.worldbody.add_body(name="comb", pos=(1, 1, 0.05))
            body.add_freejoint()
            for tooth in range(300):
                body.add_geom(type=box, size=[0.01] * 3, pos=(tooth / 99, 0, 0))

    world = ArmWorld(SAWYER, Heap())
    world.reset(0)
    with pytest.raises(DivergenceError, match=r"'comb'.*<size memory>"):
        [world.step({}) for _ in range(10)]


def test_the_stand_in_does_not_report_a_diverged_scene(world):
    stand_in = StandIn(load_hardware("sawyer"), world, Flaws())
    world.data.joint("block").qvel[0] = np.nan
    with pytest.raises(DivergenceError, match="'block'"):
        stand_in.step(0.005)


def test_run_stops_with_the_cause_and_keeps_the_sound_episodes(procedure_file, tmp_path):
    words = "--runtime", "local", "--episodes", 4, "--record", tmp_path / "bag"

    finished = cli("run", procedure_file, *words)

    assert (finished.status, finished.out) == (1, "")
    assert "the simulation diverged with seed 2: the motion of joint 'button'" in finished.err
    assert [run.result.seed for run in Bag(tmp_path / "bag").runs("first")] == [0, 1]


def test_on_ros_the_stack_outlives_a_divergence_and_the_bag_voids_it(procedure_file, tmp_path):
    with private_stack(Job(str(procedure_file), record=tmp_path / "bag")) as client:
        client.wait_until_ready()
        with pytest.raises(DivergenceError, match=r"seed 2: .* joint 'button'"):
            client.run(2)
        assert client.run(0).success
        client.wait_until_recorded(2, client.recordable_steps + 3)

    bag = Bag(tmp_path / "bag")
    assert {result.seed: result.success for result in bag.results.values()} == {2: False, 0: True}
    for skill in ("first", "wait"):
        assert [run.result.seed for run in bag.runs(skill) if run.complete] == [0]


def test_an_environment_raises_and_then_needs_a_reset():
    env = make_env(trapped(), "wait")
    env.reset(seed=2)
    with pytest.raises(DivergenceError):
        [env.step(np.zeros(7)) for _ in range(15)]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(np.zeros(7))
    env.reset(seed=0)
    assert not env.step(np.zeros(7))[2]


def test_a_vector_of_environments_raises_and_then_needs_a_reset():
    envs, still = make_vector_env(trapped(), "wait", num_envs=8, action_repeat=15), np.zeros((8, 7))
    envs.reset(seed=0)
    with pytest.raises(DivergenceError, match="seed 2"):
        envs.step(still)
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step(still)
    envs.reset(seed=[0] * 8)
    assert envs.step(still)[2].all()


def test_training_leaves_out_a_rare_divergence_and_stops_at_many(caplog):
    problem = Problem(trapped(), "first", None, SacConfig())

    def stop(observations):
        return np.tile(np.float32([-1, 1]), (len(observations), 1))

    with closing(Rollouts(problem, 2)) as rollouts:
        assert len(list(rollouts.run(stop, [0, 2, 1, 4]))) == 3
        assert "left out: the simulation diverged with seed 2" in caplog.text
        with pytest.raises(FaultError, match=r"too many to leave out.*'button'"):
            list(rollouts.run(stop, [2] * 5))


def test_a_fleet_counts_a_diverged_episode_as_no_success():
    with closing(ProcedureFleet(trapped(), None, 2)) as fleet:
        results = {result.seed: result for result in fleet.play([2, 0, 1])}

    assert {seed: result.success for seed, result in results.items()} == {
        2: False,
        0: True,
        1: True,
    }
    assert results[2].outcome.diverged


def test_a_batch_drops_the_diverged_slot_alone():
    problem = Problem("walker_crawl", "crawl", None, PpoConfig())
    rollouts = Rollouts(problem, 9)
    task = rollouts.envs.group.worlds.task

    def played(spoilt):
        def behaviour(observations):
            if spoilt and task.steps[1] == 3:
                task.qvel[1, 4] = np.nan
            return np.zeros((len(observations), problem.action_size), np.float32)

        list(rollouts.run(behaviour, []))  # It gives up the episodes under way.
        return [piece.observations for piece in rollouts.stream(behaviour, iter(range(9)), 45)]

    first, _, *others = played(spoilt=False)
    np.testing.assert_equal(played(spoilt=True), [first, *others])


@pytest.mark.parametrize("name", ["InvertedPendulum-v5", "skill_nodes/JacoPick-v0"])
def test_a_gymnasium_world_on_mujoco_is_watched(name):
    world = GymnasiumWorld(name)
    world.reset(0)
    env = world.env.unwrapped
    (env.task.qvel[0] if hasattr(env, "task") else env.data.qvel)[1] = np.nan
    for call in (lambda: world.step({}), world.verdict):
        with pytest.raises(DivergenceError, match=r"joint '(hinge|joint_2)'"):
            call()
    world.reset(0)
    assert np.isfinite(world.step({})["reward"])


def test_nan_from_any_environment_is_named():
    def spoilt():
        return gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1"), lambda _: np.nan)

    world = GymnasiumWorld(spoilt)
    world.reset(0)
    with pytest.raises(DivergenceError, match="NaN or infinity as its 'reward'"):
        world.step({})


@pytest.mark.parametrize(
    ("low", "info", "named"),
    [(-9, {}, "observation"), (0, {"is_success": np.nan}, "success"), (0, {}, None)],
)
def test_only_a_range_sensor_may_read_infinity_and_no_success_is_nan(low, info, named):
    class Sensor(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(low, np.inf, (1,))
        action_space = gymnasium.spaces.Discrete(1)

        def reset(self, *, seed=None, options=None):
            return np.float32([np.inf]), info

    world = GymnasiumWorld(Sensor)

    with pytest.raises(DivergenceError, match=f"as its '{named}'") if named else nullcontext():
        world.reset(0)
        assert world.verdict().success is None


class Marker(Task):
    def __init__(self, height=0.0, place=0.0):
        self.height, self.place = height, place

    def build(self, scene):
        scene.worldbody.add_body(name="marker", mocap=True, pos=(0, 0, self.height))

    def reset(self, data, rng):
        data.mocap_pos[0] = self.place

    def verdict(self, data):
        return Verdict(success=np.float64("nan"))


def test_nan_from_a_task_is_no_success():
    with pytest.raises(DivergenceError, match="pose of body 'marker'"):
        ArmWorld(SAWYER, Marker(place=np.nan)).reset(0)
    with pytest.raises(InputError, match="its success is NaN"):
        ArmWorld(SAWYER, Marker()).verdict()


def test_a_worker_refuses_a_scene_that_differs_by_a_millimetre():
    fingerprint = ArmWorld(SAWYER, Marker()).fingerprint()

    ArmWorld(SAWYER, Marker()).require_same(fingerprint)
    with pytest.raises(InputError, match="differs in body_pos"):
        ArmWorld(SAWYER, Marker(height=0.001)).require_same(fingerprint)
