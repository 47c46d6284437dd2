"""`Lyrics` and its lines: the one form that both typed and heard words take."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

UNDETERMINED = "und"


@dataclass(frozen=True, slots=True)
class RawLine:
    """A line as a reader or a listener found it, before language and syllables are derived."""

    text: str
    start: float | None = None
    end: float | None = None
    confidence: float = 1.0


class Unsung(StrEnum):
    """The reasons why a piece of a lyric file is not among its lines."""

    CHORDS = auto()
    COMMENT = auto()
    CREDIT = auto()
    EFFECT = auto()
    HEADER = auto()
    LABEL = auto()
    NOTICE = auto()
    READING = auto()
    REDISPLAYED = auto()
    ROMANISATION = auto()
    SINGER = auto()
    TITLE = auto()
    TRANSLATION = auto()
    WEB_PAGE = auto()


@dataclass(frozen=True, slots=True)
class LeftOut:
    """A piece of a lyric file that is not sung."""

    text: str
    reason: Unsung


# What a format's reader yields.
Row = RawLine | LeftOut


@dataclass(slots=True)
class Part:
    """A piece of a row while it is being cleaned. It is sung unless a rule gives it a `reason`."""

    text: str
    row: RawLine
    reason: Unsung | None = None


@dataclass(frozen=True, slots=True)
class Line:
    """One lyric line. Times are in seconds; `confidence` is below 1 only for heard words."""

    text: str
    language: str
    syllables: int
    start: float | None = None
    end: float | None = None
    confidence: float = 1.0


@dataclass(frozen=True, slots=True)
class Lyrics:
    """A song's lines in sung order. `heard_by` names the speech model, if one wrote them.

    `left_out` is what else their text held, each piece once. It is not compared or stored.
    """

    lines: tuple[Line, ...]
    language: str = UNDETERMINED
    heard_by: str | None = None
    left_out: tuple[LeftOut, ...] = field(default=(), compare=False, repr=False)
