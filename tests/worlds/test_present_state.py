"""What tasks and sensors read belongs to the state that the world is in."""

import gymnasium
import mujoco
import numpy as np
import pytest

from skill_nodes import InputError, Verdict, make_env
from skill_nodes.robots.profile import load_profile
from skill_nodes.sim import jaco, walker
from skill_nodes.sim.pick_place import PickPlace
from skill_nodes.worlds.arm_world import ArmWorld
from skill_nodes.worlds.gymnasium_world import GymnasiumWorld

WEIGHT = 0.1 * 9.81


def pressing(data):
    forces = np.zeros((data.ncon, 6))
    for contact, force in enumerate(forces):
        mujoco.mj_contactForce(data.model, data, contact, force)
    return forces[:, 0].sum()


class Weigh(PickPlace):
    """The block is dropped, and the score is how hard it presses on the table."""

    def reset(self, data, rng):
        assert data.body("block").xpos[0] == 0.5
        data.joint("block").qpos[2] = 0.04

    def verdict(self, data):
        return Verdict(score=pressing(data))


def solved(world):
    data = mujoco.MjData(world.model)
    mujoco.mj_setState(world.model, data, world.save()[1], mujoco.mjtState.mjSTATE_INTEGRATION)
    mujoco.mj_forward(world.model, data)
    return data


def test_a_judge_reads_present_forces_and_changes_nothing():
    world, states, forces = ArmWorld(load_profile("sawyer"), Weigh()), [], []
    world.reset(0)
    for _ in range(15):
        world.step({"arm": np.full(7, 0.1)})
        states.append(world.save())
        forces.append(world.verdict().score)
        assert forces[-1] == pytest.approx(pressing(solved(world)))
    assert (forces[0], forces[-1]) == pytest.approx((0, WEIGHT), abs=0.01)

    for state, force in zip(states, forces, strict=True):
        world.restore(state)
        assert world.verdict().score == force
    world.reset(0)
    for _ in range(15):
        world.step({"arm": np.full(7, 0.1)})
    np.testing.assert_equal(world.save(), states[-1])


def test_an_environments_data_holds_present_forces():
    env = make_env("pick_place", "approach")
    env.reset(seed=0)
    data = env.data
    env.step(np.zeros(6))

    np.testing.assert_allclose(data.qacc, solved(env.world).qacc, atol=1e-6)


@pytest.mark.parametrize("kind", [jaco.Catch, jaco.Serve, walker.Hurdle])
def test_a_batch_reads_its_present_state_after_a_step_and_a_restore(kind):
    task, rng = kind(), np.random.default_rng(0)
    task.reset(0, rng)
    centres = task.sims.bind("geom_xpos")
    task.step(rng.uniform(-1, 1, (1, task.model.nu)))
    state, seen = task.save(0), task.observe()
    data = task.sims.get_data(0)
    mujoco.mj_forward(task.model, data)
    np.testing.assert_equal((centres[0], seen["accelerations"][0]), (data.geom_xpos, data.qacc))

    task.step(rng.uniform(-1, 1, (1, task.model.nu)))
    task.restore(0, state)

    np.testing.assert_equal((centres[0], task.observe()), (data.geom_xpos, seen))


def test_an_environment_that_its_seed_does_not_determine_is_not_restored():
    def noisy():
        env, rng = gymnasium.make("CartPole-v1"), np.random.default_rng(0)
        return gymnasium.wrappers.TransformObservation(env, lambda seen: seen + rng.random(), None)

    world = GymnasiumWorld(noisy)
    world.reset(0)
    with pytest.raises(InputError, match="cannot be restored"):
        world.restore(world.save())
