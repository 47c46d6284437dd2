"""Fit the parts that follow the encoder: statistics to songs, and scoring to labelled queries."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from singable.engine import Engine
from singable.errors import InvalidInputError
from singable.evaluation.calibration import fit_calibration
from singable.evaluation.queries import labelled_queries
from singable.evaluation.trials import Numbers, Trial, fit_choices, run_trials
from singable.matching import Scoring, Statistics, fit_statistics
from singable.matching.evidence import FEATURES
from singable.models.profiles import PROFILES
from singable.sources import Failure
from singable_export.variants import variants_of

FALSE_MATCH_RATE = 0.02
WEIGHT_DECAY = 0.02
FEWEST_EXAMPLES = 20
UNLABELLED_VERSIONS = 0.015  # The share of trials whose strongest "wrong" answer is in fact right.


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

    The weights learn from every trial, both with its right answer and with that hidden. The
    calibration uses only the given trials, which are in their true proportions.
    """
    trials = given + made
    prior, strength = _prior(trials)
    for hiding in (False, True, True):  # Which song stands for a work depends on the weights.
        hidden = [trial.without_its_version() for trial in trials if hiding]
        hidden = sorted((one for one in hidden if one.candidates), key=_best_score)
        hidden = hidden[: round(len(hidden) * (1 - UNLABELLED_VERSIONS))]
        weights, _ = fit_choices(
            [trial for trial in trials if trial.right_work is not None] + hidden,
            lambda candidate: candidate.evidence.features,
            prior,
            strength,
        )
        trials = [trial.scored_by(weights) for trial in trials]
    calibration = fit_calibration(trials[: len(given)], fingerprint, FALSE_MATCH_RATE)
    return Scoring(dict(zip(FEATURES, weights.round(4).tolist(), strict=True)), calibration)


def _prior(trials: list[Trial]) -> tuple[Numbers, Numbers]:
    """The weights' prior, and how strongly each is held to it.

    A weight that the trials cannot teach keeps its shipped value: those across languages, for
    example, when no query is a translation.
    """
    right = [one for trial in trials for one in trial.candidates if one.work == trial.right_work]
    examples = np.count_nonzero([one.evidence.features for one in right], axis=0)
    default = Scoring.of(PROFILES["minilm"]).weights
    taught = examples >= FEWEST_EXAMPLES
    prior = np.where(taught, 0, [default[name] for name in FEATURES])
    return prior, np.where(taught, WEIGHT_DECAY, 1e6)


def _best_score(trial: Trial) -> float:
    return trial.candidates[0].score


def stop_at(failure: Failure) -> NoReturn:
    """Raise an input's failure, since a fit or a figure must come from all of its data."""
    raise InvalidInputError(f"{failure.query}: {failure.error}")
