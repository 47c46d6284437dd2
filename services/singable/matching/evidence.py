"""What an alignment shows, as the few numbers that a score is a weighted sum of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from singable.matching.alignment import Step
from singable.matching.gains import Floats, Lines, Similarities
from singable.matching.results import Relation

_MEASURES = (
    "gain",
    "root_gain",
    "log_query",
    "log_song",
    "query_coverage",
    "song_coverage",
    "forward",
    "backward",
    "theme",
    "letters",
    "metre",
    "meaning",
    "merges",
    "jumps",
    "gain_q",
    "gain_s",
    "log_gain",
    "ratio",
    "bias",
)
# Within one language a true version shares its very words, so the two cases are weighed apart.
FEATURES = (*_MEASURES, *(f"same_language.{name}" for name in _MEASURES))

MOSTLY = 0.6  # Of a side's lines: above this, that side is accounted for.
PARTLY = 0.3
SAME_TEXT_LETTERS = 0.3  # Variants of one text lie above this, and translations below.
VERBATIM_LETTERS = 0.8


@dataclass(frozen=True, slots=True)
class Evidence:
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
    query: Lines,
    songs: Lines,
    similar: Similarities,
    gains: Floats,
    paths: Sequence[tuple[float, list[Step]]],
    same_language: Sequence[bool],
) -> Iterator[Evidence]:
    starts = songs.offsets[:-1]
    best = gains.max(axis=0)
    qw = query.weights.sum()
    sws = np.add.reduceat(songs.weights, starts)
    forward = np.maximum.reduceat(best, starts, axis=1).sum(axis=0) / qw
    backward = np.add.reduceat(best.max(axis=0), starts) / sws
    theme = np.add.reduceat(similar.meaning[0].mean(axis=0), starts) / np.diff(songs.offsets)
    for song, (gain, path) in enumerate(paths):
        start = songs.offsets[song]
        cells = (
            [step.shape for step in path],
            [step.query_line for step in path],
            [step.song_line + start for step in path],
        )
        ours = [line for step in path for line in step.query_lines]
        theirs = list({line + start for step in path for line in step.song_lines})
        sw = sws[song]
        qc = float(query.weights[ours].sum() / qw)
        sc = float(songs.weights[theirs].sum() / sw)
        n = len(path)
        letters = float(similar.letters[cells].sum() / max(1, n))
        meaning = similar.meaning[cells]
        jumps = sum(
            a.song_line + 1 != b.song_lines[0] or a.query_line + 1 != b.query_lines[0]
            for a, b in zip(path, path[1:])
        )
        m = np.array(
            [
                gain,
                gain**0.5,
                np.log(qw + 1),
                np.log(sw + 1),
                qc,
                sc,
                forward[song],
                backward[song],
                theme[song],
                letters * n / (n + 1),
                similar.syllables[cells].sum() / (n + 1),
                meaning.sum() / (n + 1),
                sum(s.shape > 0 for s in path) / (n + 1),
                jumps / (n + 1),
                gain / (qw + 1),
                gain / (sw + 1),
                np.log(gain + 0.2),
                abs(
                    np.log(
                        query.syllables.sum()
                        / songs.syllables[start : songs.offsets[song + 1]].sum()
                    )
                ),
                1,
            ]
        )
        features = np.concatenate([m, m * same_language[song]])
        yield Evidence(path, meaning.tolist(), qc, sc, letters, features)
