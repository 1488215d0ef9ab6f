"""Do the publishers agree? Sorts joint states by who sent them, and picks whom to believe."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import nan
from typing import NamedTuple

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.spec import Array
from skill_nodes.recording.importing.bags.clocks import Clock, StampedMessages, StreamBuilder
from skill_nodes.recording.importing.bags.topics import Heard
from skill_nodes.recording.importing.mapping import ANGLES, TopicMapping
from skill_nodes.recording.importing.sense.glitches import flickers, zigzags
from skill_nodes.recording.importing.series import MAX_BLEND, Mask, Series, wrapped

MAX_PUBLISHERS = 64
_AGREEMENT = 0.02
"""Two readings of an arm's joint that are this close, in rad, say the same."""
_RELAY_LAG = 0.1
"""How far one publisher may be behind another that it repeats, in s."""


class _Form(NamedTuple):
    """What tells publishers apart, since a ROS 2 bag does not name them."""

    topic: str
    sender: str
    joints: tuple[str, ...]
    fields: str
    frame: str

    def __str__(self) -> str:
        sender = f" from {self.sender}" if self.sender else ""
        return f"{self.topic}{sender} ({len(self.joints)} joints, {self.fields})"


class _Publisher(NamedTuple):
    """`stream` has the position and then the velocity of each of `joints`."""

    joints: list[str]
    stream: StampedMessages


class JointStates:
    """Collects the JointState messages of one bag.

    Attributes:
        notes: What was left out.
    """

    def __init__(self, mapping: TopicMapping) -> None:
        self.notes: list[str] = []
        self._mapping, self._hardware = mapping, mapping.hardware
        self._wanted = (*self._hardware.arm.joints, *self._hardware.finger_joints)
        self._samples: dict[_Form, StreamBuilder] = defaultdict(StreamBuilder)
        self._named: set[str] = set()
        self._publishers: list[_Publisher] = []

    def take(self, heard: Heard) -> None:
        state = heard.message
        self._named.update(state.name)
        places = [state.name.index(name) for name in self._wanted if name in state.name]
        if not places:
            return
        fields = [f for f in ("position", "velocity", "effort") if len(getattr(state, f))]
        names, frame = tuple(sorted(state.name)), state.header.frame_id
        samples = self._samples[_Form(heard.topic, heard.sender, names, ", ".join(fields), frame)]
        if len(self._samples) > MAX_PUBLISHERS:
            raise InputError(f"its messages have over {MAX_PUBLISHERS} forms; record one driver")
        values = [
            value
            for column in (state.position, state.velocity)
            for value in (column[places] if len(column) == len(names) else [nan] * len(places))
        ]
        samples.add(heard.time, values, heard.stamp(state))

    def clock(self, others: Sequence[StampedMessages]) -> Clock:
        """Once all are taken, the clock of these and the `others`."""
        self._require_joints()
        self._publishers = [found for form in sorted(self._samples) for found in self._sent(form)]
        chosen = [p for n, p in enumerate(self._publishers, 1) if n in self._mapping.publishers]

        def rank(publisher: _Publisher) -> tuple[bool, ...]:
            moves = bool(np.ptp(publisher.stream.positions, axis=0).any())
            has_arm = publisher.joints[0] in self._hardware.arm.joints
            return has_arm, any(publisher is other for other in chosen), moves

        arm = max(self._publishers, key=lambda p: (*rank(p), len(p.stream.recorded)))
        return Clock(arm.stream, others, self._mapping.clock)

    def joints(self, clock: Clock) -> dict[str, Series]:
        reports: dict[str, dict[int, Series]] = defaultdict(dict)
        for number, (joints, stream) in enumerate(self._publishers, 1):
            times, values = clock.readings(stream)
            for column, name in enumerate(joints):
                reports[name][number] = Series(times, values[:, column :: len(joints)])
        believed = {name: self._believed(name, said) for name, said in reports.items()}
        self.notes = list(dict.fromkeys(self.notes))
        return believed

    def _require_joints(self) -> None:
        binary = self._mapping.gripper.mode == "binary"
        needed = self._hardware.arm.joints if binary else self._wanted
        if absent := [name for name in needed if name not in self._named]:
            fix = "set `arm: {joints: [...]}` to the arm's, from its base"
            if absent[0] not in self._hardware.arm.joints:
                fix = (
                    "set `gripper: {joints: [...]}`; or `gripper: {mode: binary, topic: TOPIC}` "
                    "for one that is only open or shut; or `gripper: {mode: none}`"
                )
            raise InputError(
                f"its joint states lack {', '.join(absent)}; they name "
                f"{', '.join(sorted(self._named)) or 'no joint'}; {fix}"
            )

    def _sent(self, form: _Form) -> Iterator[_Publisher]:
        """Two publishers of one form show in readings that flicker between two courses."""
        joints = [name for name in self._wanted if name in form.joints]
        stream = self._samples[form].stream(str(form), len(joints))
        angles = stream.positions[:, [name in self._hardware.arm.joints for name in joints]]
        if angles.size:
            angles = angles * _rough_unit(angles)
        if not (angles.size and flickers(angles, _AGREEMENT)):
            yield _Publisher(joints, stream)
            return
        second = _second_course(angles)
        for kept in sorted((second, ~second), key=lambda kept: angles[kept].mean()):
            start = ", ".join(f"{value:.3g}" for value in stream.positions[kept][0])
            yield _Publisher(joints, stream.part(f"{form} that starts at [{start}]", kept))

    def _believed(self, name: str, reports: dict[int, Series]) -> Series:
        if len(reports) == 1:
            return next(iter(reports.values()))
        chosen = {n: series for n, series in reports.items() if n in self._mapping.publishers}
        reports = chosen or reports
        first, *rest = sorted(reports, key=lambda n: _worth(reports[n]), reverse=True)
        best = reports[first]
        for number in rest:
            other = reports[number]
            both = best.covers(other.times, MAX_BLEND)
            if not self._disagree(name, best, other.where(both)):
                times, values = (
                    np.concatenate(part) for part in zip(best, other.where(~both), strict=True)
                )
                best = Series(np.sort(times), values[np.argsort(times)])
            elif self._is_stand_in(number, first):
                source = self._publishers[number - 1].stream.name
                self.notes.append(f"left out {source}, which never moves and contradicts another")
            else:
                listed = (f"{n} is {self._publishers[n - 1].stream.name}" for n in reports)
                raise InputError(
                    f"{name} has publishers that disagree: {'; '.join(listed)}; name the "
                    f"driver, as in `publishers: {[*self._mapping.publishers, first]}`"
                )
        return best

    def _disagree(self, name: str, best: Series, other: Series) -> bool:
        theirs = other.values[:, 0]
        if not np.isfinite(theirs).any():
            return False
        lags = np.linspace(-_RELAY_LAG, _RELAY_LAG, 9)
        apart = np.array([best.linear(other.times + lag)[:, 0] - theirs for lag in lags])
        if (gripper := self._hardware.gripper) and name in gripper.joints:
            allowed = 0.1 * max(abs(gripper.closed - gripper.open), np.nanmax(np.abs(theirs)))
        else:
            apart, allowed = wrapped(apart * _rough_unit(theirs[:, None])), _AGREEMENT
        return bool((np.abs(apart).min(axis=0) > allowed).mean() > 0.1)

    def _is_stand_in(self, number: int, driver: int) -> bool:
        """A joint_state_publisher repeats its defaults, which are zero where a joint allows it."""
        joints, stream = self._publishers[number - 1]
        others, real = self._publishers[driver - 1]
        ours = stream.positions[:, [name in others for name in joints]]
        moves = np.ptp(real.positions, axis=0).any()
        return not np.ptp(ours, axis=0).any() and bool(moves or not ours.any())


def _worth(series: Series) -> tuple[bool, bool, bool, int]:
    positions, velocities = np.nan_to_num(series.values).T
    return bool(np.ptp(positions)), positions.any().item(), velocities.any().item(), len(positions)


def _rough_unit(angles: Array) -> float:
    """Enough to compare readings by. Their unit is settled later."""
    largest = np.percentile(np.abs(np.nan_to_num(angles)), 95, axis=0)
    return ANGLES["deg"] if np.median(largest) > 2 * np.pi else 1.0


def _second_course(angles: Array) -> Mask:
    """Gives each reading to the one of two courses that it is nearer to."""
    seed = int(np.argmax(zigzags(angles) > _AGREEMENT))
    ends, second = angles[seed : seed + 2].copy(), np.zeros(len(angles), bool)
    for index, reading in enumerate(angles):
        nearer = int(np.abs(wrapped(ends - reading)).sum(axis=1).argmin())
        ends[nearer], second[index] = reading, nearer
    second[seed : seed + 2] = False, True
    return second
