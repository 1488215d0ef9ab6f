import mujoco
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from skill_nodes import InputError, Procedure, make_env
from skill_nodes import options as o
from skill_nodes.recording.episodes import Bag
from skill_nodes.skills.motion import Constant
from skill_nodes.skills.pick_place import Align
from tests.toys import Walk, Wander, skill, toy

pytestmark = pytest.mark.filterwarnings("ignore:.*(Box|symmetric)")


def episode(env, policy, seed=None):
    """The first observation, then what each step returned."""
    observation, _ = env.reset(seed=seed)
    trace = [observation.tolist()]
    while True:
        observation, reward, terminated, truncated, info = env.step(policy(observation))
        trace.append((observation.tolist(), reward, terminated, truncated, info))
        if terminated or truncated:
            return trace


def teacher(observation):
    return Align().act({"block_in_tool": observation})


def forward(observation):
    return [1.0]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("align", {}),
        ("align", {"bank": 2, "later_phases": True, "stop_action": True, "flatten": False}),
        ("approach", {}),
        ("place", {"bank": 2}),
    ],
)
def test_gymnasiums_checker_passes(name, settings):
    env = make_env("pick_place", name, robot="jaco", **settings)

    check_env(env)

    assert isinstance(env.unwrapped.model, mujoco.MjModel)
    assert env.unwrapped.frame_skip * env.unwrapped.model.opt.timestep == pytest.approx(0.02)


@pytest.mark.parametrize("settings", [{}, {"bank": 3}])
def test_the_learner_sees_just_the_steps_that_a_recording_holds(align_bag, settings):
    recorded = list(Bag(align_bag).runs("align"))[7]
    actions = iter(recorded.actions)

    first, *steps = episode(make_env("pick_place", "align", **settings), lambda _: next(actions), 7)

    assert first == recorded.observations[0].astype(np.float32).tolist()
    assert [step[1] for step in steps] == recorded.rewards.tolist()
    assert steps[-1][2:4] == (True, False)
    assert steps[-1][4]["is_success"]


def test_a_restored_hand_over_continues_exactly_through_the_later_phases():
    env = make_env("pick_place", "align", "jaco", bank=2, refresh=99, later_phases=True)
    replayed = episode(env, teacher, seed=3), env.data.qpos.tolist()
    episode(env, lambda _: [0.1, 0, 0.2, 1])

    env.world.reset = None  # A replay would now raise.
    restored = episode(env, teacher, seed=3), env.data.qpos.tolist()

    assert restored == replayed


def test_a_restored_state_includes_a_concurrent_skill_in_mid_run():
    class Drift(Wander):
        def termination(self, observation):
            return 0

    noise = skill("noise", Drift(), "right", observe=[o.Stack("x", 3)])
    learned = o.Sequence([skill("before", Walk(3)), skill("learn", Walk(4))])
    env = make_env(toy(o.Concurrent([learned, noise], "any")), "learn", bank=1, refresh=99)

    assert episode(env, forward, seed=1) == episode(env, forward) == episode(env, forward)


def test_the_bank_takes_turns_and_is_refreshed():
    env = make_env("pick_place", "align", "jaco", bank=3, refresh=5)
    env.reset(seed=0)

    starts = [env.reset()[0].tobytes() for _ in range(22)]

    assert len(set(starts)) == 3 + 4
    assert len(set(starts[2:6])) == 3
    assert not set(starts[:2]) & set(starts[-5:])


@pytest.mark.parametrize(("stop_early", "success"), [(False, True), (True, False)])
def test_the_later_phases_judge_the_skill(stop_early, success):
    env = make_env("pick_place", "align", "jaco", later_phases="only", stop_action=True)

    def policy(observation):
        action = teacher(observation)
        return [*action, stop_early or np.abs(action).max() < 0.02]

    _, *steps = episode(env, policy, seed=0)

    assert [step[1] for step in steps] == [0] * (len(steps) - 1) + [success]
    assert steps[-1][4]["is_success"] is success


def test_running_out_of_steps_is_truncation_and_needs_a_reset():
    env = make_env(toy(skill("learn", Walk(99), max_steps=3)), "learn")

    assert episode(env, forward, seed=0)[-1][2:4] == (False, True)
    with pytest.raises(ResetNeeded):
        env.step([0])


@pytest.mark.parametrize("bank", [0, 2])
@pytest.mark.parametrize("between", [[], [skill("back", Walk(1, speed=-1))]])
def test_a_skill_in_a_loop_is_learned_in_every_round(between, bank):
    body = o.Sequence([skill("learn", observe=[o.Keep(["x"])]), *between])
    env = make_env(toy(o.Repeat(body, 3)), "learn", bank=bank)

    traces = [episode(env, forward, seed=0), *(episode(env, forward) for _ in range(6))]

    stride = 2 - len(between)
    assert [trace[0] for trace in traces] == [[stride * (n % 3)] for n in range(7)]
    assert all(trace[-1][0] == [trace[0][0] + 2] for trace in traces)


def test_in_a_loop_the_later_phases_run_until_the_skill_comes_up_again():
    check = skill("check", Walk(0), fail_when=o.Threshold("x", below=3))
    attempts = o.Retry(o.Sequence([skill("learn"), check]), 5)
    env = make_env(toy(attempts), "learn", later_phases=True)

    judged = [episode(env, forward, seed)[-1][4]["is_success"] for seed in (0, None, None)]

    assert judged == [False, True, False]


def test_a_skill_in_a_branch_starts_only_where_the_branch_is_taken():
    learn = skill("learn", observe=[o.Keep(["y"])])
    env = make_env(toy(o.If(o.Threshold("y", above=0.5), learn, skill("other"))), "learn")

    assert [env.reset(seed=seed)[0].tolist() for seed in range(10)] == [[1]] * 10


def test_any_gymnasium_environment_can_be_the_base():
    warm_up = o.Skill("warm_up", Constant([1], steps=3))
    subtask = o.Subtask(observe=[o.Drop(["reward"])], reward=[o.ObservedReward()])
    root = o.Sequence([warm_up, o.Skill("balance", Constant(), subtask)])
    env = make_env(Procedure(root, environment="CartPole-v1"), "balance", bank=2)

    check_env(env)
    first, *steps = episode(env, lambda _: 1, seed=0)

    assert env.action_space.n == 2
    assert first[1] > 0.5
    assert [step[1:4] for step in steps[-2:]] == [(1, False, False), (1, True, False)]


@pytest.mark.parametrize(
    "before", [skill("before", Walk(succeeds=False)), skill("before", Walk(10**9, speed=0))]
)
def test_phases_that_never_reach_the_skill_are_an_error(before):
    env = make_env(toy(o.Sequence([before, skill("learn")])), "learn")

    with pytest.raises(InputError, match=r"skill 'learn' never got to take a step.*before"):
        env.reset(seed=0)


@pytest.mark.parametrize("stop_action", [False, True])
@pytest.mark.parametrize("action", [[0, 0, 0], [np.nan], [np.nan, 0], [[0]], "left"])
def test_a_bad_action_names_the_skill_and_moves_nothing(action, stop_action):
    env = make_env(toy(skill("learn", observe=[o.Keep(["x"])])), "learn", stop_action=stop_action)
    env.reset(seed=0)

    with pytest.raises(InputError, match="skill 'learn'"):
        env.step(action)

    assert env.step([1, 0][: 1 + stop_action])[0] == [1]


def test_the_later_phases_pay_only_what_they_add_to_a_running_score():
    phases = [skill("before"), skill("learn", reward=[]), skill("after", Walk(1, speed=0))]
    env = make_env(toy(o.Sequence(phases)), "learn", later_phases=True)

    *_, (last_observation, reward, *_) = episode(env, forward, seed=0)

    assert reward == last_observation[0] + last_observation[1]
