"""Puts a world on ROS: observations out to the owners, their commands in."""

import math
import re
import time
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

import msgspec
from skill_interfaces import msg, srv
from std_msgs.msg import String

from skill_nodes.errors import DivergenceError, FaultError, SkillNodesError, describe
from skill_nodes.nodes.process.fast_lane import FastLane, tick_qos
from skill_nodes.nodes.process.node import LATCHED, POLL_PERIOD, StackNode, StoppedError
from skill_nodes.nodes.protocol.foreign_goals import ActionWatch, action_in, goal_id
from skill_nodes.nodes.protocol.goals import error_message
from skill_nodes.nodes.protocol.lease import COMMANDS, DESCRIPTION, Description, observation_topic
from skill_nodes.nodes.protocol.ownership import Lease, Ownership
from skill_nodes.nodes.protocol.readings import ReadingSender, inline_layout
from skill_nodes.nodes.protocol.recorder_watch import RecorderWatch
from skill_nodes.nodes.protocol.ticks import TickSender
from skill_nodes.options.conditions import Condition
from skill_nodes.options.interventions import RESET, shutdown_of
from skill_nodes.options.outcome import Outcome, Status
from skill_nodes.options.payload import encode_payload
from skill_nodes.options.spec import Command, Observation
from skill_nodes.options.world import Verdict, World
from skill_nodes.runtime.pacing import Pacer

_HOLDER = re.compile(r"[A-Za-z](_?[A-Za-z0-9])*(/[A-Za-z](_?[A-Za-z0-9])*)*")
_MAX_HOLDER_LENGTH = 100


class Bridge:
    """Serves `world` from `node`.

    In lockstep the world moves as soon as every owner has answered, unless a recorder is behind.
    In real time it moves on the clock, and a group with no fresh command stops.

    Args:
        judge: The procedure's, prepared.
        calls: Whether skills may call other programs.

    Attributes:
        clock: The time of the present tick, in ns. It goes on through resets, and never back.
    """

    def __init__(
        self,
        node: StackNode,
        world: World,
        realtime: bool,
        real: bool = False,
        judge: Condition | None = None,
        calls: bool = False,
    ) -> None:
        self._procedures_judge = judge
        self.tick = 0
        self._node = node
        self._world = world
        self._realtime = realtime
        self._period = 1 / world.spec.rate
        self._tick_nanoseconds = round(1e9 / world.spec.rate)
        self.clock = self._tick_nanoseconds  # ROS reads zero as "no clock yet".
        self._layout = inline_layout(world.spec)
        self._readings = ReadingSender(node, world.spec)
        self._ownership = Ownership(world.spec, self._on_ended)
        self._actions: dict[str, ActionWatch] = {}
        self._pacer = Pacer(world.spec.rate)
        self._recorder = RecorderWatch(node, waits=not realtime)
        self._ticks = TickSender(node)
        self._divergence: DivergenceError | None = None
        self._outlets: dict[str, Any] = {}
        self._message = msg.Observation(held=True)
        self._applied = node.create_publisher(msg.Applied, "bridge/applied", 100)
        with self._ending_on_failure():
            self._show(world.reset(0), {})

        commands = node.create_subscription(msg.Command, COMMANDS, self._on_command, tick_qos(64))
        self._lane = FastLane(node, commands)
        node.create_service(srv.Reset, "bridge/reset", self._on_reset)
        node.create_service(srv.Judge, "bridge/judge", self._on_judge)
        description = msgspec.json.encode(Description(world.spec, realtime, real, calls)).decode()
        node.create_publisher(String, DESCRIPTION, LATCHED).publish(String(data=description))

    def serve(self) -> None:
        node, ownership = self._node, self._ownership
        due, held = time.monotonic(), math.inf
        with self._ending_on_failure():
            while not node.stopping:
                timeout = min(due - time.monotonic(), held, POLL_PERIOD)
                (self._lane if self._commands_come_first() else node).spin_once(timeout)
                now = node.silence.listen()
                ready = not self._realtime and ownership.all_answered()
                ready = ready and not self._recorder.is_behind(now)
                held = self._pacer.delay(now) if ready else math.inf
                if not held:
                    self._pacer.ticked(now)
                    self._step(list(ownership.leases.values()))
                    held = math.inf
                elif now >= due:
                    # After a stall, take up the rhythm again instead of rushing to catch up.
                    period = self._period if self._realtime else POLL_PERIOD
                    due = max(due + period, now + period / 2)
                    self._lane.drain()  # A command that is waiting here has come in time.
                    self._on_beat(time.monotonic())
        ownership.end_all(shutdown_of("the bridge"))

    def after_tick(self, moved: bool) -> None:
        """Called after every tick and, while the world stands still, now and then."""

    def _time_after(self, ticks: int) -> int:
        """What `clock` becomes when the world has moved, or has been reset."""
        return self.clock + ticks * self._tick_nanoseconds

    def _commands_come_first(self) -> bool:
        """Whether to wake for commands alone, and look at everything else only now and then."""
        return not self._realtime and any(lease.groups for lease in self._ownership.leases.values())

    @contextmanager
    def _ending_on_failure(self) -> Iterator[None]:
        """A world that has raised cannot be trusted. Tell the holders why, and end the node."""
        try:
            yield
        except Exception as error:  # A user's environment may raise anything.
            failure = FaultError(f"the world failed: {describe(error)}")
            self._ownership.end_all(Outcome.fault(failure))
            if isinstance(error, SkillNodesError | StoppedError):
                raise
            raise failure from error

    def _on_beat(self, now: float) -> None:
        self._ownership.expire(now, self._node.patience, self._node.silence.since(-math.inf))
        if self._recorder.is_dead():
            self._ownership.end_all(Outcome.failure(self._recorder.complaint))
        if self._realtime and not self._pacer.paused and self._can_move():
            self._pacer.ticked(now)
            self._step(self._ownership.fresh(now, self._period))
        else:
            # An answer does not age while the world stands still.
            self._ownership.observed(self.tick, now)
            self.after_tick(moved=False)

    def _can_move(self) -> bool:
        return self._world.ending is None and self._divergence is None

    def _diverge(self, error: DivergenceError) -> None:
        """Every goal ends with this fault, until a reset mends the world."""
        self._divergence = error
        self._ownership.end_all(Outcome.fault(error))

    def _step(self, obeyed: list[Lease]) -> None:
        if not self._can_move():
            return
        command = {group: values for lease in obeyed for group, values in lease.command.items()}
        try:
            observation = self._world.step(command)
        except DivergenceError as error:
            self._diverge(error)
            return
        self.tick += 1
        self._recorder.ticked()
        self._ownership.moved(obeyed)
        if self._world.trip:
            self._ownership.trip(self._world.trip)
        self._show(observation, command, ticks=1)
        if self._applied.get_subscription_count():
            owners = [lease for lease in obeyed for _ in lease.command]
            applied = msg.Applied(
                tick=self.tick - 1,
                groups=list(command),
                holders=[lease.holder for lease in owners],
                answered=[lease.answered for lease in owners],
                values=[value for values in command.values() for value in values.tolist()],
            )
            self._applied.publish(applied)
        self.after_tick(moved=True)

    def _show(self, observation: Observation, command: Command, ticks: int = 0) -> None:
        self.observation, self.clock = observation, self._time_after(ticks)
        message, world, ending = self._message, self._world, self._world.ending
        message.tick = self.tick
        message.values = array("d", self._layout.join(observation).tobytes())
        if self._readings.names:
            message.readings = self._readings.show(observation)
        if world.stamps:
            message.stamps = array(
                "d", [world.stamps.get(name, math.nan) for name in world.spec.types]
            )
        if world.lag != message.lag:
            message.lag = world.lag
        message.terminated = ending is not None and not ending.truncated
        message.truncated = ending is not None and ending.truncated
        message.reason = ending.text if ending else ""
        self._ownership.observed(self.tick, time.monotonic())
        for lease in self._ownership.leases.values():
            if lease.paced:
                self._readings.send(lease.holder)
                self._tell(lease)
        self._ticks.show(message, self._readings.newest, command, self.clock)
        self._ticks.send(self._ownership.leases.values())

    def _on_command(self, command: Any) -> None:
        ownership, kind, now = self._ownership, command.kind, time.monotonic()
        if command.holder not in self._outlets and not self._admit(command.holder):
            return
        if kind == msg.Command.CLAIM and self._divergence:
            ownership.end(command.lease, Outcome.fault(self._divergence))
        elif kind == msg.Command.CLAIM:
            self._claim(command, now)
        elif kind == msg.Command.RELEASE:
            ownership.revoke(command.lease, "it was released")
        elif not command.lease:  # No goal has this ID.
            ownership.restarted(command.holder)
        lease = ownership.leases.get(command.lease)
        if lease is None:
            stranger = Lease(command.lease, command.holder, ())
            self._tell_ended(stranger, ownership.why_ended(command.lease))
            return
        lease.heard = now
        taken = kind == msg.Command.DRIVE and ownership.drive(lease, command.tick, command.values)
        if not taken and lease.id in ownership.leases:
            if kind == msg.Command.CLAIM:
                self._readings.send(lease.holder)
            self._tell(lease)

    def _claim(self, command: Any, now: float) -> None:
        action = action_in(command.groups)
        if action and action not in self._actions:
            self._actions[action] = ActionWatch(self._node, action)
        lease = Lease(
            command.lease,
            command.holder,
            tuple(group for group in command.groups if group != action),
            command.supervisor,
            command.paced,
            now,
            command.episode,
            action,
        )
        self._ownership.claim(lease)
        if self._ownership.leases.get(lease.id) is lease:
            self._on_granted(lease)

    def _on_granted(self, lease: Lease) -> None:
        self._ticks.claimed(self._ownership.leases.values())

    def _on_ended(self, lease: Lease, why: Outcome) -> None:
        if lease.action:
            self._actions[lease.action].withdraw(goal_id(lease.id))
        self._tell_ended(lease, why)

    def _admit(self, holder: str) -> bool:
        """Give each holder a topic of its own, so that idle skills receive nothing."""
        if len(holder) > _MAX_HOLDER_LENGTH or not _HOLDER.fullmatch(holder):
            return False
        topic = observation_topic(holder)
        self._outlets[holder] = self._node.create_publisher(msg.Observation, topic, tick_qos(1))
        self._readings.admit(holder)
        return True

    def _tell(self, lease: Lease) -> None:
        message = self._message
        message.lease, message.answered = lease.id, lease.answered_by_tick
        message.obeyed, message.lost_ticks = lease.obeyed, lease.lost_ticks
        if lease.trip:
            message = copy(message)
            message.fault, message.reason = True, lease.trip.text
            message.cause = int(lease.trip.cause)
        self._outlets[lease.holder].publish(message)

    def _tell_ended(self, lease: Lease, why: Outcome) -> None:
        fault = why.status is Status.FAILED
        ending = msg.Observation(lease=lease.id, reason=why.text, fault=fault, cause=int(why.cause))
        self._outlets[lease.holder].publish(ending)

    def _on_reset(self, request: Any, response: Any) -> Any:
        self._ownership.end_all(RESET)
        try:
            observation = self._world.reset(request.seed)
        except Exception as error:  # A user's environment may raise anything.
            response.error = error_message(
                error if isinstance(error, DivergenceError) else FaultError(describe(error))
            )
            if isinstance(error, DivergenceError):
                self._diverge(error)
            return response
        moved, self.tick, self._divergence = bool(self.tick), 0, None
        self._show(observation, {}, ticks=moved)
        return response

    def _on_judge(self, request: Any, response: Any) -> Any:
        try:
            verdict = self._world.verdict_by(self._procedures_judge, self.observation, self.tick)
        except DivergenceError as error:
            self._diverge(error)
            verdict = Verdict(success=False)
        except Exception as error:  # A user's condition may raise anything.
            response.error, verdict = error_message(error), Verdict()
        response.judged = verdict.success is not None
        response.success = bool(verdict.success)
        response.score = math.nan if verdict.score is None else verdict.score
        response.metrics = encode_payload(verdict.metrics)
        response.qpos = self._world.qpos()
        return response
