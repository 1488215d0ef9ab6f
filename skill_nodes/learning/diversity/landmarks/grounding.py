"""Finds the actions that can ever apply if nothing is deleted, with objects for parameters."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple, TypeAlias

from skill_nodes.errors import InputError
from skill_nodes.learning.diversity.landmarks.pddl import Action, Atom, SymbolicModel

MAX_ACTIONS = 100_000
MAX_FACTS = 50_000
MAX_ATTEMPTS = 2_000_000
"""Of matches between a precondition and a fact, which need not lead to any action."""

Binding: TypeAlias = dict[str, str]


class GroundAction(NamedTuple):
    needs: frozenset[Atom]
    adds: frozenset[Atom]


def ground(model: SymbolicModel) -> list[GroundAction]:
    """Each action comes after those that first provide what it needs."""
    return _Grounder(model).run()


class _Grounder:
    """Takes the reached facts one at a time, and joins each with those taken before it."""

    def __init__(self, model: SymbolicModel) -> None:
        self._model = model
        self._attempts = 0
        self._found: dict[tuple[str, ...], GroundAction] = {}
        equalities = [("=", name, name) for name in model.objects]
        self._queue = list(dict.fromkeys([*equalities, *model.initial]))
        self._reached = set(self._queue)
        # Facts by predicate, and by predicate, position and object.
        self._index: dict[tuple[str | int, ...], list[Atom]] = defaultdict(list)

    def run(self) -> list[GroundAction]:
        users = defaultdict(list)
        for number, action in enumerate(self._model.actions):
            for need in action.needs:
                users[need[0]].append((number, need, [n for n in action.needs if n is not need]))
            if not action.needs:
                self._complete(number, {})
        for fact in self._queue:  # It grows meanwhile.
            self._index[fact[:1]].append(fact)
            for position, name in enumerate(fact[1:], 1):
                self._index[fact[0], position, name].append(fact)
            for number, need, others in users[fact[0]]:
                for binding in self._join(self._model.actions[number], need, [fact], others, {}):
                    self._complete(number, binding)
        return list(self._found.values())

    def _join(
        self, action: Action, need: Atom, facts: list[Atom], others: list[Atom], binding: Binding
    ) -> Iterator[Binding]:
        """The ways to extend `binding` so that `need` is one of `facts` and all `others` hold."""
        pending = [(need, facts, others, binding)]
        while pending:
            need, facts, others, binding = pending.pop()
            self._spend(action, len(facts) * (1 + len(others)))
            for fact in facts:
                extended = self._match(action, need, fact, binding)
                if extended is not None and not others:
                    yield extended
                elif extended is not None:
                    choices = [self._candidates(other, extended) for other in others]
                    narrowest = min(range(len(others)), key=lambda index: len(choices[index]))
                    rest = others[:narrowest] + others[narrowest + 1 :]
                    pending.append((others[narrowest], choices[narrowest], rest, extended))

    def _candidates(self, need: Atom, binding: Binding) -> list[Atom]:
        fewest = self._index.get(need[:1], [])
        for position, term in enumerate(need[1:], 1):
            name = binding.get(term, term)
            if not name.startswith("?"):
                fewest = min(fewest, self._index.get((need[0], position, name), []), key=len)
        return fewest

    def _match(self, action: Action, need: Atom, fact: Atom, binding: Binding) -> Binding | None:
        extended = dict(binding)
        for term, name in zip(need[1:], fact[1:], strict=True):
            if term in action.parameters and term not in extended:
                if action.parameters[term].isdisjoint(self._model.objects[name]):
                    return None
                extended[term] = name
            elif extended.get(term, term) != name:
                return None
        return extended

    def _complete(self, number: int, binding: Binding) -> None:
        """Add the action for every choice of the parameters that no precondition mentions."""
        action = self._model.actions[number]
        choices = [
            [binding[variable]] if variable in binding else self._objects(action, types)
            for variable, types in action.parameters.items()
        ]
        count = math.prod(map(len, choices))
        self._spend(action, count, more_actions=count)
        for names in product(*choices):
            bound = dict(zip(action.parameters, names, strict=True))
            if any(bound.get(one, one) == bound.get(other, other) for one, other in action.differ):
                continue
            adds = _substituted(action.adds, bound)
            needs = frozenset(_substituted(action.needs, bound))
            self._found[str(number), *names] = GroundAction(needs, frozenset(adds))
            for fact in adds:
                if fact not in self._reached:
                    self._reached.add(fact)
                    self._queue.append(fact)
        self._spend(action, 0)

    def _objects(self, action: Action, types: frozenset[str]) -> list[str]:
        self._spend(action, len(self._model.objects) // 10)
        return [name for name, kinds in self._model.objects.items() if not types.isdisjoint(kinds)]

    def _spend(self, action: Action, attempts: int, more_actions: int = 0) -> None:
        self._attempts += attempts
        for used, limit, what in (
            (len(self._found) + more_actions, MAX_ACTIONS, "actions"),
            (len(self._queue), MAX_FACTS, "facts"),
            (self._attempts, MAX_ATTEMPTS, "matches of preconditions"),
        ):
            if used > limit:
                raise InputError(
                    f"the problem is too large to ground: over {limit:,} {what}, the last for the "
                    f"action {action.name}; use fewer objects, or actions with fewer parameters"
                )


def _substituted(atoms: Sequence[Atom], binding: Binding) -> list[Atom]:
    return [tuple([binding.get(term, term) for term in atom]) for atom in atoms]
