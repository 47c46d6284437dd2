"""The second pass: aligns the query with each finalist of the scan, and scores the evidence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from singable.catalogue import EncodedLyrics
from singable.index import Index
from singable.matching.adaptations import is_adaptation
from singable.matching.alignment import align
from singable.matching.evidence import Evidence, gather_evidence
from singable.matching.features import FEATURES
from singable.matching.gains import Lines, Similarities, jump_costs, pairing_gains
from singable.matching.results import Relation
from singable.matching.scoring import Scoring
from singable.matching.statistics import Statistics, sound_dims_of
from singable.models.thresholds import Thresholds
from singable.models.vectors import unit
from singable.stages import cancellable, checkpoint, stage

# Memory is bounded by aligning songs in batches. A cell is one query line against one song line.
CELLS_PER_BATCH = 1_000_000
CHARACTERS_PER_BATCH = 1_000_000
# No two songs within the default limits have more cells than this. Of two that do, only a stretch
# is aligned.
LONGEST_ALIGNED = 2_000
MOST_CELLS = LONGEST_ALIGNED**2


@dataclass(frozen=True, slots=True)
class Candidate:
    """A reranked song, by its position in the index. `score` is a log-likelihood ratio."""

    position: int
    work: int
    score: float
    evidence: Evidence


@dataclass(frozen=True, slots=True)
class Reranker:
    """Scores songs as versions of a query. A score depends on that song and the query alone."""

    weights: Mapping[str, float]
    thresholds: Thresholds
    sound_dims: int
    is_whitened: bool

    @classmethod
    def of(cls, scoring: Scoring, statistics: Statistics | None) -> "Reranker":
        return cls(scoring.weights, scoring.thresholds, sound_dims_of(statistics), bool(statistics))

    def rerank(self, index: Index, query: EncodedLyrics, songs: Sequence[int]) -> list[Candidate]:
        """The songs at these positions as candidates, best first."""
        with stage("rerank"):
            weighed = self.weigh(query, [lyrics for _, lyrics in index.entries(songs)])
            candidates = [
                Candidate(position, int(index.works[position]), evidence.score, evidence)
                for position, evidence in zip(songs, weighed, strict=True)
            ]
        return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.position))

    def weigh(self, query: EncodedLyrics, songs: Sequence[EncodedLyrics]) -> Iterator[Evidence]:
        """The evidence for each song, with its score."""
        ours = Lines.of([query], self.sound_dims)
        for batch in cancellable(_batches(songs, len(query.traits))):
            if len(query.traits) * len(batch[0].traits) > MOST_CELLS:
                found = [self._align_stretches(query, batch[0])]
            else:
                found = self._align(ours, Lines.of(batch, self.sound_dims))
            for song, evidence in zip(batch, found, strict=True):
                is_adapted = is_adaptation(query, song, evidence)
                yield replace(evidence, relation=Relation.ADAPTATION) if is_adapted else evidence

    def _align(self, query: Lines, songs: Lines) -> list[Evidence]:
        similar = Similarities.between(query, songs, self.is_whitened)
        checkpoint()
        gains = pairing_gains(query, songs, similar, self.thresholds.gains)
        paths = align(gains, songs.offsets, jump_costs(songs, self.thresholds.gains))
        weights = np.array([self.weights[name] for name in FEATURES])
        return gather_evidence(query, songs, similar, paths, weights, self.thresholds)

    def _align_stretches(self, query: EncodedLyrics, song: EncodedLyrics) -> Evidence:
        """The evidence for two songs that are too long to align whole.

        The start of the shorter is aligned with the stretch of the longer that is most like it.
        """
        dims = self.sound_dims
        if len(query.traits) <= len(song.traits):
            ours, theirs = _stretches(query, song)
        else:
            theirs, ours = _stretches(song, query)
        [evidence] = self._align(Lines.of([query], dims, ours), Lines.of([song], dims, theirs))
        path = [
            one._replace(
                query_line=one.query_line + ours.start, song_line=one.song_line + theirs.start
            )
            for one in evidence.path
        ]
        return replace(
            evidence,
            path=path,
            query_coverage=evidence.query_coverage * (ours.stop - ours.start) / len(query.traits),
            song_coverage=evidence.song_coverage * (theirs.stop - theirs.start) / len(song.traits),
        )


def _batches(songs: Sequence[EncodedLyrics], query_lines: int) -> Iterator[list[EncodedLyrics]]:
    """The songs in order. One that is too large for a batch comes alone."""
    batch: list[EncodedLyrics] = []
    filled = 0.0
    for song in songs:
        cells, characters = query_lines * len(song.traits), len(song.lines_json)
        share = max(cells / CELLS_PER_BATCH, characters / CHARACTERS_PER_BATCH)
        if batch and filled + share > 1:
            yield batch
            batch, filled = [], 0
        batch.append(song)
        filled += share
    if batch:
        yield batch


def _stretches(shorter: EncodedLyrics, longer: EncodedLyrics) -> tuple[slice, slice]:
    """The rows to align of each song, which make at most `MOST_CELLS` cells."""
    probe = unit(shorter.vectors[:LONGEST_ALIGNED].astype(np.float32))
    length = MOST_CELLS // len(probe)
    blocks = np.split(longer.vectors, range(length, len(longer.vectors), length))
    closest = [(unit(one.astype(np.float32)) @ probe.T).max(axis=1) for one in cancellable(blocks)]
    totals = np.cumsum(np.concatenate([[0], *closest]))
    start = int((totals[length:] - totals[:-length]).argmax())
    return slice(0, len(probe)), slice(start, start + length)
