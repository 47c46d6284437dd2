"""The server's certificate, read again when its files change, since they are renewed in place."""

import logging
from pathlib import Path
from typing import Any

import grpc

from singable.errors import SingableError
from singable.gateway.connections import tls_context
from singable.lyrics.decoding import typed_file_errors

log = logging.getLogger(__name__)


def server_credentials(cert: Path, key: Path, client_ca: Path | None) -> grpc.ServerCredentials:
    """With `client_ca`, only callers with a certificate from it can connect."""
    current = _read(cert, key, client_ca)

    def configuration() -> grpc.ServerCertificateConfiguration:
        tls_context(cert, key, client_ca)  # gRPC would only say that it cannot bind the port.
        chain, private, authority = current
        return grpc.ssl_server_certificate_configuration([(private, chain)], authority)

    def renewed() -> Any:
        """None keeps the one in use."""
        nonlocal current
        try:
            before, current = current, _read(cert, key, client_ca)
            return None if current == before else configuration()
        except SingableError as error:
            log.error("The certificate is left as it was: %s", error)
            return None

    return grpc.dynamic_ssl_server_credentials(configuration(), renewed, client_ca is not None)


def _read(cert: Path, key: Path, client_ca: Path | None) -> tuple[bytes, bytes, bytes | None]:
    return _content(cert), _content(key), _content(client_ca) if client_ca else None


def _content(file: Path) -> bytes:
    with typed_file_errors(file):
        return file.read_bytes()
