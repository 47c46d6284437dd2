"""What the review queue holds, and the ways in which it refuses."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any

from singable.errors import SingableError


class ItemNotFoundError(SingableError):
    code = "item_not_found"


class ConflictError(SingableError):
    """Another reviewer holds the item, or decided it first."""

    code = "conflict"


class WithdrawnError(SingableError):
    """The query's words went with a song that was removed or replaced."""

    code = "withdrawn"


class Choice(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    OTHER = "other"
    UNSURE = "unsure"


PENDING, WITHDRAWN = "pending", "withdrawn"
STATES = (PENDING, *map(str, Choice), WITHDRAWN)


@dataclass(frozen=True, slots=True)
class Query:
    """What was asked, and the latest answer. `sha256` is of the recording, or else of the text.

    `stored` says that the query is the catalogue's song with the id `query`.
    """

    query: str
    sha256: str
    stored: bool
    title: str | None
    artist: str | None
    fields: Mapping[str, Any]
    language: str
    heard_by: str | None
    verdict: str
    reason: str
    fingerprint: str
    revision: int


@dataclass(frozen=True, slots=True)
class Decision:
    """`shown` is the engine's verdict, score, confidence and fingerprint at the time."""

    id: str
    item_id: str
    decision: str
    song_id: str | None
    work: str | None
    note: str | None
    reviewer: str
    decided_at: str
    undone_at: str | None
    shown: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Item(Query):
    """`matches` are the candidates without their lines, and `decision` is the one that stands."""

    id: str
    state: str
    queued_at: str
    held_by: str | None
    has_words: bool
    has_audio: bool
    matches: tuple[Mapping[str, Any], ...]
    decision: Decision | None
    decisions: tuple[Decision, ...]


def item_id_of(query: str, sha256: str) -> str:
    """The same on a rerun and in another database, but not for other words under the same name."""
    return hashlib.sha256(f"{sha256} {query}".encode(errors="replace")).hexdigest()[:20]


def timestamp(seconds_ahead: float = 0) -> str:
    """Of one length, so that text sorts as time does."""
    moment = datetime.now(UTC) + timedelta(seconds=seconds_ahead)
    return moment.isoformat(timespec="microseconds")
