"""The Walker2d tasks' rules, and the paths that step many of them at once."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from skill_nodes import load_procedure, register_environments
from skill_nodes.environments.procedure_fleet import ProcedureFleet
from skill_nodes.learning.reinforcement.config import PpoConfig
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.learning.reinforcement.rollouts import Rollouts
from skill_nodes.sim import walker
from skill_nodes.sim.walker.body import FELL
from tests.support import REPOSITORY, cli_json, refusal

register_environments()
STILL = np.zeros((1, 6))


def begun(kind, seed=0):
    task = kind()
    task.reset(0, np.random.default_rng(seed))
    return task


@pytest.mark.filterwarnings("ignore:.*infinity")
@pytest.mark.parametrize("name", walker.__all__)
def test_every_task_passes_the_checker_and_a_limp_walker_fails_it(name):
    env = gymnasium.make(f"skill_nodes/Walker{name}-v0").unwrapped
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    while not any((stepped := env.step(STILL[0]))[2:4]):
        pass
    assert stepped[2:] == (True, False, {"score": 0, "is_success": False, "end_reason": FELL})


@pytest.mark.parametrize("name", ["Balance", "ObstacleCourse"])
def test_a_vector_of_environments_steps_as_single_ones_do(name):
    identifier, rng = f"skill_nodes/Walker{name}-v0", np.random.default_rng(0)
    native = gymnasium.make_vec(identifier, 3, threads=2)
    singles = gymnasium.make_vec(identifier, 3, "sync")
    np.testing.assert_equal(native.reset(seed=5)[0], singles.reset(seed=5)[0])
    endings = 0
    for actions in rng.uniform(-1, 1, (150, 3, 6)):
        stepped = native.step(actions)
        np.testing.assert_equal(stepped, singles.step(actions))
        endings += stepped[2].sum()
    assert endings >= 2


def test_a_restored_slot_continues_exactly():
    task, actions = begun(walker.Jump), np.random.default_rng(0).uniform(-1, 1, (20, 1, 6))
    state = task.save(0)
    first = [task.step(action).rewards for action in actions], task.observe()
    task.restore(0, state)
    np.testing.assert_equal(([task.step(each).rewards for each in actions], task.observe()), first)


@pytest.mark.parametrize(("speed", "failure"), [(1.5, "too slowly"), (3, ""), (4.5, "too fast")])
def test_a_patrol_crossing_counts_only_at_a_run(speed, failure):
    task = begun(walker.Patrol)
    heading = np.sign(task.observe()["goal"].item())
    task.x[0], task.qvel[0, 0] = heading * 1.999, heading * speed
    assert task.step(STILL).terminated.item() == bool(failure)
    assert task.successes.item() == (not failure)
    assert task.failure(0).removeprefix("the walker crossed the line ") == failure


@pytest.mark.parametrize("seed", range(4))
def test_obstacles_are_seen_then_fatal_to_touch_then_cleared(seed):
    task = begun(walker.ObstacleCourse, seed)
    assert task.observe()["obstacle"].tolist() == [[5.1, 5.2]]
    task.x[0] = 6
    task.step(STILL)
    seen, state = task.observe(), task.save(0)
    near, far = seen["obstacle"][0]
    assert far - near == pytest.approx(3 if seen["overhead"].item() else 0.2)
    task.x[0] += near + 0.05
    assert task.step(STILL).terminated.item()
    assert task.failure(0) == "the walker touched an obstacle"
    task.restore(0, state)
    task.x[0] += far + 1.6
    assert not task.step(STILL).terminated.item()
    assert task.successes.item() == 1


def test_rollouts_give_the_same_episodes_in_a_batch_as_one_by_one():
    problem = Problem("walker_crawl", "crawl", None, PpoConfig())

    def episodes(count):
        with closing(Rollouts(problem, count)) as rollouts:
            played = rollouts.run(lambda seen: seen[:, 2:8] * 3, range(10))
            return sorted(played, key=lambda episode: episode.observations[0, 0])

    np.testing.assert_equal(episodes(9), episodes(1))


def test_a_stream_is_cut_into_pieces_that_join_up_even_across_a_checkpoint():
    problem = Problem("walker_forward", "forward", None, PpoConfig())
    rollouts, resumed, seeds = Rollouts(problem, 1), Rollouts(problem, 1), iter(range(9))

    def sway(seen):
        return seen[:, 2:8]

    (first,) = rollouts.stream(sway, seeds, 5)
    resumed.restore(rollouts.state())
    (second,) = resumed.stream(sway, seeds, 5)
    (whole,) = rollouts.run(sway, [0])
    assert (first.success, first.terminated, first.goes_on) == (None, False, True)
    joined = np.concatenate([first.observations, second.observations[1:]])
    np.testing.assert_equal(joined, whole.observations[:11])


@pytest.mark.parametrize("name", ["walker_patrol", "walker_hurdle", "walker_obstacle_course"])
def test_the_shipped_models_run_their_chain(name):
    # Rounding differs between processors and the gaits are chaotic, so leave room for bad luck.
    with closing(ProcedureFleet(load_procedure(name), None, 8, threads=1)) as fleet:
        assert sum(result.success for result in fleet.play(range(8))) >= 3


def test_a_jump_does_not_end_before_its_curb():
    hurdle = load_procedure("walker_hurdle", transitions=False)
    with closing(ProcedureFleet(hurdle, None, 4, threads=1)) as fleet:
        for result in fleet.play(range(4)):
            jumps = [run for run in result.skills if run.name == "jump" and run.outcome.succeeded]
            assert len(jumps) == result.score


def test_a_walker_takes_the_same_steps_on_ros():
    words = "run", "walker_patrol", "--no-transitions", "--runtime"
    (local,), (ros,) = (cli_json(*words, runtime)["episodes"] for runtime in ("local", "ros"))
    assert ros == local
    assert [run["name"] for run in ros["skills"]][1] == "balance"
    assert ros["text"].startswith("the walker ")


def test_a_crossing_that_does_not_count_is_blamed_on_the_runner(monkeypatch):
    monkeypatch.setattr(walker.Patrol, "CROSSING_SPEEDS", (0, 0.1))
    (episode,) = cli_json("run", "walker_patrol", "--runtime", "local")["episodes"]
    assert (len(episode["skills"]), episode["text"]) == (1, "the walker crossed the line too fast")


def test_a_model_for_a_transition_that_is_turned_off_is_refused():
    use = f"to_jump={REPOSITORY}/models/walker_hurdle_to_jump.onnx"
    assert "turned off" in refusal("run", "walker_hurdle", "--no-transitions", "--use", use)
