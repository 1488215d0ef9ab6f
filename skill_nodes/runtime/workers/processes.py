"""Workers as child processes."""

import os
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NoReturn

from skill_nodes.runtime.children import start_child
from skill_nodes.runtime.workers.hangs import START_ALLOWANCE, Pulse
from skill_nodes.runtime.workers.worker import Cluster, Host, Worker, WorkerLostError

_GRACE = 15.0
"""How long a worker gets to close what it holds, in s."""
_LONGEST_TIMEOUT = 1e9


class ProcessWorker(Worker):
    """A fresh interpreter. Unlike `multiprocessing`, it does not run the user's script again."""

    def __init__(self, recipe: bytes) -> None:
        super().__init__()
        (self.connection, far_end), (self._pulses, far_pulses) = Pipe(), Pipe()
        settings = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        with far_end, far_pulses:
            descriptors = far_end.fileno(), far_pulses.fileno()
            command = [sys.executable, "-P", "-m", __name__, *map(str, descriptors)]
            self.process = start_child(command, {**os.environ, **settings}, descriptors)
        self._replies = select.poll()  # Ten times quicker than `Connection.poll`.
        self._replies.register(self.connection, select.POLLIN)
        self._awaits_pulse, self._fate = False, "ended"
        _limit_stalls(self.connection, self.detector.patience + START_ALLOWANCE)
        with self._transfer():
            self.connection.send(recipe)
        _limit_stalls(self.connection, self.detector.patience)

    def __str__(self) -> str:
        return f"process {self.process.pid}"

    def close(self) -> None:
        self.connection.close()
        self._pulses.close()
        self.process.terminate()
        self.process.send_signal(signal.SIGCONT)  # Or a stopped one would not hear it.
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_GRACE)
        self._kill()

    def _request(self, method: str, *arguments: Any) -> None:
        with self._transfer():
            self.connection.send((method, *arguments))

    def _has_reply(self, timeout: float) -> bool:
        return self.connection.closed or bool(self._replies.poll(1000 * timeout))

    def _reply(self) -> Any:
        with self._transfer():
            return self.connection.recv()
        raise WorkerLostError(f"{self} {self._fate}")

    def _next_pulse(self) -> Pulse | None:
        pulse = None
        with suppress(EOFError, OSError):
            if self._pulses.poll():
                pulse, self._awaits_pulse = self._pulses.recv(), False
            if not self._awaits_pulse:
                self._awaits_pulse = True
                self._pulses.send(None)
        return pulse

    def _kill(self) -> None:
        """With the processes that it has started, since it may be waiting for one of them."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):  # One that is stuck in a driver cannot die yet.
            self.process.wait(_GRACE)

    @contextmanager
    def _transfer(self) -> Iterator[None]:
        try:
            yield
        except BlockingIOError:
            self._fate = "hung in the middle of a message"
            self._kill()
        except (EOFError, OSError):
            pass


class Processes(Cluster):
    """`size` workers on this machine."""

    def __init__(self, size: int) -> None:
        self.size = size

    def start(self, recipe: bytes) -> Worker:
        return ProcessWorker(recipe)

    def _first_to_reply(self, workers: Sequence[ProcessWorker], timeout: float) -> Worker | None:
        ready = wait([worker.connection for worker in workers], timeout)
        return next((worker for worker in workers if worker.connection in ready), None)


def _limit_stalls(connection: Connection, seconds: float) -> None:
    """A message that outgrows the socket's buffer would wait for ever on a stopped worker."""
    timeval = struct.pack("ll", *divmod(int(1e6 * min(seconds, _LONGEST_TIMEOUT)), 10**6))
    # A socket object would make the descriptor non-blocking if the program has a default timeout.
    with socket.socket(fileno=os.dup(connection.fileno())) as same:
        same.setblocking(True)
        same.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, timeval)
        same.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, timeval)


def _interrupt_once(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def _give_pulses(host: Host, pulses: Connection) -> None:
    with suppress(EOFError, OSError):
        while True:
            pulses.recv()
            pulses.send(host.pulse())
    # The parent has gone, and a call that hangs would never find that out.
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _serve(connection: Connection, pulses: Connection) -> None:
    """Until the parent closes the connections, or dies."""
    host = Host()
    with suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, _interrupt_once)
        threading.Thread(target=_give_pulses, args=(host, pulses), daemon=True).start()
        with suppress(EOFError, OSError):
            connection.send(host.make(connection.recv()))
            while True:
                connection.send(host.call(*connection.recv()))
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    host.close()


if __name__ == "__main__":
    _serve(*(Connection(int(descriptor)) for descriptor in sys.argv[1:]))
