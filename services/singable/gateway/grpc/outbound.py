"""The engine's values to messages. `withhold` leaves a stored song's words out."""

import json
from collections.abc import Iterable
from dataclasses import asdict, fields

from singable.analysis import Report
from singable.annotation import Explanation
from singable.catalogue import Song
from singable.engine import Added
from singable.errors import SingableError
from singable.gateway.requests import Request
from singable.lyrics import Lyrics
from singable.matching.results import Comparison, Identification, Match, Passage, Span, Verdict
from singable.sources import Failure
from singable_client.v1 import singable_pb2 as pb
from singable_client.wire import to_fields


def trace(request: Request) -> pb.Trace:
    """Each notice is handed over once."""
    notices, request.notices = request.notices, []
    return pb.Trace(
        request_id=request.id, stages=request.trace.seconds, notices=map(_text, notices)
    )


def error_message(request: Request, error: SingableError) -> str:
    return _text(request.in_callers_terms(str(error)))


def identification(result: Identification, *, withhold_query: bool = False) -> pb.Identification:
    return pb.Identification(
        query=result.query,
        verdict=_verdict(result.verdict),
        reason=result.reason,
        language=result.language,
        heard_by=result.heard_by,
        fingerprint=result.fingerprint,
        revision=result.revision,
        matches=[_match(match, withhold_query) for match in result.matches],
    )


def comparison(result: Comparison) -> pb.Comparison:
    return pb.Comparison(
        a=result.a,
        b=result.b,
        verdict=_verdict(result.verdict),
        reason=result.reason,
        paper_score=result.paper_score,
        match=_match(result.match, False) if result.match else None,
        report=_report(result) if isinstance(result, Report) else None,
    )


def annotation(explanations: Iterable[Explanation]) -> pb.Annotation:
    rows = [asdict(one) for one in explanations]
    for row in rows:
        row["origin"] = f"ORIGIN_{row['origin'].upper()}"
    return pb.Annotation(explanations=(pb.Explanation(**row) for row in rows))


def lyrics(value: Lyrics, *, withhold: bool = False) -> pb.Lyrics:
    lines = (
        pb.Line(
            text=None if withhold else line.text,
            language=line.language,
            syllables=line.syllables,
            start=line.start,
            end=line.end,
            confidence=line.confidence,
        )
        for line in value.lines
    )
    return pb.Lyrics(lines=lines, language=value.language, heard_by=value.heard_by)


def stored_song(song: Song, *, with_words: bool, withhold: bool) -> pb.StoredSong:
    given = pb.Song(
        id=song.id,
        title=song.title,
        artist=song.artist,
        work=song.work,
        language=song.language,
        fields=to_fields(song.fields),
    )
    if with_words and not withhold:
        if song.lyrics is not None:
            given.lyrics = song.lyrics
        for exported in song.exported_transcripts:
            given.transcripts.append(json.dumps(exported, ensure_ascii=False))
    return pb.StoredSong(song=given, heard=song.use_transcript, withheld=withhold)


def upserted(added: Added) -> pb.Upserted:
    status = pb.UpsertStatus.Value(f"UPSERT_STATUS_{added.status.upper()}")
    return pb.Upserted(id=added.id, status=status, revision=added.revision)


def upsert_result(request: Request, result: Added | Failure) -> pb.UpsertSongsResponse:
    if isinstance(result, Added):
        return pb.UpsertSongsResponse(upserted=upserted(result))
    message = error_message(request, result.error)
    return pb.UpsertSongsResponse(
        failure=pb.Failure(id=result.query, code=result.error.code, message=message)
    )


def _report(report: Report) -> str:
    added = fields(Report)[len(fields(Comparison)) :]
    values = {field.name: getattr(report, field.name) for field in added}
    return json.dumps(values, ensure_ascii=False, default=asdict)


def _match(match: Match, withhold_query: bool) -> pb.Match:
    lines = (
        pb.MatchedLines(
            query=_passage(pair.query, withhold_query),
            song=_passage(pair.song, False),  # The engine has withheld this side already.
            similarity=pair.similarity,
        )
        for pair in match.lines
    )
    return pb.Match(
        id=match.id,
        work=match.work,
        title=match.title,
        artist=match.artist,
        language=match.language,
        fields=to_fields(match.fields),
        score=match.score,
        confidence=match.confidence,
        verdict=_verdict(match.verdict),
        reason=match.reason,
        relation=pb.Relation.Value(f"RELATION_{match.relation.name}"),
        query_coverage=match.query_coverage,
        song_coverage=match.song_coverage,
        query_span=_span(match.query_span),
        song_span=_span(match.song_span),
        lines=lines,
    )


def _span(span: Span | None) -> pb.Span | None:
    if span is None:
        return None
    return pb.Span(
        first_line=span.first_line, last_line=span.last_line, start=span.start, end=span.end
    )


def _passage(passage: Passage, withhold: bool) -> pb.Passage:
    return pb.Passage(
        first_line=passage.first_line,
        last_line=passage.last_line,
        start=passage.start,
        end=passage.end,
        text=None if withhold else passage.text,
        syllables=passage.syllables,
    )


def _verdict(verdict: Verdict) -> pb.Verdict.ValueType:
    return pb.Verdict.Value(f"VERDICT_{verdict.name}")


def _text(message: str) -> str:
    """A file's name in it may not be valid Unicode."""
    return message.encode(errors="replace").decode()
