"""A partial order of landmarks, and the sequences that respect it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import islice, pairwise

from skill_nodes.errors import InputError

MAX_LINEARISATIONS = 24


class Order:
    """Landmarks, and pairs of which the first must be reached before the second.

    Attributes:
        landmarks: In an order that respects the pairs.
        orderings: The pairs that do not follow from others.
    """

    def __init__(self, landmarks: Iterable[str], pairs: Iterable[tuple[str, str]] = ()) -> None:
        before: dict[str, list[str]] = {name: [] for name in landmarks}
        for first, second in pairs:
            before[second].append(first)
        try:
            self.landmarks = tuple(TopologicalSorter(before).static_order())
        except CycleError as error:
            cycle = " before ".join(error.args[1])
            raise InputError(f"the orderings form a cycle: {cycle}; remove one") from error

        place = {name: index for index, name in enumerate(self.landmarks)}
        ancestors: dict[str, int] = {}  # As sets of bits.
        self._before: dict[str, list[str]] = {}
        for name in self.landmarks:
            ancestors[name], self._before[name] = 0, []
            for first in sorted(before[name], key=place.__getitem__, reverse=True):
                if not ancestors[name] >> place[first] & 1:
                    ancestors[name] |= ancestors[first] | 1 << place[first]
                    self._before[name].insert(0, first)
        self.orderings = [(first, name) for name in self.landmarks for first in self._before[name]]

    @classmethod
    def of_chains(cls, chains: Sequence[Sequence[str]]) -> "Order":
        """Each chain lists landmarks in the order in which they must be reached."""
        pairs = (pair for chain in chains for pair in pairwise(chain))
        return cls((name for chain in chains for name in chain), pairs)

    @property
    def last(self) -> list[str]:
        """The landmarks that come before no other."""
        followed = {first for first, _ in self.orderings}
        return [name for name in self.landmarks if name not in followed]

    def available(self, reached: Collection[str]) -> list[str]:
        """The landmarks that may come next."""
        done = set(reached)
        return [
            name
            for name, before in self._before.items()
            if name not in done and done.issuperset(before)
        ]

    def linearisations(self, limit: int = MAX_LINEARISATIONS) -> list[tuple[str, ...]]:
        """The first `limit` total orders. There may be factorially many."""
        return list(islice(self._sequences(), limit))

    def _sequences(self) -> Iterator[tuple[str, ...]]:
        sequence: list[str] = []
        untried = [iter(self.available(sequence))]
        while untried:
            if len(sequence) == len(self.landmarks):
                yield tuple(sequence)
            if (name := next(untried[-1], None)) is None:
                untried.pop()
                del sequence[-1:]
            else:
                sequence.append(name)
                untried.append(iter(self.available(sequence)))
