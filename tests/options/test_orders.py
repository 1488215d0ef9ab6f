"""`for_each`, `arguments_from`, references, and orders that are refused before anything moves."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_nodes import InputError, Outcome
from skill_nodes import options as o
from skill_nodes.options.context import Episode
from skill_nodes.options.references import follow
from skill_nodes.options.result import conclude
from skill_nodes.options.world import Verdict
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.skills.motion import Constant
from skill_nodes.viewing.outline import outline
from tests.toys import Walk, run, skill, story, toy

CHOSEN = o.Choose("here", "axis", {"x": "x", "y": "y", 7: "y"})


class Finder(Walk):
    def __init__(self, **data):
        super().__init__(1)
        self.data = data

    def outcome(self, observation):
        return Outcome.success(**self.data)


def visit(**subtask):
    return skill("visit", Constant([1], 1), observe=[CHOSEN], **subtask)


def ordered(root, arguments, /, **settings):
    procedure = toy(root, **settings)
    world = procedure.make_world()
    procedure.prepare(world.spec)
    return LocalRuntime(procedure, world, arguments)


def given_to(result, name):
    return [each.arguments.get(name) for each in result.skills]


def test_each_item_runs_in_the_goals_order_and_is_gone_afterwards():
    root = o.Sequence([o.ForEach("axis", visit(), items_from="order.axes"), skill("after")])

    result = ordered(root, {"order": {"axes": ["y", "x", 7, "7"]}}).run(0)

    assert given_to(result, "axis") == ["y", "x", 7, "7", None]
    assert given_to(result, "axis_index") == [0, 1, 2, 3, None]


def test_a_failed_item_ends_the_loop_and_an_empty_list_passes_the_data_on():
    loop = o.ForEach("item", skill("try", start_when=o.Flag("item.ok")), [{"ok": 1}, {}, {"ok": 1}])
    assert story(run(loop)) == [("try", "succeeded", 2), ("try", "failed", 0)]

    root = o.Sequence([skill("find", Finder(none=[])), o.ForEach("axis", visit(), None, "none")])
    assert run(root).outcome == Outcome.success(none=[])


def test_a_result_is_read_once_and_outlasts_the_skills_that_follow():
    steps = o.Sequence([skill("other", Finder(found=0)), visit()])
    carrying = o.With({"literal": {"from": "found"}}, steps, {"axis": "found.axes.-1"})

    result = run(o.Sequence([skill("find", Finder(found={"axes": ["x", "y"]})), carrying]))

    assert result.skills[-1].arguments == {"literal": {"from": "found"}, "axis": "y"}


def test_a_restored_loop_goes_on_with_its_next_item():
    loop = o.ForEach("axis", visit(), ["x", "y", 7])
    runtime = ordered(loop, {})
    runtime.begin(0)
    runtime.step(runtime.act())
    state = loop.save()
    runtime.step(runtime.act())

    loop.restore(state)

    assert given_to(runtime.finish(), "axis") == ["x", "y", 7, 7]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, "unknown argument 'axes'"),
        ({"axes": "x"}, "'axes' must be a list, in square brackets, not 'x'"),
        ({"axes": {"x": 1}}, "must be a list"),
        ({"axes": None}, "must be a list"),
        ({"axes": ["x", "z"]}, "skill 'visit': unknown axis 'z'; valid choices: x, y, 7"),
        ({"axes": ["x", ["y"]]}, "'axis' must be one of x, y, 7, not ['y']"),
        ({"axes": ["x", True]}, "must be one of"),
        ({"axes": ["x"] * 101}, "has 101 items, and 100 is the limit"),
    ],
)
def test_a_bad_order_is_refused_before_anything_moves(arguments, expected):
    first = skill("first", Constant([1], 1))
    runtime = ordered(o.Sequence([first, o.ForEach("axis", visit(), None, "axes")]), arguments)

    with pytest.raises(InputError) as error:
        runtime.run(0)

    assert expected in str(error.value)
    assert runtime.episode.starts == {}


def test_a_bad_list_that_a_skill_found_is_refused_before_its_first_item():
    loop = o.ForEach("axis", visit(), items_from="axes")
    runtime = ordered(o.Sequence([skill("find", Finder(axes=["x", "z"])), loop]), {})

    with pytest.raises(InputError, match="unknown axis 'z'"):
        runtime.run(0)

    assert runtime.episode.starts == {"find": 1}


def test_every_items_numbers_and_the_size_of_nested_loops_are_checked():
    reach = skill("reach", observe=[o.Argument("to", 2)])
    runtime = ordered(o.ForEach("to", reach, items_from="all"), {"all": [[1, 2], [3, "far"]]})
    with pytest.raises(InputError, match="skill 'reach': argument 'to'"):
        runtime.run(0)
    assert runtime.episode.starts == {}

    nested = skill("inner")
    for name in "abcdefgh":
        nested = o.ForEach(name, nested, items_from="all")
    with pytest.raises(InputError, match="over 1000 items in all"):
        ordered(nested, {"all": [0] * 100}).run(0)


def test_a_branch_that_the_order_does_not_take_asks_nothing_of_it():
    special = o.With({}, visit(), {"axis": "item.axis"})
    root = o.Sequence(
        [
            o.ForEach("item", o.If(o.Flag("item.special"), special), items_from="items"),
            o.If(o.Threshold("x", above=9), o.ForEach("axis", special, items_from="extras")),
        ]
    )

    result = ordered(root, {"items": [{"axis": "z"}, {"axis": "y", "special": True}]}).run(0)

    assert given_to(result, "axis") == ["y"]


def test_a_procedure_that_lists_its_arguments_has_defaults_and_takes_no_others():
    def axes(**arguments):
        loop = o.ForEach("axis", visit(), items_from="axes")
        return given_to(ordered(loop, arguments, arguments={"axes": ["x"]}).run(0), "axis")

    assert (axes(), axes(axes=["y"])) == (["x"], ["y"])
    with pytest.raises(InputError, match=r"unknown argument 'axis' \(did you mean 'axes'"):
        axes(axis=["y"])


VALUES = st.recursive(
    st.integers() | st.none(),
    lambda below: st.lists(below, max_size=3) | st.dictionaries(st.sampled_from("ab0"), below),
    max_leaves=6,
)


@given(VALUES, st.lists(st.sampled_from(["a", "b", "0", "1", "-1"]), max_size=3))
def test_a_reference_gives_what_indexing_gives_or_a_message(value, words):
    expected, reference = value, ".".join(["it", *words])
    try:
        for word in words:
            expected = expected[int(word) if isinstance(expected, list) else word]
    except (LookupError, TypeError, ValueError):
        with pytest.raises(InputError, match="'it"):
            follow(reference, {"it": value})
    else:
        assert follow(reference, {"it": value}) == expected


def test_a_name_with_a_dot_in_it_is_still_found():
    assert follow("a.b", {"a": {"b": 1}, "a.b": 2}) == 2


def loaded(tmp_path, procedure, name="visit"):
    path = tmp_path / "order.yaml"
    path.write_text(
        "version: 1\nenvironment: tests.toys:Sliders\n"
        f"skills: {{{name}: {{option: constant}}}}\nprocedure: {procedure}"
    )
    return load_procedure(path)


def test_a_file_keeps_literals_and_references_apart_and_shows_both(tmp_path):
    inner = "{with: {arguments: {a: {from: b}}, arguments_from: {c: kit.0}, do: visit}}"
    root = loaded(tmp_path, f"{{for_each: {{name: kit, items_from: kits, do: {inner}}}}}").root

    assert [(row.name, row.detail) for row in outline(root)[:2]] == [
        ("for_each", "of kits, as kit"),
        ("with", '{"a": {"from": "b"}}, from {"c": "kit.0"}'),
    ]
    assert loaded(tmp_path, "for_each", name="for_each").root.name == "for_each"


@pytest.mark.parametrize(
    ("procedure", "expected"),
    [
        ("{for_each: {name: a, do: visit}}", "needs either `items`"),
        ("{for_each: {name: a, items: [1], items_from: b, do: visit}}", "needs either `items`"),
        ("{for_each: {name: a, items_from: 'b[0]', do: visit}}", "as in order.parts.0"),
        ("{for_each: {name: a.b, items: [1], do: visit}}", "leave out the dot"),
        ("{with: {arguments: {a: 1}, arguments_from: {a: b}, do: visit}}", "keep one"),
        ("{with: {arguments_from: {a: $b}, do: visit}}", "names no argument or result"),
    ],
)
def test_a_mistake_in_a_file_is_told_with_its_line(tmp_path, procedure, expected):
    with pytest.raises(InputError, match=r"order\.yaml.*4") as error:
        loaded(tmp_path, procedure)

    assert expected in str(error.value)


@pytest.mark.parametrize("real", [False, True])
def test_a_content_judge_does_not_pass_an_order_that_stopped_short(real):
    def success(root, outcome):
        return conclude(Episode(0), 1, outcome, Verdict(True), (), real=real, root=root).success

    loop = o.ForEach("axis", visit(), items=["x", "y"])

    assert success(loop, Outcome.success())
    assert not success(loop, Outcome.failure("it slipped"))
    assert success(visit(), Outcome.failure("it slipped"))
