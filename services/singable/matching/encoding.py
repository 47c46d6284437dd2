"""Lyrics to what is stored and searched: whitened int8 vectors, and each line's traits."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from singable.catalogue.records import TRAITS, EncodedLyrics, first_positions
from singable.chamfer import quantise
from singable.lyrics import READING_RULES, Line, Lyrics
from singable.matching.statistics import Statistics
from singable.matching.stock import substance
from singable.models import Models
from singable.models.repository import digest
from singable.models.vectors import Vectors, meaning_of, with_meaning

ENCODING_RULES = 1  # Raise it when this module or the quantiser changes what is stored.

# Small, because languages break their lines differently, and only the rerank can join lines.
SYLLABLE_SHARE_IN_SCAN = 0.02
WORDS_FOR_FULL_WEIGHT = 3
LEAST_WEIGHT = 0.05  # A song of nothing but stock phrases still has a score.
ECHO_SIMILARITY = (0.6, 0.9)  # From "another line" to "the same line again", within one song.


class LyricsEncoder:
    def __init__(self, models: Models, statistics: Statistics | None) -> None:
        self._models = models
        self.statistics = statistics
        self.fingerprint = digest(
            models.recipe.name, statistics and statistics.name, READING_RULES, ENCODING_RULES
        )

    def encode(self, songs: Sequence[Lyrics]) -> list[EncodedLyrics]:
        """Each distinct line of a song is encoded and stored once."""
        distinct = [[song.lines[at] for at in first_positions(song.lines)] for song in songs]
        vectors = self._searched_vectors([line for lines in distinct for line in lines])
        ends = np.cumsum([len(lines) for lines in distinct], dtype=int)
        return [
            self._pack(song, lines, vectors[end - len(lines) : end])
            for song, lines, end in zip(songs, distinct, ends, strict=True)
        ]

    def _searched_vectors(self, lines: Sequence[Line]) -> Vectors:
        vectors = self._models.encode(lines)
        if self.statistics is None:
            return vectors
        meaning = self.statistics.whiten(meaning_of(vectors), [line.language for line in lines])
        return with_meaning(vectors, meaning, SYLLABLE_SHARE_IN_SCAN)

    def _pack(self, song: Lyrics, lines: list[Line], vectors: Vectors) -> EncodedLyrics:
        traits = np.zeros(len(lines), dtype=TRAITS)
        quantised, traits["scale"] = quantise(vectors)
        repeats = Counter(line.text for line in song.lines)
        traits["repeats"] = [repeats[line.text] for line in lines]
        words = np.array([substance([line.text]) for line in lines])
        traits["weight"] = np.clip(words / WORDS_FOR_FULL_WEIGHT, LEAST_WEIGHT, 1)
        if self.statistics:
            meaning = meaning_of(vectors)
            # A refrain that is spelled or heard a little differently each time counts once.
            echoes = np.interp(meaning @ meaning.T, ECHO_SIMILARITY, (0, 1)).sum(axis=1)
            traits["weight"] /= echoes
            traits["commonness"] = self.statistics.commonness(meaning)
        return EncodedLyrics.of(song, traits, quantised)
