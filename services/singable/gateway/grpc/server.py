"""The gRPC server: each method with its scope and lane, health, reflection and the port."""

from typing import Any

import grpc
from grpc_health.v1.health_pb2_grpc import add_HealthServicer_to_server
from grpc_reflection.v1alpha import reflection

from singable.errors import InvalidInputError
from singable.gateway.admission import Gateway
from singable.gateway.grpc.handlers import streaming, unary
from singable.gateway.grpc.health import SERVICE, Health
from singable.gateway.grpc.queries import Queries
from singable.gateway.grpc.songs import Songs
from singable.gateway.grpc.tls import server_credentials
from singable.gateway.keys import Scope
from singable_client.v1.singable_pb2_grpc import (
    SingableServiceServicer,
    add_SingableServiceServicer_to_server,
)

SMALLEST_MESSAGE_LIMIT = 2**23


def grpc_server(gateway: Gateway) -> tuple[grpc.aio.Server, int]:
    """Bound to the port that it comes with, and not yet started."""
    server = grpc.aio.server(options=_options(gateway))
    add_SingableServiceServicer_to_server(_service(gateway), server)
    add_HealthServicer_to_server(Health(gateway.readiness), server)
    names = (SERVICE, "grpc.health.v1.Health", reflection.SERVICE_NAME)
    reflection.enable_server_reflection(names, server)
    settings = gateway.settings
    address = settings.address(settings.port)
    try:
        if settings.tls_cert and settings.tls_key:
            tls = server_credentials(settings.tls_cert, settings.tls_key, settings.tls_client_ca)
            return server, server.add_secure_port(address, tls)
        return server, server.add_insecure_port(address)
    except RuntimeError as error:
        raise InvalidInputError(f"cannot listen on {address}: is the port in use?") from error


def _service(gateway: Gateway) -> Any:
    queries, songs = Queries(gateway), Songs(gateway)
    single: dict[str, Any] = {
        "Identify": (Scope.READ, gateway.text, queries.identify),
        "Compare": (Scope.READ, gateway.text, queries.compare),
        "EmbedLines": (Scope.READ, gateway.text, queries.embed_lines),
        "SegmentLines": (Scope.READ, gateway.text, queries.segment_lines),
        "Annotate": (Scope.READ, gateway.annotation, queries.annotate),
        "GetSong": (Scope.READ, gateway.text, songs.get),
        "ListSongs": (Scope.READ, gateway.text, songs.page),
        "Info": (Scope.READ, gateway.text, songs.info),
        "UpsertSong": (Scope.WRITE, gateway.write, songs.upsert),
        "DeleteSongs": (Scope.WRITE, gateway.write, songs.delete),
    }
    streamed: dict[str, Any] = {
        "IdentifyAudio": (Scope.READ, queries.identify_audio),
        "CompareAudio": (Scope.READ, queries.compare_audio),
        "Transcribe": (Scope.READ, queries.transcribe),
        "UpsertSongs": (Scope.WRITE, songs.upsert_many),
    }
    service = SingableServiceServicer()
    vars(service).update(
        **{name: unary(gateway, name, *rest) for name, rest in single.items()},
        **{name: streaming(gateway, name, *rest) for name, rest in streamed.items()},
    )
    return service


def _options(gateway: Gateway) -> list[tuple[str, int]]:
    # Room for two songs with their transcripts, so that it is our limit that refuses, by name.
    largest = min(max(SMALLEST_MESSAGE_LIMIT, 8 * gateway.limits.max_lyrics_bytes), 2**31 - 1)
    options = [
        ("grpc.max_receive_message_length", largest),
        ("grpc.so_reuseport", 0),  # Or a second gateway would share the port in silence.
        # Listening is minutes of silence, which load balancers take for a dead connection.
        ("grpc.keepalive_time_ms", 45_000),
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.http2.min_ping_interval_without_data_ms", 10_000),  # Callers may ping too.
    ]
    if age := gateway.settings.max_connection_age_seconds:
        options.append(("grpc.max_connection_age_ms", min(round(age * 1000), 2**31 - 1)))
    return options
