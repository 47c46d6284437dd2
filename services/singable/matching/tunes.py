"""Finds the songs that have a query's tune: scan, align, and describe what agrees."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from singable.catalogue.database import in_pages
from singable.catalogue.keys import work_name
from singable.catalogue.tunes import Labelled, Tunes
from singable.index.tunes import TuneIndex
from singable.matching.results import TuneMatch, TuneSpan
from singable.matching.search import SearchOptions
from singable.stages import checkpoint, stage
from singable.tunes import Tune
from singable.tunes.alignment import Alignment, alignments

ALIGNED_STEPS = 40_000  # Tunes times the query's steps: a short query is cheap to align.
ALIGNED_TUNES, VERSIONS_PER_WORK = (20, 100), 4
# The score at which two tunes agree, in a catalogue of up to so many.
LEAST_SCORE, FEWEST_TUNES_ASSUMED = 20.0, 100
# Luck gives this much more for each factor of e in the tunes searched, and in either one's steps.
RISE, USUAL_STEPS, FEWEST_STEPS_ASSUMED = 2.0, 480, 250
# Once they agree, a further span needs only this much, and so many are looked for.
LEAST_FOR_SPAN, MOST_SPANS = 12.0, 6


@dataclass(frozen=True, slots=True)
class TuneCandidate:
    """A stored song whose tune was aligned with the query's."""

    labelled: Labelled
    match: TuneMatch

    @property
    def work(self) -> str:
        return work_name(self.labelled.song.id, self.labelled.song.work)


def search_tunes(
    tune: Tune, index: TuneIndex, stored: Tunes, options: SearchOptions, also: Sequence[str] = ()
) -> list[TuneCandidate]:
    """The songs that the scan puts first, and those in `also` that have a tune, best first."""
    with stage("scan"):
        ranked = index.ranked(tune, exact=options.exact)
        count = int(np.clip(ALIGNED_STEPS // len(tune.steps), *ALIGNED_TUNES))
        best = islice(_allowed(ranked, stored, options), max(count, options.top))
        songs = stored.labels(also) | {one.song.id: one for one in best}
    least = LEAST_SCORE + RISE * math.log(max(len(index) / FEWEST_TUNES_ASSUMED, 1))
    with stage("align"):
        candidates = [
            TuneCandidate(songs[song_id], compare_tunes(tune, theirs, song_id, least))
            for song_id, theirs in stored.get(list(songs)).items()
            if theirs.model == tune.model and not theirs.is_empty
        ]
    return sorted(
        candidates, key=lambda one: (not one.match.agrees, -one.match.score, one.match.song_id)
    )


def compare_tunes(query: Tune, song: Tune, song_id: str, least: float = LEAST_SCORE) -> TuneMatch:
    """What two tunes share. They agree at a score of `least`."""
    found = alignments(query, song)
    lengths = (max(len(one.steps), FEWEST_STEPS_ASSUMED) / USUAL_STEPS for one in (query, song))
    best = next(found, None)
    score = round(best.score - RISE * math.log(math.prod(lengths)), 2) if best else 0.0
    if best is None or score < least or best.is_loop:
        return TuneMatch(song_id, False, score, None, None, ())
    further = (one for one in islice(found, MOST_SPANS - 1) if one.score >= LEAST_FOR_SPAN)
    first, *others = (_span(query, song, one) for one in (best, *further))
    tempo = (first.song_end - first.song_start) / (first.query_end - first.query_start)
    spans = tuple(sorted((first, *others), key=lambda span: span.query_start))
    return TuneMatch(song_id, True, score, best.semitones, round(tempo, 2), spans)


def _allowed(ranked: Sequence[str], stored: Tunes, options: SearchOptions) -> Iterator[Labelled]:
    """The songs that pass the options, in order, with only a few versions of each work."""
    versions = Counter[str]()
    for page in in_pages(ranked):
        checkpoint()
        for one in filter(None, map(stored.labels(page).get, page)):
            if one.song.id != options.excluded_id and one.song.has(options.where):
                versions[work := work_name(one.song.id, one.song.work)] += 1
                if options.all_versions or versions[work] <= VERSIONS_PER_WORK:
                    yield one


def _span(query: Tune, song: Tune, alignment: Alignment) -> TuneSpan:
    sides = query.steps[alignment.query_steps], song.steps[alignment.song_steps]
    times = (time for steps in sides for time in (steps["start"].min(), steps["end"].max()))
    return TuneSpan(*(round(float(time), 1) for time in times))
