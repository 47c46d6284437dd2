"""What the review queue holds, and the ways in which it refuses."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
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
# An upload that is kept only to be screened again. It is in no list or count of the queue.
UNMATCHED = "unmatched"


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
class Return:
    """Why an upload came back to the queue: the song `song_id` has since got this `verdict`.

    `reason` is `conflict` if that goes against a decision, or `new_song` if nothing had matched.
    """

    reason: str
    song_id: str
    verdict: str
    message: str
    returned_at: str


@dataclass(frozen=True, slots=True)
class Item(Upload):
    """An upload in the queue. `matches` lack their lines, and `decision` is the one that stands.

    `screening` is the rest of its latest answer: the time, version, calibration and options.
    """

    id: str
    state: str
    queued_at: str
    held_by: str | None
    has_words: bool
    has_audio: bool
    matches: tuple[Mapping[str, Any], ...]
    decision: Decision | None
    decisions: tuple[Decision, ...]
    returned: Return | None
    screening: Mapping[str, Any] | None


def item_id_of(query: str, sha256: str) -> str:
    """Return an item's id: the same in any catalogue, but another for other words of one name."""
    return hashlib.sha256(f"{sha256} {query}".encode(errors="replace")).hexdigest()[:20]


def harmless(text: str, *, lines: bool = False) -> str:
    """Return text with its control characters spelled out. `lines` keeps line breaks and tabs."""
    kept = "\n\t" if lines else ""
    text = text.replace("\r\n", "\n") if lines else text
    return _CONTROL.sub(lambda found: found[0] if found[0] in kept else ascii(found[0])[1:-1], text)
