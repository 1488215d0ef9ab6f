"""Steps that turn the world's observations into those a skill sees."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.context import Context
from skill_nodes.options.poses import POSE_SIZE, axes, nearest_equivalent, relative
from skill_nodes.options.spec import Array, Observation, Sizes, size_of

MAX_STACK_DEPTH = 1000


class Preprocessor(ABC):
    """Maps one observation to another, exactly once per tick."""

    @abstractmethod
    def prepare(self, sizes: Sizes) -> Sizes:
        """Check the observations that come in, and return those that go out."""

    def start(self, context: Context) -> None:  # noqa: B027
        """Begin a run of the skill."""

    @abstractmethod
    def __call__(self, observation: Observation) -> Observation: ...


@dataclass
class Keep(Preprocessor):
    """Keeps only `names`, in that order."""

    names: Sequence[str]

    def prepare(self, sizes: Sizes) -> Sizes:
        return _sizes_of(self.names, sizes)

    def __call__(self, observation: Observation) -> Observation:
        return {name: observation[name] for name in self.names}


@dataclass
class Drop(Preprocessor):
    """Removes `names`."""

    names: Sequence[str]

    def prepare(self, sizes: Sizes) -> Sizes:
        dropped = _sizes_of(self.names, sizes)
        return {name: size for name, size in sizes.items() if name not in dropped}

    def __call__(self, observation: Observation) -> Observation:
        return {name: values for name, values in observation.items() if name not in self.names}


@dataclass
class Rename(Preprocessor):
    """Renames each key of `names` to its value."""

    names: dict[str, str]

    def prepare(self, sizes: Sizes) -> Sizes:
        for old in self.names:
            size_of(old, sizes)
        renamed = {self.names.get(name, name): size for name, size in sizes.items()}
        if len(renamed) < len(sizes):
            raise InputError("rename gives two observations the same name; drop one first")
        return renamed

    def __call__(self, observation: Observation) -> Observation:
        return {self.names.get(name, name): values for name, values in observation.items()}


@dataclass
class Merge(Preprocessor):
    """Replaces the observations `of` by one called `name` that joins them."""

    name: str
    of: Sequence[str]

    def prepare(self, sizes: Sizes) -> Sizes:
        if not self.of:
            raise InputError("merge needs at least one observation in `of`")
        self._drop = Drop(self.of)
        return {**self._drop.prepare(sizes), self.name: sum(sizes[part] for part in self.of)}

    def __call__(self, observation: Observation) -> Observation:
        merged = np.concatenate([observation[part] for part in self.of])
        return {**self._drop(observation), self.name: merged}


@dataclass
class Stack(Preprocessor):
    """Replaces `name` by its last `depth` values, oldest first. The first fills the gaps."""

    name: str
    depth: int

    def prepare(self, sizes: Sizes) -> Sizes:
        if not 1 <= self.depth <= MAX_STACK_DEPTH:
            raise InputError(f"stack depth must be from 1 to {MAX_STACK_DEPTH}, not {self.depth}")
        return {**sizes, self.name: self.depth * size_of(self.name, sizes)}

    def start(self, context: Context) -> None:
        self._history: Array | None = None

    def __call__(self, observation: Observation) -> Observation:
        newest = observation[self.name]
        if self._history is None:
            self._history = np.tile(newest, self.depth)
        else:
            self._history = np.concatenate((self._history[len(newest) :], newest))
        return {**observation, self.name: self._history}


@dataclass
class RelativePose(Preprocessor):
    """Adds `name`: the pose `of` as seen from the pose `frame`, or from where it was at the start.

    Attributes:
        rotation: With "axes" the quaternion gives way to the x and y axes, six values that a
            network learns from more easily because they have no sign to flip.
        symmetry: How often the object looks the same in one turn about its z axis. The nearest of
            those poses is given, so that a learner has one goal and not several.
    """

    name: str
    of: str
    frame: str | None = None
    rotation: Literal["quaternion", "axes"] = "quaternion"
    symmetry: int = 1

    def prepare(self, sizes: Sizes) -> Sizes:
        require_choice("rotation", self.rotation, ("quaternion", "axes"))
        if self.symmetry < 1:
            raise InputError(f"symmetry must be at least 1, not {self.symmetry}", ("symmetry",))
        size_of(self.of, sizes, POSE_SIZE)
        size_of(self.frame or self.of, sizes, POSE_SIZE)
        return {**sizes, self.name: POSE_SIZE if self.rotation == "quaternion" else 9}

    def start(self, context: Context) -> None:
        self._first: list[float] | None = None

    def __call__(self, observation: Observation) -> Observation:
        pose = observation[self.of].tolist()
        self._first = self._first or pose
        frame = observation[self.frame].tolist() if self.frame else self._first
        position, turn = relative(pose, frame)
        if self.symmetry > 1:
            turn = nearest_equivalent(turn, self.symmetry)
        if self.rotation == "axes":
            values = np.array(position + axes(turn))
        else:
            values = np.array([*position, *(turn if turn[0] >= 0 else [-part for part in turn])])
        return {**observation, self.name: values}


@dataclass
class Compute(Preprocessor):
    """Adds `name`: the `size` values that `function(observation)` returns."""

    name: str
    size: int
    function: Callable[[Observation], ArrayLike]

    def prepare(self, sizes: Sizes) -> Sizes:
        return {**sizes, self.name: self.size}

    def __call__(self, observation: Observation) -> Observation:
        return {**observation, self.name: _sized(self.function(observation), self.name, self.size)}


@dataclass
class Argument(Preprocessor):
    """Adds `name`: the skill's argument of that name, or the previous option's result."""

    name: str
    size: int

    def prepare(self, sizes: Sizes) -> Sizes:
        return {**sizes, self.name: self.size}

    def start(self, context: Context) -> None:
        self._values = _sized(context.argument(self.name), self.name, self.size)

    def __call__(self, observation: Observation) -> Observation:
        return {**observation, self.name: self._values}


def _sizes_of(names: Sequence[str], sizes: Sizes) -> Sizes:
    if isinstance(names, str):
        raise InputError(f"expected a list of names, such as [{names!r}]")
    return {name: size_of(name, sizes) for name in names}


def _sized(values: ArrayLike, name: str, size: int) -> Array:
    vector = np.array(values, dtype=np.float64).ravel()
    if len(vector) != size or not np.isfinite(vector).all():
        raise InputError(f"observation {name!r} must be {size} finite numbers, not {vector}")
    return vector
