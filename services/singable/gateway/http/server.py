"""The HTTP port: the review page, and metrics and health, which need no key and no TLS."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler

from singable.errors import InvalidInputError
from singable.gateway.admission import Gateway
from singable.gateway.certificates import Certificates
from singable.gateway.http.connections import accept_connections
from singable.gateway.http.routes import add_routes
from singable.gateway.settings import GatewaySettings

USUAL_PORT = 8080
IDLE_CONNECTION_SECONDS = 75  # Longer than a balancer's usual minute, so that it closes first.
LAST_REPLY_SECONDS = 0.5

# aiohttp's own messages quote what a caller sent, which may be a key or lyrics.
_unheard = logging.Logger(__name__, logging.CRITICAL)


@dataclass(slots=True)
class HttpPort:
    """A port that is being served, and the tasks of its unfinished requests."""

    number: int
    under_way: set["asyncio.Task[object]"]

    async def drain(self, seconds: float) -> None:
        """Lets the requests under way finish, and cancels those that outlast `seconds`."""
        if self.under_way:
            _, late = await asyncio.wait(self.under_way, timeout=seconds)
            for request in late:
                request.cancel()


@asynccontextmanager
async def serving_http(gateway: Gateway) -> AsyncIterator[HttpPort]:
    """Serves the HTTP port while the block runs."""
    settings, certificates = gateway.settings, Certificates.of(gateway.settings)
    with _listening(settings) as listener:
        port = HttpPort(listener.getsockname()[1], set())
        app = _application(gateway, port)
        if settings.review_page:
            add_routes(gateway, app)
        runner = web.AppRunner(
            app,
            handler_cancellation=True,
            auto_decompress=False,
            keepalive_timeout=IDLE_CONNECTION_SECONDS,
            shutdown_timeout=LAST_REPLY_SECONDS,
            access_log=None,
            logger=_unheard,
        )
        await runner.setup()
        assert runner.server
        accepting = asyncio.create_task(accept_connections(listener, runner.server, certificates))
        try:
            yield port
        finally:
            accepting.cancel()
            await asyncio.wait([accepting])
            await runner.cleanup()


def _application(gateway: Gateway, port: HttpPort) -> web.Application:
    async def metrics(_: web.Request) -> web.Response:
        return _text(await gateway.scrape())

    async def alive(_: web.Request) -> web.Response:
        return _text(b"alive\n")

    async def ready(_: web.Request) -> web.Response:
        if gateway.readiness.ready:
            return _text(b"ready\n")
        # Why is in the log: this page needs no key.
        return _text(b"not ready\n", HTTPStatus.SERVICE_UNAVAILABLE)

    @web.middleware
    async def tracked(request: web.Request, handler: Handler) -> web.StreamResponse:
        task = asyncio.current_task()
        assert task
        port.under_way.add(task)
        task.add_done_callback(port.under_way.discard)
        return await handler(request)

    app = web.Application(middlewares=[tracked])
    app.add_routes(
        [web.get("/metrics", metrics), web.get("/healthz", alive), web.get("/readyz", ready)]
    )
    return app


def _text(body: bytes, status: HTTPStatus = HTTPStatus.OK) -> web.Response:
    headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
    return web.Response(body=body, status=status, headers=headers)


def _listening(settings: GatewaySettings) -> socket.socket:
    host = settings.host.strip("[]")

    def bound(port: int) -> socket.socket:
        if ":" not in host:
            return socket.create_server((host, port))
        both = socket.has_dualstack_ipv6()
        return socket.create_server((host, port), family=socket.AF_INET6, dualstack_ipv6=both)

    if settings.http_port is None:  # A port that nobody asked for must not keep us from starting.
        with suppress(OSError):
            return bound(USUAL_PORT)
    port = settings.http_port or 0
    try:
        return bound(port)
    except OSError as error:
        cause = (error.strerror or "").partition(" (while")[0]
        raise InvalidInputError(f"cannot listen on {settings.address(port)}: {cause}") from error
