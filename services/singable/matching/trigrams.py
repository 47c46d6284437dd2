"""Similarity of spelling: the cosine of two lines' letter trigrams, weighted by rarity (IDF).

Within one language this tells a variant of a song from another song on its theme.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from singable.lyrics.words import without_vowel_marks
from singable.stages import cancellable, checkpoint

BUCKET_BITS = 17
BUCKETS = 1 << BUCKET_BITS
# A matrix product is about 200 times as fast for each pair of lines as a join, so it takes the
# trigrams that more than this share of the pairs have in common.
_DENSE_SHARE = 1 / 200
_DENSE_VALUES_AT_ONCE = 1 << 20
_PRODUCTS_AT_ONCE = 1 << 21
_IGNORED = re.compile("['’\u0300-\u036f]")
_SEPARATOR = re.compile("[^\\w\n\u0900-\u109f]")  # Indic and Thai vowel signs are not \w.


@dataclass(frozen=True, slots=True)
class Trigrams:
    """A sparse matrix of lines by hashed trigrams, as coordinates sorted by bucket."""

    buckets: NDArray[np.int64]
    lines: NDArray[np.int64]
    line_count: int

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Trigrams":
        codes = _code_points(texts)
        checkpoint()
        breaks = codes == ord("\n")
        whole = ~(breaks[:-2] | breaks[1:-1] | breaks[2:])
        wide = codes.astype(np.uint64)
        mixed = (wide[:-2] << 42 | wide[1:-1] << 21 | wide[2:]) * np.uint64(0x9E3779B97F4A7C15)
        buckets = (mixed >> (64 - BUCKET_BITS)).astype(np.int64)
        return cls._distinct(buckets[whole], np.cumsum(breaks)[:-2][whole], len(texts))

    def joined(self, offsets: NDArray[np.int64]) -> "Trigrams":
        """The trigrams of whole songs: each run of lines between two offsets becomes one."""
        runs = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        return self._distinct(self.buckets, runs[self.lines], len(offsets) - 1)

    @classmethod
    def _distinct(
        cls, buckets: NDArray[np.int64], lines: NDArray[np.int64], count: int
    ) -> "Trigrams":
        checkpoint()
        keys = np.sort(buckets << 32 | lines)
        keys = keys[np.diff(keys, prepend=-1) != 0]
        return cls(keys >> 32, keys & 0xFFFFFFFF, count)

    def unit_weights(self, rarity: NDArray[np.float32]) -> NDArray[np.float64]:
        """The weight of each entry, such that every line has unit length."""
        weights = rarity[self.buckets]
        norms = np.sqrt(np.bincount(self.lines, weights**2, self.line_count))
        return np.asarray(weights / norms[self.lines])


def _code_points(texts: Sequence[str]) -> NDArray[np.uint32]:
    """The lines end to end without case or accents, and with one space around every word."""
    text = " \n ".join([without_vowel_marks(text).replace("\n", " ") for text in texts])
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
    """Each bucket's inverse line frequency, in the language that uses it most."""
    frequency = np.zeros(BUCKETS)
    for language in set(languages):
        own = (song for song, other in zip(songs, languages, strict=True) if other == language)
        trigrams = Trigrams.of([text for song in own for text in song])
        counts = np.bincount(trigrams.buckets, minlength=BUCKETS)
        frequency = np.maximum(frequency, counts / (trigrams.line_count + 500))
    return np.asarray(-np.log(frequency + 5e-4), dtype=np.float32)


def trigram_similarity(
    a: Trigrams, b: Trigrams, rarity: NDArray[np.float32]
) -> NDArray[np.float32]:
    """The cosine of every line of `a` with every line of `b`.

    This is a sparse matrix product. It is done in blocks, since near-identical lines have billions
    of trigrams in common.
    """
    a_weights, b_weights = a.unit_weights(rarity), b.unit_weights(rarity)
    cosines = np.zeros((a.line_count, b.line_count))
    # For each entry of `a`: where the entries of `b` in its bucket begin, and how many there are.
    first = np.searchsorted(b.buckets, a.buckets, side="left")
    counts = np.searchsorted(b.buckets, a.buckets, side="right") - first
    is_common = counts * np.bincount(a.buckets)[a.buckets] > _DENSE_SHARE * cosines.size

    common = np.unique(a.buckets[is_common])
    width = max(1, _DENSE_VALUES_AT_ONCE // max(cosines.shape))
    for start in cancellable(range(0, len(common), width)):
        buckets = common[start : start + width]
        cosines += _dense(a, a_weights, buckets) @ _dense(b, b_weights, buckets).T

    rare = np.flatnonzero(~is_common)
    blocks = np.cumsum(counts[rare]) // _PRODUCTS_AT_ONCE
    for entries in cancellable(np.split(rare, np.flatnonzero(np.diff(blocks)) + 1)):
        in_a, in_b = np.repeat(entries, counts[entries]), _ranges(first[entries], counts[entries])
        cells = a.lines[in_a] * b.line_count + b.lines[in_b]
        products = a_weights[in_a] * b_weights[in_b]
        cosines += np.bincount(cells, products, cosines.size).reshape(cosines.shape)
    return cosines.astype(np.float32)


def _dense(
    trigrams: Trigrams, weights: NDArray[np.float64], buckets: NDArray[np.int64]
) -> NDArray[np.float64]:
    """A matrix of weights, with a row for each line and a column for each of these buckets."""
    first = np.searchsorted(trigrams.buckets, buckets, side="left")
    counts = np.searchsorted(trigrams.buckets, buckets, side="right") - first
    entries, columns = _ranges(first, counts), np.repeat(np.arange(len(buckets)), counts)
    matrix = np.zeros((trigrams.line_count, len(buckets)))
    matrix[trigrams.lines[entries], columns] = weights[entries]
    return matrix


def _ranges(starts: NDArray[np.int64], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """The numbers of all these ranges, end to end."""
    shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return np.asarray(np.arange(len(shifts)) + shifts)
