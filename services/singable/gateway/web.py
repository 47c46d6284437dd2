"""The HTTP port: metrics, and health for probes that speak no TLS."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any

from prometheus_client import generate_latest

from singable.errors import InvalidInputError
from singable.gateway.admission import Gateway

USUAL_PORT = 8080


class _Handler(BaseHTTPRequestHandler):
    timeout = 10

    def __init__(self, gateway: Gateway, *connection: Any) -> None:
        self._gateway = gateway
        with suppress(ConnectionError):  # A probe that gave up is no news.
            super().__init__(*connection)

    def do_GET(self) -> None:
        match self.path.partition("?")[0]:
            case "/metrics":
                self._answer(HTTPStatus.OK, generate_latest(self._gateway.metrics.registry))
            case "/healthz":
                self._answer(HTTPStatus.OK, b"alive\n")
            case "/readyz" if self._gateway.readiness.ready:
                self._answer(HTTPStatus.OK, b"ready\n")
            case "/readyz":  # Why is in the log: this page needs no key.
                self._answer(HTTPStatus.SERVICE_UNAVAILABLE, b"not ready\n")
            case _:
                self._answer(HTTPStatus.NOT_FOUND, b"try /metrics, /healthz or /readyz\n")

    def log_message(self, format: str, *args: Any) -> None:
        """Probes and scrapes would drown the log."""

    def _answer(self, status: HTTPStatus, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class _Server(ThreadingTCPServer):
    """Not `HTTPServer`, which waits for a reverse DNS lookup."""

    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # There it would share a port that is in use.


class _Ipv6Server(_Server):
    address_family = socket.AF_INET6


@contextmanager
def serving_http(gateway: Gateway) -> Iterator[int]:
    """Yields the port."""
    with _bound(gateway) as server:
        Thread(target=server.serve_forever, args=(0.05,), name="http", daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def _bound(gateway: Gateway) -> _Server:
    settings, handler = gateway.settings, partial(_Handler, gateway)
    host = settings.host.strip("[]")
    kind = _Ipv6Server if ":" in host else _Server
    if settings.http_port is None:  # A port that nobody asked for must not keep us from starting.
        with suppress(OSError):
            return kind((host, USUAL_PORT), handler)
    port = settings.http_port or 0
    try:
        return kind((host, port), handler)
    except OSError as error:
        address = settings.address(port)
        raise InvalidInputError(f"cannot listen on {address}: {error.strerror}") from error
