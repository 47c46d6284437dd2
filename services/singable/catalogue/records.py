"""What the catalogue holds about a song: the record, and what is derived from it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from singable.lyrics import Line, Lyrics, RawLine
from singable.models.vectors import SYLLABLE_DIMS, Vectors

LABELS = ("title", "artist", "work", "language")

# For each distinct line: its int8 scale, how often it is sung, how much it counts as evidence,
# and how close it lies to lyrics at large.
TRAITS = np.dtype([(name, "<f4") for name in ("scale", "repeats", "weight", "commonness")])


@dataclass(frozen=True, slots=True)
class StoredTranscript:
    """What one speech model heard in one audio file."""

    audio_sha256: str
    model: str
    language: str | None
    given_language: str | None
    lines: tuple[RawLine, ...]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, value: Mapping[str, Any]) -> "StoredTranscript":
        """Raises ValueError for anything that `to_json` could not have written."""
        return TypeAdapter(cls).validate_python(value)


@dataclass(frozen=True, slots=True)
class Song:
    """A song as the user gave it.

    `lyrics` is the source text, `language` is never a detected one, and `file` is the URI of the
    file whose name gave the id.
    """

    id: str
    title: str | None = None
    artist: str | None = None
    work: str | None = None
    language: str | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)
    lyrics: str | None = None
    transcript: StoredTranscript | None = None
    use_transcript: bool = False
    file: str | None = None

    @property
    def words(self) -> object:
        """All that its vectors depend on."""
        return self.transcript if self.use_transcript else (self.lyrics, self.language)

    @property
    def exported_transcripts(self) -> list[dict[str, Any]]:
        """As a manifest's `transcripts` holds them."""
        heard = self.transcript
        return [heard.to_json() | {"used": self.use_transcript}] if heard else []

    def has(self, where: Mapping[str, str]) -> bool:
        """Whether each named field, in any letter case, has the value as a user would type it."""
        values = self.typed() if where else {}
        return all(values.get(name.casefold(), "") == value for name, value in where.items())

    def typed(self) -> dict[str, str]:
        """Its labels and fields as a user would type them, by their names in lower case."""
        own = {name: getattr(self, name) for name in ("id", *LABELS)}
        return {name.casefold(): _typed(value) for name, value in {**self.fields, **own}.items()}


def _typed(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True, eq=False)
class EncodedLyrics:
    """A song's lines with one int8 vector for each distinct text, in order of first appearance."""

    language: str
    lines_json: str  # Parsed only for the few songs that a search goes on to align.
    traits: NDArray[np.void]
    vectors: NDArray[np.int8]

    @classmethod
    def of(
        cls, lyrics: Lyrics, traits: NDArray[np.void], vectors: NDArray[np.int8]
    ) -> "EncodedLyrics":
        lines = json.dumps([astuple(line) for line in lyrics.lines], ensure_ascii=False)
        return cls(lyrics.language, lines, traits, vectors)

    def gist(self) -> Vectors:
        """The weighted sum of the lines' meanings."""
        meanings = self.vectors[:, :-SYLLABLE_DIMS].astype(np.float32)
        return np.asarray((self.traits["scale"] * self.traits["weight"]) @ meanings)

    @cached_property
    def lines(self) -> tuple[Line, ...]:
        return tuple(Line(*values) for values in json.loads(self.lines_json))

    @cached_property
    def syllables(self) -> dict[str, int]:
        """By text, for each vector. All that a rerank needs, and much quicker than `lines`."""
        return {text: syllables for text, _, syllables, *_ in json.loads(self.lines_json)}

    @cached_property
    def positions(self) -> list[int]:
        """Where in `lines` each vector's line first appears."""
        return first_positions(self.lines)

    @cached_property
    def distinct(self) -> list[Line]:
        return [self.lines[position] for position in self.positions]


def first_positions(lines: tuple[Line, ...]) -> list[int]:
    first: dict[str, int] = {}
    for position, line in enumerate(lines):
        first.setdefault(line.text, position)
    return list(first.values())


@dataclass(frozen=True, slots=True)
class State:
    """`statistics` names the catalogue's own, or is None while it uses the profile's."""

    revision: int
    fingerprint: str | None
    statistics: str | None
    previous_fingerprint: str | None = None
    previous_statistics: str | None = None
