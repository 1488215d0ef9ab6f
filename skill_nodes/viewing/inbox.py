"""Brings what happens on other threads to the one that keeps the page's state."""

from collections import deque
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any


class Inbox:
    """Calls that wait their turn. No sender ever waits, and no state needs a lock."""

    def __init__(self) -> None:
        self._calls: deque[Callable[[], None]] = deque()

    def put(self, function: Callable[..., None], *arguments: Any) -> None:
        self._calls.append(partial(function, *arguments))

    def callback(
        self, function: Callable[[Any], None]
    ) -> Callable[[Any], Coroutine[Any, Any, None]]:
        """`function` for viser, which keeps the order of events only for coroutines."""

        async def put(event: Any) -> None:
            self.put(function, event)

        return put

    def empty(self) -> None:
        for _ in range(len(self._calls)):
            self._calls.popleft()()
