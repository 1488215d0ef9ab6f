"""Steps that turn the world's observations into those a skill sees."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray

from skill_nodes.errors import InputError, require_choice
from skill_nodes.options.answers import as_numbers
from skill_nodes.options.batches import components, function_takes_batches, vector
from skill_nodes.options.context import Context
from skill_nodes.options.meaning import CODE, Term, Trace
from skill_nodes.options.observation_spec import ObservationSpec, Types, derived, one_unit, sizes_of
from skill_nodes.options.own_code import Code, inputs_of
from skill_nodes.options.plain import name_of
from skill_nodes.options.poses import (
    POSE_NAMES,
    POSE_SIZE,
    POSE_UNITS,
    axes,
    nearest_equivalent,
    relative,
)
from skill_nodes.options.spec import Array, Observation, Sizes, size_of
from skill_nodes.options.traced import Traced, Traces, facts_of, from_world, is_built_in, term_of

MAX_STACK_DEPTH = 1000
_AXES_NAMES = ("x", "y", "z", *(f"{axis}_axis_{part}" for axis in "xy" for part in "xyz"))


class Preprocessor(Traced, ABC):
    """Maps one observation to another, exactly once per tick."""

    @abstractmethod
    def prepare(self, sizes: Sizes) -> Sizes:
        """Check the observations that come in, and return those that go out."""

    def output_types(self, given: Types) -> Types:
        """The types of what goes out, for the types that come in. Called after `prepare`.

        An observation that this leaves out has no unit. It keeps its shape and dtype if its name
        and size stay, and is otherwise a vector. A new one is privileged if any in `given` is.
        """
        return {}

    def start(self, context: Context) -> None:
        """Begin a run of the skill."""

    @abstractmethod
    def __call__(self, observation: Observation) -> Observation: ...

    def _prepare_for(self, given: Types) -> Sizes:
        """For a built-in step that needs more than sizes to `prepare`."""
        return self.prepare(sizes_of(given))

    def _trace(self, given: Traces) -> Traces:
        """How a built-in step makes what it adds or changes, from how its inputs are made."""
        return {}

    def _for_runs(self, runs: Iterable[Any]) -> Self:
        """One for a batch whose rows are `runs`: copies of itself, each past its first tick."""
        return self


def prepare_all(
    preprocessors: Sequence[Preprocessor], types: Types, tool: Sequence[float] = ()
) -> tuple[Types, Traces]:
    """Prepare a chain that is given `types`. Returns what it gives, and how each is made."""
    traces = from_world(types, tool)
    for preprocessor in preprocessors:
        sizes = preprocessor._prepare_for(types)
        stated = preprocessor.output_types(dict(types))
        if not is_built_in(preprocessor):
            stated = {name: _inheriting(kind, name, types) for name, kind in stated.items()}
        types = {
            name: stated[name]
            if name in stated and stated[name].size == size
            else _assumed(types.get(name), int(size), types)
            for name, size in sizes.items()
        }
        if is_built_in(preprocessor):
            traces |= preprocessor._trace(traces)
        else:
            traces |= _own_traces(preprocessor, traces, types)
        traces = {name: traces[name] for name in types}
    return types, traces


def _own_traces(step: Preprocessor, given: Traces, made: Types) -> Traces:
    """A user's step may have changed whatever it reads."""
    term = term_of(step)
    inputs = {name: given[name] for name in inputs_of(type(step), given)}
    return {
        name: Trace.of(
            replace(
                term, settings={**term.settings, "gives": name}, facts=term.facts | facts_of(kind)
            ),
            inputs,
        )
        for name, kind in made.items()
        if name in inputs or name not in given
    }


def _inheriting(stated: ObservationSpec, name: str, given: Types) -> ObservationSpec:
    """What unknown code makes is as privileged and as old as what it was given."""
    if stated == given.get(name):
        return stated
    inherited = derived(stated.size, given.values())
    timed = stated if stated.rate or stated.source else inherited
    privileged = stated.privileged or inherited.privileged
    return replace(stated, privileged=privileged, rate=timed.rate, source=timed.source)


def _assumed(before: ObservationSpec | None, size: int, given: Types) -> ObservationSpec:
    """The type of what unknown code makes. That code may have read anything."""
    if before is None or before.size != size:
        return derived(size, given.values())
    privileged = any(kind.privileged for kind in given.values())
    return replace(before, unit="", frame="", names=(), privileged=privileged)


@dataclass
class Keep(Preprocessor):
    """Keeps only `names`, in that order."""

    names: Sequence[str]
    takes_batches = True

    def prepare(self, sizes: Sizes) -> Sizes:
        return _picked(self.names, sizes)

    def output_types(self, given: Types) -> Types:
        return given

    def __call__(self, observation: Observation) -> Observation:
        return {name: observation[name] for name in self.names}


@dataclass
class Drop(Preprocessor):
    """Removes `names`."""

    names: Sequence[str]
    takes_batches = True

    def prepare(self, sizes: Sizes) -> Sizes:
        dropped = _picked(self.names, sizes)
        return {name: size for name, size in sizes.items() if name not in dropped}

    def output_types(self, given: Types) -> Types:
        return given

    def __call__(self, observation: Observation) -> Observation:
        return {name: values for name, values in observation.items() if name not in self.names}


@dataclass
class Rename(Preprocessor):
    """Renames each key of `names` to its value."""

    names: dict[str, str]
    takes_batches = True

    def prepare(self, sizes: Sizes) -> Sizes:
        for old in self.names:
            size_of(old, sizes)
        renamed = {self.names.get(name, name): size for name, size in sizes.items()}
        if len(renamed) < len(sizes):
            raise InputError("rename gives two observations the same name; drop one first")
        return renamed

    def output_types(self, given: Types) -> Types:
        return {self.names.get(name, name): kind for name, kind in given.items()}

    def _trace(self, given: Traces) -> Traces:
        return {self.names.get(name, name): trace for name, trace in given.items()}

    def __call__(self, observation: Observation) -> Observation:
        return {self.names.get(name, name): values for name, values in observation.items()}


@dataclass
class Merge(Preprocessor):
    """Replaces the observations `of` by one called `name` that joins them."""

    name: str
    of: Sequence[str]
    takes_batches = True

    def prepare(self, sizes: Sizes) -> Sizes:
        if not self.of:
            raise InputError("merge needs at least one observation in `of`")
        self._drop = Drop(self.of)
        return {**self._drop.prepare(sizes), self.name: sum(sizes[part] for part in self.of)}

    def output_types(self, given: Types) -> Types:
        parts = [given[part] for part in self.of]
        for name, part in zip(self.of, parts, strict=True):
            if not part.is_vector:
                raise InputError(f"merge joins vectors of float64, but {name!r} is {part}")
        frames = {part.frame for part in parts}
        merged = derived(
            sum(part.size for part in parts),
            parts,
            unit=one_unit(unit for part in parts for unit in part.units),
            frame=frames.pop() if len(frames) == 1 else "",
            opaque=max(part.opaque for part in parts),
            names=tuple(
                f"{name}.{each}" for name in self.of for each in _element_names(given[name])
            ),
        )
        return {**given, self.name: merged}

    def _trace(self, given: Traces) -> Traces:
        parts = {str(number): given[part] for number, part in enumerate(self.of, 1)}
        return {self.name: Trace.of(Term("merge"), parts) if len(parts) > 1 else parts["1"]}

    def __call__(self, observation: Observation) -> Observation:
        merged = np.concatenate([observation[part] for part in self.of], -1)
        return {**self._drop(observation), self.name: merged}


@dataclass
class Stack(Preprocessor):
    """Replaces `name` by its last `depth` values, oldest first. The first fills the gaps.

    Vectors are joined, and other arrays get a new first axis. A sensor with a rate of its own
    gives its last readings, not its last ticks.
    """

    name: str
    depth: int
    _newest = ObservationSpec((0,))  # Any vector, until `output_types` says what it stacks.

    def prepare(self, sizes: Sizes) -> Sizes:
        if not 1 <= self.depth <= MAX_STACK_DEPTH:
            raise InputError(f"stack depth must be from 1 to {MAX_STACK_DEPTH}, not {self.depth}")
        return {**sizes, self.name: self.depth * size_of(self.name, sizes)}

    def output_types(self, given: Types) -> Types:
        self._newest = kind = given[self.name]
        if not kind.is_vector:
            return {**given, self.name: replace(kind, shape=(self.depth, *kind.shape))}
        ages = range(1 - self.depth, 1)
        names = tuple(f"{name}[{age}]" for age in ages for name in kind.names)
        unit = one_unit(kind.units * self.depth)
        stacked = replace(kind, shape=(self.depth * kind.size,), unit=unit, names=names)
        return {**given, self.name: stacked}

    def _trace(self, given: Traces) -> Traces:
        if self.depth == 1 and self._newest.is_vector:
            return {}
        return {self.name: Trace.of(term_of(self, without=("name",)), {"of": given[self.name]})}

    def start(self, context: Context) -> None:
        self._episode, self._source = context.episode, context.source_of(self._newest.source)
        self._history: NDArray[Any] | None = None
        self._stamp: float | None = None

    def __call__(self, observation: Observation) -> Observation:
        newest, kind = observation[self.name], self._newest
        if not kind.is_vector:
            newest = newest[None]
        stamp = self._episode.stamps.get(self._source) if kind.rate else None
        if self._history is None:
            self._history = np.concatenate([newest] * self.depth)
        elif stamp is None or stamp != self._stamp:
            self._history = np.concatenate((self._history[len(newest) :], newest))
        self._stamp = stamp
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
    takes_batches = True

    def prepare(self, sizes: Sizes) -> Sizes:
        require_choice("rotation", self.rotation, ("quaternion", "axes"))
        if self.symmetry < 1:
            raise InputError(f"symmetry must be at least 1, not {self.symmetry}", ("symmetry",))
        size_of(self.of, sizes, POSE_SIZE)
        size_of(self.frame or self.of, sizes, POSE_SIZE)
        return {**sizes, self.name: POSE_SIZE if self.rotation == "quaternion" else 9}

    def output_types(self, given: Types) -> Types:
        names = POSE_NAMES if self.rotation == "quaternion" else _AXES_NAMES
        frame = (self.frame or self.of).removesuffix("_pose") + ("" if self.frame else "_at_start")
        parts = given[self.of], given[self.frame or self.of]
        unit = POSE_UNITS[:3] + ("1",) * (len(names) - 3)
        return {**given, self.name: derived(len(names), parts, unit=unit, frame=frame, names=names)}

    def _trace(self, given: Traces) -> Traces:
        poses = {"of": given[self.of]} | ({"frame": given[self.frame]} if self.frame else {})
        return {self.name: Trace.of(term_of(self, without=("name", "of", "frame")), poses)}

    def start(self, context: Context) -> None:
        self._first: list[float] | None = None

    def __call__(self, observation: Observation) -> Observation:
        pose = components(observation[self.of])
        self._first = self._first or pose
        frame = components(observation[self.frame]) if self.frame else self._first
        position, turn = relative(pose, frame)
        if self.symmetry > 1:
            turn = nearest_equivalent(turn, self.symmetry)
        if self.rotation == "axes":
            values = vector(position + axes(turn))
        else:
            sign = 2.0 * (turn[0] >= 0) - 1
            values = vector([*position, *[sign * part for part in turn]])
        return {**observation, self.name: values}

    def _for_runs(self, runs: Iterable[Self]) -> Self:
        if self.frame:
            return self
        batch = copy.copy(self)
        batch._first = components(np.array([run._first for run in runs]))
        return batch


@dataclass
class Compute(Preprocessor):
    """Adds `name`: the `size` values that `function(observation)` returns."""

    name: str
    size: int
    function: Callable[[Observation], ArrayLike]
    _rows = tuple[int, ...]()

    @property
    def takes_batches(self) -> bool:
        return function_takes_batches(self.function)

    def prepare(self, sizes: Sizes) -> Sizes:
        return {**sizes, self.name: self.size}

    def output_types(self, given: Types) -> Types:
        return {**given, self.name: derived(self.size, given.values())}

    def _trace(self, given: Traces) -> Traces:
        code = Code(self.function)
        term = Term(name_of(self.function), {"size": self.size}, facts={CODE: code.version})
        inputs = {name: given[name] for name in inputs_of(self.function, given)}
        return {self.name: Trace.of(term, inputs)}

    def __call__(self, observation: Observation) -> Observation:
        values = _sized(self.function(observation), self.name, self.size, self._rows)
        return {**observation, self.name: values}

    def _for_runs(self, runs: Iterable[Self]) -> Self:
        batch = copy.copy(self)
        batch._rows = (len(list(runs)),)
        return batch


@dataclass
class Argument(Preprocessor):
    """Adds `name`: the skill's argument of that name, or the previous option's result."""

    name: str
    size: int
    takes_batches = True

    def prepare(self, sizes: Sizes) -> Sizes:
        return {**sizes, self.name: self.size}

    def output_types(self, given: Types) -> Types:
        return {**given, self.name: ObservationSpec((self.size,))}

    def _trace(self, given: Traces) -> Traces:
        return {self.name: Trace.of(term_of(self))}

    def start(self, context: Context) -> None:
        self._values = _sized(as_numbers(context.argument(self.name)), self.name, self.size)

    def __call__(self, observation: Observation) -> Observation:
        return {**observation, self.name: self._values}

    def _for_runs(self, runs: Iterable[Self]) -> Self:
        batch = copy.copy(self)
        batch._values = np.array([run._values for run in runs])
        return batch


def _element_names(kind: ObservationSpec) -> Sequence[str]:
    return kind.names or list(map(str, range(kind.size)))


def _picked(names: Sequence[str], sizes: Sizes) -> Sizes:
    if isinstance(names, str):
        raise InputError(f"expected a list of names, such as [{names!r}]")
    return {name: size_of(name, sizes) for name in names}


def _sized(values: ArrayLike, name: str, size: int, rows: tuple[int, ...] = ()) -> Array:
    array = np.array(values, dtype=np.float64)
    array = array.reshape(len(array), -1) if rows and array.ndim else array.ravel()
    if array.shape != (*rows, size) or np.count_nonzero(np.isfinite(array)) < array.size:
        each = f" in each of {rows[0]} rows" if rows else ""
        raise InputError(f"observation {name!r} must be {size} finite numbers{each}, not {array}")
    return array
