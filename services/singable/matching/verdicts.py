"""Gives each candidate a verdict. A wrong `match` misdirects royalties, so doubt is `review`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from singable.catalogue import EncodedLyrics
from singable.lyrics.filler import content_word_count
from singable.matching.rerank import Candidate
from singable.matching.results import Reason, Relation, Verdict
from singable.matching.scoring import Calibration
from singable.stages import checkpoint

FEWEST_WORDS_TO_MATCH = 8  # Different words in the paired lines, filler aside.
TIE = 0.8  # A rival work with this share of the best score explains the query as well.
# A small catalogue makes any song likelier, but does not make a faint similarity worth a look.
FEWEST_WORKS_ASSUMED = 1000


@dataclass(frozen=True, slots=True)
class Judgement:
    """A candidate with its verdict.

    For one song of a medley, `query_rows` are the distinct lines of the query that it was aligned
    with. Otherwise it was aligned with them all.
    """

    candidate: Candidate
    confidence: float | None
    verdict: Verdict
    reason: Reason
    query_rows: Sequence[int] | None = None


def judge(
    query: EncodedLyrics,
    candidates: Sequence[Candidate],
    works: int,
    calibration: Calibration,
    calibrated: bool = True,
) -> list[Judgement]:
    """Judges each of the candidates, which come best first out of `works` works."""
    best: dict[int, float] = {}
    for candidate in candidates:
        best.setdefault(candidate.work, candidate.score)
    assumed = max(works, FEWEST_WORKS_ASSUMED)
    # A row for each candidate: its own score, then those of the other works. Only they are
    # rivals, so a work's many versions never lower each other.
    places = {work: place for place, work in enumerate(best)}
    scores = np.tile(list(best.values()), (len(candidates), 1))
    scores[np.arange(len(candidates)), [places[one.work] for one in candidates]] = scores[:, 0]
    scores[:, 0] = [candidate.score for candidate in candidates]
    columns = (
        calibration.confidences(scores, works)[:, 0].tolist(),
        calibration.confidences(scores, assumed)[:, 0].tolist(),
        scores[:, 1:].max(axis=1, initial=-np.inf).tolist(),
    )

    judgements = []
    for candidate, confidence, cautious, rival in zip(candidates, *columns, strict=True):
        checkpoint()
        if calibration.alone(candidate.score, assumed) < calibration.match and (
            cautious < calibration.review
        ):
            verdict, reason = Verdict.NO_MATCH, Reason.WEAK_EVIDENCE
        elif content_word_count(_paired_texts(query, candidate)) < FEWEST_WORDS_TO_MATCH:
            verdict, reason = Verdict.REVIEW, Reason.TOO_FEW_WORDS
        elif _tied(candidate.score, rival, assumed, calibration):
            verdict, reason = Verdict.REVIEW, Reason.TIE
        elif candidate.evidence.relation is Relation.SHARED_PASSAGE:
            verdict, reason = Verdict.REVIEW, Reason.SHARED_PASSAGE
        elif cautious < calibration.match:
            verdict, reason = Verdict.REVIEW, Reason.UNCERTAIN
        elif calibrated:
            verdict, reason = Verdict.MATCH, Reason.CONFIDENT
        elif candidate.evidence.verbatim:
            verdict, reason = Verdict.MATCH, Reason.VERBATIM
        else:
            verdict, reason = Verdict.REVIEW, Reason.UNCALIBRATED
        judgements.append(Judgement(candidate, confidence if calibrated else None, verdict, reason))
    return judgements


def _tied(score: float, rival: float, works: int, calibration: Calibration) -> bool:
    weaker, stronger = sorted((score, rival))
    return weaker >= TIE * stronger and calibration.alone(weaker, works) >= calibration.match


def _paired_texts(query: EncodedLyrics, candidate: Candidate) -> list[str]:
    path = candidate.evidence.path
    return [query.distinct[line].text for pairing in path for line in pairing.query_lines]
