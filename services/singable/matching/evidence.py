"""What an alignment shows, as the few measures that a score is a weighted sum of."""

from dataclasses import dataclass
from itertools import pairwise
from math import log

import numpy as np
from numpy.typing import NDArray

from singable.matching.alignment import Step
from singable.matching.gains import Lines, Similarities
from singable.matching.results import Relation

# Within one language a version shares its very words, so the two cases are weighed apart.
_EITHER = ("bias", "coverage", "theme", "commonness", "reuse")
_ACROSS = (*_EITHER, "gain", "meaning", "syllables", "merges", "jumps", "diagonal", "song_length")
_WITHIN = (*_EITHER, "gain_of_shorter", "spelling", "brevity")
FEATURES = (*(f"across.{name}" for name in _ACROSS), *(f"within.{name}" for name in _WITHIN))

PRIOR_LINES = 4  # Added to a length before dividing by it: a few lines can agree by luck.
DIAGONAL_WIDTH = 0.2  # Of a song's length.

ALIKE_IN_A_RUN = 0.2  # Unrelated lines seldom reach this twice in three pairings.
ALIKE_ALONE = 0.35
MOSTLY = 0.6  # Of a side's lines: above this, that side is accounted for.
PARTLY = 0.3
SAME_TEXT_LETTERS = 0.25  # Variants of one text lie above this, and translations below.
VERBATIM_LETTERS = 0.8


@dataclass(frozen=True, slots=True)
class Evidence:
    """`features` describe the whole alignment; the rest, its pairings that are really alike."""

    path: list[Step]
    similarities: list[float]
    query_coverage: float
    song_coverage: float
    letters: float
    features: NDArray[np.float64]

    @property
    def relation(self) -> Relation:
        if self.song_coverage >= MOSTLY and self.query_coverage >= PARTLY:
            return Relation.SAME_TEXT if self.letters >= SAME_TEXT_LETTERS else Relation.TRANSLATION
        return Relation.EXCERPT if self.query_coverage >= MOSTLY else Relation.SHARED_PASSAGE

    @property
    def verbatim(self) -> bool:
        return self.letters >= VERBATIM_LETTERS and self.query_coverage >= MOSTLY


def gather_evidence(
    query: Lines, songs: Lines, similar: Similarities, song: int, gain: float, path: list[Step]
) -> Evidence:
    """For the `song`th of `songs`, whose best `path` earned `gain`."""
    lines = slice(*songs.offsets[song : song + 2])
    query_weights, song_weights = query.weights, songs.weights[lines]
    query_length, song_length = float(query_weights.sum()), float(song_weights.sum())
    ours = [line for step in path for line in step.query_lines]
    visits = [line for step in path for line in step.song_lines]
    theirs = list(set(visits))
    shapes, rows, columns = np.array([step[:3] for step in path], dtype=int).reshape(-1, 3).T
    cells = shapes, rows, columns + lines.start
    steps = len(path) + 1  # One empty step draws the means of short paths toward nothing.
    drift = np.abs((rows + 1) / len(query_weights) - (columns + 1) / len(song_weights))

    measures = {
        "bias": 1.0,
        "gain": gain / (query_length + 1),
        "gain_of_shorter": gain / (min(query_length, song_length) + PRIOR_LINES),
        "coverage": query_weights[ours].sum() / query_length,
        "meaning": similar.meaning[cells].sum() / steps,
        "syllables": similar.syllables[cells].sum() / steps,
        "spelling": similar.spelling[song],
        "theme": similar.meaning[0, :, lines].mean(),
        "commonness": _mean(query.commonness, ours) + _mean(songs.commonness[lines], theirs),
        "merges": np.count_nonzero(shapes) / steps,
        "jumps": sum(not after.follows(before) for before, after in pairwise(path)) / steps,
        "reuse": (len(visits) - len(theirs)) / max(1, len(visits)),
        "diagonal": np.maximum(0, 1 - drift / DIAGONAL_WIDTH).sum() / (len(path) + PRIOR_LINES),
        "song_length": log(song_length + 1),
        "brevity": PRIOR_LINES / (query_length + PRIOR_LINES),
    }
    within = songs.languages[song] == query.languages[0]
    features = [measures[name] * (not within) for name in _ACROSS]
    features += [measures[name] * within for name in _WITHIN]

    likeness = np.maximum(similar.meaning[cells], similar.letters[cells]).tolist()
    kept = _really_alike(likeness)
    alike = [path[step] for step in kept]
    ours = [line for step in alike for line in step.query_lines]
    theirs = list({line for step in alike for line in step.song_lines})
    return Evidence(
        path=alike,
        similarities=similar.meaning[cells][kept].tolist(),
        query_coverage=float(query_weights[ours].sum()) / query_length,
        song_coverage=float(song_weights[theirs].sum()) / song_length,
        letters=float(similar.letters[cells][kept].sum()) / max(1, len(kept)),
        features=np.array(features, dtype=np.float64),
    )


def _really_alike(likeness: list[float]) -> list[int]:
    """A path also runs through lines that merely fit each other's metre. Those prove nothing."""
    near = [False, *(value >= ALIKE_IN_A_RUN for value in likeness), False]
    return [
        step
        for step, value in enumerate(likeness)
        if value >= ALIKE_ALONE or sum(near[step : step + 3]) >= 2
    ]


def _mean(values: NDArray[np.float32], paired: list[int]) -> float:
    """Over the paired lines; the mean of all counts as one more, in case there are none."""
    return float(values[paired].sum() + values.sum() / len(values)) / (len(paired) + 1)
