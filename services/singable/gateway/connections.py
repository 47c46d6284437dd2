"""One port for both TLS and plain HTTP, so that probes need no certificate while pages do."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable
from pathlib import Path

from singable.errors import InvalidInputError, SingableError
from singable.gateway.settings import GatewaySettings
from singable.lyrics.decoding import typed_file_errors

log = logging.getLogger(__name__)

TLS_HANDSHAKE = b"\x16"  # No HTTP request begins with it.
SECONDS_TO_SPEAK = 10
LONGEST_PAUSE_SECONDS = 0.1


class Certificates:
    """Read again when the files change, since they are renewed in place."""

    def __init__(self, cert: Path, key: Path, client_ca: Path | None) -> None:
        self._files = cert, key, client_ca
        self._content = self._read()
        self._context = tls_context(*self._files)

    @classmethod
    def of(cls, settings: GatewaySettings) -> "Certificates | None":
        if settings.tls_cert and settings.tls_key:
            return cls(settings.tls_cert, settings.tls_key, settings.tls_client_ca)
        return None

    def context(self) -> ssl.SSLContext:
        try:
            before, self._content = self._content, self._read()
            if self._content != before:
                self._context = tls_context(*self._files)
        except SingableError as error:
            log.error("The certificate is left as it was: %s", error)
        return self._context

    def _read(self) -> list[bytes]:
        contents = []
        for file in filter(None, self._files):
            with typed_file_errors(file):
                contents.append(file.read_bytes())
        return contents


def tls_context(cert: Path, key: Path, client_ca: Path | None) -> ssl.SSLContext:
    """With `client_ca`, only callers with a certificate from it can connect."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(cert, key, password="")
    except OSError as error:
        raise InvalidInputError(
            f"{cert} and {key} are not a PEM certificate and its unencrypted key"
        ) from error
    if client_ca:
        context.verify_mode = ssl.CERT_REQUIRED
        try:
            context.load_verify_locations(client_ca)
        except OSError as error:
            raise InvalidInputError(f"{client_ca} holds no PEM certificate") from error
    return context


async def accept_connections(
    listener: socket.socket,
    protocol: Callable[[], asyncio.BaseProtocol],
    certificates: Certificates | None,
) -> None:
    """Until cancelled."""
    loop = asyncio.get_running_loop()

    async def hand_over(connection: socket.socket) -> None:
        try:
            async with asyncio.timeout(SECONDS_TO_SPEAK):
                is_tls = await _first_byte(connection) == TLS_HANDSHAKE
                context = certificates.context() if certificates and is_tls else None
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
    """Left unread. It polls, since Windows' event loop cannot wait for a socket and not read."""
    connection.setblocking(False)
    pause = 0.001
    while True:
        try:
            return connection.recv(1, socket.MSG_PEEK)
        except BlockingIOError:
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
