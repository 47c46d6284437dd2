"""Puts a `Report` together."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from statistics import fmean

import numpy as np

from singable.analysis.form import Form
from singable.analysis.likeness import Likeness, Sung
from singable.analysis.pairing import align_versions, find_shared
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
from singable.analysis.translation import check_translation
from singable.catalogue import EncodedLyrics, Song
from singable.matching import Statistics
from singable.matching.alignment import Floats, Step
from singable.matching.evidence import VERBATIM_LETTERS
from singable.matching.results import Comparison, Passage, Relation, Span, Verdict
from singable.models.thresholds import Thresholds
from singable.stages import checkpoint

MOST_CELLS_A_SIDE = 100


@dataclass(frozen=True, slots=True)
class Subject:
    """One of the two songs to compare."""

    song: Song
    lyrics: EncodedLyrics
    heard_by: str | None = None
    withheld: bool = False

    def span(self, lines: range) -> Span:
        first, last = self.lyrics.lines[lines[0]], self.lyrics.lines[lines[-1]]
        return Span(lines.start + 1, lines.stop, first.start, last.end)

    def passage(self, lines: range) -> Passage:
        sung = self.lyrics.lines[lines.start : lines.stop]
        text = None if self.withheld else " / ".join(line.text for line in sung)
        syllables = sum(line.syllables for line in sung)
        return Passage(lines.start + 1, lines.stop, sung[0].start, sung[-1].end, text, syllables)


def analyse(
    comparison: Comparison,
    query: Subject,
    song: Subject,
    statistics: Statistics | None,
    thresholds: Thresholds = Thresholds(),  # noqa: B008
) -> Report:
    """`comparison` is that of the same two songs."""
    summary = {field.name: getattr(comparison, field.name) for field in fields(Comparison)}
    if comparison.match is None:
        return Report(
            **summary,
            query=_side(query, _plain_form(query), ()),
            song=_side(song, _plain_form(song), ()),
            pairs=(),
            passages=(),
            heat_map=HeatMap(1, 1, ()),
            translation=None,
        )

    likeness = Likeness.between(Sung.of(query.lyrics), Sung.of(song.lyrics), statistics, thresholds)
    checkpoint()
    match = comparison.match
    relation = None if match.verdict is Verdict.NO_MATCH else match.relation
    whole = relation in (Relation.SAME_TEXT, Relation.TRANSLATION)
    steps, runs = find_shared(likeness)
    if versions := whole or relation is Relation.EXCERPT:
        steps = align_versions(likeness, steps)
    pairs = tuple(_pair(step, query, song, likeness, thresholds) for step in steps)
    ours = Form.of(query.lyrics, likeness.query, statistics)
    theirs = Form.of(song.lyrics, likeness.song, statistics)
    query_side = _side(query, ours, ((pair.query, pair.support) for pair in pairs))

    translation = None
    if versions and (
        relation is Relation.TRANSLATION or query.lyrics.language != song.lyrics.language
    ):
        lines = enumerate(query_side.lines)
        unpaired = [query.passage(range(at, at + 1)) for at, line in lines if not line.covered]
        translation = check_translation(pairs, unpaired, ours, theirs, thresholds)
    return Report(
        **summary,
        query=query_side,
        song=_side(song, theirs, ((pair.song, pair.support) for pair in pairs)),
        pairs=pairs,
        passages=() if whole else tuple(_shared(run, query, song, likeness) for run in runs),
        heat_map=_heat_map(likeness.meaning[0]),
        translation=translation,
    )


def _plain_form(subject: Subject) -> Form:
    return Form(list(range(len(subject.lyrics.lines))), [], [], {})


def _side(subject: Subject, form: Form, paired: Iterable[tuple[Span, Support]]) -> Side:
    """A line counts as covered if it is paired anywhere that it is sung."""
    covered: dict[int, Support] = {}
    for span, support in sorted(paired, key=lambda entry: entry[1] == "alike"):
        covered |= dict.fromkeys(form.sayings[span.first_line - 1 : span.last_line], support)
    rhymes = form.rhymes()
    lines = tuple(
        ReportedLine(
            text=None if subject.withheld else line.text,
            language=line.language,
            syllables=line.syllables,
            start=line.start,
            end=line.end,
            confidence=line.confidence,
            covered=covered.get(first),
            repeats=None if first == at else first + 1,
            rhyme=rhymes[at][0] if at in rhymes else None,
        )
        for at, (line, first) in enumerate(zip(subject.lyrics.lines, form.sayings, strict=True))
    )
    spans = {subject.span(verse): scheme for verse, scheme in form.verses.items()}
    return Side(
        id=subject.song.id,
        title=subject.song.title,
        artist=subject.song.artist,
        language=subject.lyrics.language,
        heard_by=subject.heard_by,
        withheld=subject.withheld,
        coverage=round(sum(bool(line.covered) for line in lines) / max(1, len(lines)), 3),
        lines=lines,
        choruses=tuple(Chorus(tuple(map(subject.span, places))) for places in form.choruses),
        verses=tuple(
            Verse(span.first_line, span.last_line, span.start, span.end, scheme)
            for span, scheme in spans.items()
        )
        or None,
    )


def _pair(
    step: Step, query: Subject, song: Subject, likeness: Likeness, thresholds: Thresholds
) -> Pair:
    meaning, letters = likeness.meaning.item(step[:3]), likeness.letters.item(step[:3])
    support: Support = "alike" if max(meaning, letters) >= thresholds.alike_in_a_run else "position"
    ours, theirs = query.passage(step.query_lines), song.passage(step.song_lines)
    return Pair(ours, theirs, round(meaning, 3), support)


def _shared(
    run: Sequence[Step], query: Subject, song: Subject, likeness: Likeness
) -> SharedPassage:
    first, last = run[0], run[-1]
    return SharedPassage(
        query=query.span(range(first.query_lines.start, last.query_lines.stop)),
        song=song.span(range(first.song_lines.start, last.song_lines.stop)),
        similarity=round(fmean(likeness.meaning.item(step[:3]) for step in run), 3),
        verbatim=fmean(likeness.letters.item(step[:3]) for step in run) >= VERBATIM_LETTERS,
    )


def _heat_map(similarity: Floats) -> HeatMap:
    down, across = (math.ceil(lines / MOST_CELLS_A_SIDE) for lines in similarity.shape)
    rows, columns = similarity.shape
    # The highest of hundreds of pairings would be high everywhere, and hide the diagonals.
    best = np.maximum.reduceat(similarity, np.arange(0, columns, across), axis=1)
    similarity = np.stack([best[at : at + down].mean(axis=0) for at in range(0, rows, down)])
    values = (similarity.astype(np.float64).round(2) + 0).tolist()  # Adding 0 turns -0.0 into 0.0.
    return HeatMap(down, across, tuple(map(tuple, values)))
