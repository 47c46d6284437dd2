"""What an input turns out to be: a song, a failure, or one of an export's extras."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from singable.errors import SingableError
from singable.limits import Limits

LABELS = ("title", "artist", "work", "language")
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")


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


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """The caller's default language, encoding and limits, for every input."""

    language: str | None
    encoding: str | None
    limits: Limits


def failure(query: str, error: SingableError, place: object = None) -> Failure:
    """A `Failure` that prints as one line, whatever a file is called. `place` opens its message."""
    message = printable(f"{place}: {error}" if place else str(error))
    return Failure(printable(query), type(error)(message))


def printable(text: str) -> str:
    """`text` with a replacement character for each control code and undecodable byte."""
    return _UNPRINTABLE.sub("\ufffd", text)
