"""The gateway's certificate, read again when its files change, since they are renewed in place."""

import logging
import ssl
from pathlib import Path
from typing import NamedTuple, Self

from singable.errors import InvalidInputError, SingableError
from singable.files import read_errors
from singable.gateway.settings import GatewaySettings

log = logging.getLogger(__name__)


class Pem(NamedTuple):
    chain: bytes
    key: bytes
    authority: bytes | None


class Certificates:
    """A certificate and its key, as PEM for gRPC and as a context for HTTP.

    With `client_ca`, only callers with a certificate from that authority can connect.
    """

    def __init__(self, cert: Path, key: Path, client_ca: Path | None) -> None:
        self._files = cert, key, client_ca
        self.pem = self._seen = self._read()
        self.context = _context(*self._files)

    @classmethod
    def of(cls, settings: GatewaySettings) -> Self | None:
        """The settings' certificate, or None if the gateway serves no TLS."""
        if settings.tls_cert and settings.tls_key:
            return cls(settings.tls_cert, settings.tls_key, settings.tls_client_ca)
        return None

    def renew(self) -> bool:
        """Reads the files again, and returns whether they changed. Bad ones are only logged."""
        try:
            before, self._seen = self._seen, self._read()
            if self._seen == before:
                return False
            self.context, self.pem = _context(*self._files), self._seen
        except SingableError as error:
            log.error("The certificate is left as it was: %s", error)
            return False
        return True

    def _read(self) -> Pem:
        cert, key, client_ca = self._files
        return Pem(_content(cert), _content(key), _content(client_ca) if client_ca else None)


def _content(file: Path) -> bytes:
    with read_errors(file):
        return file.read_bytes()


def _context(cert: Path, key: Path, client_ca: Path | None) -> ssl.SSLContext:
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
