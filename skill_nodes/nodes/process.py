"""The life of a node's process: parameters, one thread, and an orderly end."""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from skill_nodes.errors import InputError, SkillNodesError
from skill_nodes.nodes.environment import PARENT_VARIABLE, configure_transport
from skill_nodes.nodes.executor import LeanExecutor
from skill_nodes.nodes.exiting import exit_within

T = TypeVar("T")
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
POLL_PERIOD = 0.05
"""The longest that a node sleeps before it looks at its deadlines and signals, in s."""
DEFAULT_PATIENCE = 5.0
_CPU_SECONDS_TO_EXIT = 2


class StoppedError(Exception):
    """The process was told to end while it waited."""


class StackNode(Node):
    """A node whose `work` owns the only thread, and spins the executor whenever it waits.

    Nothing blocks inside a callback, so nothing can deadlock and no state needs a lock.

    Attributes:
        patience: How long another node may stay silent before it counts as dead, in s.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._spinner = LeanExecutor(self)
        self._signalled = False
        self._parent = int(os.environ.get(PARENT_VARIABLE, 0))
        self.patience = self.setting(
            "patience", DEFAULT_PATIENCE, "Seconds of silence before another node counts as dead"
        )

    def setting(self, name: str, default: T, description: str, read_only: bool = True) -> T:
        """Declare a parameter, and return its value at start-up."""
        descriptor = ParameterDescriptor(description=description, read_only=read_only)
        try:
            value: T = self.declare_parameter(name, default, descriptor).value
        except InvalidParameterTypeException as error:
            kind = type(default).__name__
            raise InputError(f"parameter {name!r} must be a {kind} such as {default!r}") from error
        return value

    def procedure_setting(self) -> str:
        return self.setting("procedure", "pick_place", "A built-in procedure or a procedure file")

    def transitions_setting(self) -> bool:
        return self.setting("transitions", True, "Whether the procedure's transitions run")

    @property
    def stopping(self) -> bool:
        return self._signalled or (self._parent != 0 and os.getppid() != self._parent)

    def request_stop(self, *signal_details: Any) -> None:
        self._signalled = True

    def spin_once(self, timeout: float = POLL_PERIOD) -> None:
        self._spinner.spin_once(timeout_sec=max(timeout, 0.0))

    def spin_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.spin_once(left)

    def wait_for(self, ready: Callable[[], object], what: str) -> None:
        """Spin until `ready()`, for as long as it takes other nodes to start."""
        hint_due = time.monotonic() + 30
        while not ready():
            if self.stopping:
                raise StoppedError
            if time.monotonic() > hint_due:
                self.get_logger().warning(f"still waiting for {what}")
                hint_due += 30
            self.spin_once()

    def work(self) -> None:
        """Serve until `stopping`, then leave the arm stopped and files closed."""
        raise NotImplementedError


def run_node(make_node: Callable[[], StackNode]) -> None:
    """The `main` of every node."""
    configure_transport()
    # rclpy's own handlers would close the context before a stop could be published.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    stop_signals = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    early: list[int] = []
    for number in stop_signals:
        signal.signal(number, lambda number, _: early.append(number))
    status, node = 1, None
    try:
        node = make_node()
        for number in stop_signals:
            signal.signal(number, node.request_stop)
        if early:
            node.request_stop()
        with suppress(StoppedError):
            node.work()
        status = 0
    except SkillNodesError as error:
        print(f"error: {error}", file=sys.stderr)
        status = error.exit_status
    finally:
        exit_within(_CPU_SECONDS_TO_EXIT, status)
        if node is not None:
            node.destroy_node()
        rclpy.try_shutdown()
    sys.exit(status)
