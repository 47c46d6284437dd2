"""The Chamfer score in plain float64. Every kernel is tested against it."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from singable.chamfer.packed import PackedSongs

Exact = NDArray[np.float64]


def chamfer(queries: PackedSongs, songs: PackedSongs) -> tuple[Exact, Exact]:
    """Returns `(forward, backward)`, as `singable.chamfer.chamfer` defines them."""
    forward, backward = np.zeros((2, len(queries), len(songs)))
    for q, (query, query_weights) in enumerate(_unpack(queries)):
        for s, (song, song_weights) in enumerate(_unpack(songs)):
            similarity = query @ song.T
            if similarity.size and query_weights.any():
                forward[q, s] = np.average(similarity.max(axis=1), weights=query_weights)
            if similarity.size and song_weights.any():
                backward[q, s] = np.average(similarity.max(axis=0), weights=song_weights)
    return forward, backward


def _unpack(songs: PackedSongs) -> list[tuple[Exact, Exact]]:
    return [
        (
            songs.vectors[a:b] * songs.scales[a:b, None].astype(float),
            songs.weights[a:b].astype(float),
        )
        for a, b in pairwise(songs.offsets)
    ]
