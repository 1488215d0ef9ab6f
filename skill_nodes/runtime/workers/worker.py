"""What every kind of worker has in common."""

import pickle
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from skill_nodes.errors import DivergenceError, FaultError, InputError, describe
from skill_nodes.progress import beat
from skill_nodes.runtime.workers.hangs import HangDetector, Pulse

MAX_ATTEMPTS = 3
"""Work that loses its worker this often in a row is taken to be the cause."""


class WorkerLostError(FaultError):
    """A worker died, broke or hung. Its work can be given to another."""


class Worker(ABC):
    """Holds one object and calls its methods. Each request has one reply.

    Starting a worker counts as its first request.
    """

    def __init__(self) -> None:
        self.detector = HangDetector(self._next_pulse)

    def send(self, method: str, *arguments: Any) -> None:
        """Ask for a call. A lost worker shows only in `receive`."""
        self._request(method, *arguments)
        self.detector.restart()

    def receive(self) -> Any:
        """Wait for the reply. Bad input and divergence are raised as such: no retry mends them."""
        while not self._has_reply(self.detector.period):
            if self.is_hung():
                self._kill()
                raise WorkerLostError(f"{self} {self.detector.diagnosis()}")
        value, problem = self._reply()
        if problem is not None:
            raise value(problem)
        return value

    def is_hung(self) -> bool:
        return self.detector.is_overdue() and not self._has_reply(0.0)

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _request(self, method: str, *arguments: Any) -> None: ...

    @abstractmethod
    def _has_reply(self, timeout: float) -> bool:
        """Whether it replies or dies within `timeout` s."""

    @abstractmethod
    def _reply(self) -> tuple[Any, str | None]:
        """What `Host` returned."""

    @abstractmethod
    def _next_pulse(self) -> Pulse | None:
        """For `HangDetector`. It never blocks."""

    @abstractmethod
    def _kill(self) -> None: ...


class Cluster(ABC):
    """A place to start workers.

    Attributes:
        size: How many workers to use.
    """

    size: int

    @abstractmethod
    def start(self, recipe: bytes) -> Worker:
        """A worker for the object that the pickled function `recipe` makes."""

    def wait(self, workers: Sequence[Worker]) -> Worker:
        """One of `workers` that has replied, or is lost."""
        while True:
            hung = next(filter(Worker.is_hung, workers), None)
            if found := hung or self._first_to_reply(workers, workers[0].detector.period):
                return found

    def close(self) -> None:  # noqa: B027 - Most kinds hold nothing but their workers.
        """Give up what opening it took, once its workers are closed."""

    @abstractmethod
    def _first_to_reply(self, workers: Sequence[Any], timeout: float) -> Worker | None: ...


class Host:
    """The far end of a worker. One thread makes the calls, and another gives the pulse."""

    def __init__(self) -> None:
        self._held: Any = None
        self._thread = threading.current_thread()

    def make(self, recipe: bytes) -> tuple[Any, str | None]:
        def make() -> None:
            self._held = pickle.loads(recipe)()  # It comes from our own parent process.

        return self._attempt(make)

    def call(self, method: str, *arguments: Any) -> tuple[Any, str | None]:
        return self._attempt(lambda: getattr(self._held, method)(*arguments))

    def pulse(self) -> Pulse:
        return Pulse.of(self._thread)

    def close(self) -> None:
        if self._held is not None:
            self._held.close()

    def _attempt(self, call: Callable[[], Any]) -> tuple[Any, str | None]:
        self._thread = threading.current_thread()
        beat()
        try:
            return call(), None
        except InputError as error:
            return InputError, str(error)
        except DivergenceError as error:
            return DivergenceError, str(error)
        except Exception as error:
            return WorkerLostError, describe(error)
