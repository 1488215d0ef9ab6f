"""A procedure means the same when a model takes a script's place."""

import numpy as np
import pytest

from skill_nodes import Option, Outcome, make_env
from skill_nodes import options as o
from skill_nodes.errors import InputError
from skill_nodes.policies.onnx_file import OnnxOption
from skill_nodes.runtime.local import LocalRuntime
from tests.models import steady
from tests.toys import Walk, runtime_for, skill, story, toy

FAR = o.Threshold("x", above=4.5)


class Gauge(Option):
    """Reports from what it sees at the end, and from what it was told."""

    limit = 2.5

    def start(self, observation, context):
        self.told = context.previous.data.get("before")

    def termination(self, observation):
        return observation["x"][0] > self.limit

    def act(self, observation):
        return 1

    def outcome(self, observation):
        return Outcome.success(reject=observation["x"][0] > self.limit - 1, before=self.told)


class LateGauge(Gauge):
    """Knows its result only once it has finished."""

    def start(self, observation, context):
        self.reject = False

    def termination(self, observation):
        self._note(observation)
        return self.reject

    def _note(self, observation):
        self.reject |= observation["x"][0] > self.limit

    def outcome(self, observation):
        return Outcome.success(reject=self.reject)


class Collector(Gauge):
    def start(self, observation, context):
        self.seen = []

    def act(self, observation):
        self.seen.append(observation["x"][0])
        return 1

    def outcome(self, observation):
        return Outcome.success(reject=len(self.seen) >= 3)


def sorting(option):
    branch = o.If(o.Flag("reject"), skill("scrap"), skill("ship"))
    return o.Sequence([skill("before", Walk(0)), skill("gauge", option), branch])


@pytest.fixture
def model(tmp_path):
    spec = runtime_for(skill("any")).procedure.root.spec

    def make(stop_above, **provenance):
        return steady(tmp_path / "model.onnx", spec, 1, stop_above, **provenance)

    return make


def run(procedure, **use):
    world = procedure.make_world()
    procedure.with_models(use).prepare(world.spec)
    return LocalRuntime(procedure, world).run(0)


@pytest.mark.parametrize(("stop_above", "end"), [(1.5, ("failed", 2)), (4.5, ("succeeded", 5))])
def test_a_model_that_stops_short_of_its_goal_has_failed(model, stop_above, end):
    result = run(toy(skill("go", succeed_when=FAR)), go=model(stop_above))

    assert story(result) == [("go", *end)]


def test_a_learner_that_stops_short_of_its_goal_is_no_success():
    env = make_env(toy(skill("go", succeed_when=FAR)), "go", stop_action=True)
    env.reset(seed=0)

    *_, terminated, _, info = env.step(np.array([1.0, 1.0]))

    assert (terminated, info["is_success"]) == (True, False)
    assert "not true that x is above 4.5" in info["outcome"].text


def test_steps_are_a_limit_for_a_transition_and_a_goal_for_any_other_skill(model):
    way, hold = (skill(name, succeed_when=o.Steps(9)) for name in ("to_hold", "hold"))
    procedure = toy(o.Sequence([skill("first"), hold])).with_transitions({"hold": way})

    result = run(procedure, to_hold=model(0), hold=model(0))

    assert story(result)[1:] == [("to_hold", "succeeded", 0), ("hold", "failed", 0)]


def test_a_script_reports_where_its_model_stops(model):
    result = run(toy(sorting(Gauge())), gauge=model(1.5))

    assert story(result)[1:] == [("gauge", "succeeded", 2), ("scrap", "succeeded", 2)]
    assert result.skills[1].outcome.data == {"reject": True, "before": 0}
    assert result.skills[1].model.file == "model.onnx"


@pytest.mark.parametrize("script", [LateGauge, Collector])
def test_a_script_that_reports_from_memory_is_heard_out(model, script):
    result = run(toy(sorting(script())), gauge=model(0.5))

    assert story(result)[1:] == [("gauge", "succeeded", 3), ("scrap", "succeeded", 2)]


@pytest.mark.parametrize("script", [Gauge, LateGauge, Collector])
def test_a_learner_passes_on_its_scripts_data(script):
    env = make_env(toy(sorting(script())), "gauge", stop_action=True)
    env.reset(seed=0)

    ends = [env.step(np.array([1.0, stop])) for stop in (-1, -1, 1)]

    assert [end[2] for end in ends] == [False, False, True]
    assert ends[-1][4]["outcome"].data["reject"]


def test_a_scripts_failure_and_start_condition_stand(model):
    class Picky(Walk):
        def can_start(self, observation):
            return False

    failing, picky = skill("failing", Walk(succeeds=False)), skill("picky", Picky())

    result = run(toy(o.Fallback([picky, failing])), failing=model(0.5), picky=model(0.5))

    assert story(result) == [("picky", "failed", 0), ("failing", "failed", 1)]


class Reader(Walk):
    def start(self, observation, context):
        super().start(observation, context)
        self.width = context.previous.data.get("width", 0)


def test_a_model_without_its_script_is_refused_only_if_its_data_is_read(model):
    def alone(*data):
        return OnnxOption(model(0.5, result_data=data))

    with pytest.raises(InputError, match="a later phase reads 'reject'"):
        run(toy(sorting(alone("reject"))))
    with pytest.raises(InputError, match="a later phase reads 'width'"):
        run(toy(o.Sequence([skill("gauge", alone("width")), skill("next", Reader())])))
    assert run(toy(sorting(alone("width")))).success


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
