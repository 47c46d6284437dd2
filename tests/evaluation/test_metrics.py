import numpy as np
import pytest

from singable.evaluation.calibration import fit_calibration
from singable.evaluation.covers import QueryResult, summarise
from singable.evaluation.metrics import average_precision
from singable.evaluation.trials import Trial
from singable.matching.rerank import Candidate
from singable.matching.results import Verdict


def test_average_precision_of_a_worked_example():
    assert average_precision(np.array([1, 3, 6])) == pytest.approx((1 + 2 / 3 + 3 / 6) / 3)


def test_calibration_error_of_a_worked_example():
    cases = [(1.0, [1]), (0.9, []), (0.25, [1]), (0.25, [])]
    answers = [QueryResult(np.array(ranks), Verdict.REVIEW, sure) for sure, ranks in cases]
    assert summarise(answers)["calibration_error"] == pytest.approx((0.9 + 0.5) / 4)
    # With a version for one query in four, the lower bin is exactly right.
    assert summarise(answers, share=0.25)["calibration_error"] == pytest.approx(0.9 * 3 / 8)


def simulate(seed, count, works=1000, shift=4.0):
    """Scores that are twice the true log-likelihood ratio; half the queries have a version."""
    draw = np.random.default_rng(seed).standard_normal
    for number in range(count):
        evidence = draw(works)
        evidence[0] += shift * (number % 2)
        scores = 2 * (shift * evidence - shift**2 / 2)
        best = [Candidate(at, at, scores[at], None) for at in np.argsort(-scores)[:30]]
        yield Trial(None, best, works, 0 if number % 2 else None)


def test_calibration_recovers_the_truth_and_holds_its_rate_on_new_queries():
    fitted = fit_calibration(list(simulate(0, 1500)), "fingerprint", rate=0.02)
    assert fitted.slope == pytest.approx(0.5, abs=0.06)
    fresh = [trial.without_its_version() for trial in simulate(1, 1500)]
    alarms = [fitted.confidences(trial.scores(), 1000)[0] >= fitted.match for trial in fresh]
    assert 0.003 < np.mean(alarms) <= 0.02
