"""The world that a bag holds for a run."""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skill_nodes.options.spec import Array, Command, Observation, Stamps, WorldSpec
from skill_nodes.recording.columns import GrowingColumn
from skill_nodes.recording.messages import Topic
from skill_nodes.recording.reader import BagReader
from skill_nodes.recording.stencil import Stencil
from skill_nodes.recording.storage.records import Channel
from skill_nodes.recording.world_topics import Codec, WorldTopics
from skill_nodes.robots.images import IMAGE

_Logged: TypeAlias = dict[str, list[bytes]]
"""The messages of one log time, by topic."""
_DISORDER = 32
"""By how many ticks a message may be out of order, as when a copy was compressed in threads."""


@dataclass(frozen=True)
class RecordedWorld:
    """The world at each step of a run and after it, a row per tick.

    Attributes:
        ticks: Rising. There is one more than there are steps, unless late steps were left out.
        observations: By name. One whose topic the bag lacks is absent.
        stamps: As `Episode.stamps` was at each tick, and `lags` as `Episode.lag`.
        commands: What the world executed at each step, of all the groups that were driven.
    """

    spec: WorldSpec
    ticks: NDArray[np.int64]
    observations: dict[str, NDArray[Any]]
    stamps: list[Stamps]
    lags: Array
    commands: list[Command]

    def observation(self, row: int) -> Observation:
        return {name: values[row] for name, values in self.observations.items()}


class _Film:
    """The images of one observation, a row per tick. No message is kept once it is decoded."""

    def __init__(self, codec: Codec, world: WorldSpec) -> None:
        (self.name,) = codec.arrays
        self.frames, self.length = GrowingColumn(world.types[self.name]), 0
        self._codec = codec
        self._message: bytes | None = None
        self._repeats: list[bool] = []

    def add(self, messages: Sequence[bytes]) -> None:
        """Those of the next tick."""
        if len(messages) == 1:
            self._repeats.append(messages[0] is self._message)
            if not self._repeats[-1]:
                self._message, self._frame = messages[0], self._codec.decode(messages[0])[self.name]
            self.frames.append(self._frame)
            self.length += 1

    def is_whole(self, stamps: Sequence[Stamps], seconds: Sequence[float]) -> bool:
        """Or wholly absent. A frame that was taken at its tick cannot be an earlier message."""
        ticks = zip(self._repeats, stamps, seconds, strict=False)
        lost = any(repeats and each.get(self.name, now) >= now for repeats, each, now in ticks)
        return self.length in (0, len(stamps)) and not lost


class WorldReader:
    """Goes through the world of `bag` once, so runs must be asked for in the order of time."""

    def __init__(self, bag: Path, spec: WorldSpec) -> None:
        self._bag, self._spec, self._topics = bag, spec, WorldTopics(spec)
        self._observed = [codec for codec in self._topics.observations if codec.parts]
        self._stencils: dict[Topic, Stencil] = {}
        self._upcoming = self._in_order()
        self._time, self._logged = -1, _Logged()

    def read(
        self, episode: int, ticks: Sequence[int], times: Sequence[int]
    ) -> RecordedWorld | None:
        """For the steps at `ticks`, logged at `times`. None if anything of it is lost."""
        period = self._topics.period
        steps = dict(zip(ticks, times, strict=True))
        wanted = dict(sorted(({k + 1: time + period for k, time in steps.items()} | steps).items()))
        films = {_name(c): _Film(c, self._spec) for c in self._observed if c.topic.type == IMAGE}
        rows = []
        for logged in map(self._at, wanted.values()):
            for topic, film in films.items():
                film.add(logged.get(topic, []))
            rows.append(
                {t: each for t, each in logged.items() if t not in films} if films else logged
            )
        marks = self._decoded(self._topics.tick, rows)
        stated = self._decoded(self._topics.stamps, rows)
        driven = {group: self._decoded(c, rows) for group, c in self._topics.commands.items()}
        stamps: list[Stamps] = []
        commands: list[Command] = []
        lags = []
        for row, tick in enumerate(wanted):
            listed = (each.tolist() for each in marks[row])
            mark = next((mark for mark in listed if mark[:2] == [episode, tick]), None)
            if mark is None or mark[2] != len(stated[row]):
                return None
            if tick - 1 in steps and mark[3] != len(commands[-1]):
                return None
            if tick in steps:
                commands.append({name: one for name, each in driven.items() for one in each[row]})
            lag, *measured = stated[row][0].tolist() if stated[row] else [0.0]
            named = zip(self._spec.types, measured, strict=False)
            stamps.append({name: stamp for name, stamp in named if not math.isnan(stamp)})
            lags.append(lag)
        seconds = [tick / self._spec.rate for tick in wanted]
        if not all(film.is_whole(stamps, seconds) for film in films.values()):
            return None
        images = {film.name: film.frames.finish() for film in films.values() if film.length}
        if (observations := self._observations(rows, images)) is None:
            return None
        ticked = np.array(list(wanted), np.int64)
        return RecordedWorld(self._spec, ticked, observations, stamps, np.array(lags), commands)

    def close(self) -> None:
        """Or its file and a chunk of messages would stay until the garbage collector came by."""
        self._upcoming.close()

    def _decoded(self, codec: Codec, rows: Sequence[_Logged]) -> list[list[NDArray[Any]]]:
        """For each row, the one array of each message that it has of `codec`."""
        found = _messages(codec, rows)
        if not any(found):
            return [[] for _ in rows]
        (column,) = self._stencil(codec).read(list(chain(*found))).values()
        values = iter(column)
        return [[next(values) for _ in each] for each in found]

    def _observations(
        self, rows: Sequence[_Logged], images: Observation
    ) -> dict[str, NDArray[Any]] | None:
        columns = dict(images)
        for codec in self._observed:
            if any(found := _messages(codec, rows)):
                if any(len(each) != 1 for each in found):
                    return None
                columns |= self._stencil(codec).read([message for (message,) in found])
        for column in columns.values():
            column.setflags(write=False)
        return {name: columns[name] for name in self._spec.types if name in columns}

    def _stencil(self, codec: Codec) -> Stencil:
        if codec.topic not in self._stencils:
            self._stencils[codec.topic] = Stencil(codec)
        return self._stencils[codec.topic]

    def _at(self, time: int) -> _Logged:
        while self._time < time and (following := next(self._upcoming, None)):
            self._time, self._logged = following
        return self._logged if self._time == time else {}

    def _in_order(self) -> Generator[tuple[int, _Logged], None, None]:
        """A slow sensor holds its reading until its next, but not across ticks that are lost."""
        slow = [_name(codec) for codec in self._observed if self._topics.is_slow(codec)]
        last_time, last = -1, _Logged()
        for time, logged in self._gathered():
            if time == last_time + self._topics.period:
                for topic in slow:
                    if topic in last:
                        logged.setdefault(topic, last[topic])
            if time > last_time:
                yield time, logged
                last_time, last = time, logged

    def _gathered(self) -> Iterator[tuple[int, _Logged]]:
        topics = self._topics
        codecs = *self._observed, *topics.commands.values(), topics.tick, topics.stamps
        wanted = {Channel(_name(codec), codec.topic.type) for codec in codecs}
        open_times: dict[int, _Logged] = {}
        for topic, _, time, data, _ in BagReader(self._bag).messages(wanted.__contains__):
            if time not in open_times:
                if len(open_times) > _DISORDER:
                    yield (oldest := min(open_times)), open_times.pop(oldest)
                open_times[time] = {}
            open_times[time].setdefault(topic, []).append(data)
        yield from sorted(open_times.items())


def _name(codec: Codec) -> str:
    return f"/{codec.topic.name}"


def _messages(codec: Codec, rows: Sequence[_Logged]) -> list[list[bytes]]:
    name = _name(codec)
    return [logged.get(name, []) for logged in rows]
