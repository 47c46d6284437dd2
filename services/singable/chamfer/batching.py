"""Turns calls that arrive while a scan is running into one next scan."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

Request = TypeVar("Request")
Reply = TypeVar("Reply")


class Batcher(Generic[Request, Reply]):
    """A lone call runs at once. There is no thread of its own: a caller runs each batch."""

    def __init__(self, largest: int) -> None:
        self._largest = largest
        self._changed = threading.Condition()
        self._waiting: list[tuple[Request, Future[Reply]]] = []
        self._running = False

    def submit(self, request: Request, run: Callable[[list[Request]], Sequence[Reply]]) -> Reply:
        """Every caller passes the same `run`. Kept here, it would tie its owner into a cycle."""
        reply: Future[Reply] = Future()
        with self._changed:
            self._waiting.append((request, reply))
        while batch := self._next_batch(reply):
            try:
                results = run([request for request, _ in batch])
                for (_, future), result in zip(batch, results, strict=True):
                    future.set_result(result)
            except BaseException as error:
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
            finally:
                with self._changed:
                    self._running = False
                    self._changed.notify_all()
        return reply.result()

    def _next_batch(self, reply: Future[Reply]) -> list[tuple[Request, Future[Reply]]]:
        """The oldest requests, once it is this caller's turn; none, once it has its reply."""
        with self._changed:
            self._changed.wait_for(lambda: reply.done() or not self._running)
            if reply.done():
                return []
            self._running = True
            batch, self._waiting = self._waiting[: self._largest], self._waiting[self._largest :]
            return batch
