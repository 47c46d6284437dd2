"""The methods that look closely at lines: the evidence for a pair of songs, and explanations."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from singable.analysis import Report
from singable.analysis.html import evidence_html
from singable.annotation.model import Explanation
from singable.engine import Query, values_of
from singable.errors import InvalidInputError
from singable.gateway.http.handlers import HttpCall
from singable.gateway.http.schemas import Given, Label
from singable.gateway.keys import Scope
from singable.gateway.request_context import UNNAMED
from singable.limits import check_lines
from singable.lyrics import RawLine, assemble
from singable.sources import Source

Seconds = Annotated[float, Field(ge=0, le=1e7)]


class GivenLine(BaseModel):
    """A line from an earlier reply. Its language and syllables are ignored, and derived again."""

    model_config = ConfigDict(extra="ignore", json_schema_extra={"additionalProperties": True})

    text: Annotated[str, Field(min_length=1)]
    start: Seconds | None = None
    end: Seconds | None = None
    confidence: Annotated[float, Field(ge=0, le=1)] = 1


class GivenLyrics(Given):
    lines: list[GivenLine]
    language: Label | None = None
    heard_by: Label | None = None


class Subject(Given):
    """Whose words are meant: a queued item's, a stored song's, or those given.

    The gateway keeps nothing of an upload that is not queued, so the page sends its lines back.
    """

    item: Label | None = None
    song_id: Label | None = None
    lyrics: GivenLyrics | None = None
    name: Label = UNNAMED


class Comparing(Given):
    query: Subject
    song_id: Label


class Lines(Given):
    of: Subject


class Question(Lines):
    line: int
    """Counted from 1."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """A report, as data and as a fragment of HTML."""

    report: Report
    html: str


@dataclass(frozen=True, slots=True)
class Explained(Explanation):
    """The explanation of a line. `provenance` says where it came from, or why there is none."""

    provenance: str = ""


@dataclass(frozen=True, slots=True)
class Explainable:
    """The numbers of the lines that the annotator would not decline."""

    lines: list[int]


def evidence(call: HttpCall, given: Comparing) -> Evidence:
    """Compare a subject with a stored song, line by line."""
    report = call.engine.report(_query(call, given.query), call.engine.song(given.song_id))
    return Evidence(report, evidence_html(report))


def explain(call: HttpCall, given: Question) -> Explained:
    """Explain a line."""
    [explanation] = call.engine.annotate(_query(call, given.of), [given.line])
    return Explained(**values_of(explanation), provenance=explanation.provenance)


def explainable(call: HttpCall, given: Lines) -> Explainable:
    """Tell which lines can be explained."""
    return Explainable(call.engine.explainable(_query(call, given.of)))


def _query(call: HttpCall, subject: Subject) -> Query:
    match subject.item, subject.song_id, subject.lyrics:
        case str(item_id), None, None:
            call.caller.require(Scope.REVIEW)
            return call.engine.queued(call.engine.reviews.get(item_id))
        case None, str(song_id), None:
            return call.engine.prepare(call.engine.song(song_id), signals="words")
        case None, None, GivenLyrics() as given:
            call.caller.require(Scope.READ)
            check_lines([line.text for line in given.lines], call.gateway.limits)
            lines = (RawLine(**line.model_dump()) for line in given.lines)
            return Query(Source(subject.name), assemble(lines, given.language, given.heard_by))
    raise InvalidInputError("give one of `item`, `song_id` and `lyrics`")
