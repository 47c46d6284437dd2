"""Fit confidences and thresholds to labelled queries, for a chosen false-match rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from singable.errors import InvalidInputError
from singable.evaluation.metrics import share_interval
from singable.evaluation.trials import Trial, fit_choices
from singable.matching import Calibration
from singable.matching.results import Verdict
from singable.matching.verdicts import FEWEST_WORKS_ASSUMED, judge

FEWEST_WITH_A_VERSION = 20
LEAST_MATCH_CONFIDENCE = 0.5  # However lax the rate, a match is likelier right than wrong.
REVIEW_CONFIDENCE = 0.4  # Lower finds a few more versions, for many more needless reviews.


@dataclass(frozen=True, slots=True)
class Share:
    """`count` of `total`, with its exact 95% interval."""

    count: int
    total: int
    low: float
    high: float

    @classmethod
    def of(cls, flags: Sequence[bool]) -> "Share":
        return cls(sum(flags), len(flags), *share_interval(sum(flags), len(flags)))


def fit_calibration(trials: Sequence[Trial], fingerprint: str, rate: float) -> Calibration:
    """Fit the confidence curve, and choose the `match` threshold for a false-match rate.

    The threshold is the lowest at which, with 95% confidence, at most `rate` of the queries with no
    version in the catalogue get `match`. Each trial serves as such a query, with its work hidden.
    """
    absent = _all_absent(trials)
    needed = math.ceil(math.log(0.05) / math.log(1 - rate))
    if len(absent) < needed:
        raise InvalidInputError(
            f"{len(absent)} queries cannot support a false-match rate of {rate:g}: "
            f"that takes {needed}, against a catalogue of several works"
        )
    present = sum(trial.right_work is not None for trial in trials)
    if present < FEWEST_WITH_A_VERSION:
        raise InvalidInputError(
            f"only {present} queries have a version in the catalogue, "
            f"and calibration takes {FEWEST_WITH_A_VERSION}: check the `work` labels"
        )
    one = np.ones(1)
    slope, bias = fit_choices(
        trials, lambda candidate: one * candidate.score, prior=one, strength=one
    )
    fitted = Calibration(fingerprint, float(slope[0]), bias, 1, REVIEW_CONFIDENCE)

    allowed_errors = 0
    while share_interval(allowed_errors + 1, len(absent), "less")[1] <= rate:
        allowed_errors += 1
    false_alarms = sorted((_cautious_confidence(trial, fitted) for trial in absent), reverse=True)
    threshold = math.nextafter(false_alarms[allowed_errors], 2)
    return replace(fitted, match=max(threshold, LEAST_MATCH_CONFIDENCE))


def expected_outcomes(trials: Sequence[Trial], calibration: Calibration) -> dict[str, Share]:
    """The shares of each verdict, among queries with a version in the catalogue and without."""

    def verdict(trial: Trial) -> Verdict:
        return judge(trial.query, trial.candidates, trial.works, calibration)[0].verdict

    absent = [verdict(trial) for trial in _all_absent(trials)]
    present = [
        (verdict(trial), trial.candidates[0].work == trial.right_work)
        for trial in trials
        if trial.right_work is not None
    ]
    return {
        "absent_match": Share.of([one is Verdict.MATCH for one in absent]),
        "absent_review": Share.of([one is Verdict.REVIEW for one in absent]),
        "right_match": Share.of([one is Verdict.MATCH and right for one, right in present]),
        "wrong_match": Share.of([one is Verdict.MATCH and not right for one, right in present]),
        "present_review": Share.of([one is Verdict.REVIEW for one, _ in present]),
    }


def _all_absent(trials: Sequence[Trial]) -> list[Trial]:
    return [hidden for trial in trials if (hidden := trial.without_its_version()).candidates]


def _cautious_confidence(trial: Trial, calibration: Calibration) -> float:
    """The best candidate's confidence, with a small catalogue counted as the verdicts count it."""
    scores = np.array([one.score for one in trial.best_of_each_work()])
    return float(calibration.confidences(scores, max(trial.works, FEWEST_WORKS_ASSUMED)).max())
