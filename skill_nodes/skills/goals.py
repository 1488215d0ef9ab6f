"""Goal-conditioned skills, in the terms of Gymnasium's goal environments."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import sub
from typing import Self

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options import Argument, Condition, Context, Observation, Preprocessor
from skill_nodes.options.batches import components, length
from skill_nodes.options.conditions import pick_indices
from skill_nodes.options.meaning import Term, Trace
from skill_nodes.options.observation_spec import Types, derived, one_unit
from skill_nodes.options.references import name_in
from skill_nodes.options.spec import Array, Sizes, WorldSpec, size_of
from skill_nodes.options.traced import Traces

ACHIEVED, DESIRED = "achieved_goal", "desired_goal"


@dataclass
class Goal(Preprocessor):
    """Adds `achieved_goal`, the values `index` of `of`, and `desired_goal`.

    Attributes:
        argument: The argument, or the previous option's result, that holds the desired goal.
        default: The observation whose values `index` are the goal when none is given.
    """

    of: str
    index: Sequence[int] | None = None
    argument: str = "goal"
    default: str | None = None
    takes_batches = True

    def prepare(self, sizes: Sizes) -> Sizes:
        self._indices = pick_indices(self.of, self.index, sizes)
        if self.default:
            pick_indices(self.default, self._indices, sizes)
        self._places = np.array(self._indices)
        self._argument = Argument(self.argument, len(self._indices))
        return {**sizes, ACHIEVED: len(self._indices), DESIRED: len(self._indices)}

    def output_types(self, given: Types) -> Types:
        whole, size = given[self.of], len(self._indices)
        for name in (self.of, self.default or self.of):
            if not (kind := given[name]).is_vector:
                raise InputError(f"a goal is part of a vector of float64, but {name!r} is {kind}")
        meaning = {
            "unit": one_unit(whole.units[index] for index in self._indices),
            "frame": whole.frame,
            "names": tuple(whole.names[index] for index in self._indices if whole.names),
        }
        desired = derived(size, [given[self.default]] if self.default else [], **meaning)
        return {**given, ACHIEVED: derived(size, [whole], **meaning), DESIRED: desired}

    def _trace(self, given: Traces) -> Traces:
        index = {"index": self._indices}
        default = {"default": given[self.default]} if self.default else {}
        return {
            ACHIEVED: Trace.of(Term("goal", index), {"of": given[self.of]}),
            DESIRED: Trace.of(Term("goal", {"argument": self.argument, **index}), default),
        }

    def start(self, context: Context) -> None:
        offered = {*context.arguments, *context.previous.data}
        commanded = name_in(self.argument, offered) in offered
        self._given: Array | None = None
        if commanded or not self.default:
            self._argument.start(context)
            self._given = self._argument({})[self.argument]

    def __call__(self, observation: Observation) -> Observation:
        desired = given = self._given
        if self.default and (given is None or given.ndim > 1):
            usual = observation[self.default].take(self._places, -1)
            desired = usual if given is None else np.where(np.isnan(given), usual, given)
        assert desired is not None
        achieved = observation[self.of].take(self._places, -1)
        return {**observation, ACHIEVED: achieved, DESIRED: desired}

    def _for_runs(self, runs: Iterable[Self]) -> Self:
        """The row of a run that was given no goal is NaN."""
        goals = [run._given for run in runs]
        if all(goal is None for goal in goals):
            return self
        batch, none = copy.copy(self), np.full(len(self._indices), np.nan)
        batch._given = np.array([none if goal is None else goal for goal in goals])
        return batch


@dataclass
class GoalReached(Condition):
    """`achieved_goal` is nearer than `tolerance` to `desired_goal`."""

    tolerance: float
    takes_batches = True
    _scale = 1.0

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        if self.tolerance <= 0:
            raise InputError(f"tolerance must be above zero, not {self.tolerance:g}")
        size_of(DESIRED, sizes, size_of(ACHIEVED, sizes))
        self._scale = world.workspace.scale

    def __call__(self, observation: Observation, context: Context) -> bool:
        misses = map(sub, components(observation[ACHIEVED]), components(observation[DESIRED]))
        return length(*misses) < self.tolerance * self._scale

    def __str__(self) -> str:
        return f"the goal is within {self.tolerance * self._scale:g}"
