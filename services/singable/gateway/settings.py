"""The gateway's own settings. Each is also `SINGABLE_` plus its name in capitals."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from singable.chamfer.cpu import usable_cores
from singable.errors import InvalidInputError
from singable.settings import from_environment

CORES = usable_cores()

Port = Annotated[int, Field(ge=0, le=65535)]  # 0 takes any free one.

_ORIGIN = re.compile(r"https?://[a-z0-9.-]+(:\d+)?")


def _split(value: object) -> object:
    return value.lower().replace(",", " ").split() if isinstance(value, str) else value


def _origins(values: tuple[str, ...]) -> tuple[str, ...]:
    origins = tuple(value.removesuffix("/") for value in values)
    if not all(map(_ORIGIN.fullmatch, origins)):
        raise ValueError("write each as https://HOST or https://HOST:PORT")
    return origins


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]


class GatewaySettings(BaseSettings):
    """Where a gateway listens, whom it admits, and how much work it takes on."""

    model_config = SettingsConfigDict(env_prefix="SINGABLE_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: Port = 50051
    http_port: Port | None = None

    api_keys_file: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    allow_unauthenticated: bool = False
    allow_plaintext: bool = False  # The operator's word that a mesh or a proxy encrypts.

    review_page: bool = True
    allowed_hosts: Names = ()
    audio_origins: Annotated[Names, AfterValidator(_origins)] = ()
    lease_seconds: Annotated[float, Field(ge=1, le=86400)] = 300

    text_workers: PositiveInt = min(max(CORES, 2), 32)  # More would only slow each request.
    text_queue: NonNegativeInt = 64
    audio_workers: PositiveInt = 1
    audio_queue: NonNegativeInt = 8
    write_workers: PositiveInt = 1
    write_queue: NonNegativeInt = 16
    review_workers: PositiveInt = 2
    review_queue: NonNegativeInt = 64
    annotation_workers: PositiveInt = 1
    annotation_queue: NonNegativeInt = 8

    upload_idle_seconds: PositiveFloat = 60
    max_connection_age_seconds: PositiveFloat | None = None
    drain_delay_seconds: NonNegativeFloat = 0
    drain_seconds: NonNegativeFloat = 25

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return self.host == "localhost"

    def address(self, port: int) -> str:
        host = self.host.strip("[]")
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def load_gateway_settings(**overrides: Any) -> GatewaySettings:
    """The environment's settings, with each override that is not None on top.

    Raises `InvalidInputError` if they would expose the catalogue or the keys to the network.
    """
    settings = from_environment(GatewaySettings, overrides)
    if bool(settings.tls_cert) != bool(settings.tls_key):
        raise InvalidInputError("--tls-cert and --tls-key go together")
    if settings.tls_client_ca and not settings.tls_cert:
        raise InvalidInputError("--tls-client-ca needs --tls-cert and --tls-key")
    authenticates = settings.api_keys_file or settings.tls_client_ca
    if not (settings.is_loopback or authenticates or settings.allow_unauthenticated):
        raise InvalidInputError(
            f"anyone who reaches {settings.host} could read and change the catalogue: give "
            "--api-keys-file or --tls-client-ca, or say --allow-unauthenticated"
        )
    encrypted = settings.tls_cert or settings.allow_plaintext
    if settings.api_keys_file and not (settings.is_loopback or encrypted):
        raise InvalidInputError(
            f"API keys and lyrics would reach {settings.host} in the clear: give --tls-cert and "
            "--tls-key, or say --allow-plaintext if a mesh or a proxy encrypts them"
        )
    return settings
