"""A duration in seconds lasts as long at any rate, and longer on a slowed arm."""

import pytest

from skill_nodes import InputError, Procedure, load_procedure
from skill_nodes import options as o
from skill_nodes.options import Status
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.skills.motion import Constant
from tests.toys import Planner, Sliders, Walk, skill, story


def run(root, rate=50, speed_scale=1.0, **settings):
    procedure = Procedure(root, environment=type("Paced", (Sliders,), {"dt": 1 / rate}), **settings)
    world = procedure.make_world()
    procedure.prepare(world.spec)
    step = world.step

    def slowed(command):
        world.lag += 1 - speed_scale
        return step(command)

    world.step = slowed
    return LocalRuntime(procedure, world).run(0)


def endless(**subtask):
    return skill("wait", Constant(), **subtask)


LASTING = {
    "max_seconds": lambda: endless(max_seconds=0.14),
    "condition": lambda: endless(succeed_when=o.Seconds(0.14)),
    "constant": lambda: skill("wait", Constant(seconds=0.14)),
    "timeout": lambda: o.Timeout(endless(), seconds=0.14),
    "loop": lambda: o.While(o.Not(o.Seconds(0.14)), skill("wait", Walk(1, speed=0))),
}


@pytest.mark.parametrize("way", LASTING)
@pytest.mark.parametrize(
    ("rate", "speed_scale", "ticks"), [(50, 1, 7), (200, 1, 28), (10, 1, 2), (50, 0.1, 70)]
)
def test_a_duration_counts_from_its_own_start(way, rate, speed_scale, ticks):
    result = run(o.Sequence([skill("first", Walk(3)), LASTING[way]()]), rate, speed_scale)

    assert result.ticks == 3 + ticks


def test_an_episodes_limit_in_seconds_replaces_the_usual_one_in_ticks():
    result = run(endless(), speed_scale=0.001, max_seconds=0.22)

    assert (result.outcome.status, result.ticks) == (Status.PREEMPTED, 11_000)


@pytest.mark.parametrize(
    ("outer", "inner", "text", "runs"),
    [
        ({"ticks": 9}, {"seconds": 0.1}, "timed out after 9 ticks", [5, 4]),
        ({"seconds": 0.1}, {"ticks": 9}, "timed out after 0.1 s", [5]),
        ({"seconds": 0.1}, {"ticks": 5}, "timed out after 0.1 s", [5]),
    ],
)
def test_nested_timeouts_may_mix_ticks_and_seconds(outer, inner, text, runs):
    result = run(o.Timeout(o.Retry(o.Timeout(endless(), **inner), 9), **outer))

    assert (result.outcome.text, [ticks for *_, ticks in story(result)]) == (text, runs)


@pytest.mark.parametrize(("rate", "asked"), [(10, [0, 1, 2, 3, 4]), (20, [0, 2, 4])])
def test_chunks_are_planned_again_after_seconds(rate, asked):
    planner = Planner(5)

    run(skill("plan", planner, chunks=o.Chunking(replan_seconds=0.1)), rate)

    assert planner.asked == asked


@pytest.mark.parametrize(
    ("entry", "flow", "complaint"),
    [
        ("max_seconds: 0", "wait", "max_seconds must be above 0 s"),
        ("succeed_when: {seconds: -1}", "wait", "seconds must be above 0 s"),
        ("chunks: {replan_after: 1, replan_seconds: 1}", "wait", "give either"),
        ("max_seconds: 1", "{timeout: {do: wait}}", "either `ticks` or `seconds`"),
    ],
)
def test_a_bad_duration_is_refused_with_its_line(tmp_path, entry, flow, complaint):
    (path := tmp_path / "wait.yaml").write_text(
        "version: 1\nenvironment: tests.toys:Sliders\n"
        f"skills:\n  wait: {{option: constant, {entry}}}\nprocedure: {flow}\n"
    )

    with pytest.raises(InputError, match=rf"wait\.yaml.*\d.*{complaint}"):
        procedure = load_procedure(path)
        procedure.prepare(procedure.make_world().spec)
