"""A bag of whole episodes: their world, and the steps that were taken in it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from skill_nodes.options.spec import WorldSpec
from skill_nodes.recording import messages
from skill_nodes.recording.capture import Messages
from skill_nodes.recording.stretch import Stretch
from skill_nodes.recording.world_encoder import WorldEncoder
from skill_nodes.recording.writer import BagWriter

_PIECE_BYTES = 16 << 20
"""How much of a world is encoded at once, since that copies it several times."""


class Preamble(NamedTuple):
    """What a bag begins with."""

    world: WorldSpec
    specs: Messages


class Take(NamedTuple):
    """One episode: its world, in several stretches if it has gaps, and its steps and result."""

    episode: int
    stretches: Sequence[Stretch]
    messages: Messages


class Recording(BagWriter):
    """Each step is logged at the time of its tick, which is how a reader finds its world.

    Attributes:
        encoder: Of the world. Known after `describe`.
    """

    def describe(self, preamble: Preamble) -> None:
        self.encoder, types = WorldEncoder(preamble.world), preamble.world.types.values()
        tick_bytes = sum(kind.size * np.dtype(kind.dtype).itemsize for kind in types)
        self._piece_ticks = 1 + _PIECE_BYTES // max(tick_bytes, 1)
        self.latch(messages.WORLD_SPEC, messages.encode_world(preamble.world))
        for topic, data in preamble.specs:
            self.latch(topic, data)

    def write_world(self, stretch: Stretch, episodes: Collection[int]) -> None:
        """The next ticks, which are those of `episodes`."""
        most = self._piece_ticks
        for piece in stretch.pieces(most) if stretch.length > most else [stretch]:
            self.write_batches(self.encoder.encode(piece, episodes))

    def add(self, take: Take) -> None:
        encoder, clock = self.encoder, None
        for stretch in take.stretches:
            clock = 0 if clock is None else encoder.origin + stretch.first * encoder.period
            encoder.begin(stretch.first, clock)
            self.write_world(stretch, [take.episode])
        for topic, data in take.messages:
            if topic.type == messages.STEP_TYPE:
                self.write(
                    topic, data, encoder.origin + messages.place_of(data)[-1] * encoder.period
                )
            else:
                self.write(topic, data, encoder.now)
