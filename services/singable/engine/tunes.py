"""Adds what the tunes say to the answer that a query's words gave."""

from dataclasses import replace

from singable.catalogue import Song
from singable.engine.answers import Identification
from singable.engine.queries import Query
from singable.engine.runtime import Runtime
from singable.engine.searching import scoring_of
from singable.index.tunes import TuneFollower
from singable.matching import SearchOptions
from singable.matching.results import Reason, Verdict
from singable.matching.signals import weigh_signals
from singable.matching.tunes import search_tunes
from singable.models.tunes import tune_model_name
from singable.tunes import Tune

FEWEST_WEIGHED = 5  # Of the words' candidates, so that a verdict does not depend on `top`.


class TuneSearch:
    """Searches the tunes of a runtime's catalogue. Threads may share it."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._catalogue = runtime, runtime.catalogue()
        model, threads = tune_model_name(), runtime.settings.threads
        self._follower = TuneFollower(self._catalogue, model, runtime.progress, threads)

    def with_tune(self, query: Query) -> Query:
        """The query with its tune, if it has one and there are any to compare it with."""
        may_have_one = query.recording or query.is_stored
        if "tune" not in query.signals or query.tune or not may_have_one:
            return query
        return replace(query, tune=self._tune_of(query)) if self._follower.latest() else query

    def weighed(
        self, query: Query, answer: Identification, options: SearchOptions
    ) -> Identification:
        """The `answer` of the query's words, with the matches and the verdict of both signals."""
        tune, matches = query.tune, answer.matches
        is_usable = tune and not tune.is_empty and tune.model == tune_model_name()
        if tune and is_usable and "tune" in query.signals:
            index, stored = self._follower.latest(), self._catalogue.tunes
            likely = [match.id for match in matches if match.verdict is not Verdict.NO_MATCH]
            found = search_tunes(tune, index, stored, options, also=likely)
            scoring = scoring_of(self._runtime, self._runtime.active_encoder(), self._catalogue)
            matches = tuple(
                weigh_signals(
                    matches, found, scoring.calibration, all_versions=options.all_versions
                )
            )
        verdict, reason = answer.verdict, answer.reason
        if matches and matches[0].verdict is not Verdict.NO_MATCH:
            verdict, reason = matches[0].verdict, matches[0].reason
        elif "words" not in query.signals:
            verdict = Verdict.NO_MATCH
            reason = Reason.WEAK_EVIDENCE if matches else Reason.NO_CANDIDATES
            reason = Reason.NO_TUNE if not is_usable and self._follower.latest() else reason
        matches, asked = matches[: options.top], {**answer.options, "top": options.top}
        return replace(answer, verdict=verdict, reason=reason, matches=matches, options=asked)

    def _tune_of(self, query: Query) -> Tune | None:
        if isinstance(query.source, Song):
            return self._catalogue.tunes.of(query.id)
        return self._runtime.tune_model.tune_of(query.recording) if query.recording else None
