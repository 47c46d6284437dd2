"""Cut a query where one song stops explaining it, so that the rest can be searched alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from singable.catalogue import EncodedLyrics
from singable.lyrics import Lyrics
from singable.matching.alignment import Step
from singable.matching.filler import content_word_count
from singable.matching.verdicts import FEWEST_WORDS_TO_MATCH

FEWEST_LINES = 3


@dataclass(frozen=True, slots=True)
class Part:
    """Some of a query's distinct lines. `rows` says which."""

    lyrics: EncodedLyrics
    rows: list[int]

    @classmethod
    def whole(cls, query: EncodedLyrics) -> "Part":
        return cls(query, list(range(len(query.traits))))

    def take(self, rows: Sequence[int]) -> "Part":
        lines = tuple(self.lyrics.distinct[row] for row in rows)
        language = Counter(line.language for line in lines).most_common(1)[0][0]
        traits, vectors = self.lyrics.traits[list(rows)], self.lyrics.vectors[list(rows)]
        lyrics = EncodedLyrics.of(Lyrics(lines, language), traits, vectors)
        return Part(lyrics, [self.rows[row] for row in rows])


def split(part: Part, path: Sequence[Step]) -> tuple[Part, Part] | None:
    """The stretch that `path` explains and the rest, if each is enough to search for."""
    gains = np.zeros(len(part.rows))
    for step in path:
        gains[step.query_lines] = step.gain / len(step.query_lines)
    if not (gains > 0).any():
        return None
    # The stretch with the most gain above a toll, so that a lucky far-off pairing stays outside.
    totals = np.concatenate([[0], np.cumsum(gains - gains[gains > 0].mean() / 3)])
    stop = int((totals - np.minimum.accumulate(totals)).argmax())
    start = int(totals[: stop + 1].argmin())
    sides = [*range(start, stop)], [*range(start), *range(stop, len(gains))]
    for rows in sides:
        words = content_word_count(part.lyrics.distinct[row].text for row in rows)
        if len(rows) < FEWEST_LINES or words < FEWEST_WORDS_TO_MATCH:
            return None
    return part.take(sides[0]), part.take(sides[1])
