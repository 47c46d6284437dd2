"""Prometheus metrics. Every label's value is ours, never a caller's."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from singable.engine import Identification
from singable.gateway.lanes import Lane
from singable.gateway.request_context import RequestContext
from singable.lyrics import UNDETERMINED
from singable.lyrics.language_codes import ROMANISED_JAPANESE, ROMANISED_KOREAN, WIDELY_SUNG

# From a lookup to an hour of audio on a CPU.
SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600, 3600)
AUDIO_SECONDS = (10, 20, 30, 60, 120, 180, 240, 300, 420, 600, 1200, 3600)
# A score is a log-likelihood ratio, and verdicts turn on the small ones.
SCORES = (0, 2, 4, 6, 8, 10, 12, 15, 20, 25, 30, 40, 60, 100)
LANGUAGES = WIDELY_SUNG | {ROMANISED_JAPANESE, ROMANISED_KOREAN, UNDETERMINED}


class Metrics:
    """A gateway's metrics, in a registry of their own."""

    def __init__(self, lanes: Sequence[Lane], is_ready: Callable[[], bool]) -> None:
        disable_created_metrics()  # They double the series, and nothing reads them.
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._requests = self._counter("requests", "Requests, by outcome.", "method", "code")
        self._seconds = self._histogram(
            "request_seconds", "Time of requests that succeeded.", SECONDS, "method"
        )
        self._stages = self._histogram(
            "stage_seconds", "Time of each stage of a request.", SECONDS, "stage"
        )
        self._verdicts = self._counter("verdicts", "Identifications, by verdict.", "verdict")
        self._reasons = self._counter("reasons", "Identifications, by reason.", "verdict", "reason")
        self._languages = self._counter(
            "languages",
            "Identifications, by the upload's language.",
            "language",
            "input",
            "verdict",
        )
        self._scores = self._histogram(
            "best_score", "Score of an answer's best song.", SCORES, "verdict"
        )
        self._audio = self._histogram(
            "audio_seconds", "Length of the recordings identified.", AUDIO_SECONDS
        )
        self._heard = self._histogram(
            "heard_seconds", "How much of each recording was heard.", AUDIO_SECONDS
        )
        self._waiting = self._gauge("review_waiting", "Items that wait for a reviewer.")
        self._oldest = self._gauge("review_oldest_seconds", "How long the oldest has waited.")
        self.set_backlog(math.nan, math.nan)
        self.songs = self._counter("upserted_songs", "Songs sent to be stored.", "status")
        self._gauge("ready", "1 while the gateway can answer.").set_function(is_ready)
        for name, meaning in (
            ("places", "Requests that a lane can hold."),
            ("admitted", "Requests in a lane: uploading, waiting or running."),
            ("running", "Busy workers of a lane."),
        ):
            gauge = self._gauge(f"lane_{name}", meaning, "lane")
            for lane in lanes:
                gauge.labels(lane.name).set_function(partial(getattr, lane, name))

    def finished(self, request: RequestContext, code: str, seconds: float) -> None:
        self._requests.labels(request.method, code).inc()
        if code == "ok":  # Instant refusals would make an overloaded gateway look fast.
            self._seconds.labels(request.method).observe(seconds)
            for name, spent in request.trace.seconds.items():
                self._stages.labels(name).observe(spent)

    def identified(self, result: Identification) -> None:
        verdict = result.verdict.value
        self._verdicts.labels(verdict).inc()
        self._reasons.labels(verdict, result.reason.value).inc()
        language = result.language if result.language in LANGUAGES else "other"
        self._languages.labels(
            language, "audio" if result.heard_by or result.audio_seconds else "text", verdict
        ).inc()
        # The paper's score and a tune's have other scales.
        by_words = result.matches and result.matches[0].relation != "same_tune"
        if by_words and result.options.get("score") != "paper":
            self._scores.labels(verdict).observe(result.matches[0].score)
        if result.audio_seconds is not None:
            self._audio.observe(result.audio_seconds)
            self._heard.observe(result.heard_seconds or 0)

    def set_backlog(self, waiting: float, oldest_seconds: float) -> None:
        """Sets the review queue's size and age. NaN means that they are not known."""
        self._waiting.set(waiting)
        self._oldest.set(oldest_seconds)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"singable_{name}", meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"singable_{name}", meaning, labels, registry=self.registry)

    def _histogram(
        self, name: str, meaning: str, buckets: Sequence[float], *labels: str
    ) -> Histogram:
        return Histogram(
            f"singable_{name}", meaning, labels, registry=self.registry, buckets=buckets
        )
