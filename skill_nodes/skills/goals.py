"""Goal-conditioned skills, in the terms of Gymnasium's goal environments."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from skill_nodes.errors import InputError
from skill_nodes.options import Argument, Condition, Context, Observation, Preprocessor
from skill_nodes.options.conditions import pick_indices
from skill_nodes.options.meaning import Term, Trace
from skill_nodes.options.observation_spec import Types, derived, one_unit
from skill_nodes.options.spec import Sizes, WorldSpec, size_of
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

    def prepare(self, sizes: Sizes) -> Sizes:
        self._indices = pick_indices(self.of, self.index, sizes)
        if self.default:
            pick_indices(self.default, self._indices, sizes)
        self._given = Argument(self.argument, len(self._indices))
        return {**sizes, ACHIEVED: len(self._indices), DESIRED: len(self._indices)}

    def output_types(self, given: Types) -> Types:
        whole, size = given[self.of], len(self._indices)
        if not whole.is_vector:
            raise InputError(f"a goal is part of a vector of float64, but {self.of!r} is {whole}")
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
        commanded = self.argument in context.arguments or self.argument in context.previous.data
        self._source = None if commanded else self.default
        if self._source is None:
            self._given.start(context)

    def __call__(self, observation: Observation) -> Observation:
        if self._source is None:
            desired = self._given({})[self.argument]
        else:
            desired = observation[self._source].take(self._indices)
        return {**observation, ACHIEVED: observation[self.of].take(self._indices), DESIRED: desired}


@dataclass
class GoalReached(Condition):
    """`achieved_goal` is nearer than `tolerance` to `desired_goal`."""

    tolerance: float

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        if self.tolerance <= 0:
            raise InputError(f"tolerance must be above zero, not {self.tolerance:g}")
        size_of(DESIRED, sizes, size_of(ACHIEVED, sizes))

    def __call__(self, observation: Observation, context: Context) -> bool:
        miss = math.dist(observation[ACHIEVED].tolist(), observation[DESIRED].tolist())
        return miss < self.tolerance

    def __str__(self) -> str:
        return f"the goal is within {self.tolerance:g}"
