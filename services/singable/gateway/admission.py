"""What gRPC and HTTP share: the engine, the keys and the lanes, and how a request is admitted."""

import asyncio
import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import generate_latest

from singable.engine import Engine, Identification
from singable.errors import FATAL_ERRORS, SingableError
from singable.gateway.errors import InternalError, NotReadyError
from singable.gateway.keys import Caller, Keys, Scope
from singable.gateway.lanes import Lane
from singable.gateway.logs import log_verdict
from singable.gateway.metrics import Metrics
from singable.gateway.readiness import Readiness
from singable.gateway.request_context import RequestContext, current_request
from singable.gateway.settings import GatewaySettings
from singable.stages import Trace, tracing

log = logging.getLogger(__name__)

FEWEST_WORKERS_FOR_TRITON = 8  # They mostly wait, and with fewer it has nothing to batch.
SECONDS_FOR_BACKLOG = 0.5


class Gateway:
    """An engine with the keys, lanes, limits and metrics that every request goes through."""

    def __init__(self, engine: Engine, settings: GatewaySettings) -> None:
        engine_settings = engine.settings
        self.engine = engine
        self.settings = settings
        self.limits = engine_settings.limits
        # Room for two songs with their transcripts, so that it is the limit on lyrics that refuses.
        self.largest_request = max(2**23, 8 * self.limits.max_lyrics_bytes + 2**20)
        self.withholds_lyrics = engine_settings.withhold_lyrics
        self.keys = Keys(settings.api_keys_file)
        self.readiness = Readiness(engine, wait_for_models=bool(engine_settings.triton))
        workers = settings.text_workers
        if engine_settings.triton and "text_workers" not in settings.model_fields_set:
            workers = max(workers, FEWEST_WORKERS_FOR_TRITON)
        self.text = Lane("text", workers, settings.text_queue)
        self.audio = Lane("audio", settings.audio_workers, settings.audio_queue)
        self.write = Lane("write", settings.write_workers, settings.write_queue)
        self.review = Lane("review", settings.review_workers, settings.review_queue)
        self.annotation = Lane("annotation", settings.annotation_workers, settings.annotation_queue)
        self.lanes = (self.text, self.audio, self.write, self.review, self.annotation)
        self.metrics = Metrics(self.lanes, lambda: self.readiness.ready)
        self._reading_backlog: asyncio.Task[None] | None = None

    @contextmanager
    def admit(
        self, request: RequestContext, scope: Scope | None, authorization: str | None
    ) -> Iterator[Caller]:
        """Checks the request's key, yields its caller, and records how the request ends.

        With no `scope`, any known key will do. To do work, the block takes a `request.place` in a
        lane. Only a `SingableError`, or asyncio's cancellation, comes out of it.
        """
        code, token = "ok", current_request.set(request)
        try:
            caller = self.keys.caller(authorization)
            if caller.name:
                request.facts["caller"] = caller.name
            if scope:
                caller.require(scope)
            if not self.readiness.warm:
                raise NotReadyError(f"the gateway is not ready: {self.readiness.problem}")
            with tracing(request.trace):
                yield caller
        except SingableError as error:
            code = error.code
            if isinstance(error, FATAL_ERRORS):  # The others' messages may quote the input.
                request.facts["problem"] = str(error)
            raise
        except asyncio.CancelledError:
            code = "deadline_exceeded" if request.is_late else "cancelled"
            raise
        except Exception as error:
            code = InternalError.code
            log.exception("unexpected error")
            raise InternalError(
                f"the gateway failed: see request {request.id} in its log"
            ) from error
        finally:
            self._record(request, code)
            current_request.reset(token)

    def record_verdict(self, request: RequestContext, result: Identification) -> None:
        """Logs and counts an identification."""
        log_verdict(request, result)
        self.metrics.identified(result)

    async def scrape(self) -> bytes:
        """The metrics as Prometheus reads them. A slow catalogue leaves the queue's stale."""
        if self.readiness.warm:
            if not self._reading_backlog or self._reading_backlog.done():
                self._reading_backlog = asyncio.create_task(asyncio.to_thread(self._read_backlog))
            await asyncio.wait([self._reading_backlog], timeout=SECONDS_FOR_BACKLOG)
        return generate_latest(self.metrics.registry)

    def _read_backlog(self) -> None:
        try:
            with tracing(Trace(cancelled=lambda: self.readiness.closed)):
                self.metrics.set_backlog(*self.engine.reviews.backlog())
        except SingableError:
            self.metrics.set_backlog(math.nan, math.nan)

    def _record(self, request: RequestContext, code: str) -> None:
        seconds = time.monotonic() - request.started
        self.metrics.finished(request, code, seconds)
        stages = {name: round(spent, 4) for name, spent in request.trace.seconds.items()}
        facts = {"method": request.method, "code": code, "seconds": round(seconds, 4)}
        log.info("request", extra={"facts": facts | {"stages": stages} | request.facts})
