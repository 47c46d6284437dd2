"""The second pass: align the query with each shortlisted song, and weigh what that shows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from singable.catalogue import EncodedLyrics
from singable.index import Index
from singable.matching.alignment import align
from singable.matching.evidence import FEATURES, Evidence, gather_evidence
from singable.matching.gains import Lines, Similarities, jump_costs, pairing_gains
from singable.matching.scoring import Scoring
from singable.matching.statistics import Statistics, rarity_of
from singable.models.thresholds import Thresholds
from singable.stages import checkpoint

MOST_CELLS = 2_000_000  # Line pairs held at once, which bounds memory for very long songs.


@dataclass(frozen=True, slots=True)
class Candidate:
    """The song at `position` in the index. `score` is the log-likelihood ratio of a version."""

    position: int
    work: int
    score: float
    evidence: Evidence


@dataclass(frozen=True, slots=True)
class Reranker:
    weights: Mapping[str, float]
    rarity: NDArray[np.float32]
    thresholds: Thresholds = field(default_factory=Thresholds)

    @classmethod
    def of(cls, scoring: Scoring, statistics: Statistics | None) -> "Reranker":
        return cls(scoring.weights, rarity_of(statistics), scoring.thresholds)

    def rerank(self, index: Index, query: EncodedLyrics, songs: Sequence[int]) -> list[Candidate]:
        """Best first. A song's score depends on that song and the query alone."""
        weighed = self.weigh(query, [lyrics for _, lyrics in index.entries(songs)])
        candidates = [
            Candidate(position, int(index.works[position]), score, evidence)
            for position, (score, evidence) in zip(songs, weighed, strict=True)
        ]
        return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.position))

    def weigh(
        self, query: EncodedLyrics, songs: Sequence[EncodedLyrics]
    ) -> Iterator[tuple[float, Evidence]]:
        """Each song's score, and what it rests on."""
        weights = np.array([self.weights[name] for name in FEATURES])
        ours = Lines.of([query])
        for chunk in _chunks(songs, MOST_CELLS // len(query.traits)):
            checkpoint()
            theirs = Lines.of(chunk)
            similar = Similarities.between(ours, theirs, self.rarity)
            gains = pairing_gains(ours, theirs, similar, self.thresholds.gains)
            paths = align(gains, theirs.offsets, jump_costs(theirs, self.thresholds.gains))
            for evidence in gather_evidence(ours, theirs, similar, paths, self.thresholds):
                yield float(evidence.features @ weights), evidence


def _chunks(songs: Sequence[EncodedLyrics], most_lines: int) -> Iterator[list[EncodedLyrics]]:
    chunk: list[EncodedLyrics] = []
    lines = 0
    for lyrics in songs:
        chunk.append(lyrics)
        lines += len(lyrics.traits)
        if lines >= most_lines:
            yield chunk
            chunk, lines = [], 0
    if chunk:
        yield chunk
