"""What an input turns out to be: a song, a failure, or one of an export's extras."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from singable.errors import LimitExceededError, SingableError, UnreadableInputError
from singable.limits import Limits

log = logging.getLogger(__name__)

LABELS = ("title", "artist", "work", "language")
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True, slots=True)
class Source:
    """One song as the user gave it. None means not given.

    Attributes:
        lyrics: The source text, in any lyric format.
        audio: The recording, which is an `S3Path` if it is on S3.
        transcripts: What was heard in the recording, as `export` writes it.
        file: The file whose name gave the id (of a pair, the lyric file). None for a row.
        encoding: The encoding of text still to be read: the recording's tags, or its sidecar.
        fallback_lyrics: The text of the recording's sidecar or tags, if a client has read it.
        verbatim: Whether this is an exported song, whose id, labels, lyrics and field names are
            taken exactly as they were stored.
        origin: The URI of the file that gave an exported song its id. It is never opened.
    """

    id: str
    lyrics: str | None = None
    audio: Path | None = None
    title: str | None = None
    artist: str | None = None
    work: str | None = None
    language: str | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)
    transcripts: Sequence[Mapping[str, Any]] = ()
    file: Path | None = None
    encoding: str | None = field(default=None, compare=False)
    fallback_lyrics: str | None = None
    verbatim: bool = False
    origin: str | None = None


@dataclass(frozen=True, slots=True)
class Failure:
    """An input that could not be used. `query` is its id, or else its path and row."""

    query: str
    error: SingableError


@dataclass(frozen=True, slots=True)
class Extra:
    """A record of an export that is not a song, such as a calibration or a review item."""

    kind: str
    row: Mapping[str, Any]


class Place(NamedTuple):
    """Where a song was given: a file's name, and its row if that is a manifest."""

    name: str
    row: int = 0

    def __str__(self) -> str:
        return f"{self.name} row {self.row}" if self.row else self.name


# Each row of a manifest, as its cells or as what is wrong with it.
Records = Iterator[tuple[Place, Any]]
# Our name for a column, and the manifest's.
Columns = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """The caller's default language, encoding, limits and choice of columns, for every input."""

    language: str | None
    encoding: str | None
    limits: Limits
    columns: Columns = ()
    _warned: set[object] = field(default_factory=set, compare=False)

    def warn_once(self, subject: object, message: str) -> None:
        """Logs a warning that every row, or a second pass over a manifest, would repeat."""
        if subject not in self._warned:
            self._warned.add(subject)
            log.warning("%s", printable(message))


def failure(query: str, error: SingableError, place: object = None) -> Failure:
    """A `Failure` that prints as one line, whatever a file is called. `place` opens its message."""
    message = printable(f"{place}: {error}" if place else str(error))
    return Failure(printable(query), type(error)(message))


def printable(text: str) -> str:
    """`text` with a replacement character for each control code and undecodable byte."""
    return _UNPRINTABLE.sub("\ufffd", text)


def undecoded(text: str) -> SingableError | None:
    """The fault of a row that has a byte which could not be decoded, if it has one."""
    if _UNDECODED.search(text):
        return UnreadableInputError("some bytes are not in the file's encoding: try --encoding")
    return None


def row_too_long(limits: Limits) -> SingableError:
    return LimitExceededError(
        f"the row is far over the limit of {limits.max_lyrics_bytes:,} bytes of lyrics a song "
        "(SINGABLE_MAX_LYRICS_BYTES)"
    )
