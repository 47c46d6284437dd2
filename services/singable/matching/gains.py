"""The gain of each pairing that an alignment could make, from meaning, trigrams and syllables."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from singable.catalogue import EncodedLyrics
from singable.matching.sounds import sound_similarity
from singable.matching.trigrams import Trigrams, trigram_similarity
from singable.models.thresholds import GainRules
from singable.models.vectors import SYLLABLE_DIMS, Vectors

Floats = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Lines:
    """The distinct lines of one or more songs, end to end. `offsets` says where each begins."""

    offsets: NDArray[np.int64]
    languages: NDArray[np.str_]  # One for each song.
    meaning: Vectors
    syllables: Floats
    weights: Floats
    commonness: Floats
    texts: list[str]
    trigrams: Trigrams

    @classmethod
    def of(cls, songs: Sequence[EncodedLyrics], rows: slice = slice(None)) -> "Lines":
        """The lines of these songs, or only those in `rows` of each."""
        lines = [line for song in songs for line in list(song.syllables.items())[rows]]
        texts = [text for text, _ in lines]
        traits = [song.traits[rows] for song in songs]
        return cls(
            offsets=np.cumsum([0, *map(len, traits)], dtype=np.int64),
            languages=np.array([song.language for song in songs]),
            meaning=meanings([song.vectors[rows] for song in songs]),
            syllables=np.array([count for _, count in lines], dtype=np.float32).clip(min=1),
            weights=np.concatenate([one["weight"] for one in traits]),
            commonness=np.concatenate([one["commonness"] for one in traits]),
            texts=texts,
            trigrams=Trigrams.of(texts),
        )

    def pair_norms(self) -> Floats:
        """The length of each line's vector added to the one before it."""
        closeness = np.zeros(len(self.meaning), dtype=np.float32)
        closeness[1:] = np.einsum("ij,ij->i", self.meaning[1:], self.meaning[:-1])
        return np.asarray(np.sqrt(np.maximum(2 + 2 * closeness, 1)))


@dataclass(frozen=True, slots=True)
class Similarities:
    """How alike the lines of each possible pairing are, in three respects.

    The arrays are (shape, query line, song line), for the shapes in `alignment.SHAPES`. Only
    `spelling` differs: it is the trigram similarity of whole texts, with one number for each song.
    """

    meaning: Floats
    trigrams: Floats
    syllables: Floats
    spelling: Floats

    @classmethod
    def between(cls, query: Lines, songs: Lines, rarity: Floats) -> "Similarities":
        meaning, trigrams = line_similarities(query, songs, rarity)
        texts = query.trigrams.joined(query.offsets), songs.trigrams.joined(songs.offsets)
        ours, theirs = query.syllables[:, None], songs.syllables
        counts = [
            (ours, theirs),
            (ours, with_previous(theirs, 0)),
            (with_previous(ours, 0), theirs),
        ]
        return cls(
            in_each_shape(meaning, query.pair_norms()[:, None], songs.pair_norms()),
            in_each_shape(trigrams, 2**0.5, 2**0.5),
            np.stack([_syllable_fit(a, b) for a, b in counts]),
            trigram_similarity(*texts, rarity)[0],
        )


def line_similarities(query: Lines, songs: Lines, rarity: Floats) -> tuple[Floats, Floats]:
    """The meaning and the trigram similarity of every two lines.

    Where a song is the query's text in another script, lines that sound alike are alike in both.
    """
    meaning = query.meaning @ songs.meaning.T
    trigrams = trigram_similarity(query.trigrams, songs.trigrams, rarity)
    for language, ends in zip(songs.languages.tolist(), pairwise(songs.offsets), strict=True):
        song, languages = slice(*ends), (str(query.languages[0]), language)
        sounds = sound_similarity(query.texts, songs.texts[song], languages, meaning[:, song])
        if sounds is not None:
            for alike in (meaning, trigrams):
                alike[:, song] = np.where(
                    sounds > 0, np.maximum(alike[:, song], sounds), alike[:, song]
                )
    return meaning, trigrams


def pairing_gains(query: Lines, songs: Lines, similar: Similarities, rules: GainRules) -> Floats:
    """The gains that `align` takes: each pairing's similarity, less what luck would give."""
    starts, lengths = songs.offsets[:-1], np.diff(songs.offsets)
    # Two songs on one theme, or in one language, are alike in all their lines at once.
    single = similar.meaning[0]
    theme = np.repeat(np.add.reduceat(single, starts, axis=1) / (lengths + 2), lengths, axis=1)
    theme += single.sum(axis=0) / (len(single) + 2)
    luck = rules.theme / 2 * theme.astype(np.float32)
    luck += rules.commonness / 2 * (query.commonness[:, None] + songs.commonness)
    luck += rules.same_language * np.repeat(songs.languages == query.languages[0], lengths)

    gains = (
        similar.meaning + rules.trigrams * similar.trigrams + rules.syllables * similar.syllables
    )
    gains += rules.base - luck
    gains += rules.bonus * np.clip(gains, 0, rules.bonus_until) ** 2
    gains[1:] -= rules.merge_cost
    np.maximum(gains, rules.worst_gain, out=gains)
    gains *= np.sqrt(query.weights[:, None] * songs.weights)
    gains[1, :, starts] = gains[2, 0] = -np.inf
    return np.asarray(gains)


def jump_costs(songs: Lines, rules: GainRules) -> Floats:
    """The cost of a jump in each song. A longer song offers more places to land by luck."""
    costs = rules.jump_cost + rules.jump_cost_per_log_line * np.log(np.diff(songs.offsets))
    return np.asarray(costs, dtype=np.float32)


def meanings(vectors: Sequence[NDArray[np.int8]]) -> Vectors:
    """The meaning part of stored vectors, end to end and at unit length."""
    meaning = np.concatenate([one[:, :-SYLLABLE_DIMS] for one in vectors], dtype=np.float32)
    meaning /= np.sqrt(np.einsum("ij,ij->i", meaning, meaning)).clip(min=1e-12)[:, None]
    return meaning


def with_previous(values: Floats, axis: int) -> Floats:
    """Each line's value added to that of the line before it."""
    return np.asarray(values + np.roll(values, 1, axis=axis))


def in_each_shape(
    single: Floats, query_norms: Floats | float, song_norms: Floats | float
) -> Floats:
    """The similarities of single lines, extended to every shape in `alignment.SHAPES`.

    Two lines as one are the sum of their vectors, which costs no encoding and no storage.
    """
    return np.stack(
        [single, with_previous(single, 1) / song_norms, with_previous(single, 0) / query_norms]
    )


def _syllable_fit(a: Floats, b: Floats) -> Floats:
    """1 for equal syllable counts, falling to 0 where they differ by a third."""
    return np.asarray(np.maximum(0, 1 - 7 * np.abs(a - b) / (a + b)))
