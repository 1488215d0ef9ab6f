"""Spreads episodes over workers."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, Self

from skill_nodes.errors import FaultError, InputError, require_extra
from skill_nodes.runtime.interrupts import uninterrupted
from skill_nodes.runtime.workers.hangs import read_patience
from skill_nodes.runtime.workers.processes import Processes
from skill_nodes.runtime.workers.worker import MAX_ATTEMPTS, Cluster, Worker, WorkerLostError

MAX_WORKERS = 1024
_LOG = logging.getLogger(__name__)


def open_cluster(workers: int | None, ray: str | None) -> Cluster:
    """Local processes, or with `ray` the cluster at that address."""
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"workers must be from 1 to {MAX_WORKERS}, not {workers}")
    read_patience()
    if ray is None:
        return Processes(workers or 1)
    require_extra("ray")
    from skill_nodes.runtime.workers.ray_cluster import RayCluster

    return RayCluster(ray, workers)


def note_loss(error: WorkerLostError, attempts: int, work: str = "the same work") -> None:
    """Warn of a lost worker, or give up if it was the last attempt."""
    if attempts >= MAX_ATTEMPTS:
        raise FaultError(f"{work} lost its worker {attempts} times; last: {error}")
    _LOG.warning("lost a worker (%s); its work is done again", error)


class Pool:
    """Workers that are interchangeable. One that is lost is replaced, and its episode run again.

    Args:
        recipe: Gives the recipe for the n-th worker ever started.
    """

    def __init__(self, cluster: Cluster, recipe: Callable[[int], bytes]) -> None:
        self._cluster = cluster
        self._recipes = map(recipe, count())
        self.workers: list[Worker] = []
        # Each busy worker's seed, or None while it starts.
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

    def map(self, method: str, seeds: range) -> Iterator[Any]:
        """The result of `method(seed)` for each seed, in order."""
        self._losses.clear()
        results: dict[int, Any] = {}
        retries: deque[int] = deque()
        fresh = iter(seeds)

        def hand_out() -> None:
            for worker in self.workers:
                if worker not in self._busy:
                    seed = retries.popleft() if retries else next(fresh, None)
                    if seed is not None:
                        self._busy[worker] = seed
                        worker.send(method, seed)

        hand_out()
        for seed in seeds:
            while seed not in results:
                self._collect(results, retries)
                hand_out()
            yield results.pop(seed)

    def _close(self) -> None:
        while self.workers:
            self.workers.pop().close()

    def _start(self) -> None:
        self.workers.append(self._cluster.start(next(self._recipes)))
        self._busy[self.workers[-1]] = None

    def _collect(self, results: dict[int, Any], retries: deque[int]) -> None:
        worker = self._cluster.wait(list(self._busy))
        seed = self._busy.pop(worker)
        try:
            reply = worker.receive()
        except WorkerLostError as error:
            self._losses[seed] += 1
            work = "starting" if seed is None else f"the episode with seed {seed}"
            note_loss(error, self._losses[seed], work)
            self.workers.remove(worker)
            worker.close()
            self._start()
            if seed is not None:
                retries.append(seed)
            return
        del self._losses[seed]
        if seed is not None:
            results[seed] = reply
