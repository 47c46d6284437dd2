"""Describes a judged candidate as a `Match`, with the line numbers and times that a user sees."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from singable.catalogue import EncodedLyrics, Song
from singable.matching.results import Match, MatchedLines, Passage, Span, Verdict
from singable.matching.verdicts import Judgement

Paired = TypeVar("Paired", bound=MatchedLines)


def describe(
    judgement: Judgement, query: EncodedLyrics, song: Song, lyrics: EncodedLyrics
) -> Match:
    """The `Match` for a judged song, whose stored lines are `lyrics`."""
    query_rows = judgement.query_rows or range(len(query.traits))
    evidence = judgement.candidate.evidence
    ours = [[query_rows[row] for row in pairing.query_lines] for pairing in evidence.path]
    theirs = [list(pairing.song_lines) for pairing in evidence.path]
    lines = tuple(
        MatchedLines(_passage(query, a), _passage(lyrics, b), round(similarity, 3))
        for a, b, similarity in zip(ours, theirs, evidence.similarities, strict=True)
    )
    query_coverage, query_span = _extent(query, ours)
    song_coverage, song_span = _extent(lyrics, theirs)
    return Match(
        id=song.id,
        work=song.work,
        title=song.title,
        artist=song.artist,
        language=lyrics.language,
        fields=dict(song.fields),
        score=round(judgement.candidate.score, 4),
        confidence=judgement.confidence and round(judgement.confidence, 4),
        verdict=judgement.verdict,
        reason=judgement.reason,
        relation=evidence.relation,
        query_coverage=query_coverage,
        song_coverage=song_coverage,
        query_span=query_span,
        song_span=song_span,
        lines=lines,
        signals=() if judgement.verdict is Verdict.NO_MATCH else ("words",),
    )


def without_text(match: Match, *, query: bool, song: bool) -> Match:
    """The match with the query's words, the song's or both taken out of its paired lines."""
    lines = (pair_without_text(pair, query=query, song=song) for pair in match.lines)
    return replace(match, lines=tuple(lines))


def pair_without_text(pair: Paired, *, query: bool, song: bool) -> Paired:
    return replace(
        pair,
        query=replace(pair.query, text=None) if query else pair.query,
        song=replace(pair.song, text=None) if song else pair.song,
    )


def _passage(lyrics: EncodedLyrics, rows: Sequence[int]) -> Passage:
    lines = [lyrics.distinct[row] for row in rows]
    return Passage(
        first_line=lyrics.positions[rows[0]] + 1,
        last_line=lyrics.positions[rows[-1]] + 1,
        start=lines[0].start,
        end=lines[-1].end,
        text=" / ".join(line.text for line in lines),
        syllables=sum(line.syllables for line in lines),
    )


def _extent(lyrics: EncodedLyrics, paired: Sequence[Sequence[int]]) -> tuple[float, Span | None]:
    """The share of the sung lines that are paired, repeats included, and where they lie."""
    if not paired:  # As for most songs that do not match, whose lines need not be parsed then.
        return 0.0, None
    texts = {lyrics.distinct[row].text for rows in paired for row in rows}
    covered = [position for position, line in enumerate(lyrics.lines) if line.text in texts]
    first, last = covered[0], covered[-1]
    span = Span(first + 1, last + 1, lyrics.lines[first].start, lyrics.lines[last].end)
    return round(len(covered) / len(lyrics.lines), 3), span
