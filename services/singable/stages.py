"""Follows one piece of work through its stages: times each, and stops when it is cancelled."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Event
from typing import TypeVar

from singable.errors import CancelledError

T = TypeVar("T")


@dataclass(slots=True)
class Trace:
    """One piece of work. `seconds` is each stage's time, less that of the stages inside it."""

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


def cancelled_by(event: Event) -> AbstractContextManager[Trace]:
    """Goes on with the present trace, which `event` now cancels too."""
    outer = _trace.get() or Trace()
    return tracing(Trace(lambda: event.is_set() or outer.cancelled(), outer.seconds))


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
