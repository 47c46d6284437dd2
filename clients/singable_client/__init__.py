"""The Python client of a Singable gateway.

    Client("localhost:50051").identify(audio="song.mp3").verdict

The names in `__all__`, and the stubs in `singable_client.v1`, are the whole public API.
"""

from singable_client.aio import AsyncClient
from singable_client.blocking import Client
from singable_client.connection import Tls
from singable_client.errors import RequestError
from singable_client.types import (
    Annotation,
    Block,
    Comparison,
    Decision,
    Embedding,
    Explanation,
    Extra,
    Failure,
    Identification,
    Info,
    Item,
    Line,
    Lyrics,
    Match,
    Planned,
    Removal,
    Restored,
    Song,
    StoredSong,
    Trace,
    Upserted,
)

__all__ = [
    "Annotation",
    "AsyncClient",
    "Block",
    "Client",
    "Comparison",
    "Decision",
    "Embedding",
    "Explanation",
    "Extra",
    "Failure",
    "Identification",
    "Info",
    "Item",
    "Line",
    "Lyrics",
    "Match",
    "Planned",
    "Removal",
    "RequestError",
    "Restored",
    "Song",
    "StoredSong",
    "Tls",
    "Trace",
    "Upserted",
]
