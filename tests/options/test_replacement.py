"""A procedure means the same when a model takes a script's place."""

from contextlib import closing

import numpy as np
import pytest

from skill_nodes import Option, Outcome, make_env
from skill_nodes import options as o
from skill_nodes.environments.procedure_fleet import ProcedureFleet
from skill_nodes.evaluation.tally import what_would_judge
from skill_nodes.learning.reinforcement.config import SacConfig
from skill_nodes.learning.reinforcement.problem import Problem
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.runtime.local import LocalRuntime
from tests.models import steady
from tests.toys import Gauge, Walk, runtime_for, skill, story, toy

FAR = o.Threshold("x", above=4.5)


class Plain(Option):
    """It has no outcome of its own, so a model runs without it."""

    def act(self, observation):
        return 1


def sorting(option, **subtask):
    branch = o.If(o.Flag("reject"), skill("scrap"), skill("ship"))
    return o.Sequence([skill("before", Walk(0)), skill("gauge", option, **subtask), branch])


@pytest.fixture
def model(tmp_path):
    spec = runtime_for(skill("any")).procedure.root.spec

    def make(stop_above, action=1, **provenance):
        return steady(tmp_path / "model.onnx", spec, action, stop_above, **provenance)

    return make


def run(procedure, **use):
    world = procedure.make_world()
    procedure.with_models(use).prepare(world.spec)
    return LocalRuntime(procedure, world).run(0)


@pytest.mark.parametrize(("stop_above", "end"), [(1.5, ("failed", 2)), (4.5, ("succeeded", 5))])
def test_a_model_that_stops_short_of_its_goal_has_failed(model, stop_above, end):
    result = run(toy(skill("go", Plain(), succeed_when=FAR)), go=model(stop_above))

    assert story(result) == [("go", *end)]


def test_a_learner_that_stops_short_of_its_goal_is_no_success():
    env = make_env(toy(skill("go", Plain(), succeed_when=FAR)), "go", stop_action=True)
    env.reset(seed=0)

    *_, terminated, _, info = env.step(np.array([1.0, 1.0]))

    assert (terminated, info["is_success"]) == (True, False)
    assert "not true that x is above 4.5" in info["outcome"].text


def test_steps_are_a_limit_for_a_transition_and_a_goal_for_any_other_skill(model):
    way, hold = (skill(name, Plain(), succeed_when=o.Steps(9)) for name in ("to_hold", "hold"))
    procedure = toy(o.Sequence([skill("first"), hold])).with_transitions({"hold": way})

    result = run(procedure, to_hold=model(0), hold=model(0))

    assert story(result)[1:] == [("to_hold", "succeeded", 0), ("hold", "failed", 0)]


@pytest.mark.parametrize("stop_above", [-1, 0.5, 99])
def test_a_script_with_an_outcome_ends_the_run_wherever_its_model_would_stop(model, stop_above):
    result = run(toy(sorting(Gauge())), gauge=model(stop_above))

    assert story(result)[1:] == [("gauge", "succeeded", 3), ("scrap", "succeeded", 2)]
    assert (result.skills[1].model.file, result.success) == ("model.onnx", True)


def test_a_model_that_stands_still_never_gets_its_scripts_success(model):
    result = run(toy(skill("gauge", Gauge(), max_steps=9)), gauge=model(-1, action=0))

    assert (story(result), result.failed) == ([("gauge", "failed", 9)], True)


@pytest.mark.parametrize("learned", [False, True])
def test_a_script_that_finishes_as_the_goal_is_met_passes_on_its_data(model, learned):
    procedure = toy(sorting(Gauge(), succeed_when=o.Threshold("x", above=2.5)))

    result = run(procedure, **({"gauge": model(99)} if learned else {}))

    assert result.skills[-1].name == "scrap"


@pytest.mark.parametrize(
    ("stops", "success", "data"), [((-1, -1, -1), True, {"reject": True}), ((-1, 1), False, {})]
)
def test_a_learner_gets_its_scripts_result_unless_it_stops_before(stops, success, data):
    env = make_env(toy(sorting(Gauge())), "gauge", stop_action=True)
    env.reset(seed=0)

    *_, (_, _, terminated, _, info) = [env.step(np.array([1.0, stop])) for stop in stops]

    assert (terminated, info["is_success"], info["outcome"].data) == (True, success, data)


def test_in_training_a_stop_counts_as_little_as_the_models_will():
    env = Problem(toy(sorting(Gauge())), "gauge", None, SacConfig(stop=True)).make_envs(1)
    env.reset(seed=0)

    assert [env.step(np.ones((1, 2)))[2] for _ in range(3)] == [False, False, True]


def test_a_stop_that_nothing_checks_leaves_the_episode_unjudged(model):
    result = run(toy(o.Sequence([skill("go", Plain()), skill("next")])), go=model(-1, action=0))

    assert story(result) == [("go", "succeeded", 0), ("next", "succeeded", 2)]
    assert (result.judged, result.success, result.failed) == (False, False, False)
    assert [result.credits(run.outcome) for run in result.skills] == [False, True]
    assert "skill 'go'" in what_would_judge([result])


@pytest.mark.parametrize("later_phases", [False, True])
def test_a_learners_stop_that_nothing_checks_is_no_success(later_phases):
    env = make_env(toy(skill("go", Plain())), "go", stop_action=True, later_phases=later_phases)
    env.reset(seed=0)

    assert env.step(np.array([0.0, 1.0]))[4]["is_success"] is None


def test_a_fleet_hears_a_model_that_stops_on_its_last_tick(model):
    procedure = toy(skill("go", OnnxOption(model(2.5)), max_steps=3))

    with closing(ProcedureFleet(procedure, None, 1)) as fleet:
        assert story(next(fleet.play([0]))) == story(run(procedure)) == [("go", "succeeded", 3)]


def test_a_scripts_failure_and_start_condition_stand(model):
    class Picky(Walk):
        def can_start(self, observation):
            return False

    failing, picky = skill("failing", Walk(succeeds=False)), skill("picky", Picky())

    result = run(toy(o.Fallback([picky, failing])), failing=model(0.5), picky=model(0.5))

    assert story(result) == [("picky", "failed", 0), ("failing", "failed", 2)]


@pytest.mark.parametrize(
    "loop",
    [
        lambda do: o.Repeat(do, 2),
        lambda do: o.Retry(do, 2),
        lambda do: o.Fallback([do]),
        lambda do: o.While(o.Not(o.Steps(5)), o.Timeout(o.With({}, do), 99)),
    ],
)
def test_a_loops_data_stays_in_a_sequence_inside_it_and_goes_no_further(loop):
    heard = []

    class Silent(Walk):
        def outcome(self, observation):
            heard.append(dict(self.context.previous.data))
            return Outcome.success()

    silent = skill("silent", Silent())

    run(toy(o.Sequence([skill("choose"), loop(o.Sequence([silent, silent])), silent])))

    assert heard == [{"choose": 0}] * (len(heard) - 1) + [{}]
