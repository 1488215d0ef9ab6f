"""Puts the ticks, steps and results that reach the recorder on one time axis."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from skill_nodes.nodes.protocol.recording import RECORDING_QOS, SEQUENCER
from skill_nodes.nodes.protocol.ticks import TickUnpacker
from skill_nodes.options.spec import WorldSpec
from skill_nodes.recording import messages
from skill_nodes.recording.messages import Topic
from skill_nodes.recording.recording import Preamble, Recording
from skill_nodes.recording.stretch import Moment, Stretch

_PATIENCE = 4.0
"""How long a step waits for its ticks, in s. DDS may take 3 to send a lost message again."""


@dataclass(slots=True)
class _Tenure:
    """Ticks from `first` to `last` that one holder spent in an episode. Tick 0 is at `origin`."""

    episode: int
    origin: int
    first: int
    last: int


class _Waiting(NamedTuple):
    topic: Topic
    data: bytes
    until: float


class Collator:
    """They come from different nodes, in any order. A step waits for the ticks around it.

    One whose ticks are lost is written all the same, and a reader finds no world for it.
    """

    def __init__(self, bag: Recording, world: WorldSpec) -> None:
        bag.describe(Preamble(world, []))
        self.world, self._bag, self._encoder = world, bag, bag.encoder
        self._unpacker = TickUnpacker(world)
        self._tenures: dict[str, deque[_Tenure]] = defaultdict(deque)
        self._waiting: deque[_Waiting] = deque()
        self._logged: Counter[Topic] = Counter()
        self._start = 0
        self._last: Any = None
        self._moments: list[Moment] = []
        self._episodes: dict[int, None] = {}

    def add_ticks(self, ticks: Sequence[Any]) -> None:
        for message in ticks:
            self._add_tick(message)
        self._write_world()

    def add(self, topic: Topic, data: bytes) -> None:
        """A step or a result."""
        self._waiting.append(_Waiting(topic, data, time.monotonic() + _PATIENCE))

    def write(self, now: float) -> None:
        """Those that have their ticks, or have waited until the monotonic time `now`."""
        while self._waiting:
            topic, data, until = self._waiting[0]
            logged = self._time_of(topic, data)
            if logged is None and now < until:
                return
            self._waiting.popleft()
            if logged is None:  # Between two ticks, where it cannot pass for a step of either.
                logged = max(self._logged[topic], self._start) + 1
            self._logged[topic] = max(self._logged[topic], logged)
            self._bag.write(topic, data, self._logged[topic])
        # No queue is deep enough for a step to come later than this.
        period = self._encoder.period
        forgotten = self._encoder.now - RECORDING_QOS.depth * period
        for tenures in self._tenures.values():
            while len(tenures) > 1 and tenures[0].origin + tenures[0].last * period < forgotten:
                tenures.popleft()

    def _add_tick(self, message: Any) -> None:
        last, encoder = self._last, self._encoder
        repeats = last is not None and message.serial == last.serial
        follows = last is not None and message.serial - last.serial == message.tick - last.tick == 1
        moment = self._unpacker.unpack(message, repeats or follows)
        episodes = dict.fromkeys(message.episodes)
        if moment is None or not follows or episodes != self._episodes:
            self._write_world()
        if moment is None:
            self._last = None
            return
        if repeats:
            if joining := [episode for episode in episodes if episode not in self._episodes]:
                self._bag.write_batches(list(map(encoder.join, joining)))
            episodes = self._episodes | episodes
        else:
            if not follows:
                encoder.begin(message.tick, message.clock)
                self._start = self._start or encoder.origin + message.tick * encoder.period
            self._moments.append(moment)
        self._last, self._episodes = message, episodes
        for holder, episode in zip(message.holders, message.episodes, strict=True):
            self._extend(self._tenures[holder], episode, message.tick)

    def _extend(self, tenures: deque[_Tenure], episode: int, tick: int) -> None:
        last, origin = tenures[-1] if tenures else None, self._encoder.origin
        if last and (last.episode, last.origin) == (episode, origin) and tick <= last.last + 1:
            last.last = tick
        else:
            tenures.append(_Tenure(episode, origin, tick, tick))

    def _write_world(self) -> None:
        moments, self._moments = self._moments, []
        if moments:
            stretch = Stretch.of(self.world, self._last.tick + 1 - len(moments), moments)
            self._bag.write_world(stretch, self._episodes)

    def _time_of(self, topic: Topic, data: bytes) -> int | None:
        period = self._encoder.period
        if topic == messages.EPISODES:
            result: Any = messages.typestore().deserialize_cdr(data, topic.type)
            episode, ticks = result.id, result.ticks
            for each in reversed(self._tenures[SEQUENCER]):
                if each.episode == episode and each.first + ticks <= each.last:
                    return int(each.origin + (each.first + ticks) * period)
            return None if ticks else self._encoder.now or None
        episode, _, _, tick = messages.place_of(data)
        # A client may give one episode ID to goals on either side of a reset, so order counts too.
        tenures = self._tenures[topic.name.removesuffix("/steps")]
        for passed, each in enumerate(tenures):
            logged = each.origin + tick * period
            within = each.episode == episode and each.first <= tick < each.last
            if within and logged > self._logged[topic]:
                for _ in range(passed):
                    tenures.popleft()
                return logged
        return None
