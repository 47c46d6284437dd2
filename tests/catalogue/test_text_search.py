"""Song search, and the full-text index behind it, in both databases."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import select, text

from singable.catalogue import Catalogue, Song, StoredTranscript, full_text
from singable.lyrics import RawLine

TIMED = "[00:01.00]Lantern light, how slow the tide\n[00:04.50]That rocks a boat like mine\n"
SONGS = [
    Song("timed", "Harbour", lyrics=TIMED + "[00:08.00]Don't wait up"),
    Song("shuffled", "Pier", lyrics="How the light is slow\nA lantern goes by"),
    Song("north", "Fjord", "Røyksopp", fields={"isrc": "QZ-AB1-24-00017"}),
    Song("volts", "Socket", "AC/DC live", fields={"isrc": "QZAB12400018", "in": ["SE", "NO"]}),
    Song("tokyo", "東京の夜", lyrics="静かな夜に君を待つ\n窓の外は雨"),
    Song("kyoto", "京と東", lyrics="君は夜を待たない"),
    Song("thai", lyrics="ฉันเดินกลับบ้านตอนเย็น"),
    Song("hindi", lyrics="मेरा दिल यहाँ है"),
    Song("lentils", lyrics="मेरी दाल यहाँ है"),
    Song("heard", transcript=StoredTranscript("0", "m", "fr", None, (RawLine("l’ÉTÉ finit"),))),
    Song("signs", "Ｗａｒｓａｗ Łódź", "!!!", fields={"upc": 4006}),
    Song("a-once", "Alley", lyrics="A fox came by"),
    Song("b-often", "Barn", lyrics="Run, fox, run\nThe fox is out\nOh fox"),
    Song("c-begun", "Foxglove"),
    Song("d-artist", "Den", "The Fox Band"),
    Song("e-within", "The Quick Fox"),
    Song("f-title", "Fox!"),
    Song("fox", "Zed"),
    Song("g-longer", "Ash", lyrics="They dance the foxtrot"),
]
FOUND = {
    "Lantern Light how slow": ["timed", "shuffled"],
    "the tide that rocks": ["timed"],
    "dont wait": ["timed"],
    "harbour boat": ["timed"],
    "00 04": [],
    "royksopp": ["north"],
    "acdc": ["volts"],
    "ac dc sock": ["volts"],
    "qzab12400017": ["north"],
    "QZ-AB1-24-00018": ["volts"],
    "QZ AB1 24 00018": ["volts"],
    "se": ["volts"],
    "東京": ["tokyo"],
    "夜に君": ["tokyo"],
    "待つ 窓の外": ["tokyo"],
    "กลับบ้าน": ["thai"],
    "दिल": ["hindi"],
    "ete": ["heard"],
    "l'été": ["heard"],
    "warsaw lodz 4006": ["signs"],
    "!!!": ["signs"],
    "fox": ["fox", "f-title", "e-within", "d-artist", "c-begun", "b-often", "a-once", "g-longer"],
    'fox" OR * NEAR(': [],
    "' & | ! :* \\ % _": [],
    "x " * 100: [],
}


def store_songs(store, songs):
    store.put([(store.get(song.id), song, None) for song in songs], store.state().fingerprint)


def find(store, typed, in_lyrics=True, after=None, limit=50):
    return store.text_search.find(typed, in_lyrics=in_lyrics, after=after, limit=limit)


def ids(store, typed, **options):
    return [hit.id for hit in find(store, typed, **options).songs]


def is_behind(store):
    with store.database.transaction() as sql:
        return full_text.is_behind(sql)


@pytest.fixture
def store(location):
    with closing(Catalogue.open(location, create=True)) as store:
        yield store


def test_songs_come_best_first_however_many_of_them_are_indexed(store, monkeypatch):
    def check():
        assert {typed: ids(store, typed) for typed in FOUND} == FOUND
        assert ids(store, "fox", in_lyrics=False) == FOUND["fox"][:5]
        assert find(store, "tide that").songs[0].line == (
            "Lantern light, how slow the tide / That rocks a boat like mine"
        )
        assert [hit.line for hit in find(store, "fox").songs[4:6]] == [None, "Run, fox, run"]
        for typed, wanted in (("fox", FOUND["fox"]), ("", sorted(song.id for song in SONGS))):
            pages = [find(store, typed, limit=3)]
            while pages[-1].next:
                pages.append(find(store, typed, after=pages[-1].next, limit=3))
            assert [hit.id for page in pages for hit in page.songs] == wanted
            assert {page.count for page in pages} == {len(wanted)}

    store_songs(store, SONGS[::2])
    with monkeypatch.context() as patch:  # The previous release writes just so.
        patch.setattr(full_text, "catch_up", lambda sql: None)
        store_songs(store, SONGS[1::2])
    assert is_behind(store)
    check()
    store.migrate()
    assert not is_behind(store)
    check()


def test_a_changed_or_removed_song_is_found_only_as_it_is(store, put, location, stored_bytes):
    put(store, {"one": "zeppelin marmalade", "two": "quixotic barnacle", "three": "a kestrel"})
    put(store, {"one": "juniper marmalade"})
    store.remove(["two"])
    found = [ids(store, word) for word in ("zeppelin", "barnacle", "juniper", "kestrel")]
    assert found == [[], [], ["one"], ["three"]]
    assert not is_behind(store)
    content = stored_bytes(location)
    # By their ends, since an index may store a word without the start that it shares.
    assert [end in content for end in (b"ppelin", b"xotic", b"rnacle", b"niper")] == [0, 0, 0, 1]


def test_a_takedown_by_the_previous_release_reaches_the_index(tmp_path, put, stored_bytes):
    with closing(Catalogue.open(str(tmp_path), create=True)) as store:
        put(store, {"one": "zeppelin marmalade", "two": "quixotic barnacle"})
        with closing(sqlite3.connect(tmp_path / "catalogue.sqlite")) as sql, sql:
            sql.executescript("PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON")
            sql.execute("DELETE FROM songs WHERE id = 'two'")
        assert b"xotic" not in stored_bytes(str(tmp_path))
        assert (ids(store, "quixotic"), ids(store, "zeppelin")) == ([], ["one"])
        put(store, {"three": "a zeppelin"})
        assert (ids(store, "zeppelin"), is_behind(store)) == (["one", "three"], False)


def test_format_4_is_searched_without_a_write_and_indexed_by_migrate(location, load_released):
    with closing(Catalogue.open(load_released(location))) as store:
        before = find(store, "the")
        assert before.count > 1 and any(hit.line for hit in before.songs)
        assert store.format == 4
        store.migrate()
        assert not is_behind(store)
        assert find(store, "the") == before


def test_the_largest_song_is_indexed_and_the_database_uses_its_index(store):
    many = " ".join(f"\U00010428{number}" for number in range(110_000))
    store_songs(store, [Song("large", "é" * 4000, fields={"notes": many})])
    assert ids(store, "é" * 150) == ["large"]
    with store.database.transaction() as sql:
        if store.shared:
            sql.execute(text("SET LOCAL enable_seqscan = off"))
        for in_lyrics, name in ((True, "search_all"), (False, "search_labels")):
            known = full_text.candidates(sql, ["fox"], in_lyrics=in_lyrics)
            query = select(full_text.texts.c.song_id).where(known)
            query = query.compile(sql, compile_kwargs={"literal_binds": True})
            plan = sql.exec_driver_sql(f"EXPLAIN {'' if store.shared else 'QUERY PLAN'} {query}")
            assert (name if store.shared else "search_index VIRTUAL") in str(plan.all())
