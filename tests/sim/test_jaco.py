import gymnasium
import mujoco
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from skill_nodes import load_procedure, register_environments
from skill_nodes.errors import InputError
from skill_nodes.options import Context
from skill_nodes.options.context import Episode
from skill_nodes.runtime.job import Job, JobRunner
from skill_nodes.sim import jaco
from skill_nodes.sim.jaco.ball import BallPhase
from skill_nodes.sim.jaco.cube import LAUNCH
from skill_nodes.skills.jaco_home import ReturnHome
from skill_nodes.skills.motion import Constant

LIMP = np.zeros((1, 9))
AWAY = 1.0, -1.0
"""An x and a y that the arm cannot reach."""

register_environments()


def started(kind, seed=0):
    task = kind()
    task.reset(0, np.random.default_rng(seed))
    return task


def step_with_object(task, position, velocity=(0, 0, 0)):
    """One step with the arm at home and the object put at `position`."""
    task.qpos[0, :9] = task.qvel[0] = 0
    task.qpos[0, 9:12], task.qvel[0, 9:12] = position, velocity
    return [values.item() for values in task.step(LIMP)]


def hold(task, steps):
    return [step_with_object(task, (0.4, 0.23, 0.245)) for _ in range(steps)][-1]


def flat(observation):
    return np.hstack(list(observation.values()))


@pytest.mark.filterwarnings("ignore:.*(infinity|wrapper)")
@pytest.mark.parametrize("name", jaco.__all__)
def test_gymnasium_accepts_the_environment(name):
    check_env(gymnasium.make(f"skill_nodes/Jaco{name}-v0").unwrapped, skip_render_check=True)


@pytest.mark.parametrize(("kind", "size"), [(jaco.KeepPick, 49), (jaco.Serve, 39)])
def test_the_arm_starts_and_is_observed_as_in_the_paper(kind, size):
    seen = started(kind).observe()
    assert seen["hand_position"][0] == pytest.approx([0.4, 0.23, 0.28], abs=0.01)
    assert flat(seen).size == size + 2


@pytest.mark.parametrize("name", ["Pick", "KeepCatch", "Hit"])
def test_a_vector_environment_equals_single_ones(name):
    identifier = f"skill_nodes/Jaco{name}-v0"
    vector, single = gymnasium.make_vec(identifier, 3), gymnasium.make(identifier)
    vector.reset(seed=5)
    single.reset(seed=7)
    for actions in np.random.default_rng(0).uniform(-1, 1, (20, 3, 9)):
        observations, rewards, *_ = vector.step(actions)
        observation, reward, *_ = single.step(actions[2])
        assert np.array_equal(flat(observations)[2], flat(observation))
        assert rewards[2] == reward


@pytest.mark.parametrize("kind", [jaco.KeepPick, jaco.KeepCatch, jaco.Serve])
def test_a_restored_episode_continues_exactly(kind):
    def continued(task):
        hold(task, 10)  # A cube task scores here, and its next cube appears.
        actions = np.random.default_rng(1).uniform(-0.3, 0.3, (55, 1, 9))
        return [np.append(task.step(action).rewards, flat(task.observe())) for action in actions]

    task, other = started(kind), started(kind, seed=1)
    hold(task, 45)
    other.restore(0, task.save(0))
    assert np.array_equal(continued(task), continued(other))


def test_keep_pick_counts_fifty_held_steps_and_brings_a_new_cube():
    task = started(jaco.KeepPick)
    hold(task, 49)
    assert task.successes == 0
    reward, terminated, _ = hold(task, 1)
    assert (task.successes, task.held_steps, terminated) == (1, 50, False)
    assert reward == pytest.approx(150 + 2, abs=0.6)
    assert task.observe()["cube_pose"][0, :3] == pytest.approx([0.55, 0.25, 0.03], abs=0.05)
    assert not task.step(LIMP).terminated
    assert task.held_steps == 0


def test_a_pick_fails_on_a_drop_or_after_200_steps():
    task = started(jaco.KeepPick)
    hold(task, 1)
    assert step_with_object(task, (*AWAY, 0.03))[1]
    assert (task.observe()["failed"], task.failure(0)) == (1, "the cube was dropped")
    task = started(jaco.KeepPick)
    ends = [step_with_object(task, (*AWAY, 0.03))[1] for _ in range(200)]
    assert (ends.index(True), task.failure(0)) == (199, "the cube was not picked in time")


def test_later_cubes_hover_for_fifty_steps_and_then_fly_as_the_first():
    task = started(jaco.KeepCatch)
    first = task.qvel[0, 9:12].copy()
    assert np.linalg.norm(first) == pytest.approx(4.1, abs=0.05)
    hold(task, 50)
    for _ in range(50):
        task.step(LIMP)
    assert task.qpos[0, 9:12] == pytest.approx(LAUNCH)
    task.step(LIMP)
    assert task.qvel[0, 9:12] == pytest.approx(first, abs=0.3)
    assert step_with_object(task, (*AWAY, 0.04))[1]


@pytest.mark.parametrize(
    ("apex", "x", "score"), [(2.05, 0.48, 1), (2.05, 0.52, 0), (1.85, 0.4, 0), (2.15, 0.4, 0)]
)
def test_a_toss_must_peak_at_two_metres_and_come_straight_down(apex, x, score):
    task = started(jaco.Toss)
    hold(task, 1)
    step_with_object(task, (x, 0.3, 0.6), (0, 0, 5))
    assert task.progress == BallPhase.RELEASED
    ended = step_with_object(task, (x, 0.3, apex))[1]
    assert ended == (abs(apex - 2) > 0.1)
    if not ended:  # It is still to come down.
        assert step_with_object(task, (x, 0.3, 0.69))[1]
    assert task.successes == score


def test_a_hit_needs_a_touch_at_the_right_height():
    task = started(jaco.Hit)
    assert not step_with_object(task, (0.4, 1.85, 1.2))[1]
    assert hold(task, 1)[1]
    assert task.successes == 0


@pytest.mark.parametrize("skill", ["pick", "catch", "toss", "hit"])
def test_a_shipped_primitive_succeeds_and_says_so(skill):
    runner = JobRunner(Job(f"jaco_{skill}"))
    for seed in (1_000_000, 1_000_001):
        result, _ = runner.run(seed)
        assert result.score == 1
        assert [run.outcome.succeeded for run in result.skills] == [True]


def test_the_toss_hands_over_to_the_hit_as_the_ball_rises():
    result, _ = JobRunner(Job("jaco_serve", transitions=False)).run(1_000_000)
    toss, hit = result.skills
    assert result.score == 1
    assert toss.outcome.succeeded and hit.outcome.succeeded
    assert toss.ticks < 70 < hit.ticks


def test_returning_home_bridges_every_hand_over(tmp_path):
    path = tmp_path / "home.yaml"
    option = "skill_nodes.skills.jaco_home:ReturnHome"
    path.write_text(
        f"version: 1\nextends: jaco_keep_pick\ntransitions:\n  pick:\n    option: {option}\n"
    )
    result, _ = JobRunner(Job(str(path))).run(1_000_000)
    assert result.score == 5
    assert [run.name for run in result.skills] == ["pick", *["to_pick", "pick"] * 4]
    assert all(run.outcome.succeeded for run in result.skills)
    assert all(10 < run.ticks < 100 for run in result.skills[1::2])


def test_returning_home_waits_if_asked_and_never_runs_past_100_steps():
    episode, option = Episode(seed=0), ReturnHome(wait=50)
    home = {"joint_positions": np.zeros(9), "joint_velocities": np.zeros(9)}
    away = {**home, "joint_positions": np.ones(9)}
    option.start(home, Context(episode, {}))
    for episode.tick, stops in ((49, (0, 0)), (50, (1, 0)), (100, (1, 1))):
        assert (option.termination(home), option.termination(away)) == stops
    with pytest.raises(InputError, match="from 0 to 100"):
        ReturnHome(wait=101)


def test_a_skill_that_fails_with_its_task_says_how():
    idle = load_procedure("jaco_catch")
    idle.skill("catch").option = Constant()
    result, _ = JobRunner(Job("jaco_catch"), idle).run(0)
    assert result.outcome.text == "failed is above 0, and the cube reached the floor"


def test_the_hand_does_not_pass_through_the_arm():
    task = started(jaco.Pick)
    data, rng, deepest = mujoco.MjData(task.model), np.random.default_rng(0), 0.0
    hand, arm = (
        [task.model.geom(name).id for name in names]
        for names in (("palm", "neck", "wrist_2"), ("pedestal", "base", "upper_arm"))
    )
    for torques in rng.uniform(-0.2, 0.2, (10, 1, 9)).repeat(40, axis=0):
        task.step(torques)
        mujoco.mj_kinematics(task.model, task.sims.get_data(0, data))
        gaps = [mujoco.mj_geomDistance(task.model, data, a, b, 1, None) for a in hand for b in arm]
        deepest = min(deepest, *gaps)
    assert -0.03 < deepest < 0
