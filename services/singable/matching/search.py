"""One search: scan, shortlist, rerank, judge, and look for a medley."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from singable.catalogue import EncodedLyrics
from singable.chamfer import PackedSongs
from singable.matching.index import Index, Mask
from singable.matching.letters import BUCKETS
from singable.matching.medleys import Part, split
from singable.matching.paper import pack_plain, paper_scores
from singable.matching.report import describe
from singable.matching.rerank import Candidate, Reranker
from singable.matching.results import Match, Reason, Verdict
from singable.matching.scan import best_first, scan, shortlist
from singable.matching.scoring import Scoring
from singable.matching.statistics import Statistics
from singable.matching.stock import substance
from singable.matching.verdicts import Judgement, judge

Score = Literal["singable", "paper"]

FEWEST_WORDS = 3  # Fewer different words than this, stock ones aside, are no lyrics.
SHORTLIST_LINES = 1600  # Works times query lines: a clip is cheap to align and hard to scan for.
SHORTLIST_WORKS = (80, 300)
MOST_MEDLEY_PARTS = 12


@dataclass(frozen=True, slots=True)
class SearchOptions:
    top: int = 5
    all_versions: bool = False
    score: Score = "singable"
    where: Mapping[str, str] = field(default_factory=dict)
    excluded_id: str | None = None
    withhold_lyrics: bool = False


@dataclass(frozen=True, slots=True)
class Outcome:
    """`ranking` is every song searched, best first, as positions in the index."""

    verdict: Verdict
    reason: Reason
    matches: tuple[Match, ...] = ()
    ranking: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, dtype=np.intp))


class Searcher:
    def __init__(
        self,
        index: Index,
        statistics: Statistics | None,
        scoring: Scoring,
        fingerprint: str,
        threads: int | None = None,
    ) -> None:
        self.index = index
        self.calibration = scoring.calibration
        self.calibrated = scoring.calibration.fingerprint == fingerprint
        rarity = statistics.rarity if statistics else np.ones(BUCKETS, dtype=np.float32)
        self.reranker = Reranker(scoring.weights, rarity)
        self._statistics = statistics
        self._threads = threads

    def search(self, query: EncodedLyrics, options: SearchOptions) -> Outcome:
        if not query.lines:
            return Outcome(Verdict.NO_LYRICS, Reason.NO_WORDS)
        if not has_lyrics(query):
            return Outcome(Verdict.NO_LYRICS, Reason.STOCK_PHRASES)
        allowed = self.index.select(options.where, options.excluded_id)
        if not allowed.any():
            return Outcome(Verdict.NO_MATCH, Reason.NO_CANDIDATES)

        # Without statistics, similarities are not on the scale that the rerank was tuned for.
        plain = options.score == "paper" or self._statistics is None
        listed, order = (self._by_paper if plain else self._by_evidence)(query, allowed, options)
        places: dict[int, tuple[Part, Judgement]] = {}
        for part, judgement in listed:
            candidate = judgement.candidate
            place = candidate.position if options.all_versions else candidate.work
            places.setdefault(place, (part, judgement))
        matches = tuple(
            describe(
                judgement,
                query,
                part.rows,
                self.index.songs[judgement.candidate.position],
                self.index.lyrics[judgement.candidate.position],
                options.withhold_lyrics,
            )
            for part, judgement in list(places.values())[: options.top]
        )
        reranked = list(dict.fromkeys(judgement.candidate.position for _, judgement in listed))
        ranking = np.concatenate([reranked, order[~np.isin(order, reranked)]])
        verdict, reason = matches[0].verdict, matches[0].reason
        if verdict is Verdict.NO_MATCH and query.language.endswith("-Latn"):
            # The encoder cannot read it, so finding nothing shows nothing.
            verdict, reason = Verdict.REVIEW, Reason.ROMANISED
        return Outcome(verdict, reason, matches, ranking)

    def candidates(
        self, query: EncodedLyrics, allowed: Mask, options: SearchOptions | None = None
    ) -> tuple[list[Candidate], NDArray[np.intp]]:
        """The reranked shortlist, and the scan's order of every allowed song."""
        order = best_first(scan(self.index, query, self._threads), allowed)
        songs = self._shortlist(query, order, options or SearchOptions())
        return self.reranker.rerank(self.index, query, songs), order

    def _shortlist(
        self, query: EncodedLyrics, order: NDArray[np.intp], options: SearchOptions
    ) -> list[int]:
        works = int(np.clip(SHORTLIST_LINES // len(query.traits), *SHORTLIST_WORKS))
        songs = shortlist(self.index, order, max(works, options.top))
        return list({*songs, *order[: options.top].tolist()}) if options.all_versions else songs

    def _judge(
        self, query: EncodedLyrics, candidates: list[Candidate], allowed: Mask
    ) -> list[Judgement]:
        works = self.index.count_works(allowed)
        return judge(query, candidates, works, self.calibration, self.calibrated)

    def _by_evidence(
        self, query: EncodedLyrics, allowed: Mask, options: SearchOptions
    ) -> tuple[list[tuple[Part, Judgement]], NDArray[np.intp]]:
        whole = Part.whole(query)
        candidates, order = self.candidates(query, allowed, options)
        listed = [(whole, judgement) for judgement in self._judge(query, candidates, allowed)]
        return self._medley(whole, candidates, allowed) + listed, order

    def _medley(
        self, rest: Part, candidates: list[Candidate], allowed: Mask
    ) -> list[tuple[Part, Judgement]]:
        """Stretches of the query that each match a different work, if there are several."""
        found: dict[int, tuple[Part, Judgement]] = {}
        for _ in range(MOST_MEDLEY_PARTS):
            halves = split(rest, candidates[0].evidence.path)
            if not halves and not found:
                break
            part = halves[0] if halves else rest
            if halves:
                songs = [candidate.position for candidate in candidates]
                candidates = self.reranker.rerank(self.index, part.lyrics, songs)
            best = self._judge(part.lyrics, candidates, allowed)[0]
            if best.verdict is not Verdict.MATCH:
                break
            found.setdefault(best.candidate.work, (part, replace(best, reason=Reason.MEDLEY)))
            if not halves:
                break
            rest = halves[1]
            candidates, _ = self.candidates(rest.lyrics, allowed)
        by_score = sorted(found.values(), key=lambda entry: -entry[1].candidate.score)
        return by_score if len(found) > 1 else []

    def _by_paper(
        self, query: EncodedLyrics, allowed: Mask, options: SearchOptions
    ) -> tuple[list[tuple[Part, Judgement]], NDArray[np.intp]]:
        """The paper's score sets the order; verdicts and lines still come from the alignment."""
        scores = self.paper_scores(query)
        order = best_first(scores, allowed)
        candidates = self.reranker.rerank(self.index, query, self._shortlist(query, order, options))
        judgements = [
            replace(
                one, candidate=replace(one.candidate, score=scores.item(one.candidate.position))
            )
            for one in self._judge(query, candidates, allowed)
        ]
        judgements.sort(key=lambda one: -one.candidate.score)
        return [(Part.whole(query), judgement) for judgement in judgements], order

    def paper_scores(self, query: EncodedLyrics) -> NDArray[np.float32]:
        return paper_scores(pack_plain([query], self._statistics), self._plain, self._threads)

    @cached_property
    def _plain(self) -> PackedSongs:
        return pack_plain(self.index.lyrics, self._statistics)


def has_lyrics(query: EncodedLyrics) -> bool:
    return substance(line.text for line in query.distinct) >= FEWEST_WORDS
