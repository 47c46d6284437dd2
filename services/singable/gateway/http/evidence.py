"""The methods that look closely at lines: the evidence for a pair of songs, and explanations."""

from dataclasses import asdict, replace
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from singable.analysis.html import evidence_html
from singable.catalogue import Song
from singable.engine.words import Use, check_lines
from singable.errors import InvalidInputError
from singable.gateway.http.calls import Call
from singable.gateway.http.values import Given, Label
from singable.gateway.keys import Scope
from singable.lyrics import Lyrics, RawLine, assemble

Seconds = Annotated[float, Field(ge=0, le=1e7)]


class GivenLine(BaseModel):
    """Language and syllables, which our own replies have, are derived again."""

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
    """One of the three. The gateway keeps nothing of an upload, so its lines are sent back."""

    item: Label | None = None
    song_id: Label | None = None
    lyrics: GivenLyrics | None = None
    name: Label = "query"


class Pair(Given):
    query: Subject
    song_id: Label


class Question(Given):
    of: Subject
    line: int


class Words(NamedTuple):
    name: str
    words: Lyrics | Song
    use: Use | None = None
    title: str | None = None


def evidence(call: Call) -> dict[str, Any]:
    given = call.given(Pair)
    name, words, use, title = _words(call, given.query)
    report = call.engine.report(words, call.engine.song(given.song_id), name=name, use=use)
    if title:
        report = replace(report, query=replace(report.query, title=title))
    return {"report": report, "html": evidence_html(report)}


def explain(call: Call) -> dict[str, Any]:
    given = call.given(Question)
    subject = _words(call, given.of)
    [explanation] = call.engine.annotate(subject.words, [given.line], use=subject.use)
    return asdict(explanation) | {"provenance": explanation.provenance}


def _words(call: Call, subject: Subject) -> Words:
    match subject.item, subject.song_id, subject.lyrics:
        case str(item_id), None, None:
            call.caller.require(Scope.REVIEW)
            item = call.engine.reviews.store.get(item_id)
            use: Use | None = ("audio" if item.heard_by else "lyrics") if item.stored else None
            return Words(item.query, call.engine.reviews.words(item), use, item.title)
        case None, str(song_id), None:
            return Words(song_id, call.engine.song(song_id))
        case None, None, GivenLyrics() as given:
            call.caller.require(Scope.READ)
            check_lines([line.text for line in given.lines], call.gateway.limits)
            lines = (RawLine(**line.model_dump()) for line in given.lines)
            return Words(subject.name, assemble(lines, given.language, given.heard_by))
    raise InvalidInputError("give one of `item`, `song_id` and `lyrics`")
