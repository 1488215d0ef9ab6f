"""Starts many nodes for the price of one interpreter.

Importing NumPy and rclpy is most of a node's start. So a helper imports them once, forks a
process for each node, and exits. The caller adopts those processes, and each puts its own command
on its command line, so that they look and behave as if they had been started one by one.
"""

import ctypes
import gc
import json
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from skill_nodes.errors import FaultError

_PYTHON = [sys.executable, "-P", "-m"]
_PRELOADED = ("skill_nodes.nodes.skill_server", "skill_nodes.nodes.sequencer")
"""Importing these starts no thread, which would not survive a fork."""
_GET_SUBREAPER, _SET_SUBREAPER = 37, 36
_one_at_a_time = threading.Lock()


class Forked:
    """An adopted child, with as much of `subprocess.Popen` as a stack needs."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.returncode: int | None = None

    def poll(self) -> int | None:
        if self.returncode is None:
            ended, status = os.waitpid(self.pid, os.WNOHANG)
            self.returncode = os.waitstatus_to_exitcode(status) if ended else None
        return self.returncode

    def wait(self, timeout: float | None = None) -> int:
        began = time.monotonic()
        while (status := self.poll()) is None:
            if timeout is not None and time.monotonic() - began > timeout:
                raise subprocess.TimeoutExpired(f"process {self.pid}", timeout)
            time.sleep(0.005)
        return status

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)


def can_fork(command: Sequence[str]) -> bool:
    return sys.platform == "linux" and command[: len(_PYTHON)] == _PYTHON


def fork_all(commands: Sequence[Sequence[str]], environment: Mapping[str, str]) -> list[Forked]:
    """A child in a session of its own for each of `commands`, which all pass `can_fork`."""
    # The commands go on the helper's command line, which makes room there for any one of them.
    with (
        _adopting(),
        subprocess.Popen(
            [*_PYTHON, __name__, *map(json.dumps, commands)],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            start_new_session=True,
        ) as helper,
    ):
        try:
            pids, _ = helper.communicate()
        finally:
            if helper.returncode != 0:
                with suppress(ProcessLookupError):
                    os.killpg(helper.pid, signal.SIGKILL)
    if helper.returncode != 0:
        raise FaultError("the nodes could not be started; run `skill-nodes doctor`")
    return [Forked(pid) for pid in json.loads(pids.splitlines()[-1])]


@contextmanager
def _adopting() -> Iterator[None]:
    """Meanwhile, this process inherits the children of its children, in place of init."""
    prctl, before = ctypes.CDLL(None).prctl, ctypes.c_int()
    with _one_at_a_time:
        prctl(_GET_SUBREAPER, ctypes.byref(before))
        prctl(_SET_SUBREAPER, ctypes.c_ulong(1))
        try:
            yield
        finally:
            prctl(_SET_SUBREAPER, ctypes.c_ulong(before.value))


def _serve(commands: list[list[str]]) -> None:
    gc.disable()
    for module in _PRELOADED:
        import_module(module)
    gc.freeze()  # A collection would touch, and so copy, the pages that the nodes share.
    gc.enable()
    sys.stdout.flush()
    helper, pids = os.getpid(), []
    for command in commands:
        if not (pid := os.fork()):
            _become(command, helper)
        pids.append(pid)
    print(json.dumps(pids), flush=True)
    os._exit(0)


def _become(command: list[str], helper: int) -> None:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    while os.getppid() == helper:  # A node ends as soon as its parent is not the stack's.
        time.sleep(0.001)
    os.setsid()
    start, end = map(int, Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[45:47])
    if not start:  # A sandbox that does not say where the command line is.
        os.execv(command[0], command)
    ctypes.memmove(start, os.fsencode("\0".join(command)).ljust(end - start, b"\0"), end - start)

    module, *arguments = command[len(_PYTHON) :]
    sys.argv = [module, *arguments]
    sys.modules.pop(module, None)
    runpy.run_module(module, run_name="__main__", alter_sys=True)
    sys.exit()


if __name__ == "__main__":
    _serve([json.loads(argument) for argument in sys.argv[1:]])
