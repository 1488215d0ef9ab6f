"""What every kind of worker has in common."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from skill_nodes.errors import DivergenceError, FaultError, InputError, describe

MAX_ATTEMPTS = 3
"""Work that loses its worker this often in a row is taken to be the cause."""


class WorkerLostError(FaultError):
    """A worker died or broke. Its work can be given to another."""


class Worker(ABC):
    """Holds one object and calls its methods. Each request has one reply.

    Starting a worker counts as its first request.
    """

    @abstractmethod
    def send(self, method: str, *arguments: Any) -> None:
        """Ask for a call. A dead worker shows only in `receive`."""

    @abstractmethod
    def _reply(self) -> tuple[Any, str | None]:
        """What `Host` returned."""

    @abstractmethod
    def close(self) -> None: ...

    def receive(self) -> Any:
        """Wait for the reply. Bad input and divergence are raised as such: no retry mends them."""
        value, problem = self._reply()
        if problem is not None:
            raise value(problem)
        return value


class Cluster(ABC):
    """A place to start workers.

    Attributes:
        size: How many workers to use.
    """

    size: int

    @abstractmethod
    def start(self, recipe: bytes) -> Worker:
        """A worker for the object that the pickled function `recipe` makes."""

    @abstractmethod
    def wait(self, workers: Sequence[Any]) -> Worker:
        """One of `workers` whose `receive` will not block."""

    def close(self) -> None:  # noqa: B027 - Most kinds hold nothing but their workers.
        """Give up what opening it took, once its workers are closed."""


class Host:
    """The far end of a worker."""

    def __init__(self) -> None:
        self._held: Any = None

    def make(self, recipe: bytes) -> tuple[Any, str | None]:
        def make() -> None:
            self._held = pickle.loads(recipe)()  # It comes from our own parent process.

        return _attempt(make)

    def call(self, method: str, *arguments: Any) -> tuple[Any, str | None]:
        return _attempt(lambda: getattr(self._held, method)(*arguments))

    def close(self) -> None:
        if self._held is not None:
            self._held.close()


def _attempt(call: Callable[[], Any]) -> tuple[Any, str | None]:
    try:
        return call(), None
    except InputError as error:
        return InputError, str(error)
    except DivergenceError as error:
        return DivergenceError, str(error)
    except Exception as error:
        return WorkerLostError, describe(error)
