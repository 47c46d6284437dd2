"""The gateway's log: one JSON object a line, on stderr. No line holds lyrics or keys."""

import json
import logging
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from singable.engine import Identification
from singable.gateway.request_context import RequestContext, current_request
from singable.matching.results import Comparison
from singable.progress import SECONDS_BETWEEN_LOG_LINES, Progress, Report

log = logging.getLogger(__name__)

MATCHES_LOGGED = 3
LONGEST_NAME = 256


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
        }
        if request := current_request.get():
            line |= {"message": request.in_callers_terms(line["message"]), "request_id": request.id}
        if record.exc_info and (error := record.exc_info[1]):
            # Not its message, which may quote the text that it choked on.
            frames = traceback.extract_tb(error.__traceback__)
            line["exception"] = type(error).__name__
            line["traceback"] = [f"{one.filename}:{one.lineno} {one.name}" for one in frames]
        return json.dumps(line | getattr(record, "facts", {}))


class Notices(logging.Handler):
    """Hands what the engine said of a request back to its caller, as the commands print it."""

    def emit(self, record: logging.LogRecord) -> None:
        if (request := current_request.get()) and not record.name.startswith("singable.gateway"):
            label = "warning: " if record.levelno >= logging.WARNING else ""
            request.notices.append(label + request.in_callers_terms(record.getMessage()))


class LoggedProgress(Progress):
    """Reports long work to the log, and to its request for a caller who is watching."""

    @contextmanager
    def task(self, description: str, total: float | None = None) -> Iterator[Report]:
        last, request = time.monotonic(), current_request.get()

        def tell(task: tuple[str, float | None] | None) -> None:
            if request:
                request.task = task

        def report(done: float) -> None:
            nonlocal last
            tell((description, done / total if total else None))
            if time.monotonic() - last >= SECONDS_BETWEEN_LOG_LINES:
                last = time.monotonic()
                log.info("%s", description, extra={"facts": {"done": done, "total": total}})

        tell((description, 0 if total else None))
        try:
            yield report
        finally:
            tell(None)


def log_as_json() -> None:
    lines = logging.StreamHandler()
    lines.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[lines], force=True)
    logging.captureWarnings(True)
    ours = logging.getLogger("singable")
    ours.handlers = [Notices()]
    ours.setLevel(logging.INFO)


def log_verdict(request: RequestContext, result: Identification | Comparison) -> None:
    """Logs enough of a verdict to find it later, and to tell what it was made from."""
    facts: dict[str, Any] = {"verdict": result.verdict, "reason": result.reason}
    if isinstance(result, Identification):
        matches = result.matches[:MATCHES_LOGGED]
        facts |= {"query": result.query[:LONGEST_NAME], "heard_by": result.heard_by}
        facts |= {"fingerprint": result.fingerprint, "revision": result.revision}
    else:
        matches = (result.match,) if result.match else ()
        facts["query"] = result.a[:LONGEST_NAME]
    shown = ("id", "work", "score", "confidence", "verdict", "relation")
    facts["matches"] = [{name: getattr(match, name) for name in shown} for match in matches]
    log.info("verdict", extra={"facts": facts | request.facts})
