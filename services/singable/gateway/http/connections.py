"""One port for both TLS and plain HTTP, so that probes need no certificate while pages do."""

import asyncio
import socket
from collections.abc import Callable

from singable.gateway.certificates import Certificates

TLS_HANDSHAKE = b"\x16"  # No HTTP request begins with it.
SECONDS_TO_SPEAK = 10
LONGEST_PAUSE_SECONDS = 0.1


async def accept_connections(
    listener: socket.socket,
    protocol: Callable[[], asyncio.BaseProtocol],
    certificates: Certificates | None,
) -> None:
    """Hands each new connection to `protocol`, through TLS if it begins so, until cancelled."""
    loop = asyncio.get_running_loop()

    async def hand_over(connection: socket.socket) -> None:
        try:
            async with asyncio.timeout(SECONDS_TO_SPEAK):
                is_tls = await _first_byte(connection) == TLS_HANDSHAKE
                context = None
                if certificates and is_tls:
                    certificates.renew()
                    context = certificates.context
                await loop.connect_accepted_socket(protocol, connection, ssl=context)
        except (OSError, asyncio.CancelledError):  # Silence, or a handshake that failed.
            connection.close()

    listener.setblocking(False)
    async with asyncio.TaskGroup() as greetings:
        while True:
            try:
                connection, _ = await loop.sock_accept(listener)
            except OSError:  # The caller has gone, or no file descriptor is free just now.
                await asyncio.sleep(LONGEST_PAUSE_SECONDS)
            else:
                greetings.create_task(hand_over(connection))


async def _first_byte(connection: socket.socket) -> bytes:
    """The connection's first byte, which is left unread.

    It polls, since Windows' event loop cannot wait for a socket without reading from it.
    """
    connection.setblocking(False)
    pause = 0.001
    while True:
        try:
            return connection.recv(1, socket.MSG_PEEK)
        except BlockingIOError:
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
