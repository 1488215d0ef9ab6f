"""Workers as actors on a Ray cluster that is already running."""

import logging
import signal
import socket
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import ray

from skill_nodes.errors import InputError
from skill_nodes.runtime.workers.worker import Cluster, Host, Worker, WorkerLostError

_CONNECT_TIMEOUT = 5.0
# Enough for Ray to spread the workers. With a whole CPU each, a second environment, or the
# replacement for a lost node's worker, would wait for ever on a full cluster.
_CPU_SHARE = 0.01


class RayWorker(Worker):
    def __init__(self, recipe: bytes) -> None:
        actor_class = ray.remote(num_cpus=_CPU_SHARE, scheduling_strategy="SPREAD")(Host)
        self._actor = actor_class.remote()
        self.pending = self._actor.make.remote(recipe)

    def send(self, method: str, *arguments: Any) -> None:
        self.pending = self._actor.call.remote(method, *arguments)

    def close(self) -> None:
        ray.kill(self._actor)

    def _reply(self) -> Any:
        try:
            return ray.get(self.pending)
        except ray.exceptions.RayError as error:
            raise WorkerLostError(str(error).partition("\n")[0]) from error


class RayCluster(Cluster):
    """`size` workers, or one per CPU, spread over the cluster at `address`."""

    def __init__(self, address: str, size: int | None) -> None:
        self._ours = not ray.is_initialized()
        self._on_terminate = signal.getsignal(signal.SIGTERM)
        if self._ours:
            _connect(address)
        self.size = size or max(int(ray.cluster_resources().get("CPU", 0)), 1)

    def start(self, recipe: bytes) -> Worker:
        return RayWorker(recipe)

    def wait(self, workers: Sequence[RayWorker]) -> Worker:
        (ready,), _ = ray.wait([worker.pending for worker in workers])
        return next(worker for worker in workers if worker.pending == ready)

    def close(self) -> None:
        """A connection that the program had made itself stays."""
        if self._ours:
            ray.shutdown()
            if signal.getsignal(signal.SIGTERM) is not self._on_terminate:  # Ray leaves its own.
                signal.signal(signal.SIGTERM, self._on_terminate)


def _connect(address: str) -> None:
    try:
        if address != "auto":
            # Ray itself would retry a wrong address for minutes.
            head = urlsplit(address if "://" in address else f"//{address}")
            if head.hostname is None or head.port is None:
                raise ValueError("expected HOST:PORT or auto")
            socket.create_connection((head.hostname, head.port), _CONNECT_TIMEOUT).close()
        ray.init(address=address, logging_level=logging.ERROR)
    except (OSError, ValueError) as error:
        raise InputError(
            f"there is no Ray cluster at {address!r} ({error}); "
            "start one with `ray start --head --disable-usage-stats`"
        ) from error
