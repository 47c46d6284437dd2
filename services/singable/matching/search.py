"""One search: scan, rerank, judge, and look for a medley."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from singable.catalogue import EncodedLyrics
from singable.index import Index, Mask
from singable.matching.filler import content_word_count
from singable.matching.matches import describe
from singable.matching.medleys import Part, split
from singable.matching.paper import PaperScores
from singable.matching.rerank import Candidate, Reranker
from singable.matching.results import Match, Reason, Verdict
from singable.matching.scan import Scan, best_first, finalists
from singable.matching.scoring import Scoring
from singable.matching.statistics import Statistics
from singable.matching.verdicts import Judgement, judge
from singable.stages import stage

Score = Literal["singable", "paper"]

FEWEST_WORDS = 3  # Fewer different words than this, stock ones aside, are no lyrics.
RERANKED_LINES = 1600  # Works times query lines: a clip is cheap to align and hard to scan for.
RERANKED_WORKS = (80, 300)
MOST_MEDLEY_PARTS = 12


@dataclass(frozen=True, slots=True)
class SearchOptions:
    top: int = 5
    all_versions: bool = False
    score: Score = "singable"
    where: Mapping[str, str] = field(default_factory=dict)
    excluded_id: str | None = None
    withhold_lyrics: bool = False
    exact: bool = False


@dataclass(frozen=True, slots=True)
class Outcome:
    """`ranking` is the songs that the scan put in order, best first, as positions in the index."""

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
        self.scan = Scan(index)
        self.calibration = scoring.calibration
        self.calibrated = scoring.calibration.fingerprint == fingerprint
        self.reranker = Reranker.of(scoring, statistics)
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
        shown = list(places.values())[: options.top]
        entries = self.index.entries(judgement.candidate.position for _, judgement in shown)
        matches = tuple(
            describe(judgement, query, part.rows, *entry, options.withhold_lyrics)
            for (part, judgement), entry in zip(shown, entries, strict=True)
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
        """The reranked finalists, and the scan's order."""
        options = options or SearchOptions()
        with stage("scan"):
            order = self.scan.order(query, allowed, _works_reranked(query, options), options.exact)
        return self._rerank(query, order, options), order

    def _rerank(
        self, query: EncodedLyrics, order: NDArray[np.intp], options: SearchOptions
    ) -> list[Candidate]:
        songs = finalists(self.index, order, _works_reranked(query, options))
        if options.all_versions:
            songs = list({*songs, *order[: options.top].tolist()})
        with stage("rerank"):
            return self.reranker.rerank(self.index, query, songs)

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
        return self._medley(whole, candidates, allowed, options.exact) + listed, order

    def _medley(
        self, rest: Part, candidates: list[Candidate], allowed: Mask, exact: bool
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
                with stage("rerank"):
                    candidates = self.reranker.rerank(self.index, part.lyrics, songs)
            best = self._judge(part.lyrics, candidates, allowed)[0]
            if best.verdict is not Verdict.MATCH:
                break
            found.setdefault(best.candidate.work, (part, replace(best, reason=Reason.MEDLEY)))
            if not halves:
                break
            rest = halves[1]
            candidates, _ = self.candidates(rest.lyrics, allowed, SearchOptions(exact=exact))
        by_score = sorted(found.values(), key=lambda entry: -entry[1].candidate.score)
        return by_score if len(found) > 1 else []

    def _by_paper(
        self, query: EncodedLyrics, allowed: Mask, options: SearchOptions
    ) -> tuple[list[tuple[Part, Judgement]], NDArray[np.intp]]:
        """The paper's score sets the order; verdicts and lines still come from the alignment."""
        scores = self.paper_scores(query)
        order = best_first(scores, allowed)
        candidates = self._rerank(query, order, options)
        judgements = [
            replace(
                one, candidate=replace(one.candidate, score=scores.item(one.candidate.position))
            )
            for one in self._judge(query, candidates, allowed)
        ]
        judgements.sort(key=lambda one: -one.candidate.score)
        return [(Part.whole(query), judgement) for judgement in judgements], order

    def paper_scores(self, query: EncodedLyrics) -> NDArray[np.float32]:
        with stage("scan"):
            return self._paper.of(query)

    @cached_property
    def _paper(self) -> PaperScores:
        return PaperScores(self.index, self._statistics, self._threads)


def _works_reranked(query: EncodedLyrics, options: SearchOptions) -> int:
    return max(int(np.clip(RERANKED_LINES // len(query.traits), *RERANKED_WORKS)), options.top)


def has_lyrics(query: EncodedLyrics) -> bool:
    return content_word_count(line.text for line in query.distinct) >= FEWEST_WORDS
