"""Starts a procedure's nodes as child processes, and ends them in a safe order."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn, Self

from skill_nodes.errors import FaultError, InputError
from skill_nodes.nodes.launching.graph import NodePlan
from skill_nodes.nodes.process.environment import PARENT_VARIABLE

_NAMESPACE = re.compile(r"/?([A-Za-z](_?[A-Za-z0-9])*/?)?(/[A-Za-z](_?[A-Za-z0-9])*)*")
_GRACE = 5.0
"""How long a node gets to end before it is killed, in s."""
BRAKING_GRACE = 30.0
"""The same for the bridge to a real arm, which brakes first."""


class NodeStack:
    """The processes for `plans`, from entering to leaving the context.

    Args:
        remappings: ROS remapping rules for every node.

    Attributes:
        processes: By node name.
    """

    def __init__(
        self,
        plans: Sequence[NodePlan],
        domain: int,
        namespace: str = "",
        remappings: Sequence[str] = (),
    ) -> None:
        if len(namespace) > 100 or not _NAMESPACE.fullmatch(namespace):
            raise InputError(f"{namespace!r} is not a ROS namespace; write one like cell_1/left")
        self.plans = {plan.name: plan for plan in plans}
        self.domain = domain
        self.namespace = namespace.strip("/")
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._remappings = remappings

    def __enter__(self) -> Self:
        try:
            for name in self.plans:
                self.start(name)
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def start(self, name: str) -> None:
        self.processes[name] = subprocess.Popen(
            self._command(name),
            env=self._environment(),
            stdin=subprocess.DEVNULL,
            stdout=sys.__stderr__,
            # Ctrl-C must reach this process alone, which then ends the nodes in order.
            start_new_session=True,
        )

    def check(self) -> None:
        """Raise if a node has ended."""
        for name, process in self.processes.items():
            if (status := process.poll()) is not None:
                how = f"exit status {status}" if status >= 0 else signal.Signals(-status).name
                kind = InputError if status == InputError.exit_status else FaultError
                raise kind(f"{self.plans[name]} ended with {how}")

    def frozen(self) -> list[NodePlan]:
        """The nodes that a signal has stopped."""
        report = os.WSTOPPED | os.WNOHANG | os.WNOWAIT | os.WEXITED
        return [
            self.plans[name]
            for name, process in self.processes.items()
            if process.poll() is None
            and (state := os.waitid(os.P_PID, process.pid, report))
            and state.si_code == os.CLD_STOPPED
        ]

    def watch(self) -> NoReturn:
        """Wait until a node ends, which raises."""
        while True:
            self.check()
            time.sleep(0.2)

    def close(self) -> None:
        """The nodes that drive go first; the bridge and the recorder see them out."""
        drivers = {"sequencer", "skill_server"}
        first = [name for name in self.processes if self.plans[name].executable in drivers]
        with _interrupts_deferred():
            self._end(first)
            self._end([name for name in self.processes if name not in first])

    def _end(self, names: Sequence[str]) -> None:
        for name in names:
            self.processes[name].terminate()
            self.processes[name].send_signal(signal.SIGCONT)  # Or a frozen one would not hear it.
        began = time.monotonic()
        for name in names:
            process, brakes = self.processes[name], self.plans[name].executable == "hardware_bridge"
            with suppress(subprocess.TimeoutExpired):
                process.wait(began + (BRAKING_GRACE if brakes else _GRACE) - time.monotonic())
            process.kill()
            process.wait()

    def _command(self, name: str) -> list[str]:
        return self.plans[name].command(self.namespace, *self._remappings)

    def _environment(self) -> dict[str, str]:
        return {
            **os.environ,
            "ROS_DOMAIN_ID": str(self.domain),
            PARENT_VARIABLE: str(os.getpid()),
            "OPENBLAS_NUM_THREADS": "1",
        }


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Meanwhile, Ctrl-C and its like wait, so that they cannot cut short the nodes' end."""
    heard: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()  # No other is interrupted.
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if in_main else ()
    before = {each: signal.signal(each, lambda number, _: heard.append(number)) for each in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if heard:
        signal.raise_signal(heard[0])
