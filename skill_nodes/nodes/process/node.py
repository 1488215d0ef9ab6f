"""The life of a node's process: parameters, one thread, and an orderly end."""

import gc
import math
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import Subscription

from skill_nodes.errors import InputError, SkillNodesError, describe, require_choice
from skill_nodes.nodes.process.environment import EXECUTOR_VARIABLE, PARENT_VARIABLE
from skill_nodes.nodes.process.executor import Executor, PublicExecutor
from skill_nodes.nodes.process.exiting import exit_within
from skill_nodes.nodes.process.launcher import tell_launcher
from skill_nodes.nodes.process.lean_executor import lean_executor
from skill_nodes.nodes.process.silence import Silence
from skill_nodes.nodes.process.transport import transport

T = TypeVar("T")
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
POLL_PERIOD = 0.05
"""The longest that a node sleeps before it looks at its deadlines and signals, in s."""
DEFAULT_PATIENCE = 5.0
_CPU_SECONDS_TO_EXIT = 2
_MOST_TURNS = 128
"""A turn takes one message from each topic, so this empties a queue of that depth."""


class StoppedError(Exception):
    """The process was told to end while it waited."""


class StackNode(Node):
    """A node whose `work` owns the only thread, and spins the executor whenever it waits.

    Nothing blocks inside a callback, so nothing can deadlock and no state needs a lock.

    A callback may be a coroutine that awaits a future, and others run meanwhile.

    Args:
        host: Another node of this process. This one shares its executor, and stops with it.
        settings: With a `host`, values for this node's parameters alone.

    Attributes:
        patience: How long another node may stay silent before it counts as dead, in s.
    """

    def __init__(self, name: str, host: "StackNode | None" = None, **settings: str) -> None:
        self._callbacks = ReentrantCallbackGroup()
        overrides = [Parameter(key, value=value) for key, value in settings.items()]
        # The name on the command line is the host's.
        renaming = ["--ros-args", "-r", f"__node:={name}"] if host else None
        with transport():
            super().__init__(name, cli_args=renaming, parameter_overrides=overrides)
        self._host = host
        self.spinner: Executor = host.spinner if host else self._choose_executor()
        self.spinner.add_node(self)
        self._signalled = False
        self._parent = int(os.environ.get(PARENT_VARIABLE, 0))
        self.add_pre_set_parameters_callback(self._widen_integers)
        self.patience = self.setting(
            "patience", DEFAULT_PATIENCE, "Seconds of silence before another node counts as dead"
        )
        if not 0 < self.patience < math.inf:
            raise InputError(f"parameter 'patience' must be above 0 s, not {self.patience}")
        self.silence = Silence(self.patience)

    @property
    def default_callback_group(self) -> ReentrantCallbackGroup:
        """In rclpy's exclusive group, a callback that awaits a reply would keep that reply out."""
        return self._callbacks

    def setting(self, name: str, default: T, description: str, read_only: bool = True) -> T:
        """Declare a parameter, and return its value at start-up. An integer may give a float."""
        descriptor = ParameterDescriptor(description=description, read_only=read_only)
        try:
            value: T = self.declare_parameter(name, default, descriptor).value
        except InvalidParameterTypeException as error:
            untyped = ParameterDescriptor(dynamic_typing=True)
            given = self.declare_parameter(name, default, untyped).value
            if not (isinstance(default, float) and type(given) is int):
                wanted = f"a {type(default).__name__} such as {default!r}"
                raise InputError(f"parameter {name!r} must be {wanted}, not {given!r}") from error
            self.undeclare_parameter(name)
            value = self.declare_parameter(
                name, float(given), descriptor, ignore_override=True
            ).value
        return value

    def procedure_setting(self) -> str:
        return self.setting("procedure", "pick_place", "A built-in procedure or a procedure file")

    def override_setting(self) -> list[str]:
        meaning = "Settings of the simulated world to replace, each as NAME=VALUE"
        return [text for text in self.setting("override", [""], meaning) if text]

    def transitions_setting(self) -> bool:
        return self.setting("transitions", True, "Whether the procedure's transitions run")

    @property
    def stopping(self) -> bool:
        if self._host:
            return self._host.stopping
        return self._signalled or (self._parent != 0 and os.getppid() != self._parent)

    def request_stop(self, *signal_details: Any) -> None:
        self._signalled = True

    def spin_once(self, timeout: float = POLL_PERIOD) -> None:
        self.spinner.turn(max(timeout, 0.0))

    def catch_up(self) -> None:
        """Handle all that has arrived, without waiting. A flood cannot keep the caller here."""
        for _ in range(_MOST_TURNS):
            if not self.spinner.turn(0.0):
                return

    def spin_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.spin_once(left)

    def spin_until(
        self, ready: Callable[[], object], seconds: float, *, stoppable: bool = True
    ) -> bool:
        """Whether `ready()` came true within `seconds`.

        Raises:
            StoppedError: The node is told to stop, and the wait is `stoppable`.
        """
        end = time.monotonic() + seconds
        while not ready():
            if (left := end - time.monotonic()) <= 0:
                return False
            if stoppable and self.stopping:
                raise StoppedError
            self.spin_once(min(left, POLL_PERIOD))
        return True

    def wait_for(self, ready: Callable[[], object], what: str) -> None:
        """Spin until `ready()`, for as long as it takes other nodes to start."""
        while not self.spin_until(ready, 30):
            self.get_logger().warning(f"still waiting for {what}")

    def work(self) -> None:
        """Serve until `stopping`, then leave the arm stopped and files closed."""
        raise NotImplementedError

    def _choose_executor(self) -> Executor:
        wanted = os.environ.get(EXECUTOR_VARIABLE) or "lean"
        require_choice(f"value of {EXECUTOR_VARIABLE}", wanted, ("lean", "public"))
        if wanted == "lean":
            try:
                return lean_executor(self)
            except Exception as error:  # Private parts of rclpy may change in any way.
                self.get_logger().warning(
                    f"using rclpy's own, slower executor; the lean one failed: {describe(error)}"
                )
        return PublicExecutor(self.context)

    def _widen_integers(self, parameters: list[Parameter]) -> list[Parameter]:
        def widened(parameter: Parameter) -> Parameter:
            name, value = parameter.name, parameter.value
            holds_float = self.has_parameter(name) and type(self.get_parameter(name).value) is float
            as_float = holds_float and type(value) is int
            return Parameter(name, value=float(value)) if as_float else parameter

        return [widened(parameter) for parameter in parameters]


def start_ros(**options: Any) -> None:
    """`rclpy.init` with `options`, on a ROS 2 that can run the nodes."""
    # This came with the same release as the discovery range.
    if not hasattr(Subscription, "CallbackType"):
        raise InputError(
            "this ROS 2 is Humble or older: it ignores ROS_AUTOMATIC_DISCOVERY_RANGE, which keeps "
            "a run off the network, and does not tell when a message arrived; use Jazzy or newer"
        )
    with transport():
        # rclpy's own handlers would close the context before a stop could be published.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO, **options)


def run_node(make_node: Callable[[], StackNode]) -> None:
    """The `main` of every node."""
    stop_signals = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
    early: list[int] = []
    for number in stop_signals:
        signal.signal(number, lambda number, _: early.append(number))
    gc.freeze()  # Neither a tick nor the exit should wait for a walk through all the imports.
    gc.enable()
    status, node = 1, None
    try:
        start_ros()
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
        tell_launcher(error)
    finally:
        exit_within(_CPU_SECONDS_TO_EXIT, status)
        if node is not None:
            node.destroy_node()
        rclpy.try_shutdown()
    sys.exit(status)
