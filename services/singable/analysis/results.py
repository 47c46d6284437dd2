"""The parts of a `Report`. Lines are counted from 1, in sung order."""

from dataclasses import dataclass
from typing import Literal

from singable.matching.results import Comparison, MatchedLines, Passage, Span

Support = Literal["alike", "position"]
Fit = Literal["fits", "near", "off"]
Meaning = Literal["kept", "loose", "lost"]
Rhyme = Literal["kept", "moved", "lost"]


@dataclass(frozen=True, slots=True)
class ReportedLine:
    """One sung line of either song. `text` is None when withheld.

    `covered` says what its pairing rests on, if it is paired. `repeats` is the number of the first
    line that says the same, and `rhyme` is its letter in the verse's scheme if it rhymes.
    """

    text: str | None
    language: str
    syllables: int
    start: float | None
    end: float | None
    confidence: float
    covered: Support | None
    repeats: int | None
    rhyme: str | None


@dataclass(frozen=True, slots=True)
class Verse(Span):
    """A verse and its rhyme scheme, which has a letter for each line, such as ABCB."""

    scheme: str


@dataclass(frozen=True, slots=True)
class Chorus:
    """A repeated run of lines, with each place where it is sung."""

    spans: tuple[Span, ...]


@dataclass(frozen=True, slots=True)
class Side:
    """One of the two songs. `verses` is None in a language whose rhymes are not known."""

    id: str
    title: str | None
    artist: str | None
    language: str
    heard_by: str | None
    withheld: bool
    coverage: float
    lines: tuple[ReportedLine, ...]
    choruses: tuple[Chorus, ...]
    verses: tuple[Verse, ...] | None


@dataclass(frozen=True, slots=True)
class Pair(MatchedLines):
    """Paired lines. `support` says whether they are alike, or paired only by their position."""

    support: Support


@dataclass(frozen=True, slots=True)
class SharedPassage:
    """A run of matching lines in songs that otherwise differ."""

    query: Span
    song: Span
    similarity: float
    verbatim: bool


@dataclass(frozen=True, slots=True)
class HeatMap:
    """A matrix of similarity, with a row for each query line and a column for each song line.

    Where a cell spans several lines, it holds the mean of each query line's best.
    """

    lines_per_row: int
    lines_per_column: int
    values: tuple[tuple[float, ...], ...]


@dataclass(frozen=True, slots=True)
class LineCheck:
    """A line of the translation against its original. What cannot be judged is None.

    `severity` runs from 0, for a line with no fault, to 1.
    """

    query: Passage
    song: Passage | None
    similarity: float | None
    syllables: Fit | None
    meaning: Meaning
    rhyme: Rhyme | None
    severity: float


@dataclass(frozen=True, slots=True)
class Report(Comparison):
    """A comparison with all its evidence. `translation` takes `song` as the original."""

    query: Side
    song: Side
    pairs: tuple[Pair, ...]
    passages: tuple[SharedPassage, ...]
    heat_map: HeatMap
    translation: tuple[LineCheck, ...] | None
