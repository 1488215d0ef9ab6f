"""Runs callbacks through rclpy's public interface alone. `lean_executor` is the quicker way."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol
from weakref import WeakSet

from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node


class Executor(Protocol):
    """What the nodes ask of an executor. A callback's exception passes to the caller."""

    def add_node(self, node: Node) -> bool: ...

    def turn(self, timeout: float) -> bool:
        """Wait up to `timeout` s, and serve each entity that is ready. Returns whether any was."""

    def turn_for(self, subscription: Any, timeout: float) -> None:
        """Like `turn`, but all else may be left waiting. The callback must not be a coroutine."""

    def drain(self, subscriptions: Sequence[Any]) -> None:
        """Like `turn_for`, for what they hold already. A flood cannot keep the caller here."""


class PublicExecutor(SingleThreadedExecutor):
    """rclpy's own executor, driven a whole turn at a time.

    Its `spin_once` runs one callback, and starts over whenever the timeout changes. Before rclpy
    7.1.9 it would then poll a waiting coroutine again and again, and never get to the messages.
    """

    def __init__(self, context: Context) -> None:
        super().__init__(context=context)
        self._begun: WeakSet[Any] = WeakSet()

    def turn(self, timeout: float) -> bool:
        worked, give_up = False, time.monotonic() + timeout
        with suppress(TimeoutException):
            while not worked and time.monotonic() < give_up:
                worked = self._run_next(timeout)
        # Without a timeout, rclpy offers each ready entity once and then raises.
        with suppress(TimeoutException):
            while True:
                worked |= self._run_next(0.0)
        return worked

    def turn_for(self, subscription: Any, timeout: float) -> None:
        self.turn(timeout)

    def drain(self, subscriptions: Sequence[Any]) -> None:
        for _ in range(max(subscription.qos_profile.depth for subscription in subscriptions)):
            if not self.turn(0.0):
                return

    def _run_next(self, timeout: float) -> bool:
        """Returns False if it only found a coroutine that still waits."""
        task, _, _ = self.wait_for_ready_callbacks(timeout_sec=timeout)
        task()
        if task.done():
            task.result()  # It raises what the callback raised.
            return True
        new = task not in self._begun
        self._begun.add(task)
        return new
