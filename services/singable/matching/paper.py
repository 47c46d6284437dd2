"""The paper's plain score (its equation 1): no whitening, and every sung line counts alike."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from singable.catalogue import EncodedLyrics
from singable.chamfer import PackedSongs, chamfer, quantise
from singable.index import Index, pack
from singable.matching.statistics import Statistics
from singable.matching.verdicts import Judgement
from singable.models.vectors import meaning_of, with_meaning
from singable.stages import cancellable

SONGS_AT_ONCE = 500


class PaperScores:
    """Scores a query against every song of an index, which it reads and holds in memory."""

    def __init__(self, index: Index, statistics: Statistics | None, threads: int | None) -> None:
        self._alive, self._statistics, self._threads = index.alive, statistics, threads
        positions = np.flatnonzero(index.alive)
        pages = np.split(positions, range(SONGS_AT_ONCE, len(positions), SONGS_AT_ONCE))
        self._pages = [
            _pack_plain([lyrics for _, lyrics in index.entries(page)], statistics)
            for page in cancellable(pages)
        ]

    def of(self, query: EncodedLyrics) -> NDArray[np.float32]:
        """The score of each position in the index."""
        ours = _pack_plain([query], self._statistics)
        directions = [chamfer(ours, songs, self._threads) for songs in cancellable(self._pages)]
        scores = np.full(len(self._alive), -np.inf, dtype=np.float32)
        scores[self._alive] = np.concatenate([(a[0] + b[0]) / 2 for a, b in directions])
        return scores


def by_paper_score(judgements: Sequence[Judgement], scores: NDArray[np.float32]) -> list[Judgement]:
    """The judgements with the paper's scores, and in their order. The verdicts do not change."""
    rescored = (
        replace(one, candidate=replace(one.candidate, score=scores.item(one.candidate.position)))
        for one in judgements
    )
    return sorted(rescored, key=lambda one: -one.candidate.score)


def _pack_plain(songs: Sequence[EncodedLyrics], statistics: Statistics | None) -> PackedSongs:
    """The songs' vectors as they left the line encoder, weighted by their repeats."""
    packed = pack(songs)
    vectors, scales = packed.vectors, packed.scales
    if statistics:
        stored = np.asarray(vectors[:, statistics.sound_dims :] * scales[:, None], np.float32)
        lines = [line for song in songs for line in song.distinct]
        plain = with_meaning(stored, statistics.unwhiten(meaning_of(stored), lines))
        vectors, scales = quantise(plain)
    repeats = np.concatenate([song.traits["repeats"] for song in songs])
    return PackedSongs(vectors, scales, repeats, packed.offsets)
