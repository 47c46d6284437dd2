"""Links: the evidence that two stored songs are one work, from an alignment of their vectors."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from singable.catalogue import Catalogue, EncodedLyrics
from singable.lyrics.filler import content_word_count
from singable.matching import Calibration
from singable.matching.alignment import Pairing
from singable.matching.evidence import Evidence
from singable.matching.rerank import Reranker
from singable.matching.results import Relation
from singable.matching.verdicts import FEWEST_WORDS_TO_MATCH, FEWEST_WORKS_ASSUMED

# A link is whole if the first share of each song's lines is paired, and the second share firmly.
# A medley of two songs gives each about half.
WHOLE, FIRMLY_WHOLE = 0.8, 0.65
STRETCH_PARTS = 16
NO_ODDS = -10.0


class Link(NamedTuple):
    """The alignment of two songs, with the log `odds` that they are one work.

    `stretches` has a bit mask for each song, with a bit for each sixteenth that is firmly paired.
    """

    a: str
    b: str
    score: float
    odds: float
    relation: Relation
    is_whole: bool
    is_copy: bool
    stretches: tuple[int, int]


class LinkRequest(NamedTuple):
    """A song, and the songs to align it with."""

    song: str
    others: Sequence[str]


@dataclass(frozen=True, slots=True)
class LinkModel:
    """All that it takes to score a link, but for the songs. It is sent to cluster workers."""

    reranker: Reranker
    calibration: Calibration
    fingerprint: str
    songs: int
    has_statistics: bool

    def odds(self, score: float) -> float:
        """The log odds of one work. As in a search, a larger catalogue asks for more evidence."""
        luck = math.log(max(self.songs, FEWEST_WORKS_ASSUMED))
        return self.calibration.slope * score - self.calibration.bias - luck


class Linker:
    """Aligns pairs of a catalogue's songs."""

    def __init__(self, catalogue: Catalogue, model: LinkModel) -> None:
        self._catalogue, self._model = catalogue, model

    def links(self, requests: Sequence[LinkRequest]) -> Iterator[Link]:
        """A link for each pair, unless one of its songs has been removed meanwhile."""
        ids = {song for request in requests for song in (request.song, *request.others)}
        stored = self._catalogue.encoded(list(ids), [self._model.fingerprint])
        songs = {song: lyrics for song, lyrics in stored.items() if len(lyrics.traits)}
        for a, others in requests:
            if a in songs and (others := [b for b in others if b in songs]):
                weighed = self._model.reranker.weigh(songs[a], [songs[b] for b in others])
                for b, (score, evidence) in zip(others, weighed, strict=True):
                    yield self._link((a, songs[a]), (b, songs[b]), score, evidence)

    def _link(
        self,
        a: tuple[str, EncodedLyrics],
        b: tuple[str, EncodedLyrics],
        score: float,
        evidence: Evidence,
    ) -> Link:
        odds = self._model.odds(score)
        if odds > 0 and _fewest_words(a[1], b[1], evidence.path) < FEWEST_WORDS_TO_MATCH:
            odds = NO_ODDS
        if not (self._model.has_statistics or evidence.verbatim):
            odds = NO_ODDS
        firm = _firm_pairings(evidence)
        ours = _stretch((pairing.query_lines for pairing in firm), len(a[1].traits))
        theirs = _stretch((pairing.song_lines for pairing in firm), len(b[1].traits))
        is_whole = (
            min(evidence.query_coverage, evidence.song_coverage) >= WHOLE
            and min(ours.bit_count(), theirs.bit_count()) >= FIRMLY_WHOLE * STRETCH_PARTS
        )
        is_copy = is_whole and evidence.verbatim
        return Link(a[0], b[0], score, odds, evidence.relation, is_whole, is_copy, (ours, theirs))


def _fewest_words(a: EncodedLyrics, b: EncodedLyrics, path: Sequence[Pairing]) -> float:
    ours, theirs = list(a.syllables), list(b.syllables)
    return min(
        content_word_count(ours[line] for pairing in path for line in pairing.query_lines),
        content_word_count(theirs[line] for pairing in path for line in pairing.song_lines),
    )


def _firm_pairings(evidence: Evidence) -> list[Pairing]:
    """The pairings without the faint ones that a path runs through beyond a shared passage."""
    alike = evidence.similarities
    good = sorted(alike)[len(alike) * 3 // 4] if alike else 0
    return [pairing for pairing, one in zip(evidence.path, alike, strict=True) if one >= good / 2]


def _stretch(paired: Iterable[range], lines: int) -> int:
    """A bit for each part of a song whose middle line is paired."""
    covered = set(chain.from_iterable(paired))
    middles = (int((part + 0.5) * lines / STRETCH_PARTS) for part in range(STRETCH_PARTS))
    return sum(1 << part for part, line in enumerate(middles) if line in covered)
