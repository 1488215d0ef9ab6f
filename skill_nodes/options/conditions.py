"""Tests on observations, for branches, loops, start conditions, terminations and rewards."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.batches import (
    Word,
    components,
    function_takes_batches,
    is_batch,
    length,
    picked,
)
from skill_nodes.options.context import Context
from skill_nodes.options.durations import require_seconds
from skill_nodes.options.spec import Observation, Sizes, WorldSpec, size_of
from skill_nodes.options.traced import Traces


class Condition(Word, ABC):
    """A test without memory. Its `str` explains an outcome that it causes."""

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        """Check the observations that the test will be given."""

    @abstractmethod
    def __call__(self, observation: Observation, context: Context) -> bool: ...

    def __str__(self) -> str:
        """What holds, for the text of an outcome."""
        return type(self).__name__

    def _require_meaning(self, given: Traces) -> None:
        """In a skill, after `prepare`: check how the observations are made."""


@dataclass
class Threshold(Condition):
    """The observation `of` lies strictly `above` and `below` the bounds given.

    `index` picks one of its values. Several values count by their Euclidean length.
    """

    of: str
    index: int | Sequence[int] | None = None
    above: float = -math.inf
    below: float = math.inf
    takes_batches = True

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        if (self.above, self.below) == (-math.inf, math.inf):
            raise InputError(f"the threshold on {self.of!r} needs `above`, `below` or both")
        if self.above >= self.below:
            raise InputError(f"the threshold on {self.of!r} needs `above` to be less than `below`")
        self._indices, self._size = pick_indices(self.of, self.index, sizes), sizes[self.of]

    def __call__(self, observation: Observation, context: Context) -> bool:
        values = picked(observation[self.of], self._size, self._indices)
        level = values[0] if len(values) == 1 else length(*values)
        return (self.above < level) & (level < self.below)

    def __str__(self) -> str:
        if self.below == math.inf:
            return f"{self.of} is above {self.above:g}"
        if self.above == -math.inf:
            return f"{self.of} is below {self.below:g}"
        return f"{self.of} is between {self.above:g} and {self.below:g}"


@dataclass
class OutsideWorkspace(Condition):
    """The position `of` has left the box from `low` to `high`, in m."""

    low: tuple[float, float, float]
    high: tuple[float, float, float]
    of: str = "tool_pose"
    takes_batches = True

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        pick_indices(self.of, range(3), sizes)

    def __call__(self, observation: Observation, context: Context) -> bool:
        inside, position = True, components(observation[self.of])
        for low, value, high in zip(self.low, position, self.high, strict=False):
            inside &= (low <= value) & (value <= high)
        return inside ^ True

    def __str__(self) -> str:
        return f"{self.of} is outside the workspace"


@dataclass
class NearJointLimit(Condition):
    """A joint is within `margin` rad of a limit."""

    margin: float = 0.05
    takes_batches = True

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        size_of("joint_positions", sizes, len(world.joint_limits))
        self._limits = world.joint_limits

    def __call__(self, observation: Observation, context: Context) -> bool:
        near, angles = False, components(observation["joint_positions"])
        for angle, (low, high) in zip(angles, self._limits, strict=True):
            near |= (angle - low < self.margin) | (high - angle < self.margin)
        return near

    def __str__(self) -> str:
        return "a joint is near its limit"


@dataclass
class Steps(Condition):
    """The skill, or else the innermost loop or the procedure, has run for `count` ticks."""

    count: int
    takes_batches = True

    def __call__(self, observation: Observation, context: Context) -> bool:
        return context.elapsed >= self.count

    def __str__(self) -> str:
        return f"{self.count} steps have passed"


@dataclass
class Seconds(Condition):
    """The skill, or else the innermost loop or the procedure, has run for `duration` s."""

    duration: float
    takes_batches = True

    def __post_init__(self) -> None:
        require_seconds("seconds", self.duration)

    def __call__(self, observation: Observation, context: Context) -> bool:
        return context.elapsed_seconds >= self.duration

    def __str__(self) -> str:
        return f"{self.duration:g} s have passed"


@dataclass
class Previous(Condition):
    """The previous option ended with `status`."""

    status: Literal["succeeded", "failed"]

    def __post_init__(self) -> None:
        require_choice("status", self.status, ("succeeded", "failed"))

    def __call__(self, observation: Observation, context: Context) -> bool:
        return context.previous.status.name.lower() == self.status

    def __str__(self) -> str:
        return f"the previous option {self.status}"


@dataclass
class Flag(Condition):
    """The argument `name`, or the previous option's result of that name, is set and true."""

    name: str

    def __call__(self, observation: Observation, context: Context) -> bool:
        return bool(context.argument(self.name, False))

    def __str__(self) -> str:
        return f"{self.name} is set"


@dataclass
class Holds(Condition):
    """`function(observation)` is true."""

    function: Callable[[Observation], bool]

    @property
    def takes_batches(self) -> bool:
        return function_takes_batches(self.function)

    def __call__(self, observation: Observation, context: Context) -> bool:
        return _truth(self.function(observation))

    def __str__(self) -> str:
        return f"{getattr(self.function, '__name__', 'the test')} holds"


@dataclass
class Not(Condition):
    """`condition` is false."""

    condition: Condition

    @property
    def takes_batches(self) -> bool:
        return self.condition.takes_batches

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        self.condition.prepare(sizes, world)

    def __call__(self, observation: Observation, context: Context) -> bool:
        return _truth(self.condition(observation, context)) ^ True

    def __str__(self) -> str:
        return f"not ({self.condition})"


@dataclass
class _Combination(Condition):
    conditions: Sequence[Condition]

    @property
    def takes_batches(self) -> bool:
        return all(condition.takes_batches for condition in self.conditions)

    def prepare(self, sizes: Sizes, world: WorldSpec) -> None:
        for condition in self.conditions:
            condition.prepare(sizes, world)


class AllOf(_Combination):
    """Every one of `conditions` is true."""

    def __call__(self, observation: Observation, context: Context) -> bool:
        holds = True
        for condition in self.conditions:
            if (holds := holds & _truth(condition(observation, context))) is False:
                break
        return holds

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))


class AnyOf(_Combination):
    """At least one of `conditions` is true."""

    def __call__(self, observation: Observation, context: Context) -> bool:
        holds = False
        for condition in self.conditions:
            if (holds := holds | _truth(condition(observation, context))) is True:
                break
        return holds

    def __str__(self) -> str:
        return " or ".join(map(str, self.conditions))


OBSERVED_CONDITIONS: dict[str, Callable[..., Condition]] = {
    "threshold": Threshold,
    "outside_workspace": OutsideWorkspace,
    "near_joint_limit": NearJointLimit,
    "holds": Holds,
    "not": Not,
    "all_of": AllOf,
    "any_of": AnyOf,
}
"""By their words in a file: those that need nothing but an observation."""


class Overlaid(dict[str, Any]):
    """What a skill's conditions and rewards read: its `view`, laid over the `world`'s."""

    __slots__ = ("world",)

    def __init__(self, world: Observation, view: Observation) -> None:
        self.update(world)
        self.update(view)
        self.world = world


def of_the_world(observation: Observation) -> Observation:
    """What a condition is given, without any skill's view."""
    return observation.world if isinstance(observation, Overlaid) else observation


def _truth(result: Any) -> bool:
    """Of whatever a user's test returns. For a batch, that of each row."""
    truth: bool = result.astype(bool) if is_batch(result) else bool(result)
    return truth


def parts_of(condition: Condition) -> Iterator[Condition]:
    """`condition`, and all that it is made of."""
    yield condition
    if isinstance(condition, Not):
        yield from parts_of(condition.condition)
    elif isinstance(condition, _Combination):
        for part in condition.conditions:
            yield from parts_of(part)


def pick_indices(name: str, index: int | Sequence[int] | None, sizes: Sizes) -> list[int]:
    """`index` as a list of valid positions in the observation `name`. None picks them all."""
    size = size_of(name, sizes)
    if index is None:
        return list(range(size))
    indices = [index] if isinstance(index, int) else list(index)
    if not indices or not all(0 <= position < size for position in indices):
        raise InputError(f"observation {name!r} has indices 0 to {size - 1}, not {index}")
    return indices
