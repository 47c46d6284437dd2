from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from singable.catalogue import (
    Catalogue,
    EncodedLyrics,
    Song,
    StoredTranscript,
)
from singable.catalogue.records import TRAITS
from singable.errors import CatalogueError
from singable.lyrics import Line, Lyrics, RawLine

HEARD = StoredTranscript("abc", "model#1", "es", None, (RawLine("luna", 1.0, 2.0, 0.5),))
SONG = Song(
    "007", "'; DROP TABLE songs; --", fields={"n": [1, None]}, lyrics="夜", transcript=HEARD
)


def encoded(value):
    lyrics = Lyrics((Line("夜", "ja", 2),), "ja")
    return EncodedLyrics.of(lyrics, np.ones(1, TRAITS), np.full((1, 40), value, np.int8))


def searched(store):
    """The one song as a search would read it."""
    tail = store.journal.tail(0, 0, store.state())
    versions = [song.version for song in tail.written]
    [entry] = store.journal.entries(versions, tail.state).values()
    return entry


@pytest.fixture
def store(location):
    with closing(Catalogue.open(location, create=True)) as store:
        store.activate("old", None)
        store.put([(None, SONG, encoded(1))], "old")
        yield store


def test_a_song_comes_back_as_it_was_stored(store):
    assert store.get("007") == SONG
    song, lyrics = searched(store)
    assert (song.fields, lyrics.lines[0].text, lyrics.vectors.tolist()) == (
        SONG.fields,
        "夜",
        [[1] * 40],
    )


def test_songs_come_in_the_order_of_their_bytes(store):
    ids = ["B", "a", "a b", "ab", "é", "夜"]
    store.put([(None, Song(name, lyrics="x"), encoded(1)) for name in reversed(ids)], "old")
    assert [song.id for song in store.songs(after="007")] == ids


def test_writers_side_by_side_commit_in_the_order_of_their_revisions(store):
    def write(number):
        return store.put([(None, Song(str(number), lyrics="x"), encoded(1))], "old")[0]

    seen, revision = set(), store.state().revision
    with ThreadPoolExecutor(4) as writers:
        writes = [writers.submit(write, number) for number in range(40)]
        while len(seen) < 40:
            done = all(one.done() for one in writes)
            tail = store.journal.tail(revision, revision, store.state())
            seen |= {song.version.revision for song in tail.written}
            revision = tail.state.revision
            assert len(seen) == 40 or not done
    assert seen == {one.result() for one in writes}


def test_pruning_leaves_only_the_vectors_in_use(store):
    store.put_vectors([(SONG, encoded(2))], "abandoned")
    assert (store.prune(), store.prune()) == (1, 0)
    assert (store.count(lacking="abandoned"), store.count(lacking="old")) == (1, 0)


def test_a_write_from_a_stale_read_is_refused(store):
    _, overtaken = store.put([(None, replace(SONG, title="Late"), encoded(2))], "old")
    assert (overtaken, store.get("007")) == ({"007"}, SONG)


def test_two_fingerprints_never_meet(store):
    assert not store.activate("new", None)
    store.put_vectors([(SONG, encoded(2))], "new")
    assert searched(store)[1].vectors.max() == 1
    assert store.activate("new", None)
    assert searched(store)[1].vectors.max() == 2
    with pytest.raises(CatalogueError, match="reindexed"):
        store.put([(None, Song("late", lyrics="x"), encoded(1))], "old")


def test_new_words_void_a_half_built_index(store):
    store.put_vectors([(SONG, encoded(2))], "new")
    store.put([(SONG, replace(SONG, lyrics="朝"), encoded(3))], "old")
    store.put_vectors([(SONG, encoded(2))], "new")
    assert not store.activate("new", None)


@pytest.mark.parametrize(
    ("model", "language", "found"),
    [
        ("model#1", None, True),
        ("model#1", "es", True),
        ("model#1", "pt", False),
        ("m", None, False),
    ],
)
def test_a_transcript_is_reused_for_its_model_and_language(store, model, language, found):
    assert store.transcript("abc", model, language) == (HEARD if found else None)


def test_a_takedown_clears_transcripts_that_no_song_owns(store):
    store.put_transcript(replace(HEARD, audio_sha256="query"))
    store.put([(None, Song("other", lyrics="x"), encoded(1))], "old")
    store.remove(["other"])
    assert store.transcript("query", "model#1", None) is None
    assert store.transcript("abc", "model#1", None) == HEARD
    store.remove(["007"])
    assert store.transcript("abc", "model#1", None) is None


@pytest.mark.parametrize("name", ["holiday.jpg", "catalogue.sqlite"])
def test_a_folder_of_other_things_is_refused_untouched(tmp_path, name):
    (tmp_path / name).write_bytes(b"not a database, but long enough to be taken for one" * 9)
    with pytest.raises(CatalogueError, match=r"not a (catalogue|database)"):
        Catalogue.open(str(tmp_path), create=True)
    assert [file.name for file in tmp_path.iterdir()] == [name]
