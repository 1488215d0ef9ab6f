"""Spreads independent tasks over workers."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any, Self

from skill_nodes.errors import FaultError, InputError, require_extra
from skill_nodes.runtime.interrupts import uninterrupted
from skill_nodes.runtime.workers.processes import Processes
from skill_nodes.runtime.workers.worker import MAX_ATTEMPTS, Cluster, Worker, WorkerLostError

MAX_WORKERS = 1024
_LOG = logging.getLogger(__name__)


def open_cluster(workers: int | None, ray: str | None) -> Cluster:
    """Local processes, or with `ray` the cluster at that address."""
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"workers must be from 1 to {MAX_WORKERS}, not {workers}")
    if ray is None:
        return Processes(workers or 1)
    require_extra("ray")
    from skill_nodes.runtime.workers.ray_cluster import RayCluster

    return RayCluster(ray, workers)


def note_loss(error: WorkerLostError, attempts: int) -> None:
    """Warn of a lost worker, or give up if it was the last attempt."""
    if attempts >= MAX_ATTEMPTS:
        raise FaultError(f"the same work lost its worker {attempts} times; last: {error}")
    _LOG.warning("lost a worker (%s); its work is done again", error)


class Pool:
    """Workers that are interchangeable. One that is lost is replaced, and its task done again.

    Args:
        recipe: Gives the recipe for the n-th worker ever started.
    """

    def __init__(self, cluster: Cluster, recipe: Callable[[int], bytes]) -> None:
        self._cluster = cluster
        self._recipes = map(recipe, count())
        self.workers: list[Worker] = []
        # Each busy worker's task, or None while it starts.
        self._busy: dict[Worker, int | None] = {}
        self._losses: Counter[int | None] = Counter()

    def __enter__(self) -> Self:
        try:
            for _ in range(self._cluster.size):
                uninterrupted(self._start)
            while self._busy:
                self._collect({}, deque())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        uninterrupted(self._close)

    def map(self, method: str, tasks: Sequence[Any]) -> Iterator[Any]:
        """The result of `method(task)` for each task, in the order of `tasks`."""
        self._losses.clear()
        results: dict[int, Any] = {}
        retries: deque[int] = deque()
        fresh = iter(range(len(tasks)))

        def hand_out() -> None:
            for worker in self.workers:
                if worker not in self._busy:
                    task = retries.popleft() if retries else next(fresh, None)
                    if task is not None:
                        self._busy[worker] = task
                        worker.send(method, tasks[task])

        hand_out()
        for index in range(len(tasks)):
            while index not in results:
                self._collect(results, retries)
                hand_out()
            yield results.pop(index)

    def _close(self) -> None:
        while self.workers:
            self.workers.pop().close()

    def _start(self) -> None:
        self.workers.append(self._cluster.start(next(self._recipes)))
        self._busy[self.workers[-1]] = None

    def _collect(self, results: dict[int, Any], retries: deque[int]) -> None:
        worker = self._cluster.wait(list(self._busy))
        task = self._busy.pop(worker)
        try:
            reply = worker.receive()
        except WorkerLostError as error:
            self._losses[task] += 1
            note_loss(error, self._losses[task])
            self.workers.remove(worker)
            worker.close()
            self._start()
            if task is not None:
                retries.append(task)
            return
        del self._losses[task]
        if task is not None:
            results[task] = reply
