"""Gymnasium's spaces as a world's named observations and actuator groups."""

from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from skill_nodes.errors import InputError
from skill_nodes.options.observation_spec import ObservationSpec
from skill_nodes.options.spec import LARGEST_BOUND, ActionSpec, Array

_Keys: TypeAlias = tuple[Any, ...]
_ARRAYS = spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary


class Part(NamedTuple):
    """A space that `keys` lead to, through nested `Dict` and `Tuple` spaces."""

    keys: _Keys
    space: Space[Any]


class Observations:
    """The keys of a `Dict`, or else `observation`, each as `spaces.flatten` gives it.

    A `Dict` or `Tuple` that cannot be flattened is split further, so that the rest of it serves.

    Attributes:
        types: A part that cannot be flattened has no values.
    """

    def __init__(self, space: Space[Any]) -> None:
        self.parts = _named_parts(space, "observation", keep_whole=_flat_size)
        self.types = {name: _type_of(part.space) for name, part in self.parts.items()}

    def flatten(self, name: str, observed: Any) -> NDArray[Any]:
        if not self.types[name].size:
            return np.empty(0)
        keys, space = self.parts[name]
        return np.asarray(spaces.flatten(space, reduce(getitem, keys, observed)))


class Actions:
    """Each array in the space is an actuator group."""

    def __init__(self, space: Space[Any]) -> None:
        self._space = space
        parts = _named_parts(space, "action", keep_whole=lambda _: False)
        self._names = {part.keys: name for name, part in parts.items()}
        self.groups = {name: _action_spec(name, part.space) for name, part in parts.items()}
        self._idle = {name: np.clip(0.0, spec.low, spec.high) for name, spec in self.groups.items()}

    def of(self, command: Mapping[str, Array]) -> Any:
        """The element of the space. A group that is left out gets the action nearest to zero."""
        return self._element(self._space, (), {**self._idle, **command})

    def _element(self, space: Space[Any], keys: _Keys, command: Mapping[str, Array]) -> Any:
        if keys in self._names:
            values = command[self._names[keys]].reshape(space.shape or ()).astype(space.dtype)
            return values[()] if isinstance(space, spaces.Discrete) else values
        inner = {
            key: self._element(each, (*keys, key), command) for key, each in _members(space).items()
        }
        return inner if isinstance(space, spaces.Dict) else tuple(inner.values())


def _members(space: Space[Any]) -> dict[Any, Space[Any]]:
    if isinstance(space, spaces.Tuple):
        return dict(enumerate(space.spaces))
    return dict(space.spaces) if isinstance(space, spaces.Dict) else {}


def _parts(part: Part, keep_whole: Callable[[Space[Any]], object]) -> Iterator[Part]:
    if not isinstance(part.space, spaces.Dict | spaces.Tuple) or keep_whole(part.space):
        yield part
        return
    for key, member in _members(part.space).items():
        yield from _parts(Part((*part.keys, key), member), keep_whole)


def _named_parts(
    space: Space[Any], default: str, keep_whole: Callable[[Space[Any]], object]
) -> dict[str, Part]:
    """A name is the keys, joined by dots. It begins with `default` unless `space` is a `Dict`."""
    is_dict = isinstance(space, spaces.Dict)
    named: dict[str, Part] = {}
    for part in _parts(Part((), space), lambda s: not (is_dict and s is space) and keep_whole(s)):
        name = ".".join(map(str, part.keys if is_dict else (default, *part.keys)))
        if name in named:
            raise InputError(f"two parts of its {default} space are named {name!r}; rename one")
        named[name] = part
    return named


def _flat_size(space: Space[Any]) -> int:
    """0 if it has no fixed size, or is a class of the user's that Gymnasium cannot flatten."""
    try:
        return int(spaces.flatdim(space))
    except (NotImplementedError, ValueError):
        return 0


def _type_of(space: Space[Any]) -> ObservationSpec:
    leaves = (part.space for part in _parts(Part((), space), lambda _: False))
    # Text and OneOf flatten to indices, which a network would take for amounts.
    odd = [
        type(leaf).__name__
        for leaf in leaves
        if isinstance(leaf, spaces.Text | spaces.OneOf)
        or not (isinstance(leaf, _ARRAYS) or _flat_size(leaf))
    ]
    return ObservationSpec((_flat_size(space),), opaque=odd[0] if odd else "")


def _action_spec(group: str, space: Space[Any]) -> ActionSpec:
    low: Any
    high: Any
    if isinstance(space, spaces.Box):
        low, high = space.low, space.high
    elif isinstance(space, spaces.Discrete):
        low, high = space.start, int(space.start) + int(space.n) - 1
    elif isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape), np.ones(space.shape)
    else:
        raise InputError(
            f"its action {group!r} is a {type(space).__name__} space, but every step needs a "
            "value for it, and a skill's action is a fixed number of numbers; turn it into a Box, "
            "Discrete, MultiDiscrete or MultiBinary with gymnasium.wrappers.TransformAction"
        )
    lows, highs = (
        tuple(np.clip(np.ravel(ends).astype(float), -LARGEST_BOUND, LARGEST_BOUND).tolist())
        for ends in (low, high)
    )
    names = (group,) if len(lows) == 1 else tuple(f"{group}_{i}" for i in range(len(lows)))
    return ActionSpec(names, lows, highs, discrete=not np.issubdtype(space.dtype, np.floating))
