"""Runs a gateway: it listens, warms up, serves, and on a signal finishes what it has begun."""

import asyncio
import logging
import signal
import sys
from contextlib import suppress
from threading import Event

from singable.engine import Engine
from singable.gateway.admission import Gateway
from singable.gateway.grpc.server import grpc_server
from singable.gateway.http.server import serving_http
from singable.gateway.logs import LoggedProgress, log_as_json
from singable.gateway.settings import GatewaySettings
from singable.gateway.uploads import remove_abandoned
from singable.settings import Settings
from singable.stages import Trace, tracing

log = logging.getLogger(__name__)

KEYS_READ_EVERY_SECONDS = 1
# The event loop gives up the GIL many times a request, and waits this long for it each time that a
# worker has it. At Python's 5 ms, even refusals would queue up behind the work.
GIL_TURN_SECONDS = 0.0005
SIGNALS = (signal.SIGTERM, signal.SIGINT)


def serve(engine_settings: Settings, settings: GatewaySettings) -> None:
    """Serves until SIGTERM or SIGINT. A second signal ends the process at once."""

    async def until_signalled(gateway: Gateway) -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()

        def on_signal(*_: object) -> None:
            for number in SIGNALS:
                signal.signal(number, signal.SIG_DFL)
            loop.call_soon_threadsafe(stop.set)

        for number in SIGNALS:
            signal.signal(number, on_signal)
        await run_gateway(gateway, stop)

    with Engine.open(progress=LoggedProgress(), **dict(engine_settings)) as engine:
        gateway = Gateway(engine, settings)
        log_as_json()
        sys.setswitchinterval(GIL_TURN_SECONDS)
        asyncio.run(until_signalled(gateway))


async def run_gateway(gateway: Gateway, stop: asyncio.Event) -> None:
    """Serves both ports until `stop` is set, then drains them."""
    settings = gateway.settings
    remove_abandoned()
    async with serving_http(gateway) as http:
        server, port = grpc_server(gateway)
        await server.start()
        addresses = {"grpc": settings.address(port), "http": settings.address(http.number)}
        if settings.review_page:
            addresses["review"] = (
                f"{'https' if settings.tls_cert else 'http'}://{addresses['http']}/"
            )
        log.info("listening", extra={"facts": addresses})
        try:
            await _look_after(gateway, stop)
            gateway.readiness.drain()
            await asyncio.sleep(settings.drain_delay_seconds)  # For balancers to hear of it.
        finally:
            gateway.readiness.closed = True
            seconds = settings.drain_seconds
            await asyncio.gather(server.stop(seconds), http.drain(seconds))
            while any(lane.admitted for lane in gateway.lanes):  # Cancelled, and soon to stop.
                await asyncio.sleep(0.05)
    log.info("stopped")


async def _look_after(gateway: Gateway, stop: asyncio.Event) -> None:
    """Follows the engine's readiness and the keys until told to stop."""
    stopping = Event()
    with tracing(Trace(cancelled=stopping.is_set)):  # Warming up can take minutes.
        following = asyncio.create_task(gateway.readiness.follow())
    following.add_done_callback(lambda _: stop.set())
    while not stop.is_set():
        gateway.keys.reload()
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), KEYS_READ_EVERY_SECONDS)
    stopping.set()
    following.cancel()
    with suppress(asyncio.CancelledError):
        await following
