"""The paper's plain score (its equation 1): no whitening, and every sung line counts alike."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from singable.catalogue import EncodedLyrics
from singable.chamfer import PackedSongs, chamfer, quantise
from singable.matching.index import pack
from singable.matching.statistics import Statistics
from singable.models.vectors import meaning_of, with_meaning


def pack_plain(songs: Sequence[EncodedLyrics], statistics: Statistics | None) -> PackedSongs:
    """The songs' vectors as they left the line encoder, weighted by their repeats."""
    packed = pack(songs)
    vectors, scales = packed.vectors, packed.scales
    if statistics:
        stored = np.asarray(vectors * scales[:, None], dtype=np.float32)
        languages = [line.language for song in songs for line in song.distinct]
        plain = with_meaning(stored, statistics.unwhiten(meaning_of(stored), languages))
        vectors, scales = quantise(plain)
    repeats = np.concatenate([song.traits["repeats"] for song in songs])
    return PackedSongs(vectors, scales, repeats, packed.offsets)


def paper_scores(
    query: PackedSongs, songs: PackedSongs, threads: int | None
) -> NDArray[np.float32]:
    forward, backward = chamfer(query, songs, threads)
    return np.asarray((forward[0] + backward[0]) / 2)
