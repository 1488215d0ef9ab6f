import socket
import threading
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import psutil
import pytest
import viser

from skill_nodes.errors import InputError
from skill_nodes.viewing.server import LOCALHOST, TOKEN_VARIABLE, token_for, web_server
from tests.support import eventually
from tests.viewing.browser import press, visit

TOKEN = "a-token-of-my-own"
UPGRADE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Key": "A" * 22 + "==",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Protocol": f"viser-v{viser.__version__}",
}


def listening():
    sockets = psutil.Process().net_connections("tcp")
    return {each.laddr.port for each in sockets if each.status == "LISTEN"}


@pytest.fixture(scope="module")
def plain():
    before = listening()
    with web_server("plain", LOCALHOST, 0) as server:
        assert listening() - before == {server.get_port()}
        yield server


@pytest.fixture(scope="module")
def locked():
    with pytest.MonkeyPatch.context() as patch, ExitStack() as owned:
        patch.setenv(TOKEN_VARIABLE, TOKEN)
        server = owned.enter_context(web_server("locked", LOCALHOST, 0))
        patch.undo()
        yield server


def statuses(server, path="/", **headers):
    """Of a plain request and of one for a WebSocket."""

    def status(headers):
        connection = HTTPConnection(LOCALHOST, server.get_port(), timeout=30)
        try:
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status
        finally:
            connection.close()

    return status(headers), status({**headers, **UPGRADE})


@pytest.mark.parametrize("host", ["127.0.0.1:9000", "localhost:9000", "LocalHost", "[::1]:9000"])
def test_the_page_itself_is_admitted_on_any_forwarded_port(plain, host):
    assert statuses(plain, Host=host, Origin=f"http://{host}") == (200, 101)


@pytest.mark.parametrize(
    ("host", "origin"),
    [
        ("localhost:8080", "http://site.invalid"),
        ("localhost:8080", "http://localhost:3000"),
        ("localhost:8080", "null"),
        ("site.invalid:8080", "http://site.invalid:8080"),
        ("localhost.site.invalid", "http://localhost.site.invalid"),
        ("127.0.0.1.site.invalid", "http://127.0.0.1.site.invalid"),
        ("localhost; connect-src *", "http://localhost; connect-src *"),
    ],
)
def test_other_origins_and_rebound_names_are_refused(plain, host, origin):
    assert statuses(plain, Host=host, Origin=origin) == (403, 403)


@pytest.mark.parametrize("query", ["websocket=ws://localhost:1", "playbackPath=data:,"])
def test_no_link_can_give_the_page_another_master(plain, query):
    assert statuses(plain, f"/?{query}") == (403, 403)


def test_a_token_opens_the_page_under_any_name_and_nothing_else_does(locked):
    path = urlsplit(locked.url).path

    assert statuses(locked, path, Host="cell:80", Origin="http://cell:80") == (200, 101)
    assert statuses(locked, path, Origin="http://site.invalid") == (403, 403)
    for wrong in ("/", "/index.html", path[:-1], path + "x", "/health/../index.html"):
        assert statuses(locked, wrong) == (403, 403)
    assert statuses(locked, "/health") == (200, 200)


def test_every_address_but_loopback_gets_a_token_and_a_weak_one_is_refused(monkeypatch):
    assert token_for(LOCALHOST) == ""
    assert len({token_for("0.0.0.0"), token_for("192.0.2.1"), ""}) == 3

    monkeypatch.setenv(TOKEN_VARIABLE, "1234")
    with pytest.raises(InputError, match=TOKEN_VARIABLE):
        token_for("0.0.0.0")


def forwarded(port, owned):
    """Another port that leads to `port`, as `ssh -L` makes one."""
    listener = owned.enter_context(socket.create_server((LOCALHOST, 0)))
    owned.callback(listener.shutdown, socket.SHUT_RDWR)

    def copy(source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def accept():
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection((LOCALHOST, port))
                for pair in (ends, ends[::-1]):
                    owned.enter_context(pair[0])
                    threading.Thread(target=copy, args=pair, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return listener.getsockname()[1]


def test_in_a_browser_it_works_through_a_forwarded_port_and_can_fetch_nothing(locked, browser):
    presses = []
    locked.gui.add_button("Go").on_click(presses.append)
    locked.gui.add_html('<img src="http://site.invalid/a.png" onerror="window.blocked = true">')
    with ExitStack() as owned:
        port = forwarded(locked.get_port(), owned)
        with visit(browser, f"http://localhost:{port}/{TOKEN}") as tab:
            press(tab, "Go")
            eventually(lambda: presses and tab.evaluate("window.blocked"))
            assert tab.fetched == []


def test_in_a_browser_another_site_can_neither_connect_nor_frame_it(plain, browser):
    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"<!doctype html><iframe src='{plain.url}'></iframe>".encode())

    connect = """([address, protocol]) => new Promise(done => {
      const socket = new WebSocket(address, protocol);
      socket.onopen = socket.onerror = event => done(event.type);
    })"""
    target = [plain.url.replace("http", "ws"), UPGRADE["Sec-WebSocket-Protocol"]]
    with ThreadingHTTPServer((LOCALHOST, 0), Site) as site:
        threading.Thread(target=site.serve_forever, args=[0.05], daemon=True).start()
        with visit(browser, f"http://{LOCALHOST}:{site.server_port}") as tab:
            assert tab.evaluate(connect, target) == "error"
            assert tab.frames[1].locator("#root").count() == 0
        site.shutdown()
