"""Reads a PDDL domain and problem: STRIPS with types, equality and negative preconditions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from skill_nodes.errors import unknown
from skill_nodes.learning.diversity.landmarks.syntax import Form, read_form

Atom: TypeAlias = tuple[str, ...]
"""A predicate and its terms. Variables begin with `?`."""
Types: TypeAlias = frozenset[str]

_SECTIONS = {
    "domain": (":requirements", ":types", ":constants", ":predicates", ":functions", ":action"),
    "problem": (":domain", ":requirements", ":objects", ":init", ":goal", ":metric", ":length"),
}
_ACTION_FIELDS = (":parameters", ":precondition", ":effect")
_FEATURES = {
    "disjunctions": ("or", "imply"),
    "quantifiers": ("forall", "exists"),
    "conditional effects": ("when",),
    "numeric fluents": ("<", "<=", ">", ">=", "assign", "decrease", "scale-up", "scale-down"),
    "durative actions": (":durative-action", ":process", ":event"),
    "derived predicates": (":derived", ":axiom"),
    "constraints and preferences": (":constraints", "preference"),
    "uncertain effects": ("oneof", "probabilistic"),
}
_UNSUPPORTED = {word: feature for feature, words in _FEATURES.items() for word in words}


@dataclass
class Action:
    """What is left of an action when deletes and negative preconditions are ignored.

    Attributes:
        needs: Includes equalities, as the predicate `=`.
        differ: Pairs of terms that must not be equal.
    """

    name: str
    parameters: dict[str, Types]
    needs: list[Atom] = field(default_factory=list)
    differ: list[Atom] = field(default_factory=list)
    adds: list[Atom] = field(default_factory=list)


@dataclass
class SymbolicModel:
    """
    Attributes:
        objects: The types of each, with all their ancestors.
    """

    objects: dict[str, Types]
    actions: list[Action]
    initial: list[Atom]
    goal: list[Atom]


def spell(atom: Atom) -> str:
    return f"({' '.join(atom)})"


def read_model(domain: Path, problem: Path) -> SymbolicModel:
    """Requirements are not read: what counts is whether a feature is used."""
    name, declared = _sections(domain, "domain")
    _, posed = _sections(problem, "problem")
    for stated in _contents(posed[":domain"]):
        if stated.word != name:
            raise stated.error(f"this problem is for the domain {stated}, but {domain} is {name}")
    if not posed[":goal"]:
        raise Form(problem, 1).error("the problem has no (:goal ...); add one")

    names = _Names(_contents(declared[":types"]), _contents(declared[":predicates"]))
    objects: dict[str, Types] = {}
    for section in declared[":constants"] + posed[":objects"]:
        for form, types in names.typed(section.parts[1:]):
            objects[form.word] = objects.get(form.word, frozenset()) | names.ancestors(types)
    actions = [_action(form, names, objects) for form in declared[":action"]]
    facts = [form for form in _contents(posed[":init"]) if form.head != "="]  # Not the costs.
    initial, goal = (
        [atom for form in forms for true, atom in names.literals(form, objects) if true]
        for forms in (facts, _contents(posed[":goal"]))
    )
    return SymbolicModel(objects, actions, initial, goal)


class _Names:
    """A domain's types and predicates, against which everything else is checked."""

    def __init__(self, types: Sequence[Form], predicates: Sequence[Form]) -> None:
        self._parents: dict[str, set[str]] = {"object": set()}
        for form, parents in _typed_list(types):
            self._parents.setdefault(form.word, set()).update(parent.word for parent in parents)
            for parent in parents:
                self._parents.setdefault(parent.word, set())
        self._arities = {"=": 2}
        for form in predicates:
            name, *parameters = form.as_list("a predicate") or [form]
            self._arities[name.as_word("a predicate's name")] = len(self.typed(parameters))

    def ancestors(self, types: Types) -> Types:
        found = {"object", *types}
        while more := {parent for kind in found for parent in self._parents[kind]} - found:
            found |= more
        return frozenset(found)

    def typed(self, forms: Sequence[Form]) -> list[tuple[Form, Types]]:
        return [
            (form, frozenset(_known("type", kind, self._parents) for kind in types or ()))
            for form, types in _typed_list(forms)
        ]

    def literals(self, form: Form, terms: Mapping[str, Types]) -> Iterator[tuple[bool, Atom]]:
        """The atoms of a conjunction, each with whether it is to be true."""
        if not form.as_list("a fact"):
            return
        head, *rest = form.parts
        if head.word == "increase" and rest and rest[0].head == "total-cost":
            return
        if head.word == "and":
            for part in rest:
                yield from self.literals(part, terms)
        elif head.word == "not":
            if len(rest) != 1:
                raise form.error("`not` takes one fact; check the parentheses")
            if rest[0].head in ("and", "not"):
                raise _unsupported(form, "negated formulas")
            yield from ((False, atom) for _, atom in self.literals(rest[0], terms))
        elif head.word in _UNSUPPORTED and head.word not in self._arities:
            raise _unsupported(form, _UNSUPPORTED[head.word])
        elif head.word in ("increase", "=") and not all(part.word for part in rest):
            raise _unsupported(form, "numeric fluents")
        else:
            name = _known("predicate", head, self._arities)
            atom = name, *(_known("object or parameter", term, terms) for term in rest)
            if len(rest) != self._arities[name]:
                raise form.error(f"{name} takes {self._arities[name]} arguments, not {len(rest)}")
            yield True, atom


def _action(form: Form, names: _Names, objects: Mapping[str, Types]) -> Action:
    name, *rest = form.parts[1:] or [form]
    action = Action(name.as_word("the action's name"), {})
    fields: dict[str, Form] = {}
    for index, key in enumerate(rest[::2]):
        if _known("part of an action", key, _ACTION_FIELDS) in fields:
            raise key.error(f"{key} is given twice; remove one")
        if 2 * index + 1 == len(rest):
            raise key.error(f"nothing follows {key}; check the parentheses")
        fields[key.word] = rest[2 * index + 1]
    parameters, precondition, effect = (
        fields.get(key, Form(form.path, form.line)) for key in _ACTION_FIELDS
    )
    for variable, types in names.typed(parameters.as_list("parameters")):
        if not variable.word.startswith("?") or variable.word in action.parameters:
            raise variable.error(f"a parameter needs a new name that begins with ?, not {variable}")
        action.parameters[variable.word] = types or frozenset(["object"])
    terms = {**action.parameters, **objects}
    for true, atom in names.literals(precondition, terms):
        if true:
            action.needs.append(atom)
        elif atom[0] == "=":
            action.differ.append(atom[1:])
    action.adds = [atom for true, atom in names.literals(effect, terms) if true]
    return action


def _sections(path: Path, kind: str) -> tuple[str, dict[str, list[Form]]]:
    """The name of the domain or problem in `path`, and its sections by their keyword."""
    define = read_form(path)
    title, *forms = define.parts[1:] or [define]
    if title.head != kind or len(title.parts) != 2:
        raise title.error(f"expected ({kind} NAME), not {title}; give the domain, then the problem")
    sections: dict[str, list[Form]] = {keyword: [] for keyword in _SECTIONS[kind]}
    for form in forms:
        if form.head in _UNSUPPORTED:
            raise _unsupported(form, _UNSUPPORTED[form.head])
        keyword = (form.as_list("a section") or [form])[0]
        sections[_known("section", keyword, sections)].append(form)
    return title.parts[1].as_word("a name"), sections


def _contents(sections: Sequence[Form]) -> list[Form]:
    return [part for section in sections for part in section.parts[1:]]


def _typed_list(forms: Sequence[Form]) -> Iterator[tuple[Form, list[Form]]]:
    """The names in `a b - type c`, each with its type, or with those of an `either`."""
    names: list[Form] = []
    remaining = iter(forms)
    for form in remaining:
        if form.as_word("a name") != "-":
            names.append(form)
            continue
        kind = next(remaining, None)
        if kind is None:
            raise form.error("a type must follow '-'")
        types = kind.parts[1:] if kind.head == "either" else [kind]
        for part in types:
            part.as_word("a type")
        yield from ((name, types) for name in names)
        names = []
    yield from ((name, []) for name in names)


def _known(kind: str, form: Form, choices: Mapping[str, object] | Sequence[str]) -> str:
    if form.as_word(f"a word for the {kind}") not in choices:
        raise form.error(str(unknown(kind, form.word, list(choices)[:30])))
    return form.word


def _unsupported(form: Form, feature: str) -> Exception:
    return form.error(f"{feature}, as in {form}, are not supported; write STRIPS with types")
