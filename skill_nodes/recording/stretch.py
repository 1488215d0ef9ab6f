"""Ticks of a world on their way into a bag."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skill_nodes.options.spec import Array, Command, Observation, Stamps, WorldSpec
from skill_nodes.robots.images import image_encoding

Moment: TypeAlias = tuple[Command, Observation, Stamps, float]
"""One tick: the command that led to it, and its observation, stamps and lag."""


@dataclass(frozen=True)
class Stretch:
    """Ticks that follow one another, a row each. In columns they are cheap to send and to encode.

    Attributes:
        first: The number of the first tick.
        readings: By observation. A slow sensor's are a list, which repeats an array until the next.
        stamps: As in `WorldTopics.stamps`. None if there are no stamps and no lag at all.
        commands: By group, the rows that a command led to, and those commands.
    """

    first: int
    length: int
    readings: dict[str, Any]
    stamps: Array | None
    commands: dict[str, tuple[NDArray[np.int64], Array]]

    @classmethod
    def of(cls, world: WorldSpec, first: int, moments: Sequence[Moment]) -> Self:
        commands, observations, stamps, lags = zip(*moments, strict=True)
        readings: dict[str, Any] = {}
        for name, kind in world.types.items():
            arrays = list(map(itemgetter(name), observations))
            repeats = kind.rate or image_encoding(kind)
            readings[name] = [*map(np.asarray, arrays)] if repeats else np.array(arrays, kind.dtype)
        table = None
        if any(stamps) or any(lags):
            columns = ([each.get(name, math.nan) for each in stamps] for name in world.types)
            table = np.column_stack([lags, *columns]).astype(np.float64)
        driven = {}
        for group in world.groups:
            if rows := [row for row, command in enumerate(commands) if group in command]:
                values = np.array([commands[row][group] for row in rows], np.float64)
                driven[group] = np.array(rows), values
        return cls(first, len(moments), readings, table, driven)

    def pieces(self, length: int) -> Iterator[Self]:
        """Of `length` ticks at most."""
        for start in range(0, self.length, length):
            rows, commands = slice(start, start + length), {}
            for group, (led_to, values) in self.commands.items():
                within = (start <= led_to) & (led_to < start + length)
                commands[group] = led_to[within] - start, values[within]
            yield replace(
                self,
                first=self.first + start,
                length=min(length, self.length - start),
                readings={name: values[rows] for name, values in self.readings.items()},
                stamps=None if self.stamps is None else self.stamps[rows],
                commands=commands,
            )

    def clipped(self, world: WorldSpec) -> Self:
        """With its commands as a bridge takes them. Rounding can put one just beyond a bound."""
        commands = {}
        for group, (rows, values) in self.commands.items():
            bounds = world.groups[group]
            commands[group] = rows, np.minimum(np.maximum(values, bounds.low), bounds.high)
        return replace(self, commands=commands)
