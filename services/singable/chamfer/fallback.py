"""The score in NumPy, for installs without the C++ kernel. It works in blocks to bound memory."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from singable.chamfer.packed import PackedSongs, Positions, Scores

_BLOCK_LINES = 2_048


class _Block:
    """A few songs that have lines, widened to float32."""

    def __init__(
        self, songs: PackedSongs, columns: Positions, starts: Positions, lengths: Positions
    ) -> None:
        self.songs = columns
        self.starts = np.cumsum(lengths) - lengths
        rows = np.repeat(starts - self.starts, lengths) + np.arange(lengths.sum())
        self.vectors = songs.vectors[rows].astype(np.float32)
        self.scales = songs.scales[rows]
        self.weights = songs.weights[rows].astype(np.float64)

    def means(self, values: NDArray[np.float32]) -> NDArray[np.float64]:
        """Each song's weighted mean of `values`, which has a column for each line."""
        totals = np.add.reduceat(self.weights, self.starts)
        sums = np.add.reduceat(values * self.weights, self.starts, axis=1)
        return sums / np.where(totals > 0, totals, 1)


def score(
    queries: PackedSongs,
    songs: PackedSongs,
    forward: Scores,
    backward: Scores,
    subset: Positions | None,
) -> None:
    """Fills in the scores of every query and song that have lines."""
    for song in _blocks(songs, subset):
        for query in _blocks(queries):
            similarity = query.vectors @ song.vectors.T
            similarity *= query.scales[:, None]
            similarity *= song.scales
            best_in_song = np.maximum.reduceat(similarity, song.starts, axis=1)
            best_in_query = [rows.max(axis=0) for rows in np.split(similarity, query.starts[1:])]
            pairs = np.ix_(query.songs, song.songs)
            forward[pairs] = query.means(best_in_song.T).T
            backward[pairs] = song.means(np.stack(best_in_query))


def _blocks(songs: PackedSongs, subset: Positions | None = None) -> Iterator[_Block]:
    starts, ends = songs.offsets[:-1], songs.offsets[1:]
    if subset is not None:
        starts, ends = starts[subset], ends[subset]
    if ((starts < 0) | (ends < starts) | (ends > len(songs.vectors))).any():
        raise ValueError("offsets must not decrease, and must lie within the lines")
    lengths = ends - starts
    offsets, first = np.append(0, np.cumsum(lengths)), 0
    while first < len(lengths):
        fitting = int(np.searchsorted(offsets, offsets[first] + _BLOCK_LINES, side="right")) - 1
        last = max(fitting, first + 1)
        columns = first + np.flatnonzero(lengths[first:last])
        if len(columns):
            yield _Block(songs, columns, starts[columns], lengths[columns])
        first = last
