"""Starts a procedure's nodes as child processes, and ends them in a safe order."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn, Self

from skill_nodes.errors import FaultError, InputError
from skill_nodes.nodes.launching.graph import NodePlan
from skill_nodes.nodes.process.environment import PARENT_VARIABLE
from skill_nodes.nodes.process.launcher import LINE_VARIABLE, LastWords
from skill_nodes.runtime.children import start_child
from skill_nodes.runtime.interrupts import uninterrupted

_NAMESPACE = re.compile(r"/?([A-Za-z](_?[A-Za-z0-9])*/?)?(/[A-Za-z](_?[A-Za-z0-9])*)*")
_GRACE = 5.0
"""How long a node gets to end before it is killed, in s."""
BRAKING_GRACE = 30.0
"""The same for the bridge to a real arm, which brakes first."""


class NodeStack:
    """The processes for `plans`, from entering to leaving the context.

    Args:
        remappings: ROS remapping rules for every node.
        environment: The nodes' variables; by default those of this process.

    Attributes:
        processes: By node name.
    """

    def __init__(
        self,
        plans: Sequence[NodePlan],
        domain: int,
        namespace: str = "",
        remappings: Sequence[str] = (),
        environment: Mapping[str, str] = os.environ,
    ) -> None:
        if len(namespace) > 100 or not _NAMESPACE.fullmatch(namespace):
            raise InputError(f"{namespace!r} is not a ROS namespace; write one like cell_1/left")
        self.plans = {plan.name: plan for plan in plans}
        self.domain = domain
        self.namespace = namespace.strip("/")
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._remappings = remappings
        self._variables = environment
        self._lines: dict[str, Connection] = {}
        self._last_words: dict[str, str] = {}

    def __enter__(self) -> Self:
        try:
            for name in self.plans:
                # An interrupt inside `Popen` would leave a process that nobody knows of.
                uninterrupted(partial(self.start, name))
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def start(self, name: str) -> None:
        self._last_words.pop(name, None)
        self._lines[name], far_end = Pipe()
        with far_end:
            environment = {**self._environment(), LINE_VARIABLE: str(far_end.fileno())}
            self.processes[name] = start_child(self._command(name), environment, [far_end.fileno()])

    def send(self, name: str, request: object) -> None:
        """Write to a node's private line. One that has ended shows in `check`."""
        with suppress(OSError):
            self._lines[name].send(request)

    def receive(self, name: str, timeout: float = 0.0) -> list[Any]:
        """The next reply on a node's private line, or none if `timeout` s pass first."""
        try:
            if self._lines[name].poll(timeout):
                if not isinstance(reply := self._lines[name].recv(), LastWords):
                    return [reply]
                self._last_words[name] = reply
        except (EOFError, OSError):
            time.sleep(timeout)
        return []

    def check(self) -> None:
        """Raise if a node has ended, with its own error if it had one."""
        for name, process in self.processes.items():
            if (status := process.poll()) is not None:
                while self.receive(name):
                    pass
                how = f"exit status {status}" if status >= 0 else signal.Signals(-status).name
                why = f": {self._last_words[name]}" if name in self._last_words else ""
                kind = InputError if status == InputError.exit_status else FaultError
                raise kind(f"{self.plans[name]} ended with {how}{why}")

    def fault(self, problem: str) -> FaultError:
        """`problem`, with the likely cause if a node is frozen."""
        return FaultError(problem + "".join(f"; {plan} is frozen" for plan in self.frozen()))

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
        uninterrupted(self._end_all)

    def _end_all(self) -> None:
        """The nodes that drive go first; the bridge and the recorder see them out."""
        drivers = {"episode_runner", "sequencer", "skill_server"}
        first = [name for name in self.processes if self.plans[name].executable in drivers]
        self._end(first)
        self._end([name for name in self.processes if name not in first])
        for line in self._lines.values():
            line.close()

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
            **self._variables,
            "ROS_DOMAIN_ID": str(self.domain),
            PARENT_VARIABLE: str(os.getpid()),
            "OPENBLAS_NUM_THREADS": "1",
        }
