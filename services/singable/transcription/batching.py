"""Let calls from several threads share one pass through a model."""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from threading import Lock
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Calls that arrive while `run` is busy go through it together next. None waits for company.

    Only items of one `kind` share a batch.
    """

    def __init__(self, run: Callable[[list[Item]], Sequence[Result]], largest: int) -> None:
        self._run, self._largest = run, largest
        self._waiting: list[tuple[Hashable, Item, Future[Result]]] = []
        self._queue, self._turn = Lock(), Lock()

    def __call__(self, item: Item, kind: Hashable = None) -> Result:
        result: Future[Result] = Future()
        with self._queue:
            self._waiting.append((kind, item, result))
        while not result.done():
            with self._turn:
                if not result.done():
                    self._run_oldest()
        return result.result()

    def _run_oldest(self) -> None:
        with self._queue:
            batch = [call for call in self._waiting if call[0] == self._waiting[0][0]]
            del batch[self._largest :]
            taken = {result for _, _, result in batch}
            self._waiting = [call for call in self._waiting if call[2] not in taken]
        try:
            values = self._run([item for _, item, _ in batch])
        except BaseException as error:  # Even an interrupt must not leave the others waiting.
            for result in taken:
                result.set_exception(error)
            if not isinstance(error, Exception):
                raise
        else:
            for (_, _, result), value in zip(batch, values, strict=True):
                result.set_result(value)
