"""What a skill's observations and actions mean: how each is made, and a fingerprint of that."""

import hashlib
import json
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from skill_nodes.options.calibration import is_same_view, view_in_words
from skill_nodes.options.poses import rotation_between

WORLD = "world"
"""The kind of term that is one of the world's own observations."""
CHOOSE = "choose"
"""The kind of term that is one of its inputs, as an argument says."""
CODE = "code"
"""The fact that holds the digest of a user's code."""
ORIGIN = "origin"
"""The fact that holds `ObservationSpec.origin`."""
TOOL = "tool"
"""The fact that holds `WorldSpec.tool`."""
FIELD_OF_VIEW = "field_of_view"
"""The fact that holds `ObservationSpec.field_of_view`."""
_SAME_TOOL = 0.005
"""In m plus a tenth of the rad. Two models of one arm differ a little, if only by rounding."""
_DEPTH_IN_WORDS = 4


class Term(msgspec.Struct, frozen=True, omit_defaults=True):
    """One step in the making of an observation or a command.

    Attributes:
        kind: Its word in a procedure file, or the name of a user's class or function.
        inputs: The IDs of the terms that it is made from, by the part that each plays.
        defaults: The settings that were left alone. They stay out of the ID, so that a release can
            add a setting and keep every fingerprint.
        facts: Such as a unit. One that either side does not state is no difference.
    """

    kind: str
    settings: dict[str, Any] = {}
    inputs: dict[str, str] = {}
    defaults: dict[str, Any] = {}
    facts: dict[str, Any] = {}

    def is_observation(self, name: str) -> bool:
        """Whether it is the world's own observation `name`."""
        return self.kind == WORLD and self.settings.get("name") == name


class Trace(NamedTuple):
    """The ID of a term, with that term and all that it is made from."""

    id: str
    terms: dict[str, Term]

    @classmethod
    def of(cls, term: Term, inputs: Mapping[str, "Trace"] | None = None) -> "Trace":
        inputs = inputs or {}
        term = msgspec.structs.replace(
            term,
            inputs={role: source.id for role, source in inputs.items()},
            facts={name: value for name, value in term.facts.items() if value},
        )
        own = digest([term.kind, term.settings, term.inputs, term.facts])
        earlier = {key: each for source in inputs.values() for key, each in source.terms.items()}
        return cls(own, {**earlier, own: term})


class Meaning(msgspec.Struct, frozen=True):
    """How a view is made from the world, and how actions become commands.

    Attributes:
        view: The ID of each observation's term.
        action: The ID of the action space's.
        groups: The actuator groups that it drives.
    """

    fingerprint: str
    view: dict[str, str]
    action: str
    groups: tuple[str, ...]
    terms: dict[str, Term]

    def __post_init__(self) -> None:
        inputs = [key for term in self.terms.values() for key in term.inputs.values()]
        if {self.action, *self.view.values(), *inputs} - self.terms.keys():
            raise ValueError("a meaning names a term that it does not hold")

    @classmethod
    def of(cls, view: Mapping[str, Trace], action: Trace, groups: Iterable[str]) -> "Meaning":
        ids = {name: trace.id for name, trace in view.items()}
        terms = {key: term for each in (*view.values(), action) for key, term in each.terms.items()}
        return cls(digest([list(ids.items()), action.id]), ids, action.id, tuple(groups), terms)

    def view_changes(self, was: "Meaning") -> list[str]:
        """In words, for the observations that both have."""
        return [
            f"in {name!r}, {change}"
            for name, key in self.view.items()
            if name in was.view
            for change in self._changes(was, was.view[name], key)
        ]

    def action_changes(self, was: "Meaning") -> list[str]:
        return [f"in the action, {each}" for each in self._changes(was, was.action, self.action)]

    def view_terms(
        self, inputs: Callable[[Term], Iterable[str]] = lambda term: term.inputs.values()
    ) -> list[Term]:
        """Those that the view is made of, if each is made of its `inputs`."""
        found, pending = {}, list(self.view.values())
        while pending:
            if (key := pending.pop()) not in found:
                found[key] = self.terms[key]
                pending.extend(inputs(found[key]))
        return list(found.values())

    def in_words(self, key: str, depth: int = _DEPTH_IN_WORDS) -> str:
        """The term `key`, such as `stack(of: joint_positions, depth: 3)`."""
        term = self.terms[key]
        if term.kind == WORLD:
            return str(term.settings.get("name"))
        if not depth:
            return f"{term.kind}(...)"
        inputs = {role: self.in_words(source, depth - 1) for role, source in term.inputs.items()}
        parts = [
            text if role == text or role.isdigit() else f"{role}: {text}"
            for role, text in inputs.items()
        ]
        parts += [f"{name}: {_text(value)}" for name, value in term.settings.items()]
        return f"{term.kind}({', '.join(parts)})" if parts else term.kind

    def _changes(self, was: "Meaning", old_key: str, new_key: str) -> Iterator[str]:
        pending, seen = deque([("it", old_key, new_key)]), set[tuple[str, str]]()
        while pending:
            role, old_key, new_key = pending.popleft()
            if old_key == new_key or (old_key, new_key) in seen:
                continue
            seen.add((old_key, new_key))
            old, new = was.terms[old_key], self.terms[new_key]
            if old.kind != new.kind or (new.kind == WORLD and old.settings != new.settings):
                yield f"{role} was `{was.in_words(old_key)}`, is now `{self.in_words(new_key)}`"
                continue
            yield from changes_between(old, new)
            for part in {**old.inputs, **new.inputs}:
                role = f"part {part} of `{new.kind}`" if part.isdigit() else f"`{part}`"
                before, after = old.inputs.get(part), new.inputs.get(part)
                if before and after:
                    pending.append((role, before, after))
                # Code that may read anything cannot need an observation that one world lacks.
                elif before and not was.terms[before].is_observation(part):
                    yield f"{role} was `{was.in_words(before)}`, is now left out"
                elif after and not self.terms[after].is_observation(part):
                    yield f"{role} was left out, is now `{self.in_words(after)}`"


def digest(value: Any) -> str:
    """Of JSON values, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def changes_between(old: Term, new: Term) -> Iterator[str]:
    """In words, for two terms of one kind. Their inputs are not looked at."""
    before, after = old.defaults | old.settings, new.defaults | new.settings
    for name in {**old.settings, **new.settings}:
        if before.get(name) != after.get(name):
            yield f"`{name}` was `{_text(before.get(name))}`, is now `{_text(after.get(name))}`"
    subject = new.settings.get("name") if new.kind == WORLD else new.kind
    for name, value in old.facts.items():
        if not (value and new.facts.get(name)) or new.facts[name] == value:
            continue
        if name == CODE:
            yield (
                f"the code of `{subject}` has changed (if its results have not, give it the "
                f'attribute `code_version = "{value}"`)'
            )
        elif name == ORIGIN:
            yield (
                f"the code, the camera or the MuJoCo sensor of `{subject}` has changed (if its "
                f'readings have not, declare it with the `code_version` "{value}")'
            )
        elif name == FIELD_OF_VIEW:
            if not is_same_view(value, now := new.facts[name]):
                yield (
                    f"the camera's view in `{subject}` was {view_in_words(value)}, is now "
                    f"{view_in_words(now)}"
                )
        elif name == TOOL:
            yield from _tool_changes(subject, value, new.facts[name])
        else:
            yield (
                f"the {name} of `{subject}` was `{_text(value)}`, is now `{_text(new.facts[name])}`"
            )


def _tool_changes(subject: Any, was: list[float], now: list[float]) -> Iterator[str]:
    distance, angle = math.dist(was[:3], now[:3]), math.hypot(*rotation_between(was[3:], now[3:]))
    if distance + angle / 10 > _SAME_TOOL:
        yield (
            f"the tool of `{subject}` has moved by {1000 * distance:.0f} mm and turned by "
            f"{math.degrees(angle):.0f} degrees (see the robot's `tool`, model and base frame)"
        )


def _text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_text(each)}" for key, each in value.items()) + "}"
    return value if isinstance(value, str) else json.dumps(value)
