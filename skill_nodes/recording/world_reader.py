"""The world that a bag holds for a run."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from skill_nodes.options.spec import Array, Command, Observation, Stamps, WorldSpec
from skill_nodes.recording.reader import BagReader
from skill_nodes.recording.storage.records import Channel
from skill_nodes.recording.world_topics import Codec, WorldTopics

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


class WorldReader:
    """Goes through the world of `bag` once, so runs must be asked for in the order of time."""

    def __init__(self, bag: Path, spec: WorldSpec) -> None:
        self._bag, self._spec, self._topics = bag, spec, WorldTopics(spec)
        self._observed = [codec for codec in self._topics.observations if codec.parts]
        self._upcoming = self._in_order()
        self._time, self._logged = -1, _Logged()

    def read(
        self, episode: int, ticks: Sequence[int], times: Sequence[int]
    ) -> RecordedWorld | None:
        """For the steps at `ticks`, logged at `times`. None if anything of it is lost."""
        period = self._topics.period
        steps = dict(zip(ticks, times, strict=True))
        wanted = dict(sorted(({k + 1: time + period for k, time in steps.items()} | steps).items()))
        rows: list[_Logged] = []
        stamps: list[Stamps] = []
        commands: list[Command] = []
        lags = []
        for tick, time in wanted.items():
            logged = self._at(time)
            marks = (each["tick"].tolist() for each in _decoded(self._topics.tick, logged))
            mark = next((mark for mark in marks if mark[:2] == [episode, tick]), None)
            stated = [each["stamps"].tolist() for each in _decoded(self._topics.stamps, logged)]
            if mark is None or mark[2] != len(stated):
                return None
            if tick - 1 in steps and mark[3] != len(commands[-1]):
                return None
            if tick in steps:
                commands.append(self._command(logged))
            lag, *seconds = stated[0] if stated else [0.0]
            named = zip(self._spec.types, seconds, strict=False)
            stamps.append({name: stamp for name, stamp in named if not math.isnan(stamp)})
            lags.append(lag)
            rows.append(logged)
        if (observations := self._observations(rows)) is None:
            return None
        ticked = np.array(list(wanted), np.int64)
        return RecordedWorld(self._spec, ticked, observations, stamps, np.array(lags), commands)

    def _command(self, logged: _Logged) -> Command:
        decoded = (_decoded(codec, logged) for codec in self._topics.commands.values())
        return {group: values for each in decoded for one in each for group, values in one.items()}

    def _observations(self, rows: Sequence[_Logged]) -> dict[str, NDArray[Any]] | None:
        columns = {}
        for codec in self._observed:
            readings = [_decoded(codec, logged) for logged in rows]
            if any(readings):
                if any(len(each) != 1 for each in readings):
                    return None
                for name in codec.arrays:
                    columns[name] = np.array([reading[name] for (reading,) in readings])
                    columns[name].setflags(write=False)
        return {name: columns[name] for name in self._spec.types if name in columns}

    def _at(self, time: int) -> _Logged:
        while self._time < time and (following := next(self._upcoming, None)):
            self._time, self._logged = following
        return self._logged if self._time == time else {}

    def _in_order(self) -> Iterator[tuple[int, _Logged]]:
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
        for message in BagReader(self._bag).messages(wanted.__contains__):
            open_times.setdefault(message.time, {}).setdefault(message.topic, []).append(
                message.data
            )
            if len(open_times) > _DISORDER:
                yield (time := min(open_times)), open_times.pop(time)
        yield from sorted(open_times.items())


def _name(codec: Codec) -> str:
    return f"/{codec.topic.name}"


def _decoded(codec: Codec, logged: _Logged) -> list[dict[str, NDArray[Any]]]:
    return [codec.decode(data) for data in logged.get(_name(codec), ())]
