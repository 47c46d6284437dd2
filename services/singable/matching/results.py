"""The results of a search, as users get them."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Verdict(StrEnum):
    """What to do with a query: accept its match, have a person review it, or neither."""

    MATCH = "match"
    REVIEW = "review"
    NO_MATCH = "no_match"
    NO_LYRICS = "no_lyrics"


class Relation(StrEnum):
    """How the query's words stand to a song's."""

    SAME_TEXT = "same_text"
    TRANSLATION = "translation"
    EXCERPT = "excerpt"
    SHARED_PASSAGE = "shared_passage"
    ADAPTATION = "adaptation"


class Reason(StrEnum):
    """Why a verdict was given."""

    CONFIDENT = "confident"
    MEDLEY = "medley"
    VERBATIM = "verbatim"
    UNCERTAIN = "uncertain"
    TIE = "tie"
    SHARED_PASSAGE = "shared_passage"
    ADAPTATION = "adaptation"
    TOO_FEW_WORDS = "too_few_words"
    UNCALIBRATED = "uncalibrated"
    ROMANISED = "romanised"
    WEAK_EVIDENCE = "weak_evidence"
    NO_CANDIDATES = "no_candidates"
    NO_WORDS = "no_words"
    STOCK_PHRASES = "stock_phrases"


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
class Match:
    """A catalogue song, and the evidence that the query is a version of it."""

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


@dataclass(frozen=True, slots=True)
class Comparison:
    """Song `b` as a match for song `a`. `match` is None if either has no lyrics."""

    a: str
    b: str
    verdict: Verdict
    reason: Reason
    paper_score: float | None
    match: Match | None
