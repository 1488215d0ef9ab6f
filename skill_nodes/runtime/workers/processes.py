"""Workers as child processes."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any

from skill_nodes.runtime.workers.worker import Cluster, Host, Worker, WorkerLostError

_GRACE = 15.0
"""How long a worker gets to close what it holds, in s."""


class ProcessWorker(Worker):
    """A fresh interpreter. Unlike `multiprocessing`, it does not run the user's script again."""

    def __init__(self, recipe: bytes) -> None:
        self.connection, far_end = Pipe()
        settings = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        with far_end:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(far_end.fileno())],
                pass_fds=[far_end.fileno()],
                env={**os.environ, **settings},
                stdin=subprocess.DEVNULL,
                stdout=sys.__stderr__,
                # Ctrl-C must reach the parent alone, which then closes its workers.
                start_new_session=True,
            )
        self._post(recipe)

    def send(self, method: str, *arguments: Any) -> None:
        self._post((method, *arguments))

    def close(self) -> None:
        self.connection.close()
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_GRACE)
        self.process.kill()
        self.process.wait()

    def _post(self, request: object) -> None:
        with suppress(OSError):
            self.connection.send(request)

    def _reply(self) -> Any:
        try:
            return self.connection.recv()
        except (EOFError, OSError) as error:
            raise WorkerLostError(f"process {self.process.pid} ended") from error


class Processes(Cluster):
    """`size` workers on this machine."""

    def __init__(self, size: int) -> None:
        self.size = size

    def start(self, recipe: bytes) -> Worker:
        return ProcessWorker(recipe)

    def wait(self, workers: Sequence[ProcessWorker]) -> Worker:
        ready = wait([worker.connection for worker in workers])
        return next(worker for worker in workers if worker.connection in ready)


def _serve(connection: Connection) -> None:
    """Until the parent closes the connection, or dies."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    host = Host()
    with suppress(KeyboardInterrupt):
        with suppress(EOFError, OSError):
            connection.send(host.make(connection.recv()))
            while True:
                connection.send(host.call(*connection.recv()))
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    host.close()


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
