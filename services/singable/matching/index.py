"""The catalogue as a search holds it: every vector end to end, for the Chamfer kernel."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from singable.catalogue import EncodedLyrics, Song
from singable.chamfer import PackedSongs

Mask = NDArray[np.bool_]


class Index:
    def __init__(self, entries: Sequence[tuple[Song, EncodedLyrics]]) -> None:
        entries = [entry for entry in entries if len(entry[1].traits)]
        self.songs = [song for song, _ in entries]
        self.lyrics = [lyrics for _, lyrics in entries]
        # A song with no `work` is a work of its own.
        self.works = _numbered([song.work or (song.id,) for song in self.songs])
        self.languages = _numbered([lyrics.language for lyrics in self.lyrics])

    def __len__(self) -> int:
        return len(self.songs)

    @cached_property
    def packed(self) -> PackedSongs:
        return pack(self.lyrics)

    def select(self, where: Mapping[str, str], excluded_id: str | None = None) -> Mask:
        return np.array(
            [song.id != excluded_id and (not where or song.has(where)) for song in self.songs],
            dtype=bool,
        )

    def count_works(self, allowed: Mask) -> int:
        return int(np.count_nonzero(np.bincount(self.works[allowed])))


def pack(songs: Sequence[EncodedLyrics]) -> PackedSongs:
    return PackedSongs(
        vectors=np.concatenate([song.vectors for song in songs]),
        scales=np.concatenate([song.traits["scale"] for song in songs]),
        weights=np.concatenate([song.traits["weight"] for song in songs]),
        offsets=np.cumsum([0, *(len(song.traits) for song in songs)], dtype=np.int64),
    )


def _numbered(keys: Sequence[object]) -> NDArray[np.int64]:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)
