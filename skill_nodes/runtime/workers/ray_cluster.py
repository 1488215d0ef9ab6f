"""Workers as actors on a Ray cluster that is already running."""

import logging
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

import ray

from skill_nodes.errors import FaultError, InputError
from skill_nodes.runtime.workers.hangs import Pulse
from skill_nodes.runtime.workers.worker import Cluster, Worker, WorkerLostError

# Enough for Ray to spread the workers. With a whole CPU each, a second environment, or the
# replacement for a lost node's worker, would wait for ever on a full cluster.
_CPU_SHARE = 0.01
_PULSES = "pulses"


def _actor_class() -> Any:
    """A local class travels by value. One that a node cannot import prints pages of traces."""

    class HostActor:
        def make(self, recipe: bytes) -> Any:
            from skill_nodes.runtime.workers.worker import Host

            self.host = Host()
            return self.host.make(recipe)

        def call(self, *request: Any) -> Any:
            return self.host.call(*request)

        def pulse(self) -> Any:
            return self.host.pulse()

    return ray.remote(
        num_cpus=_CPU_SHARE, scheduling_strategy="SPREAD", concurrency_groups={_PULSES: 1}
    )(HostActor)


class RayWorker(Worker):
    def __init__(self, recipe: bytes) -> None:
        super().__init__()
        self._actor = _actor_class().remote()
        self._pulse: Any = None
        self.pending = self._actor.make.remote(recipe)

    def __str__(self) -> str:
        return "a Ray worker"

    def close(self) -> None:
        self._kill()

    def _request(self, method: str, *arguments: Any) -> None:
        self.pending = self._actor.call.remote(method, *arguments)

    def _has_reply(self, timeout: float) -> bool:
        return bool(ray.wait([self.pending], timeout=timeout)[0])

    def _reply(self) -> Any:
        try:
            return ray.get(self.pending)
        except ray.exceptions.RayError as error:
            if "No module named 'skill_nodes'" in str(error):
                raise InputError("a Ray node lacks skill-nodes; install it on each") from error
            raise WorkerLostError(str(error).partition("\n")[0]) from error

    def _next_pulse(self) -> Pulse | None:
        pulse = None
        if self._pulse is not None:
            if not ray.wait([self._pulse], timeout=0)[0]:
                return None
            with suppress(ray.exceptions.RayError):
                pulse = ray.get(self._pulse)
        self._pulse = self._actor.pulse.options(concurrency_group=_PULSES).remote()
        return pulse

    def _kill(self) -> None:
        if ray.is_initialized():  # Or Ray would start a cluster for this call.
            ray.kill(self._actor)


class RayCluster(Cluster):
    """`size` workers, or one per CPU, spread over the cluster at `address`.

    A process has one connection to Ray. It ends with the last of its users, unless the program
    made it itself.
    """

    _users: set["RayCluster"] = set()  # noqa: RUF012
    _connection = ExitStack()

    def __init__(self, address: str, size: int | None) -> None:
        if not ray.is_initialized():
            _connect(address, self._connection)
        self._users.add(self)
        self.size = size or max(int(ray.cluster_resources().get("CPU", 0)), 1)

    def start(self, recipe: bytes) -> Worker:
        return RayWorker(recipe)

    def close(self) -> None:
        self._users.discard(self)
        if not self._users:
            self._connection.close()

    def _first_to_reply(self, workers: Sequence[RayWorker], timeout: float) -> Worker | None:
        ready, _ = ray.wait([worker.pending for worker in workers], timeout=timeout)
        return next((worker for worker in workers if worker.pending in ready), None)


def _connect(address: str, undo: ExitStack) -> None:
    # In a process of its own, because Ray's client retries for minutes and logs from C++ meanwhile.
    checked = subprocess.run(
        [sys.executable, "-P", "-m", f"{__package__}.ray_check", address],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        check=False,
    )
    verdict = checked.stdout.strip().rpartition("\n")[2]
    if not verdict:
        raise InputError(
            f"Ray's own client failed on {address!r}; `ray status --address={address}` shows why. "
            f"This is Ray {ray.__version__}: check that it is the one of the `ray` extra"
        )
    if checked.returncode:
        raise InputError(verdict)
    on_terminate = signal.getsignal(signal.SIGTERM)
    undo.callback(ray.shutdown)
    try:
        ray.init(address=verdict, logging_level=logging.ERROR)
    except (OSError, RuntimeError) as error:
        undo.close()
        raise FaultError(f"Ray could not join the cluster at {verdict}: {error}") from error
    finally:
        # Ray has put in its own handler, with which a training would not save its work.
        if on_terminate not in (None, signal.getsignal(signal.SIGTERM)):
            signal.signal(signal.SIGTERM, on_terminate)
