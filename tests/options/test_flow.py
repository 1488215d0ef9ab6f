import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_nodes import InputError, Outcome
from skill_nodes import options as o
from tests.toys import Walk, Wander, run, runtime_for, skill, story


def fails(name, steps=2, **settings):
    return skill(name, Walk(steps, succeeds=False), **settings)


def test_no_action_follows_a_stop_and_a_brief_success_stands():
    steps = []
    window = o.Threshold("x", above=2.5, below=3.5)
    passing = skill("pass", Walk(99), succeed_when=window, max_steps=3, observers=[steps.append])

    result = run(o.Sequence([passing, skill("on")]))

    assert story(result) == [("pass", "succeeded", 3), ("on", "succeeded", 2)]
    assert passing.option.log == ["start", "act", "act", "act", "stop"]
    assert [(step.terminated, step.reward) for step in steps] == [(0, 0), (0, 0), (1, 1)]
    assert result.ticks == 5


def test_a_world_that_ends_mid_sequence_is_not_the_earlier_skills_success():
    result = run(o.Sequence([skill("a"), skill("b", Walk(99)), skill("c")]))

    assert story(result) == [("a", "succeeded", 2), ("b", "preempted", 48)]
    assert (result.success, result.outcome.status) == (False, o.Status.PREEMPTED)
    assert not result.outcome.truncated


def test_loops_count_afresh_nest_and_may_run_no_times():
    a = skill("a")
    nested = runtime_for(o.Repeat(o.Repeat(a, 2), 3))

    assert [len(nested.run(0).skills) for _ in range(2)] == [6, 6]
    a.option.log.clear()
    for never in (o.Repeat(a, 0), o.While(o.Threshold("x", above=1), a)):
        assert run(never).success
    assert a.option.log == []


def test_observers_see_each_step_once_from_both_sides_with_its_own_reward():
    steps = []
    first = skill("first", reward=[o.SuccessReward(100)], observers=[steps.append])
    second = skill(
        "second",
        observe=[o.Keep(["x"]), o.Rename({"x": "place"})],
        action=o.Scale(o.Actuators(["left"]), 0, 4),
        reward=[o.DistanceReward("place")],
        observers=[steps.append],
    )

    run(o.Sequence([first, second]))

    seen = [(step.context.skill, step.index, step.tick, step.reward) for step in steps]
    assert seen == [
        ("first", 0, 0, 0),
        ("first", 1, 1, 100),
        ("second", 0, 2, -1.5),
        ("second", 1, 3, -1),
    ]
    assert (steps[2].observation, steps[2].action) == ({"place": [2]}, [1])
    assert (steps[2].parent_observation["x"], steps[2].command) == ([2], {"left": [-0.5]})


def test_concurrent_skills_get_new_arguments_each_time():
    both = o.Concurrent([skill("a"), skill("b", group="right")])

    result = run(o.Sequence([o.With({"gain": 1}, both), o.With({"gain": 2}, both)]))

    assert [run.outcome.data["gain"] for run in result.skills] == [1, 1, 2, 2]
    assert result.outcome.data.keys() == {"gain", "a", "b"}


@pytest.mark.parametrize(
    ("until", "second", "expected", "status"),
    [
        ("all", Walk(2), [("b", "succeeded", 2), ("a", "succeeded", 5)], "SUCCEEDED"),
        ("any", Walk(2), [("b", "succeeded", 2), ("a", "preempted", 2)], "SUCCEEDED"),
        ("all", Walk(2, False), [("b", "failed", 2), ("a", "preempted", 2)], "FAILED"),
    ],
)
def test_concurrent_skills_share_ticks(until, second, expected, status):
    steps = []
    first = skill("a", Walk(5), observers=[steps.append])

    result = run(o.Concurrent([first, skill("b", second, "right")], until))

    assert (story(result), result.outcome.status.name) == (expected, status)
    assert result.ticks == len(steps) == expected[-1][2]
    assert steps[-1].outcome is not None


def test_a_timeout_is_a_truncated_failure_that_inner_loops_cannot_outlive():
    stubborn = o.Retry(o.Fallback([skill("slow", Walk(9)), skill("never")]), attempts=5)

    result = run(o.Fallback([o.Timeout(o.Timeout(stubborn, 30), 4), skill("rescue")]))

    assert story(result) == [("slow", "preempted", 4), ("rescue", "succeeded", 2)]
    assert run(o.Timeout(stubborn, 4)).outcome == Outcome(
        o.Status.FAILED, "timed out after 4 ticks", truncated=True
    )


def test_a_start_condition_fails_the_skill_before_it_starts():
    blocked = skill("blocked", start_when=o.Threshold("x", above=1))

    result = run(o.Retry(o.Fallback([blocked, fails("detour")]), attempts=3))

    assert story(result) == [
        ("blocked", "failed", 0),
        ("detour", "failed", 2),
        ("blocked", "succeeded", 2),
    ]
    assert blocked.option.log == ["start", "act", "act", "stop"]


def test_results_reach_the_next_skill_through_any_nesting():
    reader = skill("reader", observe=[o.Argument("writer", 1), o.Keep(["writer"])])
    inner = o.If(o.Previous("succeeded"), o.Timeout(o.Sequence([reader]), 9), fails("other"))

    result = run(o.Sequence([o.Repeat(skill("writer"), 3), inner]))

    assert reader.view == {"writer": [2]}
    assert result.outcome.data == {"writer": 2, "reader": 0}


def test_a_skills_random_draws_do_not_depend_on_the_skills_around_it():
    alone = run(skill("b", Wander()), seed=5)
    noisy = o.Concurrent([skill("a", Wander(), "right"), skill("b", Wander())])

    assert ("b", *story(alone)[0][1:]) in story(run(o.Retry(noisy, 1), seed=5))


def test_a_result_survives_a_skipped_branch_and_a_retry():
    class Forgetful(Walk):
        def outcome(self, observation):
            return (Outcome.success if self.context.run else Outcome.failure)()

    reader = skill("reader", Forgetful(), observe=[o.Argument("writer", 1)])
    skipped = o.If(o.Flag("unset"), skill("never"))

    assert run(o.Sequence([skill("writer"), skipped, o.Retry(reader, 2)])).success


def test_a_skill_that_changes_its_arguments_changes_only_its_own_copy():
    class Consumer(Walk):
        def start(self, observation, context):
            super().start(observation, context)
            self.steps = context.argument("lengths").pop()

    consume = o.With({"lengths": [1, 3]}, o.Repeat(skill("consume", Consumer()), 2))

    assert run(consume).ticks == 6


def test_a_loops_condition_draws_anew_and_a_branch_counts_the_loops_steps():
    class Coin(o.Condition):
        def __call__(self, observation, context):
            return context.rng.random() < 0.9

    loop = o.While(Coin(), o.If(o.Steps(2), skill("later"), skill("first")))

    result = run(loop, seed=1)

    assert result.outcome.succeeded
    assert [run.name for run in result.skills[:3]] == ["first", "later", "later"]


def test_any_success_on_the_deadlines_tick_is_in_time():
    race = o.Concurrent([skill("slow", Walk(9)), skill("quick", Walk(5), "right")], "any")

    assert run(o.Timeout(race, 5)).success


def test_a_skill_cleans_up_after_its_own_error():
    broken = Walk(speed=float("nan"))

    with pytest.raises(InputError):
        run(skill("broken", broken))

    assert broken.log == ["start", "act", "stop"]


LEAVES = st.tuples(st.just("walk"), st.integers(1, 3), st.booleans())
TREES = st.recursive(
    LEAVES,
    lambda below: (
        st.tuples(
            st.sampled_from(["Sequence", "Fallback"]), st.lists(below, min_size=1, max_size=3)
        )
        | st.tuples(
            st.sampled_from(["Repeat", "Retry", "Timeout", "ForEach"]), below, st.integers(1, 4)
        )
    ),
    max_leaves=8,
)


def expected_ending(tree, left):
    """Status and ticks by plain recursion, with `left` ticks until the nearest deadline."""
    kind, *parts = tree
    if kind == "walk":
        steps, succeeds = parts
        return ("PREEMPTED", left) if steps > left else (("FAILED", "SUCCEEDED")[succeeds], steps)
    if kind == "Timeout":
        status, ticks = expected_ending(parts[0], min(left, parts[1]))
        return ("FAILED" if status == "PREEMPTED" and parts[1] < left else status), ticks
    used = 0
    for child in parts[0] if len(parts) == 1 else [parts[0]] * parts[1]:
        status, ticks = expected_ending(child, left - used)
        used += ticks
        if status != ("SUCCEEDED" if kind in ("Sequence", "Repeat", "ForEach") else "FAILED"):
            break
    return status, used


@given(TREES)
def test_random_trees_end_as_plain_recursion_says(tree):
    walks = []

    def build(kind, *parts):
        if kind == "walk":
            walks.append(Walk(*parts))
            return skill(f"walk{len(walks)}", walks[-1])
        if kind == "ForEach":
            return o.ForEach("item", build(*parts[0]), [*range(parts[1])])
        if len(parts) == 1:
            return getattr(o, kind)([build(*child) for child in parts[0]])
        return getattr(o, kind)(build(*parts[0]), parts[1])

    result = run(build(*tree), max_ticks=20)

    assert (result.outcome.status.name, result.ticks) == expected_ending(tree, 20)
    assert sum(walk.log.count("act") for walk in walks) == result.ticks
    assert all(walk.log.count("start") == walk.log.count("stop") for walk in walks)


class Raises(Walk):
    def act(self, observation):
        return observation["z"]


@pytest.mark.parametrize(
    ("root", "expected"),
    [
        (skill("bad", Walk(speed=[1, 2])), "has shape (2,), but must have 1 values"),
        (skill("bad", Walk(speed=float("nan"))), "NaN"),
        (skill("bad", Walk(speed=None)), "returned None"),
        (o.Fallback([skill("bad", Raises()), skill("spare")]), "KeyError: 'z' (/"),
        (skill("bad", observe=[o.Keep(["z"])]), "unknown observation 'z'; valid choices: x, y"),
        (skill("bad", observe=[o.Argument("goal", 1)]), "unknown argument 'goal'"),
        (skill("bad", observe=[o.Keep("x")]), "expected a list of names"),
        (o.If(o.Holds(lambda seen: 1 / 0), skill("bad")), "ZeroDivisionError"),
        (o.While(o.Threshold("z", above=0), skill("bad")), "unknown observation 'z'"),
        (o.Concurrent([skill("bad"), o.Repeat(skill("b"), 2)]), "both claim the actuator group"),
        (o.While(o.Threshold("x", below=1), skill("bad", Walk(0))), "never takes a step"),
        (o.Repeat(o.Repeat(o.Repeat(skill("bad"), 0), 10**9), 10**9), "never takes a step"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_an_error_that_names_the_skill(root, expected):
    with pytest.raises(InputError, match="'bad'") as error:
        run(root)

    assert expected in str(error.value)
