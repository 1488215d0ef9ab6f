"""Starts a procedure's nodes as child processes, and ends them in a safe order."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from skill_nodes.errors import FaultError, InputError
from skill_nodes.nodes.environment import PARENT_VARIABLE
from skill_nodes.nodes.forking import Forked, can_fork, fork_all
from skill_nodes.nodes.graph import NodePlan

_NAMESPACE = re.compile(r"/?([A-Za-z](_?[A-Za-z0-9])*/?)?(/[A-Za-z](_?[A-Za-z0-9])*)*")
_WORTH_FORKING = 3
"""Fewer nodes start as quickly side by side."""
_GRACE = 5.0
"""How long a node gets to end before it is killed, in s."""


class Stack:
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
        self.processes: dict[str, subprocess.Popen[bytes] | Forked] = {}
        self._remappings = remappings

    def __enter__(self) -> Self:
        commands = {name: self._command(name) for name in self.plans}
        alike = {name: command for name, command in commands.items() if can_fork(command)}
        try:
            if len(alike) >= _WORTH_FORKING:
                forked = fork_all([*alike.values()], self._environment())
                self.processes.update(zip(alike, forked, strict=True))
            for name in self.plans:
                if name not in self.processes:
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
                raise kind(f"the node {name} ended with {how}")

    def watch(self) -> None:
        """Wait until a node ends, which raises."""
        while True:
            self.check()
            time.sleep(0.2)

    def close(self) -> None:
        """The nodes that drive go first; the bridge and the recorder see them out."""
        drivers = {"sequencer", "skill_server"}
        for first in (True, False):
            wave = [
                process
                for name, process in self.processes.items()
                if (self.plans[name].executable in drivers) == first
            ]
            for process in wave:
                process.terminate()
            for process in wave:
                with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                    process.wait(_GRACE)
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
