"""What happens while another writer holds the lock."""

import logging
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from logs import warnings_in
from servers import until

from singable.catalogue import Catalogue, StoredTranscript
from singable.errors import CancelledError
from singable.stages import Trace, tracing

HEARD = StoredTranscript("abc", "model", "en", None, ())


@pytest.fixture
def store(location, put):
    with closing(Catalogue.open(location, create=True)) as store:
        put(store, {"song": "words"})
        yield store


@contextmanager
def long_write(location):
    """Another writer, which has written more than SQLite's cache holds. It gives up after 10 s."""
    begun, ended = threading.Event(), threading.Event()

    def write():
        with (
            closing(Catalogue.open(location)) as other,
            other.database.transaction(writes=True) as sql,
        ):
            sql.exec_driver_sql(f"UPDATE songs SET title = '{'x' * 5_000_000}'")
            begun.set()
            return ended.wait(10)

    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(write)
        assert begun.wait(60)
        try:
            yield
        finally:
            ended.set()
        assert writing.result(), "something waited for the writer"


def test_a_query_reads_and_caches_without_waiting(store, location):
    with long_write(location):
        assert store.transcript("abc", "model", None) is None
        store.put_transcript(HEARD)
        assert store.get("song").title is None
    store.put_transcript(HEARD)
    assert store.transcript("abc", "model", None) == HEARD


def test_many_writers_wait_say_so_once_and_then_write(store, location, caplog):
    writers = 20  # More than a pool of connections holds by default.
    with ThreadPoolExecutor(writers) as threads:
        with long_write(location):
            writes = [threads.submit(store.put_calibration, str(n), {}) for n in range(writers)]
            until(lambda: len(warnings_in(caplog)) == writers, 8)
            assert store.count() == 1
            time.sleep(0.5)
        assert len({write.result() for write in writes}) == writers
    said = [(record.levelno, record.getMessage()[:26]) for record in warnings_in(caplog)]
    assert said == [(logging.WARNING, "Waiting for another writer")] * writers


def test_a_waiting_writer_stops_when_it_is_cancelled(store, location):
    deadline = time.monotonic() + 0.5
    trace = Trace(cancelled=lambda: time.monotonic() > deadline)
    with long_write(location), tracing(trace), pytest.raises(CancelledError):
        store.remove(["song"])
    assert store.get("song")


def test_a_waiting_writer_stops_soon_after_ctrl_c(store, location):
    pressed = []

    def press():
        pressed.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with long_write(location):
        threading.Timer(0.7, press).start()
        with pytest.raises(KeyboardInterrupt):
            store.remove(["song"])
        assert time.monotonic() - pressed[0] < 10  # The wait itself is two minutes.
    signal.signal(signal.SIGINT, handler)
    assert store.get("song")


def test_a_paused_export_holds_up_no_writer(store):
    store.put_transcript(HEARD)
    paused = [store.songs(), store.extras.rows()]
    assert all(map(next, paused))
    with tracing(Trace(cancelled=lambda: True)):  # Any wait would raise.
        store.remove(["song"])
    assert store.count() == 0
