"""Bounded queues with threads of their own, so that one kind of work never waits for another."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import TypeVar

from singable.gateway.errors import OverloadedError
from singable.stages import stage

T = TypeVar("T")

# In a long queue every request would start just before its deadline, and none would finish.
# A long song takes several times the usual, so most of the time is kept for the work.
MOST_OF_DEADLINE_TO_WAIT = 0.2
SMOOTHING = 0.1


class Lane:
    """`workers` requests run at once, and `queue` more may wait. For one event loop."""

    def __init__(self, name: str, workers: int, queue: int) -> None:
        self.name = name
        self.places = workers + queue
        self.admitted = 0
        self.running = 0
        self._workers = workers
        # Work waits here, not in the pool, which would hold on to what has been cancelled.
        self._turns = asyncio.Semaphore(workers)
        self._threads = ThreadPoolExecutor(workers, f"{name}-lane")
        self._usual_seconds = 0.0

    @contextmanager
    def place(self, seconds_left: float | None) -> Iterator[None]:
        """Held from before an upload until the work has stopped, so it bounds the disk too."""
        if self.admitted >= self.places:
            raise OverloadedError(f"the {self.name} queue is full: try again shortly")
        wait = max(0, self.admitted - self._workers) * self._usual_seconds / self._workers
        if wait and seconds_left is not None and wait > seconds_left * MOST_OF_DEADLINE_TO_WAIT:
            raise OverloadedError(f"the {self.name} queue is too long for the request's deadline")
        self.admitted += 1
        try:
            yield
        finally:
            self.admitted -= 1

    async def run(self, work: Callable[[], T], stop: Callable[[], None]) -> T:
        """If cancelled, calls `stop` and waits for the thread, which still uses its inputs."""
        with stage("queue"):
            await self._turns.acquire()
        self.running += 1
        start = time.monotonic()
        try:
            loop = asyncio.get_running_loop()
            outcome = loop.run_in_executor(self._threads, copy_context().run, work)
            return await _to_the_end(outcome, stop)
        finally:
            # However it ended: when every request runs out of time, the lane must still learn.
            self._usual_seconds += SMOOTHING * (time.monotonic() - start - self._usual_seconds)
            self.running -= 1
            self._turns.release()


async def _to_the_end(outcome: asyncio.Future[T], stop: Callable[[], None]) -> T:
    try:
        return await asyncio.shield(outcome)
    except asyncio.CancelledError:
        stop()
        while not outcome.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([outcome])
        outcome.exception()  # Nobody is left to hear of it.
        raise
