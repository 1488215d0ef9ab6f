"""Writes the world, the learnable skills' steps and every episode's result to a bag."""

import math
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
from skill_interfaces import msg
from std_msgs.msg import String

from skill_nodes.errors import FaultError, InputError
from skill_nodes.evaluation import replay
from skill_nodes.nodes.process.node import LATCHED, POLL_PERIOD, StackNode, run_node
from skill_nodes.nodes.protocol.collation import Collator
from skill_nodes.nodes.protocol.lease import DESCRIPTION, Description
from skill_nodes.nodes.protocol.recording import (
    ACTIVE_SKILL,
    RECORDER,
    RECORDING_QOS,
    STATUS,
    TICKS,
)
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.recording import messages
from skill_nodes.recording.messages import Topic
from skill_nodes.recording.recording import Recording

_LINGER = 0.3
"""How long to go on listening after being told to stop, in s. Other nodes are finishing too."""
_FLUSH_PERIOD = 1.0
"""Within an episode, in s. Smaller chunks would compress worse, and need a larger index."""
_MAX_BATCH_BYTES = 8 << 20
"""Of images. A backlog of them is worked off in parts, so that it is not in memory twice."""


class Recorder(StackNode):
    """Takes messages in batches, so that it costs the stack little."""

    def __init__(self) -> None:
        super().__init__(RECORDER)

    def work(self) -> None:
        procedure = load_procedure(self.procedure_setting(), self.transitions_setting())
        skills = procedure.learnable_skills()
        job = self.setting("replay", "", "What is being run, as JSON to keep with the bag")
        folder = self.setting("bag", "", "A new folder to record into")
        if not folder:
            raise InputError("set the parameter `bag` to a new folder")
        self._batch: dict[Topic, list[bytes]] = defaultdict(list)
        # Discovery keeps this order, so a spec's arrival proves that its steps will arrive too.
        self._sources = {
            **self._subscribe(msg.Step, [messages.steps_topic(skill.name) for skill in skills]),
            **self._subscribe(msg.Episode, [messages.EPISODES]),
        }
        self._specs = [messages.spec_topic(skill.name) for skill in skills]
        self._sources = {**self._subscribe(String, self._specs, LATCHED), **self._sources}
        # Likewise, this latched topic proves that the sequencer's episodes will.
        self._sequencer_heard = False
        self.create_subscription(String, ACTIVE_SKILL, self._on_active_skill, LATCHED)
        self._status = self.create_publisher(msg.RecorderStatus, STATUS, LATCHED)
        # And the description, that the bridge's ticks will.
        self._ticks: list[Any] = []
        self._reading_bytes = 0
        self._tick_source = self.create_subscription(msg.Tick, TICKS, self._on_tick, RECORDING_QOS)
        self._collator: Collator | None = None
        self._realtime, self._flush_due = True, 0.0
        self._written = msg.RecorderStatus()
        self._unheard = set(self._specs)
        self.create_subscription(String, DESCRIPTION, self._on_description, LATCHED)

        with Recording(self._beside_earlier_bags(Path(folder).expanduser())) as self._bag:
            if job:
                replay.store(job, self._bag.folder)
            while not self.stopping:
                self._record_batch()
            quiet = time.monotonic() + _LINGER
            while time.monotonic() < quiet:
                self._record_batch()
            if self._collator:
                self._collator.write(math.inf)

    def _beside_earlier_bags(self, wanted: Path) -> Path:
        """A restarted recorder finds its own bag in the way, and goes on in `<bag>_2` and so on."""
        folder, number = wanted, 1
        while any(folder.glob("*.mcap")):
            number += 1
            folder = Path(f"{wanted.resolve()}_{number}")
        if folder != wanted:
            self.get_logger().warning(f"{wanted} already holds a bag; recording into {folder}")
        return folder

    def _subscribe(
        self, message_type: Any, topics: list[Topic], qos: Any = RECORDING_QOS
    ) -> dict[Topic, Any]:
        return {
            topic: self.create_subscription(
                message_type,
                topic.name,
                lambda data, topic=topic: self._batch[topic].append(data),
                qos,
                raw=True,
            )
            for topic in topics
        }

    def _on_tick(self, tick: Any) -> None:
        if self._collator and self._reading_bytes > _MAX_BATCH_BYTES:
            self._write_ticks(self._collator)
        self._ticks.append(tick)
        self._reading_bytes += sum(len(reading.data) for reading in tick.readings)

    def _write_ticks(self, collator: Collator) -> None:
        collator.add_ticks(self._ticks)
        self._ticks.clear()
        self._reading_bytes = 0

    def _on_active_skill(self, _: Any) -> None:
        self._sequencer_heard = True

    def _on_description(self, message: Any) -> None:
        description = msgspec.json.decode(message.data, type=Description)
        self._realtime = description.realtime
        self._collator = self._collator or Collator(self._bag, description.world)
        if description.world != self._collator.world:
            raise FaultError("the bridge now serves another robot or task; restart this node too")

    def _record_batch(self) -> None:
        time.sleep(POLL_PERIOD)
        # Results are taken first and written last, so that none is stored ahead of its steps.
        self.spinner.drain([*reversed(self._sources.values()), self._tick_source])
        if self._collator:
            self._record(self._collator)
            # Even if nothing is new, since a lockstep bridge waits for this sign of life.
            if self._sequencer_heard and not self._unheard:
                self._status.publish(self._written)
        self.spin_once(0)

    def _record(self, collator: Collator) -> None:
        bag, idle, now = self._bag, not self._ticks, time.monotonic()
        for topic in self._sources:
            for data in self._batch.pop(topic, ()):
                self._unheard.discard(topic)
                (bag.latch if topic.latched else collator.add)(topic, data)
        self._write_ticks(collator)
        collator.write(now)
        episode_ended = bag.counts[messages.EPISODES] > self._written.episodes
        if idle or episode_ended or now >= self._flush_due:
            self._flush_due = now + _FLUSH_PERIOD
            bag.flush()
            if episode_ended and self._realtime:  # In lockstep the world would wait for the disk.
                bag.sync()
            steps = (n for topic, n in bag.counts.items() if topic.type == messages.STEP_TYPE)
            self._written = msg.RecorderStatus(
                bag=str(bag.folder), steps=sum(steps), episodes=bag.counts[messages.EPISODES]
            )


def main() -> None:
    run_node(Recorder)


if __name__ == "__main__":
    main()
