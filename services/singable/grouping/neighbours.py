"""Finds the songs worth aligning: each one's nearest few by one vector a song, with HNSW."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from singable.catalogue import EncodedLyrics
from singable.models.thresholds import Thresholds
from singable.models.vectors import SYLLABLE_DIMS, Vectors, unit
from singable.progress import Report

SongVectors = NDArray[np.float16]
Rows = NDArray[np.int64]

# The shares of the mean of a song's lines, and of ever finer cosine waves over them. A version has
# its thoughts in the same order, and another song on the theme has not.
WAVES = np.array([1, 0.6, 0.5, 0.4, 0.4], dtype=np.float32)
_TURN = 37  # Each wave's dimensions are rotated by this many more, so that they can share them.

NEIGHBOURS = 8
_GRAPH, _BUILD_EFFORT, _SEARCH_EFFORT, _COPY_EFFORT = "HNSW32,SQfp16", 96, 128, 32
_BLOCK = 1024


def song_vector(song: EncodedLyrics) -> Vectors:
    """One unit vector for what a song says, and roughly where it says it."""
    lines = len(song.traits)
    waves = np.cos(np.pi * np.arange(len(WAVES))[:, None] * (np.arange(lines) + 0.5) / lines)
    weights = (waves * song.traits["scale"] * song.traits["weight"]).astype(np.float32)
    parts = unit(weights @ song.vectors[:, :-SYLLABLE_DIMS].astype(np.float32)) * WAVES[:, None]
    parts = parts[:lines]  # Two lines have only two waves.
    places = np.arange(parts.shape[1]) - _TURN * np.arange(len(parts))[:, None]
    return unit(np.take_along_axis(parts, places % parts.shape[1], axis=1).sum(axis=0))


class Neighbours:
    """A nearest-neighbour index of song vectors.

    Copies stay out of it, since they would fill each other's neighbours. `originals` gives for each
    row the row that it is a copy of, or else itself.
    """

    def __init__(
        self, vectors: SongVectors, thresholds: Thresholds, threads: int | None, report: Report
    ) -> None:
        import faiss  # Slow to import.

        if threads:
            faiss.omp_set_num_threads(threads)
        self._vectors, self._thresholds = vectors, thresholds
        graph = faiss.index_factory(vectors.shape[1], _GRAPH, faiss.METRIC_INNER_PRODUCT)
        self._graph = cast(Any, graph)
        self._graph.hnsw.efConstruction = _BUILD_EFFORT
        self._indexed = np.empty(len(vectors), dtype=np.int64)
        self.originals = np.arange(len(vectors))
        for start in range(0, len(vectors), _BLOCK):
            self._add(np.arange(start, min(start + _BLOCK, len(vectors))))
            report(start)

    def nearest(self, rows: Rows) -> Iterator[tuple[int, Rows]]:
        """Each of these rows with its nearest neighbours. Copies are left out on both sides."""
        rows = rows[self.originals[rows] == rows]
        for start in range(0, len(rows), _BLOCK):
            block = rows[start : start + _BLOCK]
            cosines, found = self._search(block, NEIGHBOURS + 1, _SEARCH_EFFORT)
            for row, alike, others in zip(block.tolist(), cosines, found, strict=True):
                is_near = (alike >= self._thresholds.neighbour) & (others != row)
                yield row, others[is_near][:NEIGHBOURS]

    def _add(self, rows: Rows) -> None:
        cosines, found = self._search(rows, 1, _COPY_EFFORT)
        known = cosines[:, 0] >= self._thresholds.copy
        self.originals[rows[known]] = found[known, 0]
        rows = rows[~known]
        vectors = self._vectors[rows].astype(np.float32)
        copies = np.triu(vectors @ vectors.T >= self._thresholds.copy, 1)
        is_new = np.ones(len(rows), dtype=bool)
        for first in np.flatnonzero(copies.any(axis=1)):
            if is_new[first]:
                self.originals[rows[copies[first] & is_new]] = rows[first]
                is_new &= ~copies[first]
        self._indexed[self._graph.ntotal :][: np.count_nonzero(is_new)] = rows[is_new]
        self._graph.add(vectors[is_new])

    def _search(self, rows: Rows, count: int, effort: int) -> tuple[Vectors, Rows]:
        """The cosines and rows of the nearest. Places left empty have a cosine far below zero."""
        self._graph.hnsw.efSearch = effort
        cosines, places = self._graph.search(self._vectors[rows].astype(np.float32), count)
        return cosines, self._indexed[places]
