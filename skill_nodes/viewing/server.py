"""Starts and stops the live page's web server."""

import io
import os
import re
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any
from unittest.mock import patch

import viser
from websockets.asyncio.server import serve

from skill_nodes.errors import FaultError, InputError
from skill_nodes.viewing.guard import Guard, Handler, is_loopback

LOCALHOST = "127.0.0.1"
TOKEN_VARIABLE = "SKILL_NODES_PAGE_TOKEN"
_TOKEN = re.compile(r"[A-Za-z0-9_-]{16,200}")
_BLUE = (10, 64, 120)
"""Buttons get a lighter shade of it, which still has a contrast of over 4.5 to 1 with white."""


class WebServer(viser.ViserServer):
    """viser, with `guard` before every request to its one port."""

    def __init__(self, title: str, host: str, port: int, guard: Guard) -> None:
        self._guard, guarded = guard, False

        def serve_guarded(*arguments: Any, process_request: Handler, **options: Any) -> serve:
            nonlocal guarded
            guarded = True
            return serve(*arguments, process_request=guard.before(process_request), **options)

        # viser has no hook for requests, and behind a proxy its own port would still be open.
        with patch("websockets.asyncio.server.serve", serve_guarded):
            super().__init__(host, port, title, verbose=False)
        if not guarded:
            self.stop()
            raise FaultError("this viser cannot be guarded; install skill-nodes' `view` extra")

    @property
    def url(self) -> str:
        host = LOCALHOST if self.get_host() == "0.0.0.0" else self.get_host()
        return f"http://{host}:{self.get_port()}{self._guard.path}"

    def request_share_url(self, verbose: bool = True) -> None:
        """Any page may ask viser for a tunnel from the internet. It gets none."""


@contextmanager
def web_server(title: str, host: str, port: int) -> Iterator[WebServer]:
    """Listens on `port`, or on the next one that is free. Port 0 picks any."""
    address = _listenable(host, port)
    guard = Guard(token_for(address))
    with redirect_stdout(io.StringIO()):  # Its banner and its farewell ignore `verbose`.
        server = WebServer(title, address, port, guard)
    try:
        server.gui.configure_theme(
            control_width="large", show_logo=False, show_share_button=False, brand_color=_BLUE
        )
        server.gui.main_panel.dock_right()
        yield server
    finally:
        with redirect_stdout(io.StringIO()):
            server.stop()


def token_for(address: str) -> str:
    """The user's own, or else a new one if other machines can reach `address`."""
    if not (given := os.environ.get(TOKEN_VARIABLE)):
        return "" if is_loopback(address) else secrets.token_urlsafe(24)
    if not _TOKEN.fullmatch(given):
        raise InputError(
            f"{TOKEN_VARIABLE} must be 16 to 200 letters, digits, - or _; "
            "`openssl rand -hex 16` makes such a token"
        )
    return given


def _listenable(host: str, port: int) -> str:
    """The IPv4 address of `host`. viser waits for ever if it finds nowhere to listen."""
    problem = "there is no such port"
    for candidate in range(max(port, 0), min(port + 100, 2**16)):
        try:
            with socket.create_server((host, candidate)) as trial:
                return str(trial.getsockname()[0])
        except OSError as error:
            problem = error.strerror or str(error)
    raise InputError(f"the page cannot listen on {host}, port {port}: {problem}")
