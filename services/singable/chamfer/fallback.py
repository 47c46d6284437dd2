"""The score in NumPy, for installs without the C++ kernel. It works in blocks to bound memory."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from singable.chamfer.packed import PackedSongs, Scores

_BLOCK_LINES = 2_048


class _Block:
    """Consecutive songs that have lines, widened to float32."""

    def __init__(self, songs: PackedSongs, first: int, last: int) -> None:
        offsets = songs.offsets[first : last + 1]
        rows = slice(offsets[0], offsets[-1])
        has_lines = np.diff(offsets) > 0
        self.songs = first + np.flatnonzero(has_lines)
        self.starts = offsets[:-1][has_lines] - offsets[0]
        self.vectors = songs.vectors[rows].astype(np.float32)
        self.scales = songs.scales[rows]
        self.weights = songs.weights[rows].astype(np.float64)

    def means(self, values: NDArray[np.float32]) -> NDArray[np.float64]:
        """Each song's weighted mean of `values`, which has a column for each line."""
        totals = np.add.reduceat(self.weights, self.starts)
        sums = np.add.reduceat(values * self.weights, self.starts, axis=1)
        return sums / np.where(totals > 0, totals, 1)


def score(queries: PackedSongs, songs: PackedSongs, forward: Scores, backward: Scores) -> None:
    """Fills in the scores of every query and song that have lines."""
    for song in _blocks(songs):
        for query in _blocks(queries):
            similarity = query.vectors @ song.vectors.T
            similarity *= query.scales[:, None]
            similarity *= song.scales
            best_in_song = np.maximum.reduceat(similarity, song.starts, axis=1)
            best_in_query = [rows.max(axis=0) for rows in np.split(similarity, query.starts[1:])]
            pairs = np.ix_(query.songs, song.songs)
            forward[pairs] = query.means(best_in_song.T).T
            backward[pairs] = song.means(np.stack(best_in_query))


def _blocks(songs: PackedSongs) -> Iterator[_Block]:
    offsets, first = songs.offsets, 0
    while first < len(songs):
        fitting = int(np.searchsorted(offsets, offsets[first] + _BLOCK_LINES, side="right")) - 1
        last = max(fitting, first + 1)
        if offsets[last] > offsets[first]:
            yield _Block(songs, first, last)
        first = last
