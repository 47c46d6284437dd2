"""`singable serve`"""

from pathlib import Path
from typing import Annotated

import typer

from singable.cli.options import CatalogueOption, named
from singable.errors import InvalidInputError
from singable.gateway.settings import load_gateway_settings
from singable.settings import load_settings
from singable.terminal import notice


def serve(
    catalogue: CatalogueOption = None,
    triton: Annotated[
        str | None, named("URL", "Triton's gRPC address. By default the models run here.")
    ] = None,
    host: Annotated[
        str | None, named("ADDRESS", "The address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(help="The port for gRPC. 0 takes a free one.", show_default="50051"),
    ] = None,
    http_port: Annotated[
        int | None,
        typer.Option(
            help="The port for the review page, metrics and health.",
            show_default="8080, or a free one",
        ),
    ] = None,
    api_keys_file: Annotated[Path | None, named("FILE", "Lines of NAME SCOPES KEY.")] = None,
    tls_cert: Annotated[Path | None, named("FILE", "The gateway's certificate chain.")] = None,
    tls_key: Annotated[Path | None, named("FILE", "Its private key.")] = None,
    tls_client_ca: Annotated[
        Path | None, named("FILE", "Admit only callers with a certificate from this authority.")
    ] = None,
    allow_unauthenticated: Annotated[
        bool,
        typer.Option(
            "--allow-unauthenticated", help="Let anyone who reaches --host read and write."
        ),
    ] = False,
    allow_plaintext: Annotated[
        bool,
        typer.Option(
            "--allow-plaintext",
            help="Take API keys without TLS, because a mesh or a proxy encrypts for the gateway.",
        ),
    ] = False,
) -> None:
    """Serve gRPC and the review page. Each option is also a SINGABLE_* variable."""
    try:
        settings = load_gateway_settings(
            host=host,
            port=port,
            http_port=http_port,
            api_keys_file=api_keys_file,
            tls_cert=tls_cert,
            tls_key=tls_key,
            tls_client_ca=tls_client_ca,
            allow_unauthenticated=allow_unauthenticated or None,
            allow_plaintext=allow_plaintext or None,
        )
    except InvalidInputError as error:
        notice(f"error: {error}")
        raise typer.Exit(2) from error
    from singable.gateway import serving  # gRPC and aiohttp are slow to import.

    serving.serve(load_settings(catalogue=catalogue, triton=triton), settings)
