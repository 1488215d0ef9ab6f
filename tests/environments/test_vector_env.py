from contextlib import closing

import gymnasium
import numpy as np
import psutil
import pytest
from gymnasium.error import ClosedEnvironmentError, ResetNeeded
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import TimeLimit
from gymnasium.wrappers import vector as wrappers

from skill_nodes import InputError, make_env, make_vector_env, register_environments
from skill_nodes import options as o
from skill_nodes.runtime.workers.processes import ProcessWorker
from skill_nodes.skills.motion import Constant
from skill_nodes.skills.pick_place import Align
from tests.toys import Walk, Wander, skill, toy

PROCEDURE = toy(o.Repeat(o.Sequence([skill("before", Wander()), skill("learn", Wander())]), 3))
MODES = "SameStep", "NextStep", "Disabled"


def rollout(envs, midway=lambda: None, steps=80, policy=None, seed=11):
    with closing(envs):
        rng, trace = np.random.default_rng(0), [envs.reset(seed=seed)]
        for step in range(steps):
            if step in (20, 50):
                midway()
            noise = rng.uniform(-1.2, 1.2, envs.action_space.shape)
            trace.append(envs.step(policy(trace[-1][0], noise) if policy else noise))
            ended = trace[-1][2] | trace[-1][3]
            if envs.metadata["autoreset_mode"].value == "Disabled" and ended.any():
                trace.append(envs.reset(options={"reset_mask": ended}))
        return plain(trace)


def plain(value):
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: plain(part) for name, part in value.items()}
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def make(**settings):
    return make_vector_env(PROCEDURE, "learn", num_envs=5, bank=2, refresh=3, **settings)


def walkers(**settings):
    register_environments()
    return gymnasium.make_vec("skill_nodes/WalkerBalance-v0", **settings)


def pair(procedure, name="learn", count=12, mode="SameStep", **settings):
    """Ours, and Gymnasium's own vector of single environments."""
    singles = [lambda: make_env(procedure, name, **settings)] * count
    ours = make_vector_env(procedure, name, num_envs=count, autoreset_mode=mode, **settings)
    return ours, SyncVectorEnv(singles, autoreset_mode=mode)


def count_single_steps(envs):
    calls = []
    for env in envs.group.members:
        env.skill.observers.append(calls.append)
    return calls


@pytest.mark.parametrize("mode", MODES)
def test_it_steps_as_gymnasiums_own_vector_env_does(mode):
    singles = [lambda: TimeLimit(make_env(PROCEDURE, "learn", bank=2, refresh=3), 4)] * 5
    seeds = [7, 3, 3, 0, 9]

    ours = rollout(make(autoreset_mode=mode, max_episode_steps=4), seed=seeds)

    assert ours == rollout(SyncVectorEnv(singles, autoreset_mode=mode), seed=seeds)


def learn(**subtask):
    reward = [o.SuccessReward(), o.DistanceReward("x"), o.ConditionReward(o.Steps(3))]
    return skill("learn", Constant(), reward=reward, **subtask)


FAR, BEHIND = o.Threshold("x", above=3), o.Threshold("x", below=-1)
BATCHED = {
    "conditions": toy(learn(succeed_when=FAR, fail_when=BEHIND, max_steps=12)),
    "clock": toy(learn(succeed_when=o.Seconds(0.22), fail_when=BEHIND)),
    "max_seconds": toy(learn(max_seconds=0.14, succeed_when=FAR)),
    "max_ticks": toy(o.Sequence([skill("before", Wander()), learn()]), max_ticks=30),
    "timeout": toy(o.Retry(o.Timeout(learn(succeed_when=FAR), seconds=0.18), 3)),
    "loop": toy(o.Repeat(o.Sequence([learn(succeed_when=o.Steps(9)), skill("after")]), 9)),
    "concurrent": toy(o.Concurrent([learn(max_steps=20), skill("beside", Walk(3), "right")])),
    "world_ends": toy(o.Sequence([skill("before", Walk(46)), learn()])),
}


@pytest.mark.parametrize("settings", [{}, {"stop_action": True, "later_phases": True, "bank": 1}])
@pytest.mark.parametrize("case", BATCHED)
def test_the_batch_gives_what_single_environments_do_and_is_used(case, settings):
    def policy(_, noise):
        return noise + np.array([0.3, -1.1])[: noise.shape[1]]

    ours, singles = pair(BATCHED[case], **settings)
    single_steps = count_single_steps(ours)

    assert rollout(ours, steps=30, policy=policy) == rollout(singles, steps=30, policy=policy)
    assert len(single_steps) < 12 * 30 * 0.8


def test_an_arm_in_a_batch_moves_and_is_stopped_by_its_script_as_alone():
    def policy(observations, _):
        return [Align().act({"block_in_tool": row}) for row in observations]

    ours, singles = pair("pick_place", "align", 8, bank=1)
    single_steps = count_single_steps(ours)

    trace = rollout(ours, steps=70, policy=policy)

    assert trace == rollout(singles, steps=70, policy=policy)
    assert sum(sum(step[2]) for step in trace[1:]) >= 5
    assert len(single_steps) < 8 * 70 / 4


def test_observers_and_words_with_memory_miss_no_step():
    seen = []
    ours, singles = pair(toy(learn(observe=[o.Stack("x", 3)], max_steps=7)))
    watched = make_vector_env(toy(learn(observers=[seen.append])), "learn", num_envs=8)

    assert rollout(ours, steps=12) == rollout(singles, steps=12)
    rollout(watched, steps=12)
    assert len(seen) == 8 * 12


def test_a_repeated_action_adds_up_its_rewards_until_the_run_ends():
    def envs(**settings):
        made = make_vector_env(toy(learn(max_steps=5)), "learn", num_envs=8, **settings)
        made.reset(seed=0)
        return made

    held, ticking, actions = envs(action_repeat=3), envs(), np.ones((8, 1))

    for ticks in (3, 2):
        observations, rewards, _, truncated, _ = held.step(actions)
        steps = [ticking.step(actions) for _ in range(ticks)]
        assert plain(rewards) == plain(sum(step[1] for step in steps))
        assert plain([observations, truncated]) == plain([steps[-1][0], steps[-1][3]])
    assert truncated.all()


def test_without_autoreset_an_environment_waits_for_its_reset():
    envs = make_vector_env(
        toy(learn(succeed_when=FAR)), "learn", num_envs=2, autoreset_mode="Disabled"
    )
    envs.reset(seed=0)

    *_, ending, waiting = [envs.step([[1], [0.5]]) for _ in range(5)]

    assert plain([ending[2], waiting[2]]) == [[True, False], [False, False]]
    assert plain([waiting[0][:, 0], waiting[1][0]]) == [[4, 2.5], 0]
    with pytest.raises(ResetNeeded):
        [envs.step([[1], [1]]) for _ in range(2)]


def test_an_unjudged_episode_is_no_failure_beside_a_judged_one():
    envs = make_vector_env(toy(learn(max_steps=1)), "learn", num_envs=2, stop_action=True)
    envs.group.members[0].runtime.judge = lambda outcome: False
    envs.reset(seed=0)

    assert plain(envs.step([[0, -1], [0, 1]])[4]["final_info"]["is_success"]) == [False, None]


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: make(autoreset_mode="never"), "NextStep"),
        (lambda: make(max_episode_steps=0), "max_episode_steps"),
        (lambda: make(render_mode="ascii"), "rgb_array"),
        (lambda: make(action_repeat=1.5), "action_repeat must be a whole number"),
        (lambda: make(workers=1.5), "workers must be a whole number"),
        (lambda: make_env(PROCEDURE, "learn", bank=True), "bank must be a whole number"),
        (lambda: make_vector_env(PROCEDURE, "learn", num_envs="2"), "num_envs must be"),
        (lambda: walkers(threads=-1), "threads must be"),
        (lambda: walkers(render_mode="ascii"), "rgb_array"),
        (lambda: make().reset(seed=[1, 2]), "each of 5"),
        (lambda: make().reset(seed=[1, 2, 3, 4, -1]), "not -1"),
        (lambda: make().reset(options={"reset_mask": [0, 1]}), "5 booleans"),
        (lambda: make().reset(options={"mask": None}), "reset_mask"),
    ],
)
def test_bad_arguments_are_named(call, named):
    with pytest.raises(InputError, match=named):
        call()


@pytest.mark.parametrize("bad", [np.nan, "left"])
def test_a_bad_action_in_a_batch_names_the_skill(bad):
    envs = make_vector_env(toy(learn()), "learn", num_envs=9)
    envs.reset(seed=0)

    with pytest.raises(InputError, match="skill 'learn'"):
        envs.step([[bad], *[[0]] * 8])


@pytest.mark.parametrize("built_in", [False, True])
def test_gymnasiums_wrappers_work(built_in):
    limits = {"num_envs": 2, "max_episode_steps": 3}
    if built_in:
        envs = walkers(**limits)
    else:
        envs = make_vector_env(
            PROCEDURE, "learn", flatten=False, autoreset_mode="NextStep", **limits
        )
    envs = recorded = wrappers.RecordEpisodeStatistics(envs)
    for wrapper in ("FlattenObservation", "NormalizeObservation", "NormalizeReward", "ClipAction"):
        envs = getattr(wrappers, wrapper)(envs)
    envs = wrappers.DictInfoToList(envs)
    envs.reset(seed=[4, None])

    steps = [envs.step(np.full(envs.action_space.shape, 9.0)) for _ in range(8)]

    assert all(step[0] in envs.observation_space for step in steps)
    assert recorded.episode_count >= 4
    assert max(recorded.length_queue) <= 3


def test_make_vec_takes_the_spec_of_a_skill():
    spec = make_env(toy(learn()), "learn").spec
    envs = gymnasium.make_vec(spec, 2, max_episode_steps=1, render_mode="rgb_array")
    envs.reset(seed=0)

    assert (envs.render_mode, envs.step(np.zeros((2, 1)))[3].all()) == ("rgb_array", True)


@pytest.mark.parametrize("built_in", [False, True])
def test_each_environment_is_rendered(built_in):
    settings = {"num_envs": 3, "render_mode": "rgb_array"}
    if built_in:
        envs = walkers(**settings)
    else:
        envs = make_vector_env("pick_place", "approach", **settings)
    with closing(envs):
        envs.reset(seed=[0, 1, 0])
        first, other, same = envs.render()

    assert (first == same).all() and (first != other).any()


def test_results_survive_any_number_of_workers_and_their_loss(monkeypatch):
    def children():
        return set(psutil.Process().children()) - others

    others, settings = (
        set(psutil.Process().children()),
        {"action_repeat": 2, "max_episode_steps": 2},
    )
    mishaps = [psutil.Process.kill, psutil.Process.suspend]
    monkeypatch.setenv("SKILL_NODES_WORKER_PATIENCE", "0.5")

    survived = rollout(make(workers=2, **settings), midway=lambda: mishaps.pop()(children().pop()))

    assert survived == rollout(make(**settings))
    assert not (children() or mishaps)


def test_workers_recover_from_an_error_and_from_ctrl_c(monkeypatch):
    def interrupted(worker):
        raise KeyboardInterrupt

    envs = make(workers=2, flatten=False)
    envs.reset(seed=np.arange(5))
    with pytest.raises(InputError, match="skill 'learn': its action holds NaN"):
        envs.step([[np.nan], [0], [0], [0], [0]])
    assert envs.reset(seed=0)[0] in envs.observation_space
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ProcessWorker, "receive", interrupted)
        envs.step(np.ones((5, 1)))

    assert rollout(envs) == rollout(make(flatten=False))
    with pytest.raises(ClosedEnvironmentError):
        envs.reset(seed=0)


def test_a_chunked_policy_drives_it_with_a_queue_per_environment():
    envs = wrappers.RecordEpisodeStatistics(make())
    policy = o.ChunkedPolicy(lambda rows: np.tile(np.arange(50)[:, None] / 50, (len(rows), 1, 1)))
    (observations, _), ended, age = envs.reset(seed=0), np.zeros(5, bool), np.zeros(5)
    for _ in range(40):
        actions = policy(observations, ended)
        assert actions[:, 0] == pytest.approx(age / 50)
        observations, _, terminated, truncated, _ = envs.step(actions)
        ended = terminated | truncated
        age = np.where(ended, 0, age + 1)

    assert envs.episode_count > 20
