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
from singable.matching.verdicts import judge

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
    check_enough(trials, rate)
    absent = all_absent(trials)
    fitted = Calibration(fingerprint, *fit_curve(trials), 1, REVIEW_CONFIDENCE)

    allowed_errors = 0
    while share_interval(allowed_errors + 1, len(absent), "less")[1] <= rate:
        allowed_errors += 1
    false_alarms = sorted(
        (fitted.confidences(trial.scores(), trial.works).max().item() for trial in absent),
        reverse=True,
    )
    threshold = math.nextafter(false_alarms[allowed_errors], 2)
    return replace(fitted, match=max(threshold, LEAST_MATCH_CONFIDENCE))


def check_enough(trials: Sequence[Trial], rate: float) -> None:
    """Raise unless the trials could show a false-match rate as low as `rate`."""
    absent, needed = len(all_absent(trials)), math.ceil(math.log(0.05) / math.log(1 - rate))
    if absent < needed:
        raise InvalidInputError(
            f"{absent} queries cannot support a false-match rate of {rate:g}: "
            f"that takes {needed}, against a catalogue of several works"
        )
    present = sum(trial.right_work is not None for trial in trials)
    if present < FEWEST_WITH_A_VERSION:
        raise InvalidInputError(
            f"only {present} queries have a version in the catalogue, "
            f"and calibration takes {FEWEST_WITH_A_VERSION}: check the `work` labels"
        )


def fit_curve(trials: Sequence[Trial]) -> tuple[float, float]:
    """The slope and the bias that turn these trials' scores into confidences."""
    slope, bias = fit_choices(trials, lambda trial: trial.scores()[:, None], np.ones(1), np.ones(1))
    return float(slope[0]), bias


def expected_outcomes(trials: Sequence[Trial], calibration: Calibration) -> dict[str, Share]:
    """The shares of each verdict, among queries with a version in the catalogue and without."""

    def verdict(trial: Trial) -> Verdict:
        return judge(trial.query, trial.candidates, trial.works, calibration)[0].verdict

    absent = [verdict(trial) for trial in all_absent(trials)]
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


def all_absent(trials: Sequence[Trial]) -> list[Trial]:
    """Every trial as it would be with no version in the catalogue."""
    return [hidden for trial in trials if (hidden := trial.without_its_version()).candidates]
