"""Do the clocks agree? Puts a bag's messages on one clock. All times are in s.

Only the recorder's clock is common to all topics, but its times include the transport. Stamps have
no such jitter, but may be missing, coarse, or of a clock with another offset or pace.
"""

from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.options.spec import Array
from skill_nodes.recording.importing.mapping import ClockName
from skill_nodes.recording.importing.series import MAX_BLEND, Mask, Series, integral, wrapped

_PROMPT = 0.02
"""A delay that is too short to matter."""
_JITTER = 0.05
_LATE = 0.25
"""Up to this, a delay is taken for that of a sensor, whose stamps are right."""
_OTHER_CLOCK = 2.0
"""From this on, it is taken for the offset of another clock."""
_PACE_TOLERANCE = 0.03
_STILL = 0.02
"""Readings that stay this close, in m or rad, are the same at any time."""


class StreamBuilder:
    """Collects a stream of messages compactly. A missing `stamp` is NaN."""

    def __init__(self) -> None:
        self._recorded, self._stamps, self._values = array("d"), array("d"), array("d")

    def __len__(self) -> int:
        return len(self._recorded)

    def add(self, recorded: float, values: Iterable[float], stamp: float = np.nan) -> None:
        self._recorded.append(recorded)
        self._stamps.append(stamp)
        self._values.extend(values)

    def stream(self, name: str, positions: int) -> "StampedMessages":
        """The first `positions` values of each message are ones that change smoothly."""
        recorded = np.array(self._recorded)
        order = np.argsort(recorded, kind="stable")
        values = np.array(self._values).reshape(len(order), -1)[order]
        return StampedMessages(
            name, recorded[order], np.array(self._stamps)[order], values, positions
        )


class StampedMessages:
    """The messages of one publisher, in the order of recording. Useless stamps are NaN.

    Attributes:
        repeated: The messages that only tell an earlier reading again, under its old stamp.
    """

    def __init__(
        self, name: str, recorded: Array, stamps: Array, values: Array, positions: int
    ) -> None:
        self.name, self.recorded, self.values = name, recorded, values
        self._given = stamps
        self.positions = np.nan_to_num(values[:, :positions], posinf=0, neginf=0)
        same_stamp = np.diff(stamps, prepend=np.nan) == 0
        same_values = ~np.diff(self.positions, axis=0, prepend=np.nan).any(axis=1)
        known = stamps[np.isfinite(stamps)]
        coarse = (same_stamp & ~same_values).mean() > 0.1 or _in_whole_seconds(known)
        if coarse:
            stamps, same_stamp = np.full_like(stamps, np.nan), np.zeros_like(same_stamp)
        self.repeated: Mask = same_stamp & same_values
        self.stamps = np.where(same_stamp, np.nan, stamps)

    def part(self, name: str, kept: Mask) -> "StampedMessages":
        count = self.positions.shape[1]
        return StampedMessages(
            name, self.recorded[kept], self._given[kept], self.values[kept], count
        )


class Clock:
    """The time of a bag whose arm reports in the stream `arm`: positions, then velocities.

    Attributes:
        notes: What was left out or put right.
    """

    def __init__(
        self, arm: StampedMessages, others: Sequence[StampedMessages], trusted: ClockName | None
    ) -> None:
        self.notes: list[str] = []
        self._trusted = trusted
        self._warp: tuple[Array, Array] | None = None
        pace = _pace(arm.recorded, arm.stamps)
        if pace != 1 and (trusted or _right_clock(arm, pace)) == "stamps":
            self._warp = _warp(arm, pace)
            self.notes.append(f"its stamps run at {pace:.2g} of the recorder's pace, and were used")
        own, delays = self._delay(arm), [self._delay(stream) for stream in others]
        if trusted == "stamps" or np.isnan(own):
            delays.append(0.0)
        # The promptest sensor on the arm's clock. One that is ahead of the recorder is on another.
        near = [delay for delay in delays if delay > -_PROMPT]
        if own < -_PROMPT or own > _OTHER_CLOCK:
            near = [delay for delay in delays if abs(own - delay) < _LATE]
        self._offset = float(np.nanmin([own, *near]))

    def of(self, recorded: Array) -> Array:
        """The time at which messages were recorded."""
        return recorded if self._warp is None else np.asarray(np.interp(recorded, *self._warp))

    def events(self, samples: StreamBuilder) -> Series | None:
        """Commands and marks, which count from when they were recorded."""
        if not samples:
            return None
        stream = samples.stream("", 0)
        return Series(self.of(stream.recorded), stream.values)

    def readings(self, stream: StampedMessages) -> Series:
        """A sensor's values, at the times when they were measured."""
        if count := int(stream.repeated.sum()):
            self.notes.append(f"left out {count} values of {stream.name}: a stamp does not advance")
        fresh = ~stream.repeated
        recorded, stamps = self.of(stream.recorded[fresh]), stream.stamps[fresh]
        times = _spread(recorded)
        if np.isfinite(stamps).any() and _pace(recorded, stamps) == 1:
            stamped, positions = _without_jitter(recorded, stamps), stream.positions[fresh]
            if _roughness(stamped, positions) <= 2 * _roughness(times, positions):
                times = stamped
            times = times - self._lateness(stream)
        order = np.argsort(times, kind="stable")
        return Series(times[order], stream.values[fresh][order])

    def _delay(self, stream: StampedMessages) -> float:
        """From stamp to recording, with the offset between the two clocks; NaN without stamps."""
        delays = (self.of(stream.recorded) - stream.stamps)[np.isfinite(stream.stamps)]
        return float(np.median(delays)) if len(delays) else np.nan

    def _lateness(self, stream: StampedMessages) -> float:
        """By how much its messages come later than those of the promptest sensor."""
        delay = self._delay(stream)
        late = delay - self._offset
        if self._trusted == "recorder" or abs(delay) < _PROMPT or not _PROMPT < late < _OTHER_CLOCK:
            return 0.0
        if late <= _LATE or self._trusted == "stamps":
            return late
        if np.ptp(np.percentile(stream.positions, (2, 98), axis=0), axis=0).max() < _STILL:
            return 0.0
        raise InputError(
            f"{stream.name} was recorded {late:.2f} s after its stamps; set `clock: stamps` if its "
            "messages come that late, or `clock: recorder` if its clock is behind"
        )


def _in_whole_seconds(stamps: Array) -> bool:
    steps = np.diff(stamps)
    return bool(np.abs(steps - np.round(steps)).max(initial=0) < 1e-6)


def _pace(recorded: Array, stamps: Array) -> float:
    """Seconds of the stamps per second of the recorder. Exactly 1 if that is not disproved."""
    known = np.isfinite(stamps)
    recorded, stamps = recorded[known], stamps[known]
    if len(stamps) < 4:
        return 1.0
    apart = int(np.clip(2 / max(np.median(np.diff(recorded)), 1e-3), 1, len(stamps) // 3))
    ours, theirs = recorded[apart:] - recorded[:-apart], stamps[apart:] - stamps[:-apart]
    pace = float(np.median(theirs / np.maximum(ours, 1e-9)))
    low, middle, high = np.percentile(theirs - ours, (20, 50, 80))
    differs = abs(middle) > _PROMPT and low * high > 0 and abs(pace - 1) > _PACE_TOLERANCE
    return pace if differs and pace > 0 else 1.0


def _right_clock(arm: StampedMessages, pace: float) -> ClockName:
    """That by which the reported velocities add up to the motion."""
    count = arm.positions.shape[1]
    moved = wrapped(np.diff(arm.positions, axis=0))
    told = np.diff(integral(arm.recorded, np.nan_to_num(arm.values[:, count:])), axis=0)
    running = np.diff(arm.recorded) * pace < MAX_BLEND
    along = np.sign(told[running])
    if (total := np.sum(along * told[running])) > _STILL:
        found = np.sum(along * moved[running]) / total
        if abs(found - pace) < abs(pace - 1) / 3:
            return "stamps"
        if abs(found - 1) < abs(pace - 1) / 3:
            return "recorder"
    raise InputError(
        f"the stamps of {arm.name} run at {pace:.2g} of the recorder's pace; set `clock: stamps` "
        "if they are a simulation's time, or `clock: recorder` if they are wrong"
    )


def _warp(arm: StampedMessages, pace: float) -> tuple[Array, Array]:
    """Times of the recorder, and the same times by the arm's stamps."""
    known = np.isfinite(arm.stamps)
    recorded, steps = arm.recorded[known], np.diff(arm.stamps[known])
    # A simulation's clock starts again when it is reset.
    stamps = np.cumsum([recorded[0], *np.where(steps > 0, steps, pace * np.diff(recorded))])
    blocks = np.unique(stamps // 0.2, return_index=True)[1]
    sizes = np.diff(blocks, append=len(stamps))
    ours, theirs = (np.add.reduceat(times, blocks) / sizes for times in (recorded, stamps))
    far = 1e6
    return (
        np.array([ours[0] - far, *ours, ours[-1] + far]),
        np.array([theirs[0] - pace * far, *theirs, theirs[-1] + pace * far]),
    )


def _without_jitter(recorded: Array, stamps: Array) -> Array:
    """The stamps on the recorder's clock, in parts between the moments when theirs was set."""
    known = np.flatnonzero(np.isfinite(stamps))
    steps = np.diff(stamps[known])
    cuts = known[1:][(steps < -_LATE) | (steps > np.diff(recorded[known]) + 1)]
    return np.concatenate(list(map(_moved, np.split(recorded, cuts), np.split(stamps, cuts))))


def _moved(recorded: Array, stamps: Array) -> Array:
    """The stamps, moved onto the recorder's clock by their usual delay wherever the two agree."""
    known = np.isfinite(stamps)
    delays = (recorded - stamps)[known]
    blocks = np.unique(recorded[known] // 2, return_index=True)[1][1:]
    local = np.array([np.median(block) for block in np.split(delays, blocks)])
    usual, longest = np.median(delays), 1.0
    if np.abs(local - usual).max() > _JITTER:  # Their clock drifts.
        middles = [np.median(block) for block in np.split(recorded[known], blocks)]
        usual, longest = np.interp(recorded, middles, local), _JITTER
    late = recorded - (stamps + usual)
    return np.where((-min(longest, _LATE) < late) & (late < longest), stamps + usual, recorded)


def _spread(recorded: Array) -> Array:
    """Messages that were recorded in bunches, moved back to the even rate at which they left."""
    intervals = np.diff(recorded)
    intervals = intervals[intervals < MAX_BLEND]
    if len(intervals) < 10 or (intervals < intervals.mean() / 4).mean() < 0.3:
        return recorded
    # A little under the period, so that lost messages cannot add up to a drift.
    even = 0.97 * intervals.mean() * np.arange(len(recorded))
    return np.asarray(np.minimum.accumulate((recorded - even)[::-1])[::-1] + even)


def _roughness(times: Array, positions: Array) -> float:
    """How far readings lie off the line between their neighbours, if taken at these times."""
    if len(times) < 10:
        return 0.0
    order = np.argsort(times, kind="stable")
    times, positions = times[order], positions[order]
    share = (times[1:-1] - times[:-2]) / np.maximum(times[2:] - times[:-2], 1e-9)
    off = positions[1:-1] - positions[:-2] - share[:, None] * (positions[2:] - positions[:-2])
    sizes = np.abs(off).max(axis=1)
    return float(np.minimum(sizes, np.percentile(sizes, 90)).mean()) + 1e-5
