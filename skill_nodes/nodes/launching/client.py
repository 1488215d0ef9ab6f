"""Runs episodes on a stack, as a client of its sequencer."""

import os
import time
from collections.abc import Callable, Mapping
from typing import Any, Self

import rclpy
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from skill_interfaces import action, msg

from skill_nodes.errors import FaultError
from skill_nodes.nodes.launching.stack import NodeStack
from skill_nodes.nodes.process.node import LATCHED, POLL_PERIOD, start_ros
from skill_nodes.nodes.process.silence import Silence
from skill_nodes.nodes.process.transport import transport
from skill_nodes.nodes.protocol.goals import GoalCall, raise_reported
from skill_nodes.nodes.protocol.recording import STATUS
from skill_nodes.options.payload import encode_payload
from skill_nodes.options.result import EpisodeResult
from skill_nodes.recording.messages import episode_from

_START_PATIENCE = 120.0
_PATIENCE = 15.0


class StackClient:
    """A node in `stack`'s namespace. Every wait ends if one of the stack's processes does.

    Attributes:
        recordable_steps: How many steps the episodes that it has concluded give a recorder.
    """

    def __init__(self, stack: NodeStack) -> None:
        self.stack = stack
        self.recordable_steps = 0
        self._context = rclpy.Context()
        start_ros(args=[], context=self._context, domain_id=stack.domain)
        with transport():
            self.node = rclpy.create_node(
                f"client_{os.getpid()}",
                context=self._context,
                namespace=f"/{stack.namespace}",
                start_parameter_services=False,
            )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._sequencer = ActionClient(self.node, action.RunProcedure, "sequencer/run")
        self._silence = Silence(_PATIENCE)
        self._recorded: Any = None
        self.node.create_subscription(msg.RecorderStatus, STATUS, self._on_status, LATCHED)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._executor.shutdown()
        self._sequencer.destroy()
        self.node.destroy_node()
        self._context.try_shutdown()

    def spin_once(self, timeout: float = POLL_PERIOD) -> None:
        self.stack.check()
        self._executor.spin_once(timeout_sec=timeout)

    def wait_until(self, ready: Callable[[], object], what: str, timeout: float) -> None:
        began = time.monotonic()
        while not ready():
            if self._silence.since(began) > timeout:
                raise self._fault(f"gave up waiting for {what} after {timeout:g} s")
            self.spin_once()

    def wait_until_ready(self) -> None:
        """The sequencer offers its action only once the bridge and every skill have answered."""
        self.wait_until(self._sequencer.server_is_ready, "the nodes to start", _START_PATIENCE)
        if "recorder" in self.stack.plans:
            self.wait_until(lambda: self._recorded, "the recorder to start", _START_PATIENCE)

    def begin(self, seed: int, arguments: Mapping[str, Any] | None = None) -> GoalCall:
        goal = action.RunProcedure.Goal(seed=seed, arguments=encode_payload(arguments or {}))
        return GoalCall(self._sequencer, goal)

    def conclude(self, call: GoalCall) -> EpisodeResult | None:
        """The episode's result once it is there."""
        if call.poll() is None:
            if self._silence.since(call.heard) > _PATIENCE:
                call.abandon()
                raise self._fault(f"the sequencer has been silent for {_PATIENCE:g} s")
            return None
        raise_reported(call.result.error)
        self.recordable_steps += call.result.recordable_steps
        return episode_from(call.result.episode)

    def run(self, seed: int, arguments: Mapping[str, Any] | None = None) -> EpisodeResult:
        call = self.begin(seed, arguments)
        while (result := self.conclude(call)) is None:
            self.spin_once()
        return result

    def wait_until_recorded(self, episodes: int, steps: int) -> None:
        def written() -> bool:
            return bool(self._recorded.episodes >= episodes and self._recorded.steps >= steps)

        self.wait_until(written, f"the recorder to write all {steps} steps", _PATIENCE)

    def _fault(self, problem: str) -> FaultError:
        frozen = "".join(f"; {plan} is frozen" for plan in self.stack.frozen())
        return FaultError(problem + frozen)

    def _on_status(self, status: Any) -> None:
        self._recorded = status
