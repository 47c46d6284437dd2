"""The types that the client takes and returns. singable.proto explains each field."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

Audio = str | os.PathLike[str] | bytes  # A file of yours, or its content.
Use = Literal["audio", "lyrics"]
Verdict = Literal["match", "review", "no_match", "no_lyrics"]
Signals = str | Sequence[str]  # Such as "tune", "words,tune" or ["words", "tune"].


class SearchOptions(TypedDict, total=False):
    top: int
    all_versions: bool
    where: Mapping[str, str] | None
    score: Literal["singable", "paper"]
    exact: bool
    quick: bool
    signals: Signals | None
    revision: int | None
    enqueue: bool
    enqueue_all: bool
    keep_audio: bool


class IdentifyOptions(SearchOptions, total=False):
    name: str | None
    language: str | None
    use: Use | None
    title: str | None
    artist: str | None
    fields: Mapping[str, Any] | None


class UpsertOptions(TypedDict, total=False):
    use: Use | None
    replace: bool
    relisten: bool
    signals: Signals | None
    dry_run: bool


@dataclass(frozen=True, slots=True)
class Trace:
    request_id: str
    stages: Mapping[str, float]
    notices: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Traced:
    trace: Trace | None = field(default=None, kw_only=True, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Song:
    """A song as its owner gives it. None means not given."""

    id: str
    lyrics: str | None = None
    audio: Audio | None = None
    title: str | None = None
    artist: str | None = None
    work: str | None = None
    language: str | None = None
    fields: Mapping[str, Any] = field(default_factory=dict)
    transcripts: Sequence[Mapping[str, Any]] = ()
    origin: str | None = None
    fallback_lyrics: str | None = None
    verbatim: bool = False
    exported_origin: str | None = None


@dataclass(frozen=True, slots=True)
class Extra:
    """A part of an export that is not a song, such as a calibration or a review item."""

    kind: str
    row: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Line:
    text: str | None
    language: str
    syllables: int
    start: float | None
    end: float | None
    confidence: float


@dataclass(frozen=True, slots=True)
class Lyrics(Traced):
    lines: tuple[Line, ...]
    language: str
    heard_by: str | None


@dataclass(frozen=True, slots=True)
class StoredSong:
    """A song of the catalogue. Only `get` fills in `lyrics`."""

    song: Song
    heard: bool
    withheld: bool
    lyrics: Lyrics | None = None


@dataclass(frozen=True, slots=True)
class Embedding(Traced):
    lyrics: Lyrics
    vectors: list[list[float]]


@dataclass(frozen=True, slots=True)
class Upserted(Traced):
    id: str
    status: Literal["added", "updated", "unchanged"]
    revision: int


@dataclass(frozen=True, slots=True)
class Planned(Upserted):
    """What a dry run found that storing a song would do."""

    changes: tuple[str, ...]
    listening_seconds: float


@dataclass(frozen=True, slots=True)
class Failure(Traced):
    """A song or an extra that was not stored, or an upload that was not screened again."""

    id: str
    code: str
    message: str


@dataclass(frozen=True, slots=True)
class Restored(Traced):
    """The outcome of `restore`: the extras that were not stored."""

    failures: tuple[Failure, ...]


@dataclass(frozen=True, slots=True)
class ErasedUpload:
    item: str
    query: str


@dataclass(frozen=True, slots=True)
class Removal(Traced):
    """What a takedown would erase."""

    songs: tuple[str, ...]
    uploads: tuple[ErasedUpload, ...]


@dataclass(frozen=True, slots=True)
class Block:
    id: str
    blocked_at: str
    isrcs: tuple[str, ...]
    audio_sha256: str | None


@dataclass(frozen=True, slots=True)
class Span:
    first_line: int
    last_line: int
    start: float | None
    end: float | None


@dataclass(frozen=True, slots=True)
class Passage(Span):
    text: str | None
    syllables: int


@dataclass(frozen=True, slots=True)
class MatchedLines:
    query: Passage
    song: Passage
    similarity: float


@dataclass(frozen=True, slots=True)
class TuneSpan:
    query_start: float
    query_end: float
    song_start: float
    song_end: float


@dataclass(frozen=True, slots=True)
class TuneMatch:
    song_id: str
    agrees: bool
    score: float
    semitones: int | None
    tempo: float | None
    spans: tuple[TuneSpan, ...]


@dataclass(frozen=True, slots=True)
class Match:
    id: str
    work: str | None
    title: str | None
    artist: str | None
    language: str
    fields: Mapping[str, Any]
    score: float
    confidence: float | None
    verdict: Verdict
    reason: str
    relation: Literal[
        "same_text", "translation", "excerpt", "shared_passage", "adaptation", "same_tune"
    ]
    query_coverage: float
    song_coverage: float
    query_span: Span | None
    song_span: Span | None
    lines: tuple[MatchedLines, ...]
    signals: tuple[str, ...] = ()
    tune: TuneMatch | None = None


@dataclass(frozen=True, slots=True)
class Decision:
    id: str
    item_id: str
    decision: Literal["accept", "reject", "other", "unsure"]
    song_id: str | None
    work: str | None
    note: str | None
    reviewer: str
    decided_at: str
    undone_at: str | None
    shown: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Identification(Traced):
    query: str
    verdict: Verdict
    reason: str
    language: str
    heard_by: str | None
    fingerprint: str
    revision: int
    matches: tuple[Match, ...]
    decision: Decision | None
    item: str | None
    title: str | None
    artist: str | None
    fields: Mapping[str, Any]
    sha256: str
    heard_seconds: float | None
    audio_seconds: float | None
    answered_at: str = field(compare=False)
    version: str
    calibration: str
    options: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Return:
    reason: str
    song_id: str
    verdict: Verdict
    message: str
    returned_at: str


@dataclass(frozen=True, slots=True)
class Item:
    """An upload in the review queue."""

    id: str
    state: str
    queued_at: str
    query: str
    stored: bool
    sha256: str
    title: str | None
    artist: str | None
    fields: Mapping[str, Any]
    language: str
    heard_by: str | None
    verdict: Verdict
    reason: str
    fingerprint: str
    revision: int
    matches: tuple[Match, ...]
    screening: Mapping[str, Any]
    held_by: str | None
    has_words: bool
    has_audio: bool
    decision: Decision | None
    decisions: tuple[Decision, ...]
    returned: Return | None


@dataclass(frozen=True, slots=True)
class Comparison(Traced):
    a: str
    b: str
    verdict: Verdict
    reason: str
    paper_score: float | None
    match: Match | None
    report: str | None = None


@dataclass(frozen=True, slots=True)
class Gloss:
    term: str
    meaning: str
    source: str


@dataclass(frozen=True, slots=True)
class Explanation:
    number: int
    line: str | None
    origin: Literal["retrieved", "glossed", "generated", "declined"]
    text: str | None
    reason: str | None
    annotator: str | None
    retrieved_from: str | None
    retrieved_song: str | None
    similarity: float | None
    glosses: tuple[Gloss, ...] = ()


@dataclass(frozen=True, slots=True)
class Annotation(Traced):
    explanations: tuple[Explanation, ...]


@dataclass(frozen=True, slots=True)
class Limits:
    max_lyrics_bytes: int
    max_lyrics_lines: int
    max_audio_bytes: int
    max_audio_minutes: float


@dataclass(frozen=True, slots=True)
class Info(Traced):
    version: str
    fingerprint: str
    revision: int
    songs: int
    limits: Limits
    withholds_lyrics: bool
    details: Mapping[str, Any]
