"""Keeps other web sites, and other machines, from the live page's controls."""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from http import HTTPStatus
from ipaddress import ip_address
from typing import TypeAlias

from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

Handler: TypeAlias = Callable[[ServerConnection, Request], Response | None]
"""Answers a request, or returns None to open a WebSocket."""

HEALTH = "/health"
_HOST = re.compile(r"(?:([\w.-]+)|\[([0-9a-f:.]+)\])(?::\d+)?", re.ASCII)
_HARMLESS_QUERIES = ("", "darkMode")
"""Others make viser's client obey a server or a recording of the link's choice."""
_POLICY = (
    "default-src data: blob: 'unsafe-inline' 'unsafe-eval'; "
    "connect-src data: blob: ws://{host} wss://{host} 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


@dataclass(frozen=True)
class Guard:
    """Admits the page itself, on whichever port it was forwarded to.

    Attributes:
        token: A secret that every path must begin with. A cookie would be sent to the host's other
            ports too. Without a token, the page must be asked for by a name of this machine: a site
            whose own name resolves to loopback (DNS rebinding) has the same origin as its requests.
    """

    token: str = ""

    @property
    def path(self) -> str:
        return f"/{self.token}" if self.token else ""

    def before(self, handler: Handler) -> Handler:
        def guarded(connection: ServerConnection, request: Request) -> Response | None:
            if objection := self._objection(request):
                return connection.respond(HTTPStatus.FORBIDDEN, f"Refused: {objection}.\n")
            if request.path == HEALTH:
                return connection.respond(HTTPStatus.OK, "")
            response = handler(
                connection, replace(request, path=request.path.removeprefix(self.path))
            )
            if response is not None:
                headers = response.headers
                headers["Content-Security-Policy"] = _POLICY.format(host=request.headers["Host"])
                headers["Cross-Origin-Opener-Policy"] = "same-origin"
                headers["Referrer-Policy"] = "same-origin"
            return response

        return guarded

    def _objection(self, request: Request) -> str | None:
        host = ",".join(request.headers.get_all("Host")).lower()
        if not (named := _HOST.fullmatch(host)):
            return "the request must name one host"
        if not (self.token or is_loopback(named[1] or named[2])):
            return "open this page as localhost or 127.0.0.1; from afar, forward its port with ssh"
        # Browsers state the origin of every WebSocket. Other programs state none.
        origins = {origin.lower() for origin in request.headers.get_all("Origin")}
        if not origins <= {f"http://{host}", f"https://{host}"}:
            return "the request comes from another site"
        path, _, query = request.path.partition("?")
        if query not in _HARMLESS_QUERIES:
            return "open the address that was printed, with nothing after a question mark"
        if self.token and request.path != HEALTH:
            given = path.removeprefix("/").partition("/")[0]
            if not secrets.compare_digest(given.encode(errors="replace"), self.token.encode()):
                return "open the whole address that was printed, with its token"
        return None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
