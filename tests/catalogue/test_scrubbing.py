"""Deleted words leave the database's real files."""

import random
import re
import sqlite3
from contextlib import closing

import psycopg
import pytest

from singable.catalogue import Catalogue, postgres
from singable.review.queue import ReviewQueue
from singable.review.records import Upload


@pytest.fixture
def store(location):
    with closing(Catalogue.open(location, create=True)) as store:
        yield store


def words(number, length):
    """Random, so that PostgreSQL does not compress them, and marked all the way through."""
    chance = random.Random(number)
    return " ".join(f"mark{number}x{chance.getrandbits(96):x}" for _ in range(length))


def marks(content):
    return {int(number) for number in re.findall(rb"mark(\d+)x[0-9a-f]{8}", content)}


@pytest.mark.slow
def test_removed_songs_leave_no_words_in_any_file(store, location, put, stored_bytes):
    """Enough rows of enough sizes that SQLite moves some, and PostgreSQL puts some in TOAST."""
    chance, left = random.Random(0), set(range(900))
    sizes = {n: chance.randint(4, 60) if n % 20 else 400 for n in left}
    put(store, {str(n): words(n, sizes[n]) for n in left}, dims=40)
    with store.database.transaction(writes=True) as sql:
        sql.exec_driver_sql("UPDATE songs SET title = 'A longer row' WHERE id LIKE '%%3'")
        sql.exec_driver_sql("ANALYZE")
    for _ in range(4):
        gone = chance.sample(sorted(left), 150)
        store.remove(list(map(str, gone)))
        left -= set(gone)
        assert marks(stored_bytes(location)) == left
    assert {song.id: song.lyrics for song in store.songs()} == {
        str(n): words(n, sizes[n]) for n in left
    }
    if not store.shared:
        with closing(sqlite3.connect(f"{location}/catalogue.sqlite")) as sql:
            assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_replaced_words_and_dropped_items_leave_too(store, location, put, stored_bytes):
    queue = ReviewQueue(store.database)
    upload = Upload("q", "hash", False, None, None, {}, "en", None, "review", "tie", "f", 1)
    lines = [{"text": words(3, 9), "confidence": 1.0}]
    put(store, {"song": words(1, 200)})
    item_id = queue.put(upload, [], lines, words(4, 999).encode())
    assert marks(stored_bytes(location)) == {1, 3, 4}
    put(store, {"song": words(2, 9)})
    assert marks(stored_bytes(location)) == {2, 3, 4}
    queue.drop(item_id)
    assert marks(stored_bytes(location)) == {2}


@pytest.mark.slow
def test_rows_that_an_old_snapshot_sees_are_scrubbed_later(
    postgres_url, put, stored_bytes, caplog, monkeypatch
):
    monkeypatch.setattr(postgres, "SECONDS_TO_WAIT_FOR_READERS", 0)
    with closing(Catalogue.open(postgres_url, create=True)) as store:
        put(store, {"song": words(1, 9)})
        with psycopg.connect(postgres_url) as backup:
            backup.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            store.remove(["song"])
        assert "older transaction" in caplog.text
    with closing(Catalogue.open(postgres_url)) as store:
        put(store, {"other": words(2, 9)})
    assert marks(stored_bytes(postgres_url)) == {2}


@pytest.mark.slow
def test_a_table_too_large_to_rewrite_unasked_is_rewritten_by_prune(
    postgres_url, put, stored_bytes, caplog, monkeypatch
):
    monkeypatch.setattr(postgres, "LARGEST_TABLE_REWRITTEN", 0)
    with closing(Catalogue.open(postgres_url, create=True)) as store:
        put(store, {"song": words(1, 9)})
        store.remove(["song"])
        assert "reindex --prune" in caplog.text
        assert marks(stored_bytes(postgres_url)) == {1}
        store.prune()
    assert marks(stored_bytes(postgres_url)) == set()


@pytest.mark.parametrize("setting", ["page_size = 512", "page_size = 65536", "auto_vacuum = FULL"])
def test_a_file_laid_out_another_way_is_scrubbed_unharmed(tmp_path, put, stored_bytes, setting):
    file, texts = tmp_path / "catalogue.sqlite", {str(n): words(n, 4 + n % 50) for n in range(120)}
    with closing(Catalogue.open(str(tmp_path), create=True)) as store:
        with closing(sqlite3.connect(file)) as sql:
            sql.executescript(f"PRAGMA {setting}; VACUUM")
        put(store, texts, dims=40)
        store.remove(list(texts)[::2])
        assert marks(stored_bytes(str(tmp_path))) == set(range(1, 120, 2))
        assert {song.id: song.lyrics for song in store.songs()} == dict(list(texts.items())[1::2])
    with closing(sqlite3.connect(file)) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
