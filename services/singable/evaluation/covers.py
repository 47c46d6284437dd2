"""Cover song identification: how well the right songs rank, and how right the verdicts are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from singable.evaluation.metrics import rounded_mean, summarise_ranks
from singable.evaluation.queries import LabelledQuery
from singable.matching import Score, Searcher, SearchOptions
from singable.matching.results import Verdict

BINS = 10


@dataclass(frozen=True, slots=True)
class QueryResult:
    """How one query fared. `ranks` is empty if the catalogue holds no version of it.

    `confidence`, `score` and `song` are those of its first candidate.
    """

    ranks: NDArray[np.intp]
    verdict: Verdict
    confidence: float | None
    score: float = -np.inf
    song: str | None = None

    @property
    def is_present(self) -> bool:
        return len(self.ranks) > 0

    @property
    def right(self) -> bool:
        return self.is_present and bool(self.ranks[0] == 1)


@dataclass(frozen=True, slots=True)
class Bin:
    """Queries of about one confidence: their weight, its mean, and the share that are right."""

    queries: int
    weight: float
    confidence: float
    right: float


def answer(searcher: Searcher, query: LabelledQuery, score: Score = "singable") -> QueryResult:
    """Search for a query. Each song is ranked by its own score, with no help from `work` labels."""
    options = SearchOptions(top=1, all_versions=True, score=score, excluded_id=query.itself)
    outcome = searcher.search(query.lyrics, options)
    ranks = np.flatnonzero(query.right[outcome.ranking]) + 1
    # With no lyrics, or outside a large catalogue's shortlist, the right songs rank last.
    songs, missed = np.count_nonzero(searcher.index.alive), query.right.sum() - len(ranks)
    ranks = np.concatenate([ranks, np.arange(songs - missed, songs) + 1])
    if not outcome.matches:
        return QueryResult(ranks, outcome.verdict, None)
    first = outcome.matches[0]
    return QueryResult(ranks, outcome.verdict, first.confidence, first.score, first.id)


def weights_at(answers: Sequence[QueryResult], share: float | None) -> NDArray[np.float64]:
    """Weights that give the queries with a version this share, if there are both kinds."""
    present = np.array([one.is_present for one in answers], dtype=bool)
    if share is None or present.all() or not present.any():
        return np.ones(len(answers))
    return np.asarray(np.where(present, share / present.mean(), (1 - share) / (1 - present.mean())))


def reliability(answers: Sequence[QueryResult], share: float | None) -> list[Bin]:
    """The queries that have a confidence, in bins of equal width. Empty bins are left out."""
    sure = [one for one in answers if one.confidence is not None]
    confidences = np.array([one.confidence for one in sure], dtype=float)
    weights, right = weights_at(sure, share), np.array([one.right for one in sure])
    places, bins = np.minimum((confidences * BINS).astype(int), BINS - 1), []
    for own in (places == place for place in np.unique(places)):
        means = (np.average(one[own], weights=weights[own]) for one in (confidences, right))
        figures = (round(float(one), 4) for one in (weights[own].sum() / weights.sum(), *means))
        bins.append(Bin(int(own.sum()), *figures))
    return bins


def summarise(
    answers: Sequence[QueryResult], share: float | None = None
) -> dict[str, float | int | None]:
    """Ranking metrics, the shares of right and false verdicts, and the calibration error.

    That error is for uploads of which `share` have a version, or else for these as they are.
    """
    present = [one for one in answers if one.is_present]
    absent = [one for one in answers if not one.is_present]
    matched = [one for one in answers if one.verdict is Verdict.MATCH]
    bins = reliability(answers, share)
    error = sum(one.weight * abs(one.confidence - one.right) for one in bins) if bins else None
    return {
        "queries": len(answers),
        "absent": len(absent),
        **summarise_ranks([one.ranks for one in present]),
        "right_match": rounded_mean(
            [one.right and one.verdict is Verdict.MATCH for one in present]
        ),
        "match_precision": rounded_mean([one.right for one in matched]),
        "absent_match": rounded_mean([one.verdict is Verdict.MATCH for one in absent]),
        "absent_review": rounded_mean([one.verdict is Verdict.REVIEW for one in absent]),
        "calibration_error": error and round(error, 4),
    }
