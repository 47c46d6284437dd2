"""The results of a search, as users get them."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from singable.signals import Signals


class Verdict(StrEnum):
    """What to do with a query: accept its match, have a person review it, or neither."""

    MATCH = "match"
    REVIEW = "review"
    NO_MATCH = "no_match"
    NO_LYRICS = "no_lyrics"


class Relation(StrEnum):
    """How the query's words stand to a song's, or that only their tunes are alike."""

    SAME_TEXT = "same_text"
    TRANSLATION = "translation"
    EXCERPT = "excerpt"
    SHARED_PASSAGE = "shared_passage"
    ADAPTATION = "adaptation"
    SAME_TUNE = "same_tune"


class Reason(StrEnum):
    """Why a verdict was given."""

    CONFIDENT = "confident"
    MEDLEY = "medley"
    VERBATIM = "verbatim"
    BOTH_SIGNALS = "both_signals"
    UNCERTAIN = "uncertain"
    TIE = "tie"
    SHARED_PASSAGE = "shared_passage"
    ADAPTATION = "adaptation"
    SAME_TUNE = "same_tune"
    TOO_FEW_WORDS = "too_few_words"
    UNCALIBRATED = "uncalibrated"
    ROMANISED = "romanised"
    WEAK_EVIDENCE = "weak_evidence"
    NO_CANDIDATES = "no_candidates"
    NO_WORDS = "no_words"
    STOCK_PHRASES = "stock_phrases"
    NO_TUNE = "no_tune"


@dataclass(frozen=True, slots=True)
class Span:
    """A run of lines, counted from 1 with both ends included, and its times in seconds if known."""

    first_line: int
    last_line: int
    start: float | None
    end: float | None


@dataclass(frozen=True, slots=True)
class Passage(Span):
    """One line, or two that the other side prints as one. `text` is None when withheld."""

    text: str | None
    syllables: int


@dataclass(frozen=True, slots=True)
class MatchedLines:
    """Lines of the query and of the song that were paired, and their similarity, up to 1."""

    query: Passage
    song: Passage
    similarity: float


@dataclass(frozen=True, slots=True)
class TuneSpan:
    """A stretch of the query and the stretch of the song that has its tune, in seconds."""

    query_start: float
    query_end: float
    song_start: float
    song_end: float


@dataclass(frozen=True, slots=True)
class TuneMatch:
    """How the query's tune compares with that of the song `song_id`.

    If it `agrees`, the query is `semitones` higher, and `tempo` times as fast.
    """

    song_id: str
    agrees: bool
    score: float
    semitones: int | None
    tempo: float | None
    spans: tuple[TuneSpan, ...]


@dataclass(frozen=True, slots=True)
class Match:
    """A catalogue song, and the evidence that the query is a version of it.

    `signals` are those that agree. `tune` is None unless the tunes were compared, and may be that
    of another song of the same work.
    """

    id: str
    work: str | None
    title: str | None
    artist: str | None
    language: str
    fields: Mapping[str, Any]
    score: float
    confidence: float | None
    verdict: Verdict
    reason: Reason
    relation: Relation
    query_coverage: float
    song_coverage: float
    query_span: Span | None
    song_span: Span | None
    lines: tuple[MatchedLines, ...]
    signals: Signals = ()
    tune: TuneMatch | None = None


@dataclass(frozen=True, slots=True)
class Comparison:
    """Song `b` as a match for song `a`. `match` is None if either has no lyrics."""

    a: str
    b: str
    verdict: Verdict
    reason: Reason
    paper_score: float | None
    match: Match | None
