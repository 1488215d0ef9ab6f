"""Several worlds of one kind, stepped together."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from skill_nodes.errors import DivergenceError
from skill_nodes.options.batches import row_of, stacked
from skill_nodes.options.spec import Command, Observation
from skill_nodes.options.world import World


class Ticked(NamedTuple):
    """What one tick made of some slots.

    Attributes:
        observation: A row for each of them.
        diverged: By slot. Their rows are finite, but mean nothing.
        ended: The slots whose worlds have an `ending` or a `trip`.
    """

    observation: Observation
    diverged: dict[int, DivergenceError]
    ended: list[int]


class Worlds:
    """Worlds of any kind, each in a slot, stepped in a loop.

    A member takes the same course as a world by itself, whatever happens in the other slots.

    Attributes:
        members: At any time, one may be reset, saved, restored, judged or stepped alone.
    """

    def __init__(self, members: Sequence[World]) -> None:
        self.members = members

    def step(self, command: Command, slots: Sequence[int]) -> Ticked:
        """Advance `slots`, which are in rising order and have a row of `command` each."""
        members = self.members
        arrivals = [_step(members[slot], row_of(command, row)) for row, slot in enumerate(slots)]
        return self._ticked(slots, arrivals)

    def step_each(self, commands: Mapping[int, Command]) -> list[Observation | DivergenceError]:
        """Advance the slots that have a command. Each may drive other groups."""
        return [_step(self.members[slot], command) for slot, command in commands.items()]

    def close(self) -> None:
        for world in self.members:
            world.close()

    def _ticked(
        self, slots: Sequence[int], arrivals: Sequence[Observation | DivergenceError]
    ) -> Ticked:
        rows, diverged = [], {}
        for slot, seen in zip(slots, arrivals, strict=True):
            if isinstance(seen, DivergenceError):
                diverged[slot] = seen
            rows.append(self._blank() if isinstance(seen, DivergenceError) else seen)
        sound = ((slot, self.members[slot]) for slot in slots if slot not in diverged)
        ended = [slot for slot, world in sound if world.ending or world.trip]
        return Ticked(stacked(rows), diverged, ended)

    def _blank(self) -> Observation:
        types = self.members[0].spec.types
        return {name: np.zeros(kind.shape, kind.dtype) for name, kind in types.items()}


class BatchedWorlds(Worlds):
    """Worlds whose `step` is one call for all slots."""

    def step_each(self, commands: Mapping[int, Command]) -> list[Observation | DivergenceError]:
        alike: dict[frozenset[str], list[int]] = {}
        for slot in sorted(commands):
            alike.setdefault(frozenset(commands[slot]), []).append(slot)
        seen: dict[int, Observation | DivergenceError] = {}
        for slots in alike.values():
            batch, diverged, _ = self.step(stacked([commands[slot] for slot in slots]), slots)
            seen |= {slot: row_of(batch, row) for row, slot in enumerate(slots)} | diverged
        return [seen[slot] for slot in commands]


def _step(world: World, command: Command) -> Observation | DivergenceError:
    try:
        return world.step(command)
    except DivergenceError as error:
        return error
