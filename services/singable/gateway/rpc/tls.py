"""The server's certificate, read again when its files change, since they are renewed in place."""

import logging
import ssl
from pathlib import Path
from typing import Any

import grpc

from singable.errors import InvalidInputError, SingableError
from singable.lyrics.decoding import typed_file_errors

log = logging.getLogger(__name__)


def server_credentials(cert: Path, key: Path, client_ca: Path | None) -> grpc.ServerCredentials:
    """With `client_ca`, only callers with a certificate from it can connect."""
    current = _read(cert, key, client_ca)

    def configuration() -> grpc.ServerCertificateConfiguration:
        _check(cert, key, client_ca)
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


def _check(cert: Path, key: Path, client_ca: Path | None) -> None:
    """gRPC would only say that it cannot bind the port."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(cert, key, password="")
    except OSError as error:
        raise InvalidInputError(
            f"{cert} and {key} are not a PEM certificate and its unencrypted key"
        ) from error
    try:
        if client_ca:
            context.load_verify_locations(client_ca)
    except OSError as error:
        raise InvalidInputError(f"{client_ca} holds no PEM certificate") from error
