"""Fit the parts that follow the encoder: statistics to songs, and scoring to labelled queries."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from singable.engine.runtime import Runtime
from singable.engine.searching import LoadedCatalogue
from singable.engine.words import query_lyrics
from singable.errors import InvalidInputError
from singable.evaluation.calibration import fit_calibration
from singable.evaluation.queries import labelled_queries
from singable.evaluation.trials import Numbers, Trial, fit_choices, run_trials
from singable.matching import Scoring, Statistics, fit_statistics
from singable.matching.evidence import FEATURES
from singable.models.profiles import PROFILES
from singable.sources import Failure, read_sources
from singable_export.variants import variants_of

FALSE_MATCH_RATE = 0.02
WEIGHT_DECAY = 0.02
FEWEST_EXAMPLES = 20
UNLABELLED_VERSIONS = 0.015  # The share of trials whose strongest "wrong" answer is in fact right.


def statistics_of(runtime: Runtime, manifests: Sequence[str]) -> Statistics:
    songs = [
        stop_at(source) if isinstance(source, Failure) else query_lyrics(runtime, source, "lyrics")
        for source in read_sources(manifests, limits=runtime.settings.limits)
    ]
    return fit_statistics(songs, runtime.models, runtime.progress)


def fit_scoring(sets: Sequence[tuple[Runtime, Sequence[str]]]) -> Scoring:
    """Each set is a catalogue and its queries, on which the encoder must not have been trained."""
    given, made = gather_trials(sets)
    return scoring_of(given, made, sets[0][0].encoder().fingerprint)


def gather_trials(sets: Sequence[tuple[Runtime, Sequence[str]]]) -> tuple[list[Trial], list[Trial]]:
    """Trials of the given queries, and of their variants."""
    given, made = [], []
    for runtime, manifests in sets:
        loaded = LoadedCatalogue.load(runtime)
        queries = list(labelled_queries(runtime, loaded, manifests, None, stop_at))
        given += run_trials(loaded.searcher, queries)
        made += run_trials(loaded.searcher, variants_of(queries, loaded))
    return given, made


def scoring_of(given: list[Trial], made: list[Trial], fingerprint: str) -> Scoring:
    """The weights learn from every trial, with its version and without; the calibration only from
    the given ones, which are in their true proportions."""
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
    """Weights that the trials cannot teach stay the default profile's: those across languages,
    say, when no query is a translation."""
    right = [one for trial in trials for one in trial.candidates if one.work == trial.right_work]
    examples = np.count_nonzero([one.evidence.features for one in right], axis=0)
    default = Scoring.of(PROFILES["default"]).weights
    taught = examples >= FEWEST_EXAMPLES
    prior = np.where(taught, 0, [default[name] for name in FEATURES])
    return prior, np.where(taught, WEIGHT_DECAY, 1e6)


def _best_score(trial: Trial) -> float:
    return trial.candidates[0].score


def stop_at(failure: Failure) -> NoReturn:
    """A fit or a figure must come from all of its data."""
    raise InvalidInputError(f"{failure.query}: {failure.error}")
