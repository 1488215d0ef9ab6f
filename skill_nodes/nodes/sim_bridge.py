"""The bridge to a simulation. It also publishes `/clock`, the world and the scene to draw."""

import json
import math
import time
from typing import Any

from builtin_interfaces.msg import Time
from rosgraph_msgs.msg import Clock
from skill_interfaces import msg
from std_msgs.msg import String
from std_srvs.srv import Trigger

from skill_nodes.errors import InputError
from skill_nodes.nodes.process.node import StackNode, run_node
from skill_nodes.nodes.protocol import page_link as link
from skill_nodes.nodes.protocol.bridge import Bridge
from skill_nodes.nodes.protocol.world_publisher import WorldPublisher
from skill_nodes.options.conditions import Condition
from skill_nodes.options.interventions import HALTED
from skill_nodes.options.spec import Command, Observation
from skill_nodes.options.world import World
from skill_nodes.procedures.loading import load_procedure
from skill_nodes.procedures.overrides import parse_overrides
from skill_nodes.runtime.pacing import Pace
from skill_nodes.runtime.state import FRAME_PERIOD, Scene


class _SimulatedBridge(Bridge):
    def __init__(
        self, node: StackNode, world: World, realtime: bool, judge: Condition | None, calls: bool
    ) -> None:
        self._publisher = WorldPublisher(node, world.spec)
        super().__init__(node, world, realtime, judge=judge, calls=calls)
        self._clock = node.create_publisher(Clock, "/clock", 1)

        self._scene = node.create_publisher(msg.Scene, link.SCENE, link.NEWEST)
        self._readout = node.create_publisher(String, link.READINGS, link.NEWEST)
        self._frame_due, self._pace_lapses = 0.0, math.inf
        node.create_subscription(msg.Pace, link.PACE, self._on_pace, link.NEWEST)
        node.create_service(Trigger, link.HALT, self._on_halt)

    def after_tick(self, moved: bool) -> None:
        if self._clock.get_subscription_count():
            seconds, nanoseconds = divmod(self.clock, 10**9)
            self._clock.publish(Clock(clock=Time(sec=seconds, nanosec=nanoseconds)))
        if not moved:
            self._publisher.repeat()
        if (now := time.monotonic()) >= self._frame_due:
            self._on_frame(now)

    def _show(self, observation: Observation, command: Command, ticks: int = 0) -> None:
        super()._show(observation, command, ticks)
        self._publisher.show(command, observation, self._world.stamps, self.tick, self.clock)

    def _on_frame(self, now: float) -> None:
        # Somewhat early, so that a beat which comes a moment too soon does not skip a frame.
        self._frame_due = now + 0.8 * FRAME_PERIOD
        if self._scene.get_subscription_count():
            scene = Scene.of(self._world, self.tick, self.observation)
            if scene.readings:
                self._readout.publish(String(data=json.dumps(scene.readings)))
            self._scene.publish(link.scene_message(scene))
        if now > self._pace_lapses:  # A viewer that has died must not leave the world paused.
            self._pacer.follow(Pace())
            self._pace_lapses = math.inf

    def _on_pace(self, message: Any) -> None:
        self._pacer.follow(Pace(message.speed, message.steps))
        self._pace_lapses = time.monotonic() + self._node.patience

    def _on_halt(self, request: Any, response: Any) -> Any:
        self._ownership.end_all(HALTED)
        response.success = True
        return response


class SimBridge(StackNode):
    def __init__(self) -> None:
        super().__init__("bridge")

    def work(self) -> None:
        override = parse_overrides("override", self.override_setting())
        procedure = load_procedure(self.procedure_setting(), override=override)
        robot = self.setting("robot", "", "The arm to simulate; empty for the procedure's own")
        realtime = self.setting("realtime", True, "Move on the clock instead of in lockstep")
        calls = self.setting("live_calls", False, "Let skills call other programs")
        if calls and not realtime:
            raise InputError("other programs keep to the clock, so `live_calls` needs `realtime`")
        world = procedure.make_world(robot or None)
        procedure.prepare_judge(world.spec)
        _SimulatedBridge(self, world, realtime, procedure.judge, calls).serve()


def main() -> None:
    run_node(SimBridge)


if __name__ == "__main__":
    main()
