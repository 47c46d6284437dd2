"""Finds a medley: cuts a query where one song stops explaining it, and searches for the rest."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from singable.catalogue import EncodedLyrics
from singable.index import Index, Mask
from singable.lyrics import Lyrics
from singable.lyrics.filler import content_word_count
from singable.matching.alignment import Pairing
from singable.matching.rerank import Candidate, Reranker
from singable.matching.results import Reason, Verdict
from singable.matching.scan import Scan, finalists, works_to_rerank
from singable.matching.verdicts import Judgement

FEWEST_LINES, FEWEST_WORDS = 3, 8
FEWEST_RARE_LINES = 3.2  # More than for a clip, since any stretch of a song could be tried.
MOST_PARTS = 12


@dataclass(frozen=True, slots=True)
class Part:
    """Some of a query's distinct lines, as lyrics of their own. `rows` are their places in it."""

    lyrics: EncodedLyrics
    rows: list[int]

    @classmethod
    def whole(cls, query: EncodedLyrics) -> "Part":
        return cls(query, list(range(len(query.traits))))

    def take(self, rows: Sequence[int]) -> "Part":
        """The part that is made of these rows of this one."""
        lines = tuple(self.lyrics.distinct[row] for row in rows)
        language = Counter(line.language for line in lines).most_common(1)[0][0]
        traits, vectors = self.lyrics.traits[list(rows)], self.lyrics.vectors[list(rows)]
        lyrics = EncodedLyrics.of(Lyrics(lines, language), traits, vectors)
        return Part(lyrics, [self.rows[row] for row in rows])


@dataclass(frozen=True, slots=True)
class MedleyFinder:
    """Searches for the parts of one query, with the stages and the filter of its own search."""

    index: Index
    scan: Scan
    reranker: Reranker
    judge: Callable[[EncodedLyrics, list[Candidate]], list[Judgement]]
    allowed: Mask
    exact: bool

    def find(self, query: EncodedLyrics, candidates: list[Candidate]) -> list[Judgement]:
        """A match for each work in the medley, best first, or none if the query is no medley.

        `candidates` are those of the whole query.
        """
        found: dict[int, Judgement] = {}
        rest = Part.whole(query)
        for _ in range(MOST_PARTS):
            part = rest
            if halves := _split(rest, candidates[0].evidence.path):
                part, rest = halves
                songs = [candidate.position for candidate in candidates]
                candidates = self.reranker.rerank(self.index, part.lyrics, songs)
            elif not found:
                break
            best = self.judge(part.lyrics, candidates)[0]
            is_slight = best.candidate.evidence.rare_lines < FEWEST_RARE_LINES
            if best.verdict is not Verdict.MATCH or is_slight:
                break
            best = replace(best, reason=Reason.MEDLEY, query_rows=part.rows)
            found.setdefault(best.candidate.work, best)
            if not halves:
                break
            works = works_to_rerank(rest.lyrics)
            order = self.scan.order(rest.lyrics, self.allowed, works, self.exact)
            songs = finalists(self.index, order, works)
            candidates = self.reranker.rerank(self.index, rest.lyrics, songs)
        return (
            sorted(found.values(), key=lambda one: -one.candidate.score) if len(found) > 1 else []
        )


def _split(part: Part, path: Sequence[Pairing]) -> tuple[Part, Part] | None:
    """The stretch that `path` explains and the rest, if each is enough to search for."""
    gains = np.zeros(len(part.rows))
    for pairing in path:
        gains[pairing.query_lines] = pairing.gain / len(pairing.query_lines)
    if not (gains > 0).any():
        return None
    # The stretch with the most gain above a toll, so that a lucky far-off pairing stays outside.
    totals = np.concatenate([[0], np.cumsum(gains - gains[gains > 0].mean() / 3)])
    stop = int((totals - np.minimum.accumulate(totals)).argmax())
    start = int(totals[: stop + 1].argmin())
    sides = [*range(start, stop)], [*range(start), *range(stop, len(gains))]
    for rows in sides:
        words = content_word_count(part.lyrics.distinct[row].text for row in rows)
        if len(rows) < FEWEST_LINES or words < FEWEST_WORDS:
            return None
    return part.take(sides[0]), part.take(sides[1])
