"""`Lyrics` and its lines: the one form that both typed and heard words take."""

from dataclasses import dataclass

UNDETERMINED = "und"


@dataclass(frozen=True, slots=True)
class RawLine:
    """A line as a reader or a listener found it, before language and syllables are derived."""

    text: str
    start: float | None = None
    end: float | None = None
    confidence: float = 1.0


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
    """A song's lines in sung order. `heard_by` names the speech model, if one wrote them."""

    lines: tuple[Line, ...]
    language: str = UNDETERMINED
    heard_by: str | None = None
