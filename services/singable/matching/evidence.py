"""Turns alignments into evidence: the features that a score is a weighted sum of, and coverage."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from singable.matching.alignment import QUERY_LINES, SONG_LINES, Pairing, Paths
from singable.matching.gains import Lines, Similarities
from singable.matching.results import Relation
from singable.models.thresholds import Thresholds

Flags = NDArray[np.bool_]
Numbers = NDArray[np.float64]

# A version in the same language shares its very words, so it has weights of its own.
_EITHER = ("bias", "coverage", "theme", "commonness", "reuse")
_ACROSS = (*_EITHER, "gain", "meaning", "syllables", "merges", "jumps", "diagonal", "song_length")
_WITHIN = (*_EITHER, "gain_of_shorter", "spelling", "brevity")
FEATURES = (*(f"across.{name}" for name in _ACROSS), *(f"within.{name}" for name in _WITHIN))

PRIOR_LINES = 4  # Added to a length before dividing by it: a few lines can agree by luck.
DIAGONAL_WIDTH = 0.2  # Of a song's length.

MOSTLY = 0.6  # Of a side's lines: above this, that side is accounted for.
PARTLY = 0.3
SAME_TEXT_TRIGRAMS = 0.25  # Variants of one text lie above this, and translations below.
VERBATIM_TRIGRAMS = 0.8


@dataclass(frozen=True, slots=True)
class Evidence:
    """What the alignment of a query with one song shows.

    `features` are the values of `FEATURES`, for the whole alignment. The other fields describe
    only its pairings that are more alike than chance. `trigrams` is their mean trigram similarity.
    """

    path: list[Pairing]
    similarities: list[float]
    query_coverage: float
    song_coverage: float
    trigrams: float
    features: NDArray[np.float64]

    @property
    def relation(self) -> Relation:
        if self.song_coverage >= MOSTLY and self.query_coverage >= PARTLY:
            return (
                Relation.SAME_TEXT if self.trigrams >= SAME_TEXT_TRIGRAMS else Relation.TRANSLATION
            )
        return Relation.EXCERPT if self.query_coverage >= MOSTLY else Relation.SHARED_PASSAGE

    @property
    def verbatim(self) -> bool:
        return self.trigrams >= VERBATIM_TRIGRAMS and self.query_coverage >= MOSTLY


class _PairingSums:
    """Sums over the chosen pairings of the paths. Each method gives one number for each song."""

    def __init__(self, query: Lines, songs: Lines, paths: Paths, chosen: Flags) -> None:
        self._query, self._songs, self._chosen = query, songs, chosen
        self._owners, shapes = paths.songs[chosen], paths.shapes[chosen]
        rows, columns = paths.query_lines[chosen], paths.song_lines[chosen]
        self.count = self._by_song(self._owners, None)
        twos = QUERY_LINES[shapes] == 2
        self._ours = np.concatenate([rows, rows[twos] - 1])
        self._our_owners = np.concatenate([self._owners, self._owners[twos]])
        visits = np.concatenate([columns, columns[SONG_LINES[shapes] == 2] - 1])
        self.visits = np.bincount(visits, minlength=len(songs.weights))

    def total(self, of_pairings: NDArray[Any]) -> Numbers:
        return self._by_song(self._owners, of_pairings[self._chosen])

    def ours(self, of_query_lines: NDArray[Any]) -> Numbers:
        return self._by_song(self._our_owners, of_query_lines[self._ours])

    def theirs(self, of_song_lines: NDArray[Any] | float) -> Numbers:
        """The sum over the songs' paired lines. A line that is paired twice counts once."""
        return _song_sums(self._songs, of_song_lines * (self.visits > 0))

    def commonness(self) -> Numbers:
        """The mean commonness of the query's paired lines, plus that of the song's.

        The mean of all a side's lines counts as one more line, in case none is paired.
        """
        ours, theirs = self._query.commonness, self._songs.commonness
        usual = _song_sums(self._songs, theirs) / np.diff(self._songs.offsets)
        our_mean = (self.ours(ours) + ours.mean()) / (self.ours(np.ones_like(ours)) + 1)
        return np.asarray(our_mean + (self.theirs(theirs) + usual) / (self.theirs(1) + 1))

    def _by_song(self, owners: NDArray[np.int64], values: NDArray[Any] | None) -> Numbers:
        return np.bincount(owners, values, len(self._songs.languages)).astype(np.float64)


def gather_evidence(
    query: Lines, songs: Lines, similar: Similarities, paths: Paths, thresholds: Thresholds
) -> list[Evidence]:
    """The evidence for each of the songs."""
    cells = paths.shapes, paths.query_lines, paths.song_lines
    meaning, trigrams = similar.meaning[cells], similar.trigrams[cells]
    kept = _above_chance(np.maximum(meaning, trigrams), paths.songs, thresholds)
    alike = _PairingSums(query, songs, paths, kept)
    pairings, similarities = paths.pairings(kept, songs.offsets), meaning[kept].tolist()
    spans = [slice(*ends) for ends in pairwise([0, *np.cumsum(alike.count, dtype=int).tolist()])]
    columns = (
        [pairings[span] for span in spans],
        [similarities[span] for span in spans],
        (alike.ours(query.weights) / query.weights.sum()).tolist(),
        (alike.theirs(songs.weights) / _song_sums(songs, songs.weights)).tolist(),
        (alike.total(trigrams) / np.maximum(1, alike.count)).tolist(),
        _features(query, songs, similar, paths),
    )
    return [Evidence(*values) for values in zip(*columns, strict=True)]


def _features(query: Lines, songs: Lines, similar: Similarities, paths: Paths) -> Numbers:
    paired = _PairingSums(query, songs, paths, np.ones(len(paths.songs), dtype=bool))
    cells = shapes, rows, columns = paths.shapes, paths.query_lines, paths.song_lines
    query_length, song_length = float(query.weights.sum()), _song_sums(songs, songs.weights)
    lines, visits = np.diff(songs.offsets), _song_sums(songs, paired.visits)
    steps = paired.count + 1  # One empty step draws the means of short paths toward nothing.
    progress = (columns - songs.offsets[paths.songs] + 1) / lines[paths.songs]
    on_diagonal = np.maximum(
        0, 1 - np.abs((rows + 1) / len(query.weights) - progress) / DIAGONAL_WIDTH
    )
    skips = (np.diff(rows, prepend=0) != QUERY_LINES[shapes]) | (
        np.diff(columns, prepend=0) != SONG_LINES[shapes]
    )
    measures: dict[str, Numbers | float] = {
        "bias": 1.0,
        "gain": paths.totals.astype(np.float64) / (query_length + 1),
        "gain_of_shorter": paths.totals / (np.minimum(query_length, song_length) + PRIOR_LINES),
        "coverage": paired.ours(query.weights) / query_length,
        "meaning": paired.total(similar.meaning[cells]) / steps,
        "syllables": paired.total(similar.syllables[cells]) / steps,
        "spelling": similar.spelling.astype(np.float64),
        "theme": _song_sums(songs, similar.meaning[0].mean(axis=0)) / lines,
        "commonness": paired.commonness(),
        "merges": paired.total(shapes > 0) / steps,
        "jumps": paired.total(skips & _has_previous(paths.songs)) / steps,
        "reuse": (visits - paired.theirs(1)) / np.maximum(1, visits),
        "diagonal": paired.total(on_diagonal) / (paired.count + PRIOR_LINES),
        "song_length": np.log(song_length + 1),
        "brevity": PRIOR_LINES / (query_length + PRIOR_LINES),
    }
    within = songs.languages == query.languages[0]
    features = [measures[name] * ~within for name in _ACROSS]
    return np.stack(features + [measures[name] * within for name in _WITHIN], axis=1)


def _above_chance(
    similarity: NDArray[np.float32], owners: NDArray[np.int64], thresholds: Thresholds
) -> Flags:
    """Which pairings are more alike than chance. A path also pairs lines that only fit in metre."""
    near, joined = (similarity >= thresholds.alike_in_a_run).astype(int), _has_previous(owners)
    of_three = near + np.roll(near, 1) * joined + np.roll(near * joined, -1)
    return np.asarray((similarity >= thresholds.alike_alone) | (of_three >= 2))


def _has_previous(owners: NDArray[np.int64]) -> Flags:
    """Which pairings follow another of the same song."""
    return np.asarray(np.diff(owners, prepend=-1) == 0)


def _song_sums(songs: Lines, of_lines: NDArray[Any]) -> Numbers:
    return np.add.reduceat(of_lines, songs.offsets[:-1], dtype=np.float64)
