"""The learners for worlds with discrete actions."""

import math
from dataclasses import replace
from random import Random

import pytest
import torch

from skill_nodes.learning.diversity.methods import TABULAR_LEARNERS, make_learner
from skill_nodes.learning.diversity.sketch import Sketch
from skill_nodes.learning.diversity.tabular.empirical_model import EmpiricalModel
from skill_nodes.learning.diversity.tabular.policy import TabularPolicy
from skill_nodes.learning.diversity.tabular.skill_set import SkillSet
from skill_nodes.learning.diversity.tabular.world import TabularWorld
from tests.landmarks import corridor
from tests.landmarks.support import EXAMPLES, SMALL, trained, written
from tests.landmarks.tabular_grids import TabularGrid, practise_until, quick_learner


@pytest.mark.parametrize("game", ["mario", "household"])
def test_the_default_solves_the_games_and_does_not_forget(game):
    learner = trained(quick_learner, EXAMPLES / f"{game}.yaml", 50_000)
    early = learner.success_rate(1)

    practise_until(learner, 80_000)

    assert (early, learner.success_rate(1)) == (1, 1)


def test_the_default_copes_with_a_large_slippery_household():
    learner = trained(quick_learner, EXAMPLES / "large_household.yaml", 80_000)

    assert learner.success_rate(30) >= 0.9


def test_the_benchmarks_course_is_the_environments():
    path, random = EXAMPLES / "own_map.yaml", Random(0)
    worlds = TabularWorld(Sketch(path)), TabularGrid(Sketch(path))

    for seed in range(3):
        assert len({world.reset(seed) for world in worlds}) == 1
        for action in random.choices(range(4), k=300):
            assert len({(world.step(action), world.ended) for world in worlds}) == 1
            if worlds[0].ended:
                break

    assert worlds[0].state_table == worlds[1].state_table


@pytest.mark.parametrize("method", ["archive", "standard"])
def test_skills_of_one_landmark_end_in_different_states(tmp_path, method):
    learner = trained(quick_learner, written(tmp_path), 6000, method=method)

    assert learner.skill_counts()["key"] == 2
    assert learner.success_rate(1) == 1


def test_one_skill_per_landmark_takes_the_easy_key_and_is_stuck(tmp_path):
    far = SMALL.replace("xA.0G", "xA....0G").replace("#a###", "#####a##")

    learner = trained(quick_learner, written(tmp_path, far), 4000, method="single")

    assert learner.skill_counts()["key"] == 1
    assert learner.success_rate(1) == 0


@pytest.mark.parametrize("method", ["curriculum", "shaping", "plain", "optimistic"])
def test_the_other_methods_learn_an_easy_map(tmp_path, method):
    easy = written(tmp_path, SMALL.replace("xA.0G", "#A.0G"))

    assert trained(quick_learner, easy, 5000, method=method).success_rate(1) == 1


@pytest.mark.parametrize("method", ["archive", "standard"])
def test_the_linearisation_that_works_is_picked(tmp_path, method):
    # The model allows either order, but nothing leads back across the arrow.
    text = """
        version: 1
        environment: {skill_nodes/Household-v0: {map: "a.A>.G"}}
        orders: [[across, goal], [key, goal]]
        facts:
          across: {test: {threshold: {of: position, index: 1, above: 3}}, skills: 1, max_steps: 20}
          key: {test: {threshold: {of: held, above: 0}}, skills: 1, max_steps: 20}
          goal: {test: {threshold: {of: at_goal, above: 0}}, skills: 1, max_steps: 20}
    """

    learner = trained(quick_learner, written(tmp_path, text), 2000, method=method)

    assert [landmark.skill.name for landmark, _ in learner.chain()] == ["key", "across", "goal"]
    assert learner.success_rate(1) == 1


def test_passing_the_last_test_is_not_enough_where_the_world_has_a_judge(tmp_path):
    wrong = SMALL.replace("of: at_goal", "of: unlocked")

    assert trained(make_learner, written(tmp_path, wrong), 1000).progress.successes == 0


def test_a_verdict_splits_a_state_only_where_a_chain_may_end(tmp_path):
    world = TabularWorld(Sketch(written(tmp_path, corridor.SKETCH)))
    starts = {
        int(world.observations([state]).argmax()): state for state in map(world.reset, range(30))
    }

    walk = [world.step(action) for action in (0, 0, 1, 1)][1:]

    assert [state == starts[cell] for cell, state in enumerate(walk)] == [False, True, True]


def test_a_table_acts_as_its_model_does_where_two_states_look_alike(tmp_path):
    world = TabularWorld(Sketch(written(tmp_path, corridor.SKETCH)))
    states = {*map(world.reset, range(30)), *map(world.step, (0, 0, 1, 1, 1, 1))}
    random = Random(0)

    for _ in range(10):
        policy = TabularPolicy(world, {state: random.randrange(2) for state in states})
        actions, _ = policy.network()[0](torch.tensor(world.observations(list(states))))
        assert list(map(policy, states)) == actions.flatten().tolist()


@pytest.mark.parametrize("method", TABULAR_LEARNERS)
def test_a_restored_learner_goes_on_exactly_as_the_original(tmp_path, method):
    path = written(tmp_path, SMALL.replace("xA.0G", "#A.0G").replace("map:", "slip: 0.1\n    map:"))
    original = trained(make_learner, path, 300, method=method)
    restored = trained(make_learner, path, 0, method=method)

    restored.restore(original.state())
    for learner in (original, restored):
        practise_until(learner, 700)

    assert replace(restored.progress, cpu_seconds=0) == replace(original.progress, cpu_seconds=0)
    tables = [
        [policy.network()[0].actions.tolist() for _, policy in each.chain()]
        for each in (original, restored)
    ]
    assert tables[0] == tables[1]


def test_solving_prefers_a_longer_way_to_a_risky_one():
    experience = EmpiricalModel(actions=2)
    for step in [(0, 0, 9)] * 3 + [(0, 0, 5), (0, 1, 1), (1, 0, 9)]:
        experience.add(*step)

    actions, values = experience.value_iteration({9: 1.0}, discount=0.9, horizon=10)

    assert actions == {0: 1, 1: 0}
    assert values == pytest.approx({0: 0.81, 1: 0.9, 9: 1})


def test_the_standard_diversity_reward_follows_the_counts():
    skill_set = SkillSet.of(2, curriculum=False, actions=4)
    for skill, end in [(0, 7), (0, 7), (0, 7), (1, 7), (1, 8)]:
        skill_set.record(skill, end, steps=0, success=True)

    assert skill_set.bonuses(0) == pytest.approx({7: 0.2 * math.log(0.75), 8: -2.763}, abs=1e-3)
    assert skill_set.bonuses(1) == pytest.approx({7: 0.2 * math.log(0.25), 8: 0}, abs=1e-3)


def test_the_curriculum_adds_a_skill_after_24_successes():
    skill_set, sizes = SkillSet.of(3, curriculum=True, actions=4), []
    for _ in range(25):
        skill_set.record(0, 7, steps=0, success=True)
        sizes.append(len(skill_set.tables))

    assert sizes == [1] * 23 + [2, 2]
    assert skill_set.bonuses(0) == pytest.approx({7: 0.2 * math.log(0.5)}, abs=1e-3)


def test_a_flat_policy_gets_a_whole_episode_and_not_the_last_landmarks_limit(tmp_path):
    path = written(tmp_path, SMALL.replace("skills: 1, max_steps: 30", "skills: 1, max_steps: 2"))

    learner = trained(quick_learner, path, 3000, method="plain")

    assert learner.success_rate(1) == 1
