"""Fit the parts that follow the encoder: statistics to songs, and scoring to labelled queries."""

import math
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from singable.engine import Engine
from singable.errors import InvalidInputError
from singable.evaluation.calibration import all_absent, check_enough, fit_curve
from singable.evaluation.queries import labelled_queries
from singable.evaluation.trials import Numbers, Trial, fit_choices, run_trials
from singable.matching import Calibration, Scoring, Statistics, fit_statistics
from singable.matching.features import FEATURES
from singable.models.profiles import PROFILES
from singable.sources import Failure
from singable_export.variants import variants_of

FALSE_MATCH_RATE = 0.02
WEIGHT_DECAY = 0.02
FEWEST_EXAMPLES = 20
MATCH_CONFIDENCE, REVIEW_CONFIDENCE = 0.7, 0.1


def statistics_of(engine: Engine, manifests: Sequence[str]) -> Statistics:
    """Statistics for the engine's line encoder, fitted to the lyrics in the manifests."""
    songs = [
        stop_at(source) if isinstance(source, Failure) else engine.lyrics(source, use="lyrics")
        for source in engine.read(*manifests)
    ]
    return fit_statistics(songs, engine.models, engine.progress)


def fit_scoring(sets: Sequence[tuple[Engine, Sequence[str]]]) -> Scoring:
    """Scoring fitted to catalogues and their queries, which the encoder was not trained on."""
    given, made = gather_trials(sets)
    return scoring_of(given, made, sets[0][0].encoder().fingerprint)


def gather_trials(sets: Sequence[tuple[Engine, Sequence[str]]]) -> tuple[list[Trial], list[Trial]]:
    """The trials of the given queries, and those of the variants made from them."""
    given, made = [], []
    for engine, manifests in sets:
        snapshot = engine.snapshot()
        queries = list(labelled_queries(engine, snapshot, manifests, None, stop_at))
        given += run_trials(snapshot.searcher, queries)
        made += run_trials(snapshot.searcher, variants_of(queries, snapshot))
    return given, made


def scoring_of(given: list[Trial], made: list[Trial], fingerprint: str) -> Scoring:
    """The score's weights and their calibration, fitted to trials.

    Every trial serves twice: as it is, and with its right answer hidden. The calibration uses only
    the given trials, and is for even odds of a version.
    """
    check_enough(given, FALSE_MATCH_RATE)
    trials = given + made
    prior, strength = _prior(trials)
    for _ in range(2):  # Which song stands for a work depends on the weights.
        weights, bias = fit_choices(_both_ways(trials), _features, prior, strength)
        weights[FEATURES.index("bias")] -= bias
        trials = [trial.scored_by(weights) for trial in trials]
    both = _both_ways(trials[: len(given)])
    slope, bias = fit_curve(both)
    present = sum(trial.right_work is not None for trial in both)
    bias += math.log(present / (len(both) - present))
    calibration = Calibration(
        fingerprint, round(slope, 4), round(bias, 4), MATCH_CONFIDENCE, REVIEW_CONFIDENCE
    )
    return Scoring(dict(zip(FEATURES, weights.round(4).tolist(), strict=True)), calibration)


def _both_ways(trials: list[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.right_work is not None] + all_absent(trials)


def _features(trial: Trial) -> Numbers:
    return np.array([one.evidence.features for one in trial.best_of_each_work()])


def _prior(trials: list[Trial]) -> tuple[Numbers, Numbers]:
    """The weights' prior, and how strongly each is held to it.

    A weight that the trials cannot teach keeps its shipped value: those across languages, for
    example, when no query is a translation.
    """
    right = [one for trial in trials for one in trial.candidates if one.work == trial.right_work]
    examples = np.count_nonzero([one.evidence.features for one in right], axis=0)
    default = Scoring.of(PROFILES["default"]).weights
    taught = examples >= FEWEST_EXAMPLES
    prior = np.where(taught, 0, [default[name] for name in FEATURES])
    return prior, np.where(taught, WEIGHT_DECAY, 1e6)


def stop_at(failure: Failure) -> NoReturn:
    """Raise an input's failure, since a fit or a figure must come from all of its data."""
    raise InvalidInputError(f"{failure.query}: {failure.error}")
