"""Cover song identification: how well the right songs rank, and how right the verdicts are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from singable.evaluation.metrics import calibration_error, rounded_mean, summarise_ranks
from singable.evaluation.queries import LabelledQuery
from singable.matching import Score, Searcher, SearchOptions
from singable.matching.results import Verdict


@dataclass(frozen=True, slots=True)
class QueryResult:
    """How one query fared. `ranks` is empty if the catalogue holds no version of it."""

    ranks: NDArray[np.intp]
    verdict: Verdict
    confidence: float | None

    @property
    def right(self) -> bool:
        return len(self.ranks) > 0 and bool(self.ranks[0] == 1)


def answer(searcher: Searcher, query: LabelledQuery, score: Score = "singable") -> QueryResult:
    """Search for a query. Each song is ranked by its own score, with no help from `work` labels."""
    options = SearchOptions(top=1, all_versions=True, score=score, excluded_id=query.itself)
    outcome = searcher.search(query.lyrics, options)
    ranks = np.flatnonzero(query.right[outcome.ranking]) + 1
    # With no lyrics, or outside a large catalogue's shortlist, the right songs rank last.
    songs, missed = np.count_nonzero(searcher.index.alive), query.right.sum() - len(ranks)
    ranks = np.concatenate([ranks, np.arange(songs - missed, songs) + 1])
    return QueryResult(
        ranks, outcome.verdict, outcome.matches[0].confidence if outcome.matches else None
    )


def summarise(answers: Sequence[QueryResult]) -> dict[str, float | int | None]:
    """Ranking metrics, the shares of right and false verdicts, and the calibration error."""
    present = [one for one in answers if len(one.ranks)]
    absent = [one for one in answers if not len(one.ranks)]
    matched = [one for one in answers if one.verdict is Verdict.MATCH]
    sure = [one for one in answers if one.confidence is not None]
    confidences = [one.confidence or 0 for one in sure]
    error = calibration_error(confidences, [one.right for one in sure]) if sure else None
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
