"""The methods that look closely at lines: the evidence for a pair of songs, and explanations."""

from dataclasses import asdict
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from singable.analysis.html import evidence_html
from singable.engine import Query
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

    model_config = ConfigDict(extra="ignore")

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


class Pair(Given):
    query: Subject
    song_id: Label


class Question(Given):
    of: Subject
    line: int


def evidence(call: HttpCall) -> dict[str, Any]:
    given = call.given(Pair)
    report = call.engine.report(_query(call, given.query), call.engine.song(given.song_id))
    return {"report": report, "html": evidence_html(report)}


def explain(call: HttpCall) -> dict[str, Any]:
    given = call.given(Question)
    [explanation] = call.engine.annotate(_query(call, given.of), [given.line])
    return asdict(explanation) | {"provenance": explanation.provenance}


def _query(call: HttpCall, subject: Subject) -> Query:
    match subject.item, subject.song_id, subject.lyrics:
        case str(item_id), None, None:
            call.caller.require(Scope.REVIEW)
            return call.engine.queued(call.engine.reviews.get(item_id))
        case None, str(song_id), None:
            return call.engine.prepare(call.engine.song(song_id))
        case None, None, GivenLyrics() as given:
            call.caller.require(Scope.READ)
            check_lines([line.text for line in given.lines], call.gateway.limits)
            lines = (RawLine(**line.model_dump()) for line in given.lines)
            return Query(Source(subject.name), assemble(lines, given.language, given.heard_by))
    raise InvalidInputError("give one of `item`, `song_id` and `lyrics`")
