"""Prometheus metrics. Every label's value is ours, never a caller's."""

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

from singable.gateway.lanes import Lane
from singable.gateway.request_context import RequestContext

# From a lookup to an hour of audio on a CPU.
SECONDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600, 3600)


class Metrics:
    def __init__(self, lanes: Sequence[Lane], is_ready: Callable[[], bool]) -> None:
        disable_created_metrics()  # They double the series, and nothing reads them.
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._requests = self._counter("requests", "Requests, by outcome.", "method", "code")
        self._seconds = self._histogram("request", "Time of requests that succeeded.", "method")
        self._stages = self._histogram("stage", "Time of each stage of a request.", "stage")
        self.verdicts = self._counter("verdicts", "Identifications, by verdict.", "verdict")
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

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"singable_{name}", meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"singable_{name}", meaning, labels, registry=self.registry)

    def _histogram(self, name: str, meaning: str, *labels: str) -> Histogram:
        name = f"singable_{name}_seconds"
        return Histogram(name, meaning, labels, registry=self.registry, buckets=SECONDS)
