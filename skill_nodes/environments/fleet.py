"""Many copies of one procedure, each in a world of its own, whose physics is stepped together."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Generic, Protocol, TypeAlias, TypeVar

from skill_nodes.errors import DivergenceError
from skill_nodes.options.spec import Observation
from skill_nodes.options.world import World
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.procedures.procedure import Procedure
from skill_nodes.runtime.local import LocalRuntime
from skill_nodes.worlds.batching import make_worlds

Arrivals: TypeAlias = Mapping[int, Observation | DivergenceError]
"""What a step of the worlds gave, by slot."""


class _HasRuntime(Protocol):
    runtime: LocalRuntime


MemberT = TypeVar("MemberT", bound=_HasRuntime)


class Fleet(Generic[MemberT]):
    """Every member has a whole local runtime, so it keeps to the same rules as a lone episode.

    A member's place in `members` and in `worlds` is its *slot*.

    Args:
        make_member: Makes a member from a fresh copy of the procedure, and its world.
        threads: That step the physics. None is one per core.
    """

    def __init__(
        self,
        procedure: Procedure,
        robot: str | None,
        count: int,
        make_member: Callable[[Procedure, World], MemberT],
        threads: int | None,
    ) -> None:
        self.worlds = make_worlds(partial(procedure.make_world, robot), count, threads)
        self.members = [
            make_member(load_procedure(procedure), world) for world in self.worlds.members
        ]

    def tick(
        self, slots: Iterable[int], stepped: Arrivals | None = None
    ) -> dict[int, DivergenceError]:
        """Take the members in `slots` through one tick, and return those that diverged.

        Args:
            stepped: For those among them whose world has taken this step already.
        """
        arrivals = dict(stepped or {})
        commands = {slot: self.members[slot].runtime.act() for slot in slots}
        if due := {slot: command for slot, command in commands.items() if slot not in arrivals}:
            arrivals.update(zip(due, self.worlds.step_each(due), strict=True))
        diverged = {}
        for slot, arrival in arrivals.items():
            if isinstance(arrival, DivergenceError):
                diverged[slot] = arrival
            else:
                self.members[slot].runtime.receive(arrival)
        return diverged

    def close(self) -> None:
        self.worlds.close()
