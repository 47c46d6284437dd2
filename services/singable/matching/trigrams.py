"""How much two lines share of their spelling: the cosine of rarity-weighted letter trigrams.

Within one language this tells a variant of a song from another song on its theme.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

BUCKET_BITS = 17
BUCKETS = 1 << BUCKET_BITS
_IGNORED = re.compile("['’\u0300-\u036f]")
_SEPARATOR = re.compile("[^\\w\n\u0900-\u109f]")  # Indic and Thai vowel signs are not \w.


@dataclass(frozen=True, slots=True)
class Trigrams:
    """Each line's distinct trigrams, hashed, and sorted by bucket."""

    buckets: NDArray[np.int64]
    lines: NDArray[np.int64]
    line_count: int

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Trigrams":
        codes = _letters(texts)
        breaks = codes == ord("\n")
        whole = ~(breaks[:-2] | breaks[1:-1] | breaks[2:])
        wide = codes.astype(np.uint64)
        mixed = (wide[:-2] << 42 | wide[1:-1] << 21 | wide[2:]) * np.uint64(0x9E3779B97F4A7C15)
        buckets = (mixed >> (64 - BUCKET_BITS)).astype(np.int64)
        return cls._distinct(buckets[whole], np.cumsum(breaks)[:-2][whole], len(texts))

    def joined(self, offsets: NDArray[np.int64]) -> "Trigrams":
        """Each run of lines as one text."""
        runs = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        return self._distinct(self.buckets, runs[self.lines], len(offsets) - 1)

    @classmethod
    def _distinct(
        cls, buckets: NDArray[np.int64], lines: NDArray[np.int64], count: int
    ) -> "Trigrams":
        keys = np.sort(buckets << 32 | lines)
        keys = keys[np.diff(keys, prepend=-1) != 0]
        return cls(keys >> 32, keys & 0xFFFFFFFF, count)

    def unit_weights(self, rarity: NDArray[np.float32]) -> NDArray[np.float64]:
        weights = rarity[self.buckets]
        norms = np.sqrt(np.bincount(self.lines, weights**2, self.line_count))
        return np.asarray(weights / norms[self.lines])


def _letters(texts: Sequence[str]) -> NDArray[np.uint32]:
    """Code points: each line between spaces, with one space for all that parts its words."""
    text = " \n ".join([text.replace("\n", " ") for text in texts])
    text = unicodedata.normalize("NFKD", f" {text} ".casefold())
    codes = np.frombuffer(text.encode("utf-32-le"), dtype="<u4")
    # Each distinct character is looked at once.
    present = np.flatnonzero(np.bincount(codes))
    table = np.zeros(present[-1] + 1, dtype=np.uint32)
    table[present] = list(map(_read_as, present.tolist()))
    codes = table[codes]
    codes = codes[codes != 0]
    spaces = codes == ord(" ")
    return np.compress(np.append(True, ~(spaces[1:] & spaces[:-1])), codes)


@lru_cache(maxsize=1 << 16)
def _read_as(code: int) -> int:
    return 0 if _IGNORED.match(chr(code)) else ord(" ") if _SEPARATOR.match(chr(code)) else code


def fit_rarity(songs: Sequence[Sequence[str]], languages: Sequence[str]) -> NDArray[np.float32]:
    """Inverse line frequency, in whichever language uses the trigram most."""
    frequency = np.zeros(BUCKETS)
    for language in set(languages):
        own = (song for song, other in zip(songs, languages, strict=True) if other == language)
        trigrams = Trigrams.of([text for song in own for text in song])
        counts = np.bincount(trigrams.buckets, minlength=BUCKETS)
        frequency = np.maximum(frequency, counts / (trigrams.line_count + 500))
    return np.asarray(-np.log(frequency + 5e-4), dtype=np.float32)


def letter_similarity(a: Trigrams, b: Trigrams, rarity: NDArray[np.float32]) -> NDArray[np.float32]:
    """Every line of `a` against every line of `b`, as a join on their buckets."""
    first = np.searchsorted(b.buckets, a.buckets, side="left")
    counts = np.searchsorted(b.buckets, a.buckets, side="right") - first
    in_a = np.repeat(np.arange(len(counts)), counts)
    in_b = np.arange(len(in_a)) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    products = a.unit_weights(rarity)[in_a] * b.unit_weights(rarity)[in_b]
    cells = a.lines[in_a] * b.line_count + b.lines[in_b]
    sums = np.bincount(cells, products, a.line_count * b.line_count)
    return sums.reshape(a.line_count, b.line_count).astype(np.float32)
