from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from servers import until

from singable.batching import Batcher


def queued(items, largest, fails=lambda batch: False):
    """Call with the first item, and with the others while that one runs."""
    batches, free = [], Event()

    def run(batch):
        batches.append(batch)
        free.wait(60)
        if fails(batch):
            raise ValueError("out of memory")
        return [item.upper() for item in batch]

    batcher = Batcher(run, largest)
    with ThreadPoolExecutor(len(items)) as pool:
        calls = []
        for waiting, item in enumerate(items):
            calls.append(pool.submit(batcher, item, kind=len(item)))
            until(lambda waiting=waiting: batches and len(batcher._waiting) >= waiting)
        free.set()
    return batches, calls


def test_calls_that_wait_go_together_by_kind_and_get_their_own_results():
    batches, calls = queued(["a", "b", "cc", "d", "e", "ff"], largest=2)
    assert batches == [["a"], ["b", "d"], ["cc", "ff"], ["e"]]
    assert [call.result() for call in calls] == ["A", "B", "CC", "D", "E", "FF"]


def test_a_failure_reaches_its_own_batch_alone():
    _, calls = queued(["a", "b", "c", "d"], largest=2, fails=lambda batch: "b" in batch)
    assert (calls[0].result(), calls[3].result()) == ("A", "D")
    for call in calls[1:3]:
        with pytest.raises(ValueError, match="out of memory"):
            call.result()
