"""Landmarks from PDDL: against the oracle, on files as people write them, and on bad ones."""

from itertools import permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_nodes.errors import InputError
from skill_nodes.learning.diversity.landmarks.extraction import find_landmarks
from skill_nodes.learning.diversity.landmarks.order import Order
from skill_nodes.learning.diversity.landmarks.pddl import Action, SymbolicModel, read_model, spell
from tests.support import cli, cli_json, refusal

DOMAIN = """\
(define (domain haul)
  (:requirements :strips :typing :equality :action-costs)
  (:types truck - vehicle vehicle crate place)
  (:constants depot - place)
  (:predicates (at ?x - (either vehicle crate) ?p - place) (in ?c - crate ?v - vehicle)
               (road ?a ?b - place) (signed ?c - crate) (paid ?c - crate))
  (:functions (total-cost) - number)
  (:action drive ; both ways (but never in a circle
    :parameters (?v - vehicle ?a ?b - place)
    :precondition (and (at ?v ?a) (road ?a ?b) (not (= ?a ?b)))
    :effect (and (at ?v ?b) (not (at ?v ?a)) (increase (total-cost) 1)))
  (:action load
    :parameters (?c - crate ?v - vehicle ?p - place)
    :precondition (and (at ?c ?p) (at ?v ?p) (not (signed ?c)))
    :effect (and (in ?c ?v) (not (at ?c ?p))))
  (:action deliver
    :parameters (?c - crate ?v - vehicle)
    :precondition (and (in ?c ?v) (at ?v depot))
    :effect (and (signed ?c) (paid ?c))))
"""
PROBLEM = """\
(define (problem one) (:domain haul)
  (:objects van - truck box - crate yard north south mill - place)
  (:init (= (total-cost) 0) (at van yard) (at box mill) (road yard depot)
         (road yard north) (road yard south) (road north mill) (road south mill))
  (:goal (and (signed box) (paid box)))
  (:metric minimize (total-cost)))
"""
LANDMARKS = {"(at van mill)", "(in box van)", "(at van depot)", "(signed box)", "(paid box)"}


@pytest.fixture
def files(tmp_path):
    def write(domain=DOMAIN, problem=PROBLEM, **how):
        paths = tmp_path / "domain.pddl", tmp_path / "problem.pddl"
        for path, text in zip(paths, (domain, problem), strict=True):
            path.write_text(text, **how)
        return paths

    return write


def test_only_what_every_plan_needs_is_a_landmark(files):
    found = cli_json("landmarks", *files())

    assert set(found["landmarks"]) == LANDMARKS
    assert ["(at van mill)", "(in box van)"] in found["orderings"]
    assert found["together"] == [["(paid box)", "(signed box)"]]
    assert len(found["linearisations"]) == 3
    assert "(paid box) (signed box)" in cli("landmarks", *files()).out


def test_letter_case_and_the_habits_of_editors_change_nothing(files):
    clean = cli_json("landmarks", *files())
    tight = DOMAIN.replace("(at ?v", "(at?v").replace("- place", "-place").upper()

    assert cli_json("landmarks", *files(tight, encoding="utf-8-sig", newline="\r\n")) == clean
    assert cli_json("landmarks", *files("; café\n" + DOMAIN, newline="\r")) == clean


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_with_the_fix(files, encoding):
    with pytest.raises(InputError, match="save it as UTF-8"):
        read_model(*files("; café\n" + DOMAIN, encoding=encoding))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("(not (at ?c ?p))))", "(not (at ?c ?p)))", "line 12: (:action ...) is never closed"),
        ("(not (signed ?c)))", "(not (signed ?c))", "line 14: (and ...) is never closed"),
        ("(paid ?c))))", "(paid ?c)))))", "line 19: this ')' closes nothing"),
        ("(not (at ?c ?p))))", "(not (at ?c ?p)))))", "line 16: (:action ...) stands after"),
        (":effect (and (in", ":efect (and (in", "line 15: unknown part of an action ':efect'"),
        ("(at ?v depot)", "(att ?v depot)", "line 18: unknown predicate 'att' (did you mean 'at'"),
        ("(at ?v depot)", "(at ?v)", "line 18: at takes 2 arguments, not 1"),
        ("(at ?v depot)", "(at ?w depot)", "line 18: unknown object or parameter '?w'"),
        ("depot - place", "depot - plaice", "line 4: unknown type 'plaice'"),
        ("(and (in ?c ?v) (at", "(or (in ?c ?v) (at", "line 18: disjunctions, as in (or ...), are"),
        ("(and (signed ?c)", "(when (signed ?c)", "line 19: conditional effects"),
        ("(total-cost) 1", "(fuel) 1", "line 11: numeric fluents"),
        (":action load", ":durative-action load", "line 12: durative actions"),
        ("(road yard depot)", "", "the goal (signed box) is unreachable"),
        ("(:domain haul)", "(:domain hall)", "line 1: this problem is for the domain hall"),
        ("(:goal (and (signed box) (paid box)))", "", "has no (:goal"),
    ],
)
def test_a_mistake_is_named_with_its_line(files, old, new, expected):
    changed = DOMAIN.replace(old, new), PROBLEM.replace(old, new)

    assert expected in refusal("landmarks", *files(*changed))


def test_swapped_and_missing_files_are_refused(files):
    domain, problem = files()

    assert "give the domain, then the problem" in refusal("landmarks", problem, domain)
    assert "cannot read" in refusal("landmarks", domain, problem.with_name("none.pddl"))


@given(start=st.integers(0, len(DOMAIN)), length=st.integers(1, 12), filler=st.text("()-?: a"))
def test_a_damaged_domain_is_read_or_refused_with_a_line(tmp_path_factory, start, length, filler):
    folder = tmp_path_factory.getbasetemp()
    (folder / "d.pddl").write_text(DOMAIN[:start] + filler[:3] + DOMAIN[start + length :])
    (folder / "p.pddl").write_text(PROBLEM)

    try:
        order, _ = find_landmarks(read_model(folder / "d.pddl", folder / "p.pddl"))
    except InputError as error:
        assert ", line " in str(error) or "unreachable" in str(error)
    else:
        assert "(signed box)" in " ".join(order.landmarks)


def test_a_problem_too_large_to_ground_is_refused(files):
    domain = """(define (domain d) (:predicates (done))
        (:action huge :parameters (?a ?b ?c ?d ?e ?f) :effect (done)))"""
    names = " ".join(f"o{number}" for number in range(100))
    problem = f"(define (problem p) (:domain d) (:objects {names}) (:goal (done)))"

    assert "too large to ground" in refusal("landmarks", *files(domain, problem))


OBJECTS = {"a": {"object", "red"}, "b": {"object", "red"}, "c": {"object"}}
ARITIES = {"p": 0, "q": 1, "r": 1, "s": 2}


def atoms(terms):
    return st.sampled_from(
        [(name, *rest) for name, arity in ARITIES.items() for rest in product(terms, repeat=arity)]
    )


@st.composite
def actions(draw):
    types = st.sampled_from([frozenset(["object"]), frozenset(["red"])])
    lifted = atoms(["?x", "?y", "c"])
    return Action(
        "act",
        {"?x": draw(types), "?y": draw(types)},
        needs=draw(st.lists(lifted, min_size=1, max_size=2)),
        differ=draw(st.sampled_from([[], [("?x", "?y")]])),
        adds=draw(st.lists(lifted, min_size=1, max_size=2)),
    )


def relaxed_reach(model, without=None):
    """By brute force, with none of the actions that add the fact `without`."""
    ground = []
    for action, x, y in product(model.actions, OBJECTS, OBJECTS):
        bound = {"?x": x, "?y": y}
        typed = all(action.parameters[name] <= OBJECTS[bound[name]] for name in bound)
        needs, adds = (
            {spell([bound.get(term, term) for term in atom]) for atom in part}
            for part in (action.needs, action.adds)
        )
        if typed and not (action.differ and x == y) and without not in adds:
            ground.append((needs, adds))
    reached = set(map(spell, model.initial))
    while new := {fact for needs, adds in ground if needs <= reached for fact in adds} - reached:
        reached |= new
    return reached


@given(
    st.lists(actions(), min_size=6, max_size=10), st.lists(atoms(OBJECTS), min_size=2, max_size=3)
)
def test_landmarks_and_orderings_agree_with_the_oracle(actions, initial):
    model = SymbolicModel(OBJECTS, actions, initial, goal=[])
    reachable = relaxed_reach(model)

    for goal in (atom for atom in atoms(OBJECTS).elements if atom not in initial):
        model.goal = [goal]
        if spell(goal) not in reachable:
            with pytest.raises(InputError, match="unreachable"):
                find_landmarks(model)
            continue
        order, groups = find_landmarks(model)
        facts = {fact for group in groups.values() for fact in group}
        assert spell(goal) in facts
        assert not any(spell(goal) in relaxed_reach(model, without=fact) for fact in facts)
        for first, second in order.orderings:
            assert relaxed_reach(model, groups[first][0]).isdisjoint(groups[second])


@given(st.sets(st.tuples(st.sampled_from("abcde"), st.sampled_from("abcde")), max_size=6))
def test_linearisations_are_exactly_the_sequences_that_respect_the_order(pairs):
    valid = {
        sequence
        for sequence in permutations("abcde")
        if all(sequence.index(first) < sequence.index(second) for first, second in pairs)
    }

    if valid:
        assert sorted(Order("abcde", pairs).linearisations(200)) == sorted(valid)
    else:
        with pytest.raises(InputError, match="form a cycle"):
            Order("abcde", pairs)
