"""Receives the messages that come every tick without the executor's overhead."""

import time
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.qos import QoSProfile, ReliabilityPolicy

from skill_nodes.nodes.process import StackNode

_EXECUTOR_PERIOD = 0.01
"""How long cancels, services and parameters may have to wait, in s."""


def tick_qos(depth: int) -> QoSProfile:
    """A lost command or observation is repeated by its sender, sooner than DDS would repair it."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


class FastLane:
    """Waits on one subscription alone, and gives the executor a turn now and then.

    Waiting on all of the node's entities for every message would cost as much as the rest of a
    tick. This waits the way `rclpy.wait_for_message` does.
    """

    def __init__(self, node: StackNode, subscription: Any) -> None:
        self._node = node
        self._subscription = subscription
        self._wait_set = rclpy_implementation.WaitSet(1, 0, 0, 0, 0, 0, node.context.handle)
        self._executor_due = 0.0

    def spin_once(self, timeout: float) -> None:
        """Handle at most one message, waiting up to `timeout` s for it."""
        until_turn = self._executor_due - time.monotonic()
        if until_turn <= 0:
            self._node.spin_once(0)
            self._executor_due = time.monotonic() + _EXECUTOR_PERIOD
            return
        self._wait_set.clear_entities()
        self._wait_set.add_subscription(self._subscription.handle)
        self._wait_set.wait(int(max(min(timeout, until_turn), 0) * 1e9))
        self._take()

    def drain(self) -> None:
        """Handle the messages that have already arrived. A flood cannot keep the caller here."""
        for _ in range(self._subscription.qos_profile.depth):
            if not self._take():
                return

    def _take(self) -> bool:
        subscription = self._subscription
        taken = subscription.handle.take_message(subscription.msg_type, False)
        if taken is not None:
            subscription.callback(taken[0])
        return taken is not None
