"""Lets an argument say which of several objects a skill sees."""

import copy
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from skill_nodes.errors import InputError, unknown
from skill_nodes.options.context import Context
from skill_nodes.options.meaning import CHOOSE, Term, Trace, digest
from skill_nodes.options.observation_spec import Types
from skill_nodes.options.preprocessors import Preprocessor
from skill_nodes.options.references import require_reference
from skill_nodes.options.spec import Observation, Sizes, size_of
from skill_nodes.options.traced import Traces, facts_of

MAX_CHOICES = 100


@dataclass
class Choose(Preprocessor):
    """Adds `name`: the one of several observations that the argument or result `by` names.

    Attributes:
        among: The observation for each value of `by`. A list names objects, so that `[nut]` is
            short for `{nut: nut_pose}`.
    """

    name: str
    by: str
    among: Mapping[str, str] | Sequence[str]
    takes_batches = True

    def __post_init__(self) -> None:
        require_reference(self.by)
        if isinstance(self.among, str):
            raise InputError(f"expected a list of objects, such as [{self.among!r}]", ("among",))
        if isinstance(self.among, Mapping):
            self._choices = {str(value): name for value, name in self.among.items()}
        else:
            self._choices = {name: f"{name}_pose" for name in self.among}
        if not 1 <= len(self._choices) <= MAX_CHOICES:
            problem = f"`among` takes 1 to {MAX_CHOICES} choices, not {len(self._choices)}"
            raise InputError(problem, ("among",))

    @property
    def sensors(self) -> list[str]:
        """It asks for a camera by naming it, as any built-in word does."""
        return list(self._choices.values())

    def prepare(self, sizes: Sizes) -> Sizes:
        size, *_ = (size_of(name, sizes) for name in self._choices.values())
        return {**sizes, self.name: size}

    def output_types(self, given: Types) -> Types:
        kinds = {name: given[name] for name in self._choices.values()}
        (first, kind), *others = kinds.items()
        self._facts = facts_of(kind) | {"rate": kind.rate}
        for name, other in others:
            for fact, value in (facts_of(other) | {"rate": other.rate}).items():
                if value != self._facts[fact]:
                    raise InputError(
                        f"`choose` needs observations that are alike, but the {fact} of {first!r} "
                        f"is {self._facts[fact]!r} and that of {name!r} is {value!r}",
                        ("choose", "among"),
                    )
        self._sources = {name: each.source for name, each in kinds.items()}
        # Whose time stamp it bears is known only in a run, whose context then resolves this name.
        self._alias = f"{self.by}:{digest([self._choices, self._sources])}"
        privileged = any(each.privileged for each in kinds.values())
        chosen = replace(kind, privileged=privileged, source=self._alias, origin="")
        return {**given, self.name: chosen}

    def _trace(self, given: Traces) -> Traces:
        """A fact or an observation that one side lacks is no change, so choices can be added."""
        choices = {_fact_for(value): name for value, name in self._choices.items()}
        term = Term(CHOOSE, {"by": self.by}, facts=self._facts | choices)
        return {self.name: Trace.of(term, {name: given[name] for name in self._choices.values()})}

    def start(self, context: Context) -> None:
        value = context.argument(self.by)
        if type(value) not in (str, int):
            raise InputError(
                f"{self.by!r} must be one of {', '.join(self._choices)}, not {reprlib.repr(value)}"
            )
        if str(value) not in self._choices:
            raise unknown(self.by, value, self._choices)
        self._chosen = self._choices[str(value)]
        self._rows: list[str] = []
        context.sources[self._alias] = context.source_of(self._sources[self._chosen])

    def __call__(self, observation: Observation) -> Observation:
        if not self._rows:
            return {**observation, self.name: observation[self._chosen]}
        rows = [observation[name][row] for row, name in enumerate(self._rows)]
        return {**observation, self.name: np.array(rows)}

    def _for_runs(self, runs: Iterable[Self]) -> Self:
        batch = copy.copy(self)
        batch._rows = [run._chosen for run in runs]
        return batch


def inputs_in_run(term: Term, context: Context) -> Iterable[str]:
    """Those of a term's inputs that count in the run of `context`: of a choice, only one."""
    if term.kind != CHOOSE:
        return term.inputs.values()
    chosen = term.facts.get(_fact_for(context.argument(term.settings["by"], None)))
    return [term.inputs[chosen]] if chosen else []


def _fact_for(value: Any) -> str:
    return f"choice `{value}`"
