"""Turns calls that arrive while a scan is running into one next scan."""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

Request = TypeVar("Request")
Reply = TypeVar("Reply")


@dataclass(frozen=True, slots=True, eq=False)
class _Call:
    request: Any
    run: Callable[[list[Any]], Sequence[Any]]
    kind: Hashable
    reply: Future[Any] = field(default_factory=Future)


class Batcher:
    """A lone call runs at once. There is no thread of its own: a caller runs each batch."""

    def __init__(self, largest: int) -> None:
        self._largest = largest
        self._changed = threading.Condition()
        self._waiting: list[_Call] = []
        self._running = False

    def submit(
        self,
        request: Request,
        run: Callable[[list[Request]], Sequence[Reply]],
        kind: Hashable = None,
    ) -> Reply:
        """Calls of one `kind` may share a batch, which is given to the `run` of the oldest."""
        call = _Call(request, run, kind)
        with self._changed:
            self._waiting.append(call)
        while batch := self._next_batch(call):
            try:
                results = batch[0].run([one.request for one in batch])
                for one, result in zip(batch, results, strict=True):
                    one.reply.set_result(result)
            except BaseException as error:
                for one in batch:
                    if not one.reply.done():
                        one.reply.set_exception(error)
            finally:
                with self._changed:
                    self._running = False
                    self._changed.notify_all()
        reply: Reply = call.reply.result()
        return reply

    def _next_batch(self, call: _Call) -> list[_Call]:
        """The oldest call and its like, when it is this caller's turn; none, once answered."""
        with self._changed:
            self._changed.wait_for(lambda: call.reply.done() or not self._running)
            if call.reply.done():
                return []
            self._running = True
            kind = self._waiting[0].kind
            batch = [one for one in self._waiting if one.kind == kind][: self._largest]
            self._waiting = [one for one in self._waiting if one not in batch]
            return batch
