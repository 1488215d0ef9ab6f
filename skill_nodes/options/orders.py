"""Control flow that gives skills their arguments, and a check of those before anything moves."""

import copy
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from skill_nodes.errors import InputError, unknown, within
from skill_nodes.options.answers import CALL_FAILED
from skill_nodes.options.choosing import Choose
from skill_nodes.options.conditions import AllOf, AnyOf, Condition, Flag, Not, parts_of
from skill_nodes.options.context import Context, Episode
from skill_nodes.options.flow import Conditional, Serial
from skill_nodes.options.option import Option
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.payload import as_payload
from skill_nodes.options.phase import Phase
from skill_nodes.options.preprocessors import Argument
from skill_nodes.options.references import follow, name_in, require_reference
from skill_nodes.options.skill import Skill, skills_in
from skill_nodes.options.spec import Observation
from skill_nodes.options.traced import is_built_in

MAX_ITEMS = 100
"""In one list. Every run's record holds its arguments, so an episode grows with the square."""
MAX_ITEMS_IN_ALL = 1000
INDEX = "_index"
"""Added to the name of a `for_each`, it names the item's place in the list, from 0."""


class With(Serial):
    """Gives `arguments` to every skill in `do`.

    Args:
        arguments_from: More of them, each read at the start from the argument or result named.
    """

    def __init__(
        self,
        arguments: dict[str, Any],
        do: Phase,
        arguments_from: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(do)
        self.arguments = as_payload(arguments)
        self.arguments_from = {
            name: require_reference(text) for name, text in (arguments_from or {}).items()
        }
        for name in self.arguments.keys() & self.arguments_from.keys():
            raise InputError(f"{name!r} is in both `arguments` and `arguments_from`; keep one")

    def start(self, observation: Observation, context: Context) -> None:
        try:
            read = {name: context.argument(text) for name, text in self.arguments_from.items()}
        except InputError as error:
            raise _blame(self, error) from error
        arguments = {**context.arguments, **self.arguments, **read}
        super().start(observation, replace(context, arguments=arguments))

    def _next(self, observation: Observation, last: Outcome | None) -> Phase | Outcome:
        return last or self.children[0]


class ForEach(Serial):
    """Runs `do` for each item of a list, in order, and stops early if it does not succeed.

    Args:
        name: The argument that holds the item. `<name>_index` holds its place, from 0.
        items: The list itself.
        items_from: In its place, the argument or earlier result that holds the list.
    """

    loops = True

    def __init__(
        self,
        name: str,
        do: Phase,
        items: Sequence[Any] | None = None,
        items_from: str | None = None,
    ) -> None:
        super().__init__(do)
        if (items is None) == (items_from is None):
            raise InputError(
                "`for_each` needs either `items`, a list, or `items_from`, the name of an argument "
                "or a result that holds one"
            )
        if "." in require_reference(name):
            raise InputError(f"{name!r} cannot name an item; leave out the dot", ("name",))
        self.items = None if items is None else _listed("items", as_payload({"": items})[""])
        self.items_from = None if items_from is None else require_reference(items_from)
        self.name = name
        self._body = do  # A sequencer replaces its children by goals, which cannot be checked.

    def start(self, observation: Observation, context: Context) -> None:
        try:
            self._items = self._list(context.argument(self.items_from) if self.items_from else None)
        except InputError as error:
            raise _blame(self, error) from error
        # A list that a skill has found is known only now, and must be as good as the goal's.
        _Rehearsal().each(self, self._items, context.arguments, reported=True)
        super().start(observation, context)

    def _next(self, observation: Observation, last: Outcome | None) -> Phase | Outcome:
        if self._finished == len(self._items) or (last is not None and not last.succeeded):
            return last or self._skipped()
        given = self._giving(self._context.arguments, self._items[self._finished], self._finished)
        self._context = replace(self._context, arguments=given)
        return self.children[0]

    def _list(self, read: Any) -> list[Any]:
        return _listed(str(self.items_from), read) if self.items is None else self.items

    def _giving(self, outer: Mapping[str, Any], item: Any, index: Any) -> dict[str, Any]:
        """The arguments of outer loops come first, which is how a report tells items apart."""
        own = {self.name: item, self.name + INDEX: index}
        return {name: value for name, value in outer.items() if name not in own} | own


def references_of(phase: Phase) -> list[str]:
    """Those that `phase` itself cannot start without, but for an `argument` or a `goal`."""
    if isinstance(phase, With):
        return list(phase.arguments_from.values())
    if isinstance(phase, ForEach):
        return [phase.items_from] if phase.items_from else []
    if not isinstance(phase, Skill):
        return []
    own = getattr(phase.script, "references", ()) if is_built_in(phase.script) else ()
    return [*(step.by for step in phase.subtask.observe if isinstance(step, Choose)), *own]


def require_order(root: Phase, arguments: Mapping[str, Any]) -> None:
    """Stop if the prepared `root` would come to a mistake that `arguments` already show."""
    calls = [skill.call for skill in skills_in(root).values() if skill.call]
    answers = {name: _LATER for call in calls for name in (call.returns, CALL_FAILED)}
    _Rehearsal().through(root, {**answers, **arguments}, reported=False)


_LATER = object()
"""A value that only the episode will tell."""


class _Rehearsal:
    """Goes through a tree as an episode would, with what is known of the arguments.

    `reported` says whether a script may have returned data by then, which could have any name.
    The names of calls' answers are known from the start.
    """

    def __init__(self) -> None:
        self._items = 0
        self._passed_on = set[str]()

    def through(self, phase: Phase, known: Mapping[str, Any], reported: bool) -> bool:
        """Returns `reported` for the phase that follows."""
        try:
            values = {text: _value(text, known, reported) for text in references_of(phase)}
            if isinstance(phase, Skill):
                self._start(phase, known)
                if phase.call:
                    phase.call.require_fit({t: v for t, v in values.items() if v is not _LATER})
                    return reported
                return reported or _returns_data(phase.option) or _returns_data(phase.script)
            if isinstance(phase, ForEach):
                read = values.get(phase.items_from or "")
                items = None if read is _LATER else phase._list(read)
        except InputError as error:
            raise _blame(phase, error) from error
        children = phase.children
        if isinstance(phase, ForEach):
            return self.each(phase, items, known, reported)
        if isinstance(phase, With):
            self._passed_on.update(phase.arguments_from)
            read = {name: values[text] for name, text in phase.arguments_from.items()}
            known = {**known, **phase.arguments, **read}
        elif isinstance(phase, Conditional):
            if (holds := _decided(phase.condition, known, reported)) is None:
                reported = True  # So what only this branch reads may be left out.
            else:
                children = children[:1] if holds else children[1:]
        for child in children:
            reported = self.through(child, known, reported)
        return reported or not phase.children  # Such a leaf wraps a skill.

    def each(
        self, loop: ForEach, items: list[Any] | None, known: Mapping[str, Any], reported: bool
    ) -> bool:
        self._passed_on.add(loop.name)
        self._items += len(items or ())
        if self._items > MAX_ITEMS_IN_ALL:
            problem = f"the loops have over {MAX_ITEMS_IN_ALL} items in all; send several goals"
            raise _blame(loop, InputError(problem))
        for index, item in [(_LATER, _LATER)] if items is None else enumerate(items):
            reported = self.through(loop._body, loop._giving(known, item, index), reported)
        return reported

    def _start(self, skill: Skill, known: Mapping[str, Any]) -> None:
        context = _context_with(known)
        for step in skill.subtask.observe:
            if isinstance(step, Choose):
                name = name_in(step.by)
            elif isinstance(step, Argument) and name_in(step.name) in self._passed_on:
                name = name_in(step.name)
            else:
                continue
            if name in context.arguments:
                try:
                    copy.copy(step).start(context)
                except (TypeError, ValueError) as error:
                    raise within(f"argument {name!r}", error) from error


def _value(reference: str, known: Mapping[str, Any], reported: bool) -> Any:
    name = name_in(reference, known)
    if name not in known and not reported:
        cure = "give it with the goal, or a default under the procedure's `arguments`"
        raise InputError(f"{unknown('argument', name, known)}; {cure}")
    return _LATER if known.get(name, _LATER) is _LATER else follow(reference, known)


def _decided(condition: Condition, known: Mapping[str, Any], reported: bool) -> bool | None:
    """None unless it is made of flags whose values are known."""
    missing = _LATER if reported else None
    for part in parts_of(condition):
        if type(part) is Flag:
            if known.get(name_in(part.name, known), missing) is _LATER:
                return None
        elif type(part) not in (Not, AllOf, AnyOf):
            return None
    return condition({}, _context_with(known))


def _context_with(known: Mapping[str, Any]) -> Context:
    arguments = {name: value for name, value in known.items() if value is not _LATER}
    return Context(Episode(seed=0, id=0), arguments)


def _returns_data(option: Option | None) -> bool:
    return option is not None and type(option).outcome is not Option.outcome


def _listed(name: str, value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f"{name!r} must be a list, in square brackets, not {reprlib.repr(value)}")
    if len(value) > MAX_ITEMS:
        raise InputError(
            f"{name!r} has {len(value)} items, and {MAX_ITEMS} is the limit; send several goals"
        )
    return value


def _blame(phase: Phase, error: InputError) -> InputError:
    if isinstance(phase, Skill):
        return InputError(f"skill {phase}: {error}", ("skills", phase.name))
    word = "for_each" if isinstance(phase, ForEach) else "with"
    return InputError(f"the `{word}` around {phase}: {error}", ("procedure", word))
