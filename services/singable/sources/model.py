"""What one input turns out to be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from singable.errors import SingableError
from singable.limits import Limits


@dataclass(frozen=True, slots=True)
class Source:
    """One song as the user gave it. None means not given.

    `lyrics` is the source text, not yet parsed. `file` is the loose file whose name gave the id
    (the lyric file of a pair), and is None for a manifest's row. `encoding` is what the user said
    of text that is still to be read: a recording's tags, or a lyric file beside it.
    For what is on S3, `audio` and `file` are an `S3Path`.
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


@dataclass(frozen=True, slots=True)
class Failure:
    """An input that could not be read. `query` is its id, or else its path and row."""

    query: str
    error: SingableError


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """What the caller says about every input."""

    language: str | None
    encoding: str | None
    limits: Limits
