"""Learns when a browser has drawn what it was sent."""

import threading
from contextlib import suppress

import viser


class Receipt:
    """Asks `client` for a picture, which it takes only after all earlier changes.

    A tab that is hidden or frozen draws nothing, and is given up after `patience` s.
    """

    def __init__(self, client: viser.ClientHandle, patience: float) -> None:
        self._thread = threading.Thread(
            target=_wait_for_picture, args=[client, patience], daemon=True
        )
        self._thread.start()

    @property
    def settled(self) -> bool:
        """Whether it has drawn, has left or is given up."""
        return not self._thread.is_alive()


def _wait_for_picture(client: viser.ClientHandle, patience: float) -> None:
    with suppress(RuntimeError, TimeoutError):
        client.get_render(1, 1, timeout=patience)
