from contextlib import closing

import numpy as np
import psutil
import pytest
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from skill_nodes import InputError, make_env, make_vector_env
from skill_nodes import options as o
from skill_nodes.runtime.workers.processes import ProcessWorker
from tests.toys import Wander, skill, toy

PROCEDURE = toy(o.Repeat(o.Sequence([skill("before", Wander()), skill("learn", Wander())]), 3))


def rollout(envs, midway=lambda: None):
    with closing(envs):
        rng, trace = np.random.default_rng(0), [envs.reset(seed=11)[0].tolist()]
        for step in range(80):
            if step in (20, 50):
                midway()
            *arrays, info = envs.step(rng.uniform(-1, 1, envs.action_space.shape))
            finals = [np.asarray(final).tolist() for final in info.get("final_obs", [])]
            trace.append([*(array.tolist() for array in arrays), finals])
        return trace


def make(**settings):
    return make_vector_env(PROCEDURE, "learn", num_envs=5, bank=2, refresh=3, **settings)


def test_it_steps_as_gymnasiums_own_vector_env_does():
    singles = [lambda: make_env(PROCEDURE, "learn", bank=2, refresh=3)] * 5

    assert rollout(make()) == rollout(SyncVectorEnv(singles, autoreset_mode="SameStep"))


def test_results_survive_any_number_of_workers_and_their_loss():
    def children():
        return set(psutil.Process().children()) - others

    others = set(psutil.Process().children())

    assert rollout(make(workers=2), midway=lambda: children().pop().kill()) == rollout(make())
    assert not children()


def test_an_error_in_a_worker_names_the_skill_and_a_reset_recovers():
    with closing(make(workers=2, flatten=False)) as envs:
        envs.reset(seed=0)
        with pytest.raises(InputError, match="skill 'learn': its action holds NaN"):
            envs.step([[np.nan], [0], [0], [0], [0]])

        assert envs.reset(seed=0)[0] in envs.observation_space


def test_a_chunked_policy_drives_it_with_a_queue_per_environment():
    envs = RecordEpisodeStatistics(make())
    policy = o.ChunkedPolicy(lambda rows: np.tile(np.arange(50)[:, None] / 50, (len(rows), 1, 1)))
    (observations, _), ended, age = envs.reset(seed=0), np.zeros(5, bool), np.zeros(5)
    for _ in range(40):
        actions = policy(observations, ended)
        assert actions[:, 0] == pytest.approx(age / 50)
        observations, _, terminated, truncated, _ = envs.step(actions)
        ended = terminated | truncated
        age = np.where(ended, 0, age + 1)

    assert envs.episode_count > 20


def test_a_step_that_ctrl_c_cut_short_leaves_no_stale_reply(monkeypatch):
    def interrupted(worker):
        raise KeyboardInterrupt

    envs = make(workers=2)
    envs.reset(seed=np.arange(5))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ProcessWorker, "receive", interrupted)
        envs.step(np.ones((5, 1)))

    assert rollout(envs) == rollout(make())
