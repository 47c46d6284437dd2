"""The second pass: align the query with each shortlisted song, and weigh what that shows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from singable.catalogue import EncodedLyrics
from singable.index import Index
from singable.matching.alignment import align
from singable.matching.evidence import FEATURES, Evidence, gather_evidence
from singable.matching.gains import GainRules, Lines, Similarities, jump_costs, pairing_gains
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
    rules: GainRules = field(default_factory=GainRules)

    def rerank(self, index: Index, query: EncodedLyrics, songs: Sequence[int]) -> list[Candidate]:
        """Best first. A song's score depends on that song and the query alone."""
        weights = np.array([self.weights[name] for name in FEATURES])
        ours = Lines.of([query])
        candidates = []
        lyrics = {at: entry[1] for at, entry in zip(songs, index.entries(songs), strict=True)}
        for chunk in _chunks(lyrics, MOST_CELLS // len(query.traits)):
            checkpoint()
            theirs = Lines.of([lyrics[position] for position in chunk])
            similar = Similarities.between(ours, theirs, self.rarity)
            gains = pairing_gains(ours, theirs, similar, self.rules)
            paths = align(gains, theirs.offsets, jump_costs(theirs, self.rules))
            for position, evidence in zip(
                chunk, gather_evidence(ours, theirs, similar, paths), strict=True
            ):
                score = float(evidence.features @ weights)
                candidates.append(Candidate(position, int(index.works[position]), score, evidence))
        return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.position))


def _chunks(songs: Mapping[int, EncodedLyrics], most_lines: int) -> Iterator[list[int]]:
    chunk: list[int] = []
    lines = 0
    for position, lyrics in songs.items():
        chunk.append(position)
        lines += len(lyrics.traits)
        if lines >= most_lines:
            yield chunk
            chunk, lines = [], 0
    if chunk:
        yield chunk
