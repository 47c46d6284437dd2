"""The segmenter's input, a run of words, and the step from its probabilities to lines."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from singable.lyrics.splitting import LONGEST_PIECE, columns

Floats = NDArray[np.float32]

# Lines are found best by breaking at somewhat less than even odds.
_BREAK_PROBABILITY = 0.4
# What a line pays, in log odds, for each column outside the sizes that lyrics usually have.
_SHORT_LINE, _SHORT_COST = 12, 0.15
_LONG_LINE, _LONG_COST = 56, 0.08
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


@dataclass(frozen=True, slots=True, eq=False)
class WordRun:
    """Words in a row, as `split_words` gives them, with whatever is known of how they were sung.

    `times` is (words, 2): starts and ends in seconds from the start of the window. `audio` is
    (frames, width): Whisper's encoding of that window, which is of use only with `times`.
    `segment_ends` is true for each word after which Whisper wrote a timestamp.
    """

    words: Sequence[str]
    times: NDArray[np.floating] | None = None
    audio: NDArray[np.floating] | None = None
    segment_ends: Sequence[bool] | None = None

    def take(self, places: Sequence[int]) -> "WordRun":
        """A run of only the words at `places`, with the same audio."""
        return WordRun(
            [self.words[place] for place in places],
            None if self.times is None else self.times[list(places)],
            self.audio,
            None if self.segment_ends is None else [self.segment_ends[place] for place in places],
        )


def line_ends(
    words: Sequence[str], probabilities: Floats, longest: int = LONGEST_PIECE + 24
) -> list[int]:
    """The index after each line's last word: the likeliest breaks that leave lines of usual size.

    Only a line of a single word may be over `longest` columns. The last word always ends a line.
    """
    sure = np.clip(probabilities.astype(float), 1e-4, 1 - 1e-4)
    gains = np.log(sure / (1 - sure)) - math.log(_BREAK_PROBABILITY / (1 - _BREAK_PROBABILITY))
    # French sets "?" and "!" apart, but they never open a line.
    gains[:-1] -= [0 if _LETTER_OR_DIGIT.search(word) else 100 for word in words[1:]]
    reach = np.cumsum([0, *map(columns, words)]).tolist()

    # best[n] is the best way to set the first n words: its score, and where its last line starts.
    best = [(0.0, 0)]
    first = 0
    for end, gain in enumerate(gains.tolist(), start=1):
        while first < end - 1 and reach[end] - reach[first] > longest:
            first += 1
        best.append(
            max(
                (best[start][0] + gain - _size_cost(reach[end] - reach[start]), start)
                for start in range(first, end)
            )
        )
    ends = [len(words)]
    while ends[-1]:
        ends.append(best[ends[-1]][1])
    return ends[-2::-1]


def _size_cost(size: int) -> float:
    return _SHORT_COST * max(_SHORT_LINE - size, 0) + _LONG_COST * max(size - _LONG_LINE, 0)
