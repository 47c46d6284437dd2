"""Fit the parts that follow the encoder: statistics to songs, and scoring to labelled queries."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from singable.engine.runtime import Runtime
from singable.engine.searching import LoadedCatalogue
from singable.engine.words import query_lyrics
from singable.errors import InvalidInputError
from singable.evaluation.calibration import fit_calibration
from singable.evaluation.queries import LabelledQuery, labelled_queries
from singable.evaluation.trials import fit_choices, run_trials
from singable.matching import Scoring, Searcher, Statistics, fit_statistics
from singable.matching.evidence import FEATURES
from singable.sources import Failure, read_sources

FALSE_MATCH_RATE = 0.02
WEIGHT_DECAY = 0.1


def statistics_of(runtime: Runtime, manifests: Sequence[str]) -> Statistics:
    songs = [
        _stop(source) if isinstance(source, Failure) else query_lyrics(runtime, source, "lyrics")
        for source in read_sources(manifests, limits=runtime.settings.limits)
    ]
    return fit_statistics(songs, runtime.models, runtime.progress)


def load_queries(
    runtime: Runtime, manifests: Sequence[str]
) -> tuple[Searcher, list[LabelledQuery]]:
    loaded = LoadedCatalogue.load(runtime)
    return loaded.searcher, list(labelled_queries(runtime, loaded, manifests, None, _stop))


def fit_scoring(sets: Sequence[tuple[Searcher, list[LabelledQuery]]], fingerprint: str) -> Scoring:
    """Each set is a catalogue with queries. The encoder must not have been trained on those."""
    trials = [trial for searcher, queries in sets for trial in run_trials(searcher, queries)]
    hidden = [trial.without_its_version() for trial in trials if trial.right_work is not None]
    none = np.zeros(len(FEATURES))
    weights, _ = fit_choices(
        trials + hidden, lambda one: one.evidence.features, prior=none, strength=none + WEIGHT_DECAY
    )
    trials = [trial.scored_by(weights) for trial in trials]
    calibration = fit_calibration(trials, fingerprint, FALSE_MATCH_RATE)
    return Scoring(dict(zip(FEATURES, weights.round(4).tolist(), strict=True)), calibration)


def _stop(failure: Failure) -> NoReturn:
    """What ships must come from all of its data."""
    raise InvalidInputError(f"{failure.query}: {failure.error}")
