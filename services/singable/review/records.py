"""What the review queue holds, and the ways in which it refuses."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any

from singable.errors import SingableError

# Control characters, lone surrogates, and marks that break a line or reverse its direction.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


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
class Upload:
    """A queued query and its latest answer.

    `query` is its name, and `sha256` the hash of its recording, or else of its text. `stored` says
    that it is the catalogue's song with the id `query`.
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
    """What a reviewer decided. `shown` holds the verdict and figures that they were shown."""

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
class Item(Upload):
    """An upload in the queue. `matches` lack their lines, and `decision` is the one that stands."""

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
    """Return an item's id: the same in any catalogue, but another for other words of one name."""
    return hashlib.sha256(f"{sha256} {query}".encode(errors="replace")).hexdigest()[:20]


def harmless(text: str, *, lines: bool = False) -> str:
    """Return text with its control characters spelled out. `lines` keeps line breaks and tabs."""
    kept = "\n\t" if lines else ""
    text = text.replace("\r\n", "\n") if lines else text
    return _CONTROL.sub(lambda found: found[0] if found[0] in kept else ascii(found[0])[1:-1], text)


def timestamp(seconds_ahead: float = 0) -> str:
    """Return the time in UTC, always of one length, so that the text sorts as time does."""
    moment = datetime.now(UTC) + timedelta(seconds=seconds_ahead)
    return moment.isoformat(timespec="microseconds")
