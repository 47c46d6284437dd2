"""The second pass: align the query with each shortlisted song, and weigh what that shows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from singable.catalogue import EncodedLyrics
from singable.matching.alignment import align
from singable.matching.evidence import FEATURES, Evidence, gather_evidence
from singable.matching.gains import GainRules, Lines, Similarities, jump_costs, pairing_gains
from singable.matching.index import Index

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
    rules: GainRules = field(default_factory=GainRules)

    def rerank(self, index: Index, query: EncodedLyrics, songs: Sequence[int]) -> list[Candidate]:
        """Best first. A song's score depends on that song and the query alone."""
        weights = np.array([self.weights[name] for name in FEATURES])
        ours = Lines.of([query])
        candidates = []
        for chunk in _chunks(index, songs, MOST_CELLS // len(query.traits)):
            theirs = Lines.of([index.lyrics[position] for position in chunk])
            similar = Similarities.between(ours, theirs, self.rarity)
            gains = pairing_gains(ours, theirs, similar, self.rules)
            paths = align(gains, theirs.offsets, jump_costs(theirs, self.rules))
            for song, position in enumerate(chunk):
                evidence = gather_evidence(ours, theirs, similar, song, *paths[song])
                score = float(evidence.features @ weights)
                candidates.append(Candidate(position, int(index.works[position]), score, evidence))
        return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.position))


def _chunks(index: Index, songs: Sequence[int], most_lines: int) -> Iterator[list[int]]:
    chunk: list[int] = []
    lines = 0
    for position in songs:
        chunk.append(position)
        lines += len(index.lyrics[position].traits)
        if lines >= most_lines:
            yield chunk
            chunk, lines = [], 0
    if chunk:
        yield chunk
