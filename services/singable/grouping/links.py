"""Links: the evidence that two stored songs are one work, from an alignment of their vectors."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import NamedTuple

from singable.catalogue import Catalogue, EncodedLyrics
from singable.lyrics.filler import content_word_count
from singable.matching import Calibration
from singable.matching.alignment import Pairing
from singable.matching.evidence import Evidence
from singable.matching.medleys import FEWEST_LINES, Part
from singable.matching.rerank import Reranker
from singable.matching.results import Relation
from singable.matching.verdicts import FEWEST_WORDS_TO_MATCH, doubt_about
from singable.models.vectors import unit

# A link is whole if the first share of each song's lines is paired, and the second share firmly.
# A medley of two songs gives each about half.
WHOLE, FIRMLY_WHOLE = 0.8, 0.65
STRETCH_PARTS = 16
NO_ODDS = -12.0
MEDLEY_SHARE = 0.2  # Of a song's distinct lines.
ONE_TOPIC = 0.45  # A cosine that two songs' mean vectors seldom reach.


class Link(NamedTuple):
    """The alignment of two songs, with the log `odds` that they are one work.

    It `can_join` them if a search would give `match`, and neither may be a medley. `stretches` has
    a bit mask for each song, with a bit for each sixteenth that is firmly paired.
    """

    a: str
    b: str
    score: float
    odds: float
    relation: Relation
    can_join: bool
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

    def is_match(self, score: float) -> bool:
        """Whether a search would be sure enough of a song with this score and no rival."""
        return self.calibration.alone(score, self.songs) >= self.calibration.match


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
                for b, evidence in zip(others, weighed, strict=True):
                    yield self._link((a, songs[a]), (b, songs[b]), evidence)

    def _link(
        self, a: tuple[str, EncodedLyrics], b: tuple[str, EncodedLyrics], evidence: Evidence
    ) -> Link:
        model, score = self._model, evidence.score
        odds = model.calibration.log_odds(score, model.songs)
        if odds > 0 and _fewest_words(a[1], b[1], evidence.path) < FEWEST_WORDS_TO_MATCH:
            odds = NO_ODDS
        if not (model.has_statistics or evidence.is_verbatim):
            odds = NO_ODDS
        can_join = (
            odds > NO_ODDS
            and model.is_match(score)
            and not doubt_about(a[1], evidence)
            and not _may_be_medley(a[1], [one.query_lines for one in evidence.path])
            and not _may_be_medley(b[1], [one.song_lines for one in evidence.path])
        )
        firm = _firm_pairings(evidence)
        ours = _stretch((pairing.query_lines for pairing in firm), len(a[1].traits))
        theirs = _stretch((pairing.song_lines for pairing in firm), len(b[1].traits))
        is_whole = (
            min(evidence.query_coverage, evidence.song_coverage) >= WHOLE
            and min(ours.bit_count(), theirs.bit_count()) >= FIRMLY_WHOLE * STRETCH_PARTS
        )
        flags = can_join, is_whole, is_whole and evidence.is_verbatim
        return Link(a[0], b[0], score, odds, evidence.relation, *flags, (ours, theirs))


def _may_be_medley(song: EncodedLyrics, paired: Sequence[range]) -> bool:
    """Whether a song goes on, before or after its paired lines, with what may be another song.

    A verse that the other side lacks is no such stretch if it is about the same things.
    """
    texts = {song.distinct[row].text for rows in paired for row in rows}
    rows = {line.text: row for row, line in enumerate(song.distinct)}
    whole = Part.whole(song)
    for is_paired, lines in groupby(song.lines, lambda line: line.text in texts):
        stretch = sorted({rows[line.text] for line in lines})
        if not is_paired and len(stretch) >= max(FEWEST_LINES, MEDLEY_SHARE * len(rows)):
            rest = sorted({*rows.values()} - {*stretch})
            ours, theirs = (unit(whole.take(side).lyrics.mean_vector()) for side in (stretch, rest))
            if ours @ theirs < ONE_TOPIC:
                return True
    return False


def _fewest_words(a: EncodedLyrics, b: EncodedLyrics, path: Sequence[Pairing]) -> float:
    ours, theirs = list(a.texts), list(b.texts)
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
