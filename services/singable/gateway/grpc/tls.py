"""The gateway's certificate as gRPC takes it."""

from pathlib import Path
from typing import Any

import grpc

from singable.gateway.certificates import Certificates


def server_credentials(cert: Path, key: Path, client_ca: Path | None) -> grpc.ServerCredentials:
    certificates = Certificates(cert, key, client_ca)

    def configuration() -> grpc.ServerCertificateConfiguration:
        chain, private, authority = certificates.pem
        return grpc.ssl_server_certificate_configuration([(private, chain)], authority)

    def renewed() -> Any:
        """None keeps the one in use."""
        return configuration() if certificates.renew() else None

    return grpc.dynamic_ssl_server_credentials(configuration(), renewed, client_ca is not None)
