"""Builds a `Report` from a comparison and its two songs."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from statistics import fmean

import numpy as np

from singable.analysis.form import Form
from singable.analysis.pairing import Alike, align_versions
from singable.analysis.results import (
    Chorus,
    HeatMap,
    Pair,
    Report,
    ReportedLine,
    SharedPassage,
    Side,
    Support,
    Verse,
)
from singable.analysis.similarity import SungLines, SungSimilarities
from singable.analysis.translation import check_translation
from singable.catalogue import EncodedLyrics, Song
from singable.errors import LimitExceededError
from singable.matching import Statistics
from singable.matching.alignment import Floats, Pairing
from singable.matching.results import Comparison, Passage, Relation, Span, Verdict
from singable.models.thresholds import Thresholds
from singable.stages import checkpoint

VERBATIM_TRIGRAMS = 0.8
MOST_CELLS_A_SIDE = 100  # Of the heat map.
# Twice what two songs within the default limits can have. Each takes about 130 bytes.
MOST_LINE_PAIRS = 8_000_000


@dataclass(frozen=True, slots=True)
class Subject:
    """One of the two songs to compare."""

    song: Song
    lyrics: EncodedLyrics
    heard_by: str | None = None

    def span(self, lines: range) -> Span:
        first, last = self.lyrics.lines[lines[0]], self.lyrics.lines[lines[-1]]
        return Span(lines.start + 1, lines.stop, first.start, last.end)

    def passage(self, lines: range) -> Passage:
        sung = self.lyrics.lines[lines.start : lines.stop]
        text = " / ".join(line.text for line in sung)
        syllables = sum(line.syllables for line in sung)
        return Passage(lines.start + 1, lines.stop, sung[0].start, sung[-1].end, text, syllables)


def analyse(
    comparison: Comparison,
    query: Subject,
    song: Subject,
    statistics: Statistics | None,
    thresholds: Thresholds,
) -> Report:
    """The full report on two songs, given their `comparison`."""
    summary = {field.name: getattr(comparison, field.name) for field in fields(Comparison)}
    if comparison.match is None:
        return Report(
            **summary,
            query=_side(query, _plain_form(query), (), ()),
            song=_side(song, _plain_form(song), (), ()),
            pairs=(),
            passages=(),
            heat_map=HeatMap(1, 1, ()),
            translation=None,
        )

    lengths = len(query.lyrics.lines), len(song.lyrics.lines)
    if math.prod(lengths) > MOST_LINE_PAIRS:
        raise LimitExceededError(
            f"songs of {lengths[0]:,} and {lengths[1]:,} lines are too long to lay side by side: "
            f"a report holds at most {MOST_LINE_PAIRS:,} pairs of lines"
        )
    sung = SungLines.of(query.lyrics, statistics), SungLines.of(song.lyrics, statistics)
    similar = SungSimilarities.between(*sung, statistics, thresholds)
    checkpoint()
    match = comparison.match
    relation = None if match.verdict is Verdict.NO_MATCH else match.relation
    whole = relation in (Relation.SAME_TEXT, Relation.TRANSLATION)
    alike = Alike.of(match, similar)
    pairings = alike.pairings
    if versions := whole or relation in (Relation.EXCERPT, Relation.ADAPTATION):
        pairings = align_versions(similar, pairings)
    pairs = tuple(_pair(pairing, query, song, similar, alike) for pairing in pairings)
    ours = Form.of(query.lyrics, similar.query, statistics)
    theirs = Form.of(song.lyrics, similar.song, statistics)
    query_side = _side(query, ours, alike.query_lines, (pair.query for pair in pairs))
    runs = () if whole else alike.passages(similar)

    translation = None
    across = similar.query.distinct.song_languages[0] != similar.song.distinct.song_languages[0]
    if relation is Relation.TRANSLATION or (versions and across):
        lines = enumerate(query_side.lines)
        unpaired = [query.passage(range(at, at + 1)) for at, line in lines if not line.covered]
        translation = check_translation(pairs, unpaired, ours, theirs, thresholds)
    return Report(
        **summary,
        query=query_side,
        song=_side(song, theirs, alike.song_lines, (pair.song for pair in pairs)),
        pairs=pairs,
        passages=tuple(_shared(run, query, song, similar) for run in runs),
        heat_map=_heat_map(similar.meaning[0]),
        translation=translation,
    )


def _plain_form(subject: Subject) -> Form:
    """A form with no repeats or rhymes, for a report that has nothing to pair."""
    return Form(list(range(len(subject.lyrics.lines))), [], [], {})


def _side(subject: Subject, form: Form, alike: Collection[int], paired: Iterable[Span]) -> Side:
    """One song's side of the report. A line is covered if it is paired anywhere that it is sung."""
    placed = {
        first for span in paired for first in form.firsts[span.first_line - 1 : span.last_line]
    }
    rhymes = form.rhymes()
    lines = tuple(
        ReportedLine(
            text=line.text,
            language=line.language,
            syllables=line.syllables,
            start=line.start,
            end=line.end,
            confidence=line.confidence,
            covered="alike" if at in alike else "position" if first in placed else None,
            repeats=None if first == at else first + 1,
            rhyme=rhymes[at][0] if at in rhymes else None,
        )
        for at, (line, first) in enumerate(zip(subject.lyrics.lines, form.firsts, strict=True))
    )
    spans = {subject.span(verse): scheme for verse, scheme in form.verses.items()}
    return Side(
        id=subject.song.id,
        title=subject.song.title,
        artist=subject.song.artist,
        language=subject.lyrics.language,
        heard_by=subject.heard_by,
        withheld=False,
        coverage=round(len(alike) / max(1, len(lines)), 3),
        lines=lines,
        choruses=tuple(Chorus(tuple(map(subject.span, places))) for places in form.choruses),
        verses=tuple(
            Verse(span.first_line, span.last_line, span.start, span.end, scheme)
            for span, scheme in spans.items()
        )
        or None,
    )


def _pair(
    pairing: Pairing,
    query: Subject,
    song: Subject,
    similar: SungSimilarities,
    alike: Alike,
) -> Pair:
    meaning = similar.meaning.item(pairing[:3])
    support: Support = "alike" if alike.holds(pairing) else "position"
    ours, theirs = query.passage(pairing.query_lines), song.passage(pairing.song_lines)
    return Pair(ours, theirs, round(meaning, 3), support)


def _shared(
    run: Sequence[Pairing], query: Subject, song: Subject, similar: SungSimilarities
) -> SharedPassage:
    first, last = run[0], run[-1]
    return SharedPassage(
        query=query.span(range(first.query_lines.start, last.query_lines.stop)),
        song=song.span(range(first.song_lines.start, last.song_lines.stop)),
        similarity=round(fmean(similar.meaning.item(pairing[:3]) for pairing in run), 3),
        verbatim=fmean(similar.trigrams.item(pairing[:3]) for pairing in run) >= VERBATIM_TRIGRAMS,
    )


def _heat_map(similarity: Floats) -> HeatMap:
    down, across = (math.ceil(lines / MOST_CELLS_A_SIDE) for lines in similarity.shape)
    rows, columns = similarity.shape
    # The highest of hundreds of pairings would be high everywhere, and hide the diagonals.
    best = np.maximum.reduceat(similarity, np.arange(0, columns, across), axis=1)
    similarity = np.stack([best[at : at + down].mean(axis=0) for at in range(0, rows, down)])
    values = (similarity.astype(np.float64).round(2) + 0).tolist()  # Adding 0 turns -0.0 into 0.0.
    return HeatMap(down, across, tuple(map(tuple, values)))
