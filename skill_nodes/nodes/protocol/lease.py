"""The holder's end of the bridge protocol."""

import math
import secrets
import time
from array import array
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
from skill_interfaces import msg
from std_msgs.msg import String

from skill_nodes.errors import DivergenceError, FaultError, describe
from skill_nodes.nodes.process.fast_lane import FastLane, tick_qos
from skill_nodes.nodes.process.node import LATCHED, POLL_PERIOD, StackNode
from skill_nodes.nodes.protocol.ownership import LENDERS_PATIENCE
from skill_nodes.nodes.protocol.readings import DEPTH, ReadingReceiver, inline_layout
from skill_nodes.options.context import Episode, world_ending
from skill_nodes.options.outcome import Cause, Outcome, Status
from skill_nodes.options.spec import Command, Observation, WorldSpec

COMMANDS = "bridge/commands"
DESCRIPTION = "bridge/description"
_BRIEFLY = 1.0


class Description(msgspec.Struct, frozen=True):
    """What a bridge says of itself, as JSON on a latched topic.

    Attributes:
        real: It drives hardware.
        calls: Skills may call other programs.
    """

    world: WorldSpec
    realtime: bool
    real: bool = False
    calls: bool = False


class InterruptedGoalError(Exception):
    """The goal must end early: it was canceled, or it lost its lease."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.text)
        self.outcome = outcome


def _error_for(ending: Any) -> Exception:
    """What the Observation message that ends a lease means for its goal."""
    if ending.fault:
        return (DivergenceError if ending.cause == Cause.DIVERGENCE else FaultError)(ending.reason)
    return InterruptedGoalError(Outcome.interruption(ending.reason, Cause(ending.cause)))


def observation_topic(holder: str) -> str:
    return f"{holder}/observation"


def read_description(node: StackNode) -> Description:
    """Waits for a bridge."""
    heard: list[Any] = []
    subscription = node.create_subscription(String, DESCRIPTION, heard.append, LATCHED)
    node.wait_for(lambda: heard, "the bridge")
    node.destroy_subscription(subscription)
    return msgspec.json.decode(heard[0].data, type=Description)


class LeaseHolder:
    """Claims actuator groups, drives them and gives them back. Construction waits for a bridge.

    Whenever it waits, it repeats its last command. That one rule repairs lost messages and
    tells the bridge that the holder is alive.

    Args:
        fast: Attend to observations above everything else while waiting.

    Attributes:
        latest: The newest Observation message of the present lease whose readings are all here.
        readings: Its Reading messages.
    """

    def __init__(self, node: StackNode, holder: str, fast: bool) -> None:
        self._node = node
        self._command = msg.Command(holder=holder)
        self.latest: Any = None
        self.readings: list[Any] = []
        self._pending: deque[Any] = deque(maxlen=DEPTH)
        self._ending: Any = None
        self._sent = self._heard = 0.0
        self._patience = node.patience
        self._descriptions: list[Description] = []

        self._commands = node.create_publisher(msg.Command, COMMANDS, tick_qos(8))
        answers = node.create_subscription(
            msg.Observation, observation_topic(holder), self._on_observation, tick_qos(1)
        )
        self._lane = FastLane(node, answers) if fast else None
        node.create_subscription(String, DESCRIPTION, self._on_description, LATCHED)
        node.wait_for(self._greeted, "the bridge")
        self.description = self._descriptions[0]
        self._layout = inline_layout(self.description.world)
        self._receiver = ReadingReceiver(node, holder, self.description.world, self._promote)

    @property
    def id(self) -> int:
        return int(self._command.lease)

    @property
    def realtime(self) -> bool:
        return self._descriptions[-1].realtime

    @property
    def calls_as_before(self) -> bool:
        """Whether the bridge, which may have restarted, allows the same calls as at first."""
        first, latest = self.description, self._descriptions[-1]
        return (first.real, first.calls) == (latest.real, latest.calls)

    @property
    def silence(self) -> float:
        """For how long the bridge has not answered, in s."""
        return self._node.silence.since(self._heard)

    def greet(self) -> None:
        """Returns once the bridge has answered, which proves that a restarted one is discovered."""
        self._begin(msg.Command(kind=msg.Command.PING))
        with suppress(InterruptedGoalError):  # It answers that it knows no such lease.
            self.wait_until(lambda: False)

    def claim(
        self,
        groups: Sequence[str],
        episode: int,
        supervisor: int = 0,
        paced: bool = True,
        action: str = "",
    ) -> None:
        """Returns once the groups are ours and `latest` is set.

        Args:
            action: The full name of another program's, which will drive the groups in our place.
        """
        if self._descriptions[-1].world != self.description.world:
            raise FaultError("the bridge now serves another robot or task; restart this node too")
        self._groups = () if action else groups
        claim = msg.Command(kind=msg.Command.CLAIM, supervisor=supervisor, paced=paced)
        claim.groups, claim.episode = [*groups, *filter(None, [action])], episode
        self._begin(claim)
        self.wait_until(lambda: self.latest is not None)
        self._command.kind, self._command.groups = msg.Command.PING, []
        if action and groups:
            self._patience = min(self._patience, LENDERS_PATIENCE)

    def drive(self, tick: int, command: Command) -> None:
        message = self._command
        message.kind, message.tick = msg.Command.DRIVE, tick
        message.values = array("d", b"".join([command[group].tobytes() for group in self._groups]))
        self._send()

    def settled(self) -> bool:
        """Whether `latest` tells what became of the last command. The next must wait for that."""
        latest = self.latest
        return bool(latest.answered >= self._command.tick or latest.terminated or latest.truncated)

    def confirm(self) -> None:
        """Ask the bridge whether the lease still holds, and raise if not."""
        asked = time.monotonic()
        self._command.kind = msg.Command.PING
        self._send()
        self.wait_until(lambda: self._heard > asked)

    def release(self) -> None:
        """Returns once the bridge has stopped obeying this lease, or has proved unreachable."""
        self._command.kind = msg.Command.RELEASE
        self._sent = 0.0
        self.wait_briefly(lambda: self._ending is not None)

    def wait_briefly(self, ready: Callable[[], object]) -> None:
        """Spin until `ready()` or for a second, keeping the lease alive. For cleaning up."""
        give_up = time.monotonic() + _BRIEFLY
        while not ready() and time.monotonic() < give_up:
            self._repeat()
            try:
                self._spin()
            except Exception as error:  # No callback may cut the cleaning up short.
                self._node.get_logger().error(describe(error), throttle_duration_sec=1)

    def wait_until(self, ready: Callable[[], object]) -> None:
        """Spin until `ready()`, keeping the lease alive. Raises if it ends first."""
        while not ready():
            self._spin()
            if self._ending is not None:
                raise _error_for(self._ending)
            if self.silence > self._patience:
                raise FaultError(f"the bridge has been silent for {self._patience:g} s")
            self._repeat()

    def observe(self, episode: Episode) -> Observation:
        """The observation in `latest`. It also moves `episode` to that tick."""
        return self.unpack(self.latest, self.readings, episode)

    def unpack(self, message: Any, readings: Sequence[Any], episode: Episode) -> Observation:
        """Like `observe`, for any Observation `message` with its `readings`."""
        names = self.description.world.types
        episode.tick, episode.lag = message.tick, message.lag
        episode.ending = world_ending(message.terminated, message.truncated, message.reason)
        # A fault that leaves the lease in force is a trip.
        episode.trip = None
        if message.fault:
            episode.trip = Outcome(Status.FAILED, message.reason, cause=Cause(message.cause))
        if message.stamps:
            stamps = zip(names, message.stamps, strict=True)
            episode.stamps = {name: stamp for name, stamp in stamps if not math.isnan(stamp)}
        values = np.frombuffer(message.values)
        values.setflags(write=False)
        observation = self._layout.split(values)
        if not readings:
            return observation
        observation.update(self._receiver.unpack(readings))
        return {name: observation[name] for name in names}

    def _spin(self) -> None:
        if self._lane is None:
            self._node.spin_once(POLL_PERIOD)
        else:
            awaited = self._receiver.awaited(self._pending[-1]) if self._pending else None
            self._lane.spin_once(POLL_PERIOD, awaited)

    def _begin(self, command: Any) -> None:
        """Send `command` under a new lease ID, so that no earlier answer can pass for its own."""
        command.holder, command.lease = self._command.holder, secrets.randbits(63) + 1
        self.latest, self._ending, self._heard = None, None, time.monotonic()
        self._command, self._patience = command, self._node.patience
        self._pending.clear()
        self._send()

    def _send(self) -> None:
        self._commands.publish(self._command)
        self._sent = time.monotonic()

    def _repeat(self) -> None:
        if time.monotonic() - self._sent >= POLL_PERIOD:
            self._send()

    def _greeted(self) -> bool:
        """An answer to a ping proves that discovery is complete in both directions."""
        self._repeat()
        return bool(self._descriptions) and self._ending is not None

    def _on_description(self, message: Any) -> None:
        self._descriptions[1:] = [msgspec.json.decode(message.data, type=Description)]

    def _on_observation(self, message: Any) -> None:
        if message.lease != self._command.lease:
            return
        self._heard = time.monotonic()
        if not message.held:
            self._ending = self._ending or message
        elif self.latest is None or message.tick > self.latest.tick:
            if message.readings:
                self._pending.append(message)
                self._promote()
            else:
                self.latest = message
            if self._command.kind == msg.Command.DRIVE and message.answered < self._command.tick:
                self._send()  # It may have been lost, and can still drive the next tick.

    def _promote(self) -> None:
        """Make the newest observation whose readings are all here the latest."""
        whole = [each for each in self._pending if self._receiver.awaited(each) is None]
        if whole:
            self.latest = newest = max(whole, key=lambda message: message.tick)
            self.readings = self._receiver.of(newest)
            self._pending = deque((m for m in self._pending if m.tick > newest.tick), DEPTH)
