"""Lays the ticks of a world on a bag's time axis, and encodes them."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skill_nodes.options.spec import Array, WorldSpec
from skill_nodes.recording.mcap_writer import Times
from skill_nodes.recording.messages import Topic
from skill_nodes.recording.stencil import Stencil
from skill_nodes.recording.stretch import Stretch
from skill_nodes.recording.world_topics import Codec, WorldTopics
from skill_nodes.recording.writer import Batch


class WorldEncoder:
    """Time passes a period per tick and never goes back. It starts at one period, as 0 is unset.

    Attributes:
        origin: The time of tick 0, for the ticks since `begin`, in ns.
        now: The time of the latest tick, in ns.
    """

    def __init__(self, world: WorldSpec) -> None:
        topics = self._topics = WorldTopics(world)
        self.period = topics.period
        self.origin = self.now = 0
        codecs = *topics.observations, *topics.commands.values(), topics.tick, topics.stamps
        self._stencils = {codec.topic: Stencil(codec) for codec in codecs}
        self._columns = {name: column for column, name in enumerate(world.types, start=1)}
        self._last_stamps: dict[Topic, int] = {}
        self._last_readings: dict[Topic, tuple[int, NDArray[Any]]] = {}
        self._begun = self._stamped = False

    def begin(self, tick: int, clock: int = 0) -> None:
        """Go on with `tick`, which does not follow the latest. Its time is `clock`, or later."""
        self.origin = max(self.now + self.period, clock) - tick * self.period
        self._last_readings.clear()
        self._begun = True

    def encode(self, stretch: Stretch, episodes: Collection[int]) -> list[Batch]:
        """The messages of the next ticks, which are those of `episodes`."""
        ticks = stretch.first + np.arange(stretch.length)
        times = self.origin + ticks * self.period
        driven, stamped = np.zeros((2, stretch.length), int)
        batches = []
        for group, (rows, values) in stretch.commands.items():
            # What led to the first tick happened before the recording.
            if (kept := rows >= self._begun).any():
                driven[rows[kept]] += 1
                codec = self._topics.commands[group]
                batches.append(self._batch(codec, times[rows[kept]] - self.period, values[kept]))
        batches += self._observations(stretch, times)
        if (table := stretch.stamps) is not None:
            stated = (table[:, 0] != 0) | ~np.isnan(table[:, 1:]).all(axis=1)
            if stated.any():
                stamped[stated] = 1
                batches.append(self._batch(self._topics.stamps, times[stated], table[stated]))
        self.now, self._begun, self._stamped = int(times[-1]), False, bool(stamped[-1])
        return batches + [self._ticks(episode, ticks, stamped, driven) for episode in episodes]

    def join(self, episode: int) -> Batch:
        """The message that makes the latest tick one of `episode` as well."""
        tick = (self.now - self.origin) // self.period
        return self._ticks(episode, *np.array([[tick], [self._stamped], [0]]))

    def _ticks(self, episode: int, ticks: Times, stamped: Times, driven: Times) -> Batch:
        rows = np.column_stack([ticks, ticks, stamped, driven]).astype(np.uint64)
        rows[:, 0] = episode
        return self._batch(self._topics.tick, self.origin + ticks * self.period, rows)

    def _observations(self, stretch: Stretch, times: Times) -> Iterator[Batch]:
        for codec in self._topics.observations:
            stamps, columns = times, [stretch.readings[name] for name in codec.arrays]
            if (name := self._topics.stamped_by(codec)) and stretch.stamps is not None:
                seconds = stretch.stamps[:, self._columns[name]]
                stamps = self._header_stamps(codec.topic, seconds, times)
            if not (name and self._topics.is_slow(codec)):
                yield Batch(codec.topic, times, self._stencils[codec.topic].fill(stamps, columns))
            elif rows := self._new_rows(codec.topic, columns[0], stamps):
                values = np.array([columns[0][row] for row in rows], codec.arrays[name][1])
                encoded = self._stencils[codec.topic].fill(stamps[rows], [values])
                yield Batch(codec.topic, times[rows], encoded)

    def _header_stamps(self, topic: Topic, seconds: Array, times: Times) -> Times:
        measured = self.origin + np.rint(np.nan_to_num(seconds) * 1e9).astype(np.int64)
        stamps = np.where(np.isnan(seconds), times, measured)
        # On a real arm an episode's first reading is older than its reset.
        stamps = np.maximum.accumulate(stamps.clip(min=self._last_stamps.get(topic, 1)))
        self._last_stamps[topic] = int(stamps[-1])
        return stamps

    def _new_rows(self, topic: Topic, readings: list[NDArray[Any]], stamps: Times) -> list[int]:
        rows, last = [], self._last_readings.get(topic)
        for row, (stamp, values) in enumerate(zip(stamps.tolist(), readings, strict=True)):
            if last is None or stamp != last[0] or not _same(values, last[1]):
                rows.append(row)
            last = self._last_readings[topic] = stamp, values
        return rows

    def _batch(self, codec: Codec, times: Times, values: NDArray[Any]) -> Batch:
        return Batch(codec.topic, times, self._stencils[codec.topic].fill(times, [values]))


def _same(one: NDArray[Any], other: NDArray[Any]) -> bool:
    return one is other or one.tobytes() == other.tobytes()
