"""Bounded queues with threads of their own, so that one kind of work never waits for another."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import copy_context
from typing import TypeVar

from singable.gateway.errors import OverloadedError
from singable.stages import stage

T = TypeVar("T")

# In a long queue every request would start just before its deadline, and none would finish.
# A long song takes several times the usual, so most of the time is kept for the work.
MOST_OF_DEADLINE_TO_WAIT = 0.2
SMOOTHING = 0.1  # Of the moving average of the work's duration.
SLOW_CALLER_SECONDS = 2


class Lane:
    """A queue in which `workers` requests run at once and `queue` more may wait.

    It belongs to one event loop, so it needs no lock.
    """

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
        self._waiting_since: dict[asyncio.Timeout, float] = {}  # Oldest first.

    @contextmanager
    def place(self, seconds_left: float | None) -> Iterator[None]:
        """Holds a place in the lane, or raises `OverloadedError` at once.

        A request takes its place before its body is read, so the lane bounds memory and disk too.
        """
        cutoff = time.monotonic() - SLOW_CALLER_SECONDS
        slow = [timeout for timeout, since in self._waiting_since.items() if since < cutoff]
        wait = (self.admitted - len(slow) - self._workers) * self._usual_seconds / self._workers
        if wait > 0 and seconds_left is not None and wait > seconds_left * MOST_OF_DEADLINE_TO_WAIT:
            raise OverloadedError(f"the {self.name} queue is too long for the request's deadline")
        if self.admitted >= self.places:
            if not slow:
                raise OverloadedError(f"the {self.name} queue is full: try again shortly")
            del self._waiting_since[slow[0]]
            slow[0].reschedule(0)
        self.admitted += 1
        try:
            yield
        finally:
            self.admitted -= 1

    @asynccontextmanager
    async def waiting_for_caller(self) -> AsyncIterator[None]:
        """Marks a wait for the network by a request that has a place.

        A full lane gives the place of the slowest such request to a new one. The block then raises
        `OverloadedError`, so slow callers cannot keep the others out.
        """
        try:
            async with asyncio.timeout(None) as timeout:
                self._waiting_since[timeout] = time.monotonic()
                try:
                    yield
                finally:
                    self._waiting_since.pop(timeout, None)
        except TimeoutError:
            raise OverloadedError(
                f"the {self.name} queue is full, and this request's caller was its slowest"
            ) from None

    async def run(self, work: Callable[[], T], stop: Callable[[], None]) -> T:
        """Runs `work` on one of the lane's threads, when its turn comes.

        If cancelled, it calls `stop` and waits for the thread, which still uses its inputs.
        """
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
        outcome.exception()  # Marks it as retrieved, since nobody is left to hear of it.
        raise
