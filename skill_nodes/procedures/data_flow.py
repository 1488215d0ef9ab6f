"""Finds data that a procedure reads and that a model without a script cannot give."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from skill_nodes.errors import InputError
from skill_nodes.options import Argument, Condition, Fallback, Flag, Phase, Sequence, Skill
from skill_nodes.options.bridged import Bridged
from skill_nodes.options.conditions import parts_of
from skill_nodes.options.flow import Conditional, Retry
from skill_nodes.options.orders import INDEX, ForEach, With, references_of
from skill_nodes.options.references import name_in
from skill_nodes.options.replacement import reports
from skill_nodes.options.skill import skills_in
from skill_nodes.policies.onnx_file import RESULT_DATA, OnnxOption
from skill_nodes.skills.goals import Goal

Sources = frozenset[Skill]
"""The skills whose data may be in an outcome."""


class _Ends(NamedTuple):
    success: Sources
    failure: Sources


def require_data(root: Phase, arguments: Mapping[str, Any] | None = None) -> None:
    """Stop if `root` reads a name that could only come from a model, which returns no data.

    Args:
        arguments: The goal's. Until they are known, only a clone tells that a name is lost.
    """
    if any(skill.script is None for skill in skills_in(root).values()):
        _Trace(arguments).through(root, frozenset(), frozenset(), frozenset(arguments or ()))


class _Trace:
    def __init__(self, arguments: Mapping[str, Any] | None) -> None:
        self._all_given = arguments is not None

    def through(self, phase: Phase, told: Sources, kept: Sources, given: frozenset[str]) -> _Ends:
        """Check `phase`, which starts with the data of `told` and the arguments `given`."""
        self._check(phase, told, given)
        if isinstance(phase, Skill):
            return _Ends(frozenset([phase]), frozenset([phase]))
        if isinstance(phase, Bridged):  # A transition passes on what it was told.
            self._check(phase.children[0], told, given)
            return self.through(phase.children[1], told, told, given)
        if isinstance(phase, With):
            given |= {*phase.arguments, *phase.arguments_from}
        elif isinstance(phase, ForEach):
            given |= {phase.name, phase.name + INDEX}
        if phase.loops or isinstance(phase, Fallback):
            kept = told

        ends = []
        for child in phase.children:
            ends.append(self.through(child, told, kept, given))
            if isinstance(phase, Sequence | Fallback):
                told = kept | (
                    ends[-1].success if isinstance(phase, Sequence) else ends[-1].failure
                )
        success, failure = (frozenset[Skill]().union(*side) for side in zip(*ends, strict=True))
        if phase.loops:
            again = kept | (failure if isinstance(phase, Retry) else success)
            if again != told:
                if isinstance(phase, Conditional):
                    self._check(phase, again, given)
                self.through(phase.children[0], again, kept, given)
        if isinstance(phase, Sequence):
            success = ends[-1].success
        elif isinstance(phase, Conditional) and len(ends) == 1:
            success |= told
        return _Ends(success, failure)

    def _check(self, reader: Phase, told: Sources, given: frozenset[str]) -> None:
        unanswered = self._all_given and not any(reports(skill.script) for skill in told)
        for name in sorted({name_in(text, given) for text in _references(reader)} - given):
            for skill in sorted(told, key=str):
                if skill.script is None and (unanswered or name in _teachers_data(skill)):
                    raise InputError(
                        f"{name!r} is read after skill {skill}, whose model returns no data; keep "
                        "the script that returns it as that skill's `option` and name the model as "
                        f"its `model`, or give {name!r} as an argument",
                        ("skills", skill.name, "option"),
                    )


def _teachers_data(skill: Skill) -> list[str]:
    model = skill.option
    return model.info.provenance.get(RESULT_DATA, []) if isinstance(model, OnnxOption) else []


def _references(phase: Phase) -> Iterator[str]:
    yield from references_of(phase)
    conditions: list[Condition | None] = []
    if isinstance(phase, Conditional):
        conditions = [phase.condition]
    elif isinstance(phase, Skill):
        subtask = phase.subtask
        conditions = [subtask.start_when, subtask.succeed_when, subtask.fail_when]
        for step in subtask.observe:
            if isinstance(step, Argument):
                yield step.name
            elif isinstance(step, Goal) and step.default is None:
                yield step.argument
    for condition in filter(None, conditions):
        yield from (part.name for part in parts_of(condition) if isinstance(part, Flag))
