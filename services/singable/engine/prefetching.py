"""An ordered map that begins its slow items ahead of their turn, on other threads."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from threading import Event
from typing import TypeVar

from singable.stages import cancelled_by

Item = TypeVar("Item")
Result = TypeVar("Result")


def prefetched(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    is_slow: Callable[[Item], bool],
    threads: int,
) -> Generator[tuple[Item, Callable[[], Result]]]:
    """Each item in order, with a function that returns `work(item)`.

    Up to `threads` slow items run ahead. The others run only when their function is called.
    Closing the generator cancels what is under way.
    """
    waiting: deque[tuple[Item, Callable[[], Result], bool]] = deque()
    abandoned = Event()

    def run_ahead(item: Item) -> Result:
        with cancelled_by(abandoned):
            return work(item)

    with ThreadPoolExecutor(threads, thread_name_prefix="prefetch") as pool:
        try:
            for item in items:
                if is_slow(item):
                    future = pool.submit(copy_context().run, run_ahead, item)
                    waiting.append((item, future.result, True))
                else:
                    waiting.append((item, partial(work, item), False))
                while waiting and (len(waiting) > threads or not waiting[0][2]):
                    yield waiting.popleft()[:2]
            while waiting:
                yield waiting.popleft()[:2]
        finally:
            abandoned.set()
