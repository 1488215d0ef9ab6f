"""Episodes as a client of the sequencer and the recorder sees them."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from rclpy.action import ActionClient
from skill_interfaces import action, msg

from skill_nodes.errors import FaultError
from skill_nodes.nodes.process.node import LATCHED
from skill_nodes.nodes.process.silence import Silence
from skill_nodes.nodes.protocol.goals import GoalCall, raise_reported
from skill_nodes.nodes.protocol.recording import STATUS
from skill_nodes.options.payload import encode_payload
from skill_nodes.options.result import EpisodeResult
from skill_nodes.recording.messages import episode_from


class SequencerClient:
    """Sends goals from `node`.

    Args:
        spin: Handles the node's messages for a moment. What it raises ends a wait.
        patience: How long the sequencer or the recorder may stay silent, in s.

    Attributes:
        recordable_steps: How many steps the episodes that it has concluded give a recorder.
        recorded: The recorder's latest status, or None.
    """

    def __init__(
        self, node: Any, spin: Callable[[], None], silence: Silence, patience: float
    ) -> None:
        self.recordable_steps = 0
        self.recorded: Any = None
        self._spin, self._silence, self._patience = spin, silence, patience
        self._sequencer = ActionClient(node, action.RunProcedure, "sequencer/run")
        node.create_subscription(msg.RecorderStatus, STATUS, self._on_status, LATCHED)

    def is_ready(self) -> bool:
        """The sequencer offers its action only once the bridge and every skill have answered."""
        return bool(self._sequencer.server_is_ready())

    def wait_until(self, ready: Callable[[], object], what: str, timeout: float) -> None:
        began = time.monotonic()
        while not ready():
            if self._silence.since(began) > timeout:
                raise self._fault(f"gave up waiting for {what} after {timeout:g} s")
            self._spin()

    def begin(self, seed: int, arguments: Mapping[str, Any] | None = None) -> GoalCall:
        goal = action.RunProcedure.Goal(seed=seed, arguments=encode_payload(arguments or {}))
        return GoalCall(self._sequencer, goal)

    def conclude(self, call: GoalCall) -> EpisodeResult | None:
        """The episode's result once it is there."""
        if call.poll() is None:
            if self._silence.since(call.heard) > self._patience:
                call.abandon()
                raise self._fault(f"the sequencer has been silent for {self._patience:g} s")
            return None
        raise_reported(call.result.error)
        self.recordable_steps += call.result.recordable_steps
        return episode_from(call.result.episode)

    def finish(self, call: GoalCall) -> EpisodeResult:
        while (result := self.conclude(call)) is None:
            self._spin()
        return result

    def run(self, seed: int, arguments: Mapping[str, Any] | None = None) -> EpisodeResult:
        return self.finish(self.begin(seed, arguments))

    def wait_until_recorded(self, episodes: int, steps: int) -> None:
        def written() -> bool:
            return bool(self.recorded.episodes >= episodes and self.recorded.steps >= steps)

        self.wait_until(written, f"the recorder to write all {steps} steps", self._patience)

    def _fault(self, problem: str) -> FaultError:
        return FaultError(problem)

    def _on_status(self, status: Any) -> None:
        self.recorded = status
