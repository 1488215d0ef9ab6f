"""Who may drive which actuator group. This is the bridge's rule book, free of ROS."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from skill_nodes.options.outcome import Outcome
from skill_nodes.options.spec import Array, Command, Layout, WorldSpec

MAX_COMMAND_AGE = 0.07
"""In real time a command is obeyed until the observation that it answers is this old, in s."""
_YIELD_AFTER = 1.0
"""An owner that has been silent this long gives way to a new claim, in s."""
LENDERS_PATIENCE = 1.0
"""While groups are lent, their holder and the bridge may be silent for only this long, in s."""
_REMEMBERED_ENDINGS = 1000
_UNKNOWN = Outcome.interruption("the bridge does not know this goal; it has restarted")


@dataclass
class Lease:
    """One goal's hold on some groups.

    Attributes:
        heard: When its holder last spoke, in monotonic s.
        episode: The ID under which its ticks are recorded; 0 for none.
        action: Another program's, to which its holder sends a goal. Its groups are lent to that.
        answered: The newest tick for which it has sent a command.
        answered_by_tick: What `answered` was when the world last moved.
        obeyed: Whether its command drove that tick.
        lost_ticks: On how many ticks it had no fresh command.
        trip: Why its goal must fail. Its commands are no longer obeyed.
    """

    id: int
    holder: str
    groups: tuple[str, ...]
    supervisor: int = 0
    paced: bool = True
    heard: float = 0.0
    episode: int = 0
    action: str = ""
    answered: int = -1
    command: Command = field(default_factory=dict)
    answered_by_tick: int = -1
    obeyed: bool = False
    lost_ticks: int = 0
    trip: Outcome | None = None


class Ownership:
    """Grants each group to one lease at a time. A lease that has ended never comes back.

    Args:
        on_end: Told of every lease that is refused, released or revoked, and of how its goal must
            end: as a failure if the world broke, otherwise preempted.
    """

    def __init__(self, world: WorldSpec, on_end: Callable[[Lease, Outcome], None]) -> None:
        self.leases: dict[int, Lease] = {}
        self._world = world
        self._on_end = on_end
        self._endings: dict[int, Outcome] = {}
        self._formats: dict[int, tuple[Layout, Array, Array]] = {}
        self._observed: deque[tuple[int, float]] = deque(maxlen=64)

    def claim(self, lease: Lease) -> None:
        if lease.id in self.leases or lease.id in self._endings:
            return
        for other in list(self.leases.values()):
            contested = set(other.groups) & set(lease.groups)
            silent = lease.heard - other.heard > _YIELD_AFTER
            # A holder runs one goal at a time, so its older lease is from before a restart.
            if other.holder == lease.holder or (contested and silent):
                self.revoke(other.id, f"{lease.holder} took over")
        refusal = self._objection(lease)
        self.leases[lease.id] = lease
        if refusal:
            self.revoke(lease.id, refusal)
            return
        specs = {group: self._world.groups[group] for group in lease.groups if not lease.action}
        self._formats[lease.id] = (
            Layout({group: len(spec.names) for group, spec in specs.items()}),
            np.array([bound for spec in specs.values() for bound in spec.low]),
            np.array([bound for spec in specs.values() for bound in spec.high]),
        )

    def drive(self, lease: Lease, tick: int, values: Sequence[float]) -> bool:
        """Take a command. Returns False for one that is repeated, out of order or malformed."""
        if not lease.answered < tick <= self._observed[-1][0]:
            return False
        layout, low, high = self._formats[lease.id]
        if len(values) != len(low) or not abs(sum(values)) < np.inf:
            self.revoke(lease.id, "its command had the wrong length, or NaN or infinity in it")
            return False
        lease.answered = tick
        if lease.trip is None:
            lease.command = layout.split(np.minimum(np.maximum(values, low), high))
        return True

    def trip(self, outcome: Outcome) -> None:
        """Stop obeying the arm's owner. It keeps its lease, so that it fails as a skill does."""
        for lease in self.leases.values():
            if "arm" in lease.groups and lease.trip is None:
                lease.trip, lease.command = outcome, {}

    def revoke(self, lease_id: int, reason: str) -> None:
        self.end(lease_id, Outcome.interruption(reason))

    def end(self, lease_id: int, reason: Outcome) -> None:
        """End a lease and those it supervises, even one whose claim has yet to arrive."""
        reason = self._endings.setdefault(lease_id, reason)
        if len(self._endings) > _REMEMBERED_ENDINGS:
            del self._endings[next(iter(self._endings))]
        lease = self.leases.pop(lease_id, None)
        if lease is not None:
            self._formats.pop(lease_id, None)
            self._on_end(lease, reason)
            for other in list(self.leases.values()):
                if other.supervisor == lease_id:
                    self.revoke(other.id, "its sequencer stopped")

    def end_all(self, reason: Outcome) -> None:
        # Newest first, so that skills hear this reason and not that their sequencer stopped.
        for lease_id in reversed(list(self.leases)):
            self.end(lease_id, reason)

    def restarted(self, holder: str) -> None:
        """A holder greets the bridge when it starts. Any lease of its is then a dead process's."""
        for lease in list(self.leases.values()):
            if lease.holder == holder:
                self.revoke(lease.id, f"{holder} has restarted")

    def expire(self, now: float, patience: float, listened: float = math.inf) -> None:
        """A bridge that was frozen itself has `listened` for only so many s since."""
        for lease in list(self.leases.values()):
            limit = min(patience, LENDERS_PATIENCE) if lease.action and lease.groups else patience
            if min(now - lease.heard, listened) > limit:
                self.revoke(lease.id, f"{lease.holder} was silent for {limit:g} s")

    def why_ended(self, lease_id: int) -> Outcome:
        return self._endings.get(lease_id, _UNKNOWN)

    def observed(self, tick: int, now: float) -> None:
        """Note that the observation of `tick` goes out `now`."""
        if tick == 0:
            self._observed.clear()
        self._observed.append((tick, now))

    def moved(self, obeyed: Sequence[Lease]) -> None:
        """Note that the world has moved by a tick, under the commands of `obeyed`."""
        driving = {lease.id for lease in obeyed}
        for lease in self.leases.values():
            lease.answered_by_tick, lease.obeyed = lease.answered, lease.id in driving
            lease.lost_ticks += not lease.obeyed

    def all_answered(self) -> bool:
        """Whether a lockstep world may move on."""
        tick = self._observed[-1][0]
        answers = [lease.answered == tick for lease in self.leases.values() if lease.paced]
        return bool(answers) and all(answers)

    def fresh(self, now: float, period: float) -> list[Lease]:
        """The leases whose commands a real-time world with ticks of `period` s obeys `now`."""
        max_age = max(MAX_COMMAND_AGE, 1.5 * period)
        recent = {tick for tick, time in self._observed if now - time <= max_age}
        return [lease for lease in self.leases.values() if lease.answered in recent]

    def _objection(self, lease: Lease) -> str | None:
        if lease.supervisor and lease.supervisor not in self.leases:
            return "its sequencer stopped"
        for group in lease.groups:
            if group not in self._world.groups:
                return f"there is no actuator group {group!r}"
            for other in self.leases.values():
                if group in other.groups:
                    return f"{group} is owned by {other.holder}"
        return None
