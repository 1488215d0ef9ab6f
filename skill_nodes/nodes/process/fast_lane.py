"""Receives the messages that come every tick without the executor's overhead."""

import time
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from skill_nodes.nodes.process.node import StackNode

_EXECUTOR_PERIOD = 0.01
"""How long cancels, services and parameters may have to wait, in s."""


def tick_qos(depth: int) -> QoSProfile:
    """A lost command or observation is repeated by its sender, sooner than DDS would repair it."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


class FastLane:
    """Waits on one subscription alone, and gives the executor a turn now and then.

    Waiting on all of the node's entities for every message would cost as much as the rest of a
    tick.
    """

    def __init__(self, node: StackNode, subscription: Any) -> None:
        self._node = node
        self._subscription = subscription
        self._executor_due = 0.0

    def spin_once(self, timeout: float, instead: Any = None) -> None:
        """Wait up to `timeout` s for a message, here or on the subscription `instead`."""
        until_turn = self._executor_due - time.monotonic()
        if until_turn <= 0:
            self._node.spin_once(0)
            self._executor_due = time.monotonic() + _EXECUTOR_PERIOD
            return
        self._node.spinner.turn_for(
            instead or self._subscription, max(min(timeout, until_turn), 0.0)
        )

    def drain(self) -> None:
        """Handle the messages that have already arrived. A flood cannot keep the caller here."""
        self._node.spinner.drain([self._subscription])
