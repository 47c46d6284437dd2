"""Dynamic batching: calls from several threads share one pass through a model or a GPU."""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Calls `run` on up to `largest` items at a time, and gives each caller its own result.

    A lone call runs at once, and those that arrive while `run` is busy form the next batch. There
    is no worker thread: the callers take turns to run the batches.
    """

    def __init__(self, run: Callable[[list[Item]], Sequence[Result]], largest: int) -> None:
        self._run, self._largest = run, largest
        self._changed = threading.Condition()
        self._waiting: dict[Future[Result], tuple[Item, Hashable]] = {}
        self._running = False

    def __call__(self, item: Item, kind: Hashable = None) -> Result:
        """The result for `item`. Only items of one `kind` share a batch."""
        reply: Future[Result] = Future()
        with self._changed:
            self._waiting[reply] = item, kind
        while batch := self._next_batch(reply):
            try:
                for one, result in zip(batch, self._run(list(batch.values())), strict=True):
                    one.set_result(result)
            except BaseException as error:  # Even an interrupt must not leave the others waiting.
                for one in batch:
                    if not one.done():
                        one.set_exception(error)
                if not isinstance(error, Exception):
                    raise
            finally:
                with self._changed:
                    self._running = False
                    self._changed.notify_all()
        return reply.result()

    def _next_batch(self, reply: Future[Result]) -> dict[Future[Result], Item]:
        """Waits for a turn, and takes the oldest calls of one kind; or none, once `reply` is in."""
        with self._changed:
            self._changed.wait_for(lambda: reply.done() or not self._running)
            if reply.done():
                return {}
            self._running = True
            _, oldest = next(iter(self._waiting.values()))
            alike = [one for one, (_, kind) in self._waiting.items() if kind == oldest]
            return {one: self._waiting.pop(one)[0] for one in alike[: self._largest]}
