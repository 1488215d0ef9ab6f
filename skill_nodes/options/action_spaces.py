"""Maps from a skill's actions to commands for actuator groups."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from skill_nodes.errors import InputError, unknown
from skill_nodes.options.meaning import Term, Trace
from skill_nodes.options.spec import ActionSpec, Array, Command, Layout, Observation, WorldSpec
from skill_nodes.options.traced import Traced, is_built_in, term_of


class ActionSpace(Traced, ABC):
    """A map without memory.

    Attributes:
        groups: The actuator groups that every command drives. `prepare` sets them.
    """

    groups: tuple[str, ...]

    @abstractmethod
    def prepare(self, world: WorldSpec) -> ActionSpec:
        """Check `world`, and return the actions that this space takes."""

    @abstractmethod
    def command(self, action: Array, observation: Observation) -> Command:
        """The command for an action within bounds. `observation` is the world's."""

    def leave_out(self, names: Collection[str]) -> None:
        """After `prepare`: the skill does not command the values `names`, so they matter least."""

    def _trace(self) -> Trace:
        return Trace.of(term_of(self))


def trace_of(space: ActionSpace) -> Trace:
    """What the prepared `space` does. A user's subclass may do otherwise than its base."""
    return space._trace() if is_built_in(space) else Trace.of(term_of(space))


@dataclass
class Actuators(ActionSpace):
    """Drives the groups `names` directly; by default, all of them."""

    names: Sequence[str] | None = None
    takes_batches = True

    def prepare(self, world: WorldSpec) -> ActionSpec:
        usual = [name for name in world.groups if name not in world.on_request]
        self.groups = tuple(dict.fromkeys(self.names or usual))
        specs = [world.group(name) for name in self.groups]
        self._layout = Layout({name: len(world.groups[name].names) for name in self.groups})
        return _joined(specs)

    def command(self, action: Array, observation: Observation) -> Command:
        return {self.groups[0]: action} if len(self.groups) == 1 else self._layout.split(action)

    def _trace(self) -> Trace:
        return Trace.of(term_of(self, names=self.groups))


@dataclass
class Compose(ActionSpace):
    """Joins `spaces` that drive different groups, side by side."""

    spaces: Sequence[ActionSpace]

    @property
    def takes_batches(self) -> bool:
        return all(space.takes_batches for space in self.spaces)

    def prepare(self, world: WorldSpec) -> ActionSpec:
        specs = [space.prepare(world) for space in self.spaces]
        self.groups = tuple(group for space in self.spaces for group in space.groups)
        if not self.groups or len(set(self.groups)) < len(self.groups):
            raise InputError(f"compose must drive each actuator group once, not {self.groups}")
        ends = np.cumsum([len(spec.names) for spec in specs]).tolist()
        self._parts = list(zip(self.spaces, map(slice, [0, *ends], ends), strict=True))
        return _joined(specs)

    def command(self, action: Array, observation: Observation) -> Command:
        command: Command = {}
        for space, part in self._parts:
            command.update(space.command(action[..., part], observation))
        return command

    def leave_out(self, names: Collection[str]) -> None:
        for space in self.spaces:
            space.leave_out(names)

    def _trace(self) -> Trace:
        parts = {str(number): trace_of(space) for number, space in enumerate(self.spaces, 1)}
        return Trace.of(Term("compose"), parts) if len(parts) > 1 else parts["1"]


@dataclass
class Scale(ActionSpace):
    """Stretches `low`..`high` over the whole range of each value of the space `of`."""

    of: ActionSpace
    low: float = -1.0
    high: float = 1.0

    @property
    def takes_batches(self) -> bool:
        return self.of.takes_batches

    def prepare(self, world: WorldSpec) -> ActionSpec:
        self._inner = inner = self.of.prepare(world)
        if self.low >= self.high or any(inner.whole):
            raise InputError("scale needs a continuous action space, and `low` below `high`")
        self.groups = self.of.groups
        self._gain = np.subtract(inner.high, inner.low) / (self.high - self.low)
        self._offset = inner.low - self.low * self._gain
        size = len(inner.names)
        return ActionSpec(inner.names, (float(self.low),) * size, (float(self.high),) * size)

    def command(self, action: Array, observation: Observation) -> Command:
        return self.of.command(action * self._gain + self._offset, observation)

    def leave_out(self, names: Collection[str]) -> None:
        self.of.leave_out(names)

    def _trace(self) -> Trace:
        term = term_of(self, without=("of",), onto=(self._inner.low, self._inner.high))
        return Trace.of(term, {"of": trace_of(self.of)})


class _Partial(ActionSpace):
    """Leaves some values of the space `of` to the skill and holds the rest constant."""

    of: ActionSpace

    @property
    def takes_batches(self) -> bool:
        return self.of.takes_batches

    @abstractmethod
    def _divide(self, names: Sequence[str]) -> tuple[Sequence[str], dict[str, float]]:
        """The names left free, and the values of those held."""

    def prepare(self, world: WorldSpec) -> ActionSpec:
        inner = self.of.prepare(world)
        self.groups = self.of.groups
        free, held = self._divide(inner.names)
        for name in (*free, *held):
            if name not in inner.names:
                raise unknown("action", name, inner.names)
        for name, value in held.items():
            index = inner.names.index(name)
            if not inner.low[index] <= value <= inner.high[index]:
                raise InputError(f"{name} cannot be held at {value:g}; the bounds are {inner}")
        self._constant = np.array([held.get(name, 0.0) for name in inner.names], dtype=np.float64)
        self._free = np.array([inner.names.index(name) for name in free], dtype=np.intp)
        low, high = (tuple(ends[index] for index in self._free) for ends in (inner.low, inner.high))
        return ActionSpec.of(free, low, high, [inner.whole[index] for index in self._free])

    def command(self, action: Array, observation: Observation) -> Command:
        whole = self._constant
        whole = whole.copy() if action.ndim == 1 else whole[None].repeat(len(action), 0)
        whole.T[self._free] = action.T
        return self.of.command(whole, observation)

    def leave_out(self, names: Collection[str]) -> None:
        self.of.leave_out(names)

    def _trace(self) -> Trace:
        return Trace.of(term_of(self, without=("of",)), {"of": trace_of(self.of)})


@dataclass
class Slice(_Partial):
    """Offers only `names` of the space `of`. The other values are zero."""

    of: ActionSpace
    names: Sequence[str]

    def _divide(self, names: Sequence[str]) -> tuple[Sequence[str], dict[str, float]]:
        held = {name: 0.0 for name in names if name not in self.names}
        self.leave_out(held)
        return tuple(dict.fromkeys(self.names)), held


@dataclass
class Fix(_Partial):
    """Holds `values` of the space `of` constant and offers the rest."""

    of: ActionSpace
    values: dict[str, float]

    def _divide(self, names: Sequence[str]) -> tuple[Sequence[str], dict[str, float]]:
        return [name for name in names if name not in self.values], self.values


def _joined(specs: Sequence[ActionSpec]) -> ActionSpec:
    return ActionSpec.of(
        tuple(name for spec in specs for name in spec.names),
        tuple(bound for spec in specs for bound in spec.low),
        tuple(bound for spec in specs for bound in spec.high),
        tuple(whole for spec in specs for whole in spec.whole),
    )
