"""Follow one piece of work through its stages: time each, and stop between steps when told to."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

from singable.errors import CancelledError

T = TypeVar("T")


@dataclass(slots=True)
class Trace:
    """`seconds` holds the time of each stage, less that of the stages inside it."""

    cancelled: Callable[[], bool] = lambda: False
    seconds: dict[str, float] = field(default_factory=dict)


_trace: ContextVar[Trace | None] = ContextVar("trace", default=None)
_stage: ContextVar[str | None] = ContextVar("stage", default=None)


@contextmanager
def tracing(trace: Trace) -> Iterator[Trace]:
    token = _trace.set(trace)
    try:
        yield trace
    finally:
        _trace.reset(token)


def checkpoint() -> None:
    """Raises `CancelledError` if nobody is waiting for the work any more."""
    if (trace := _trace.get()) and trace.cancelled():
        raise CancelledError("the work was cancelled")


def cancellable(items: Iterable[T]) -> Iterator[T]:
    for item in items:
        checkpoint()
        yield item


@contextmanager
def stage(name: str) -> Iterator[None]:
    checkpoint()
    trace, outer = _trace.get(), _stage.get()
    token, start = _stage.set(name), time.perf_counter()
    try:
        yield
    finally:
        _stage.reset(token)
        if trace:
            elapsed = time.perf_counter() - start
            trace.seconds[name] = trace.seconds.get(name, 0) + elapsed
            if outer:
                trace.seconds[outer] = trace.seconds.get(outer, 0) - elapsed
