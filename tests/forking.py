"""Spares the nodes that a test starts their imports, which are most of what a short test costs.

A server imports the nodes once, and forks for each. The test's process adopts the fork, so it is a
child like any other. The nodes of a spawned command, and those behind a prefix as in `faults/`,
start afresh as users' nodes do.
"""

import ctypes
import gc
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import recv_handle, send_handle
from pathlib import Path

from skill_nodes.nodes.process import launcher
from skill_nodes.runtime.children import start_child

_PYTHON = [sys.executable, "-P", "-m"]
_NODES = [
    f"skill_nodes.nodes.{name}"
    for name in (
        *("sim_bridge", "hardware_bridge", "stand_in_driver"),
        *("skill_server", "sequencer", "recorder", "episode_runner"),
    )
]
"""Importing these starts no thread, which would not survive a fork."""
_SET_CHILD_SUBREAPER = 36
_one_at_a_time = threading.Lock()


class Adopted:
    """A child, with as much of `subprocess.Popen` as a stack needs."""

    def __init__(self, args, pid):
        self.args, self.pid, self.returncode = args, pid, None

    def poll(self):
        if self.returncode is None:
            ended, status = os.waitpid(self.pid, os.WNOHANG)
            self.returncode = os.waitstatus_to_exitcode(status) if ended else None
        return self.returncode

    def wait(self, timeout=None):
        began = time.monotonic()
        while self.poll() is None:
            if timeout is not None and time.monotonic() - began > timeout:
                raise subprocess.TimeoutExpired(self.args, timeout)
            time.sleep(0.01)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def fork_child(command, environment, descriptors):
    """In place of `start_child`, for a `NodeStack`."""
    if command[:3] != _PYTHON or command[3] not in _NODES:
        return start_child(command, environment, descriptors)
    with _one_at_a_time, _adopting():
        _, line = _server(os.nice(0))
        line.send((command[3:], environment, Path.cwd()))
        for descriptor in (sys.__stderr__.fileno(), *descriptors):
            send_handle(line, descriptor, None)
        pid, _ = line.recv(), line.recv()
    return Adopted(command, pid)


@cache
def _server(niceness):
    """Forks are as nice as their server, so a process that has become nicer needs another."""
    line, far_end = Pipe()
    with far_end:
        command = [sys.executable, "-P", __file__, str(far_end.fileno())]
        environment = {**os.environ, "PYTHONPATH": ""}
        return start_child(command, environment, [far_end.fileno()]), line


@contextmanager
def _adopting():
    """Meanwhile, this process inherits the orphans among its descendants."""
    prctl = ctypes.CDLL(None).prctl
    prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    try:
        yield
    finally:
        prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(0))


def _serve(line):
    """Returns only in a fork, with what that fork is to become."""
    while True:
        try:
            request = *line.recv(), recv_handle(line), recv_handle(line)
        except EOFError:
            sys.exit()
        if not (middle := os.fork()):
            middle = os.getpid()
            if node := os.fork():
                line.send(node)
                os._exit(0)
            line.close()
            while os.getppid() == middle:  # A node ends as soon as its parent is not the stack's.
                time.sleep(0.001)
            return request
        os.waitpid(middle, 0)
        line.send("adopted")
        for descriptor in request[-2:]:
            os.close(descriptor)


def _become(arguments, environment, folder, output, line):
    os.setpgid(0, 0)
    os.chdir(folder)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(output, stream.fileno())
    os.environ.clear()
    os.environ.update(environment, **{launcher.LINE_VARIABLE: str(line)})
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    launcher.line_to_launcher.cache_clear()
    launcher.report_crashes()
    sys.argv = arguments
    del sys.modules[arguments[0]]
    runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    gc.disable()  # Until `run_node`.
    for name in (*_NODES, "rosidl_generator_py"):
        import_module(name)
    _become(*_serve(Connection(int(sys.argv[1]))))
