"""Starts and stops the live page's web server."""

import io
import socket
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import viser

from skill_nodes.errors import InputError

LOCALHOST = "127.0.0.1"


class _PrivateServer(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Any page may ask viser for a tunnel from the internet. It gets none."""


@contextmanager
def web_server(title: str, host: str, port: int) -> Iterator[viser.ViserServer]:
    """Listens on `port`, or on the next one that is free. Port 0 picks any."""
    _require_listenable(host, port)
    with redirect_stdout(io.StringIO()):  # Its banner and its farewell ignore `verbose`.
        server = _PrivateServer(host, port, title, verbose=False)
    try:
        server.gui.configure_theme(control_width="large", show_logo=False, show_share_button=False)
        server.gui.main_panel.dock_right()
        yield server
    finally:
        with redirect_stdout(io.StringIO()):
            server.stop()


def _require_listenable(host: str, port: int) -> None:
    """viser waits for ever if it finds nowhere to listen."""
    problem = "there is no such port"
    for candidate in range(max(port, 0), min(port + 100, 2**16)):
        try:
            socket.create_server((host, candidate)).close()
            return
        except OSError as error:
            problem = error.strerror or str(error)
    raise InputError(f"the page cannot listen on {host}, port {port}: {problem}")
