"""A takedown reaches every queued upload that may hold the song's words, and no other."""

import json

import pytest

from singable import Source

UNRELATED = "Invoices are payable within thirty days\nQuarterly figures follow in the appendix"


@pytest.fixture
def engine(open_engine, location, songs):
    with open_engine(location) as engine:
        engine.add(*(Source(name, songs[name]) for name in ("night-train", "spare-key")))
        yield engine


def enqueue(engine, name, lyrics, **options):
    query = engine.prepare(Source(name, lyrics))
    return engine.enqueue(query, engine.search(query, **options), everything=True)


def with_words(engine):
    return [row["query"] for row in engine.reviews.rows() if row["lines"]]


def test_removing_the_version_that_was_not_listed(engine, examples, songs, location, stored_bytes):
    upload = (examples / "paper-boats.ko.txt").read_text("utf-8")
    spanish = (examples / "paper-boats.es.txt").read_text("utf-8")
    engine.add(Source("en", songs["paper-boats"], work="w"), Source("es", spanish, work="w"))
    [listed] = engine.reviews.get(enqueue(engine, "upload", upload, top=1)).matches
    enqueue(engine, "unrelated", UNRELATED)
    line = json.dumps(upload.splitlines()[1])[1:-1].encode()
    assert line in stored_bytes(location) or "://" in location  # PostgreSQL compresses it.
    engine.remove(*{"en", "es"} - {listed["id"]})
    assert with_words(engine) == ["unrelated"]
    assert [item.query for item in engine.reviews.items("withdrawn")] == ["upload"]
    assert line not in stored_bytes(location)


def test_a_quoted_line_is_found_whatever_its_spelling_but_filler_is_not(engine):
    line, filler = "The café’s shutters rattle in the wind", "Oh baby, come on, let's go"
    engine.add(Source("song", f"{line}\n{filler}\nA stray dog sleeps beneath the awning"))
    elsewhere = {"where": {"id": "spare-key"}}
    for name, quote in {
        "shouted": "THE CAFES SHUTTERS... RATTLE, IN THE WIND!",
        "broken": "And then the café's shutters\nrattle in the wind again",
        "filler": filler,
    }.items():
        enqueue(engine, name, f"{UNRELATED}\n{quote}", **elsewhere)
    engine.remove("song")
    assert with_words(engine) == ["filler"]


def test_uploads_queued_before_the_song_was_added(engine, examples, songs):
    enqueue(engine, "translation", (examples / "paper-boats.es.txt").read_text("utf-8"))
    enqueue(engine, "copy", songs["paper-boats"])
    engine.add(Source("paper-boats", songs["paper-boats"]))
    enqueue(engine, "later", UNRELATED)
    engine.remove("paper-boats")
    assert with_words(engine) == ["later"]


def test_an_item_from_an_export_counts_as_unscreened(engine):
    item_id = enqueue(engine, "upload", UNRELATED)
    rows = list(engine.reviews.rows())
    assert not list(engine.reviews.unscreened(["night-train"]))
    engine.reviews.drop(item_id)
    engine.reviews.restore(rows)
    assert [item.id for item in engine.reviews.unscreened(["night-train"])] == [item_id]


def test_an_older_export_brings_no_erased_words_back(engine, songs):
    quote = songs["night-train"].splitlines()[1]
    enqueue(engine, "upload", f"{UNRELATED}\n{quote}", where={"id": "spare-key"})
    rows = list(engine.reviews.rows())
    heard = {"audio_sha256": "abc", "model": "m", "language": "en", "given_language": None}
    cached = heard | {"given_language": "", "transcript": heard | {"lines": [{"text": quote}]}}
    engine.remove("night-train")
    engine.reviews.restore(rows)
    engine.catalogue.extras.restore("heard", [cached])
    assert with_words(engine) == []
    assert engine.catalogue.transcript("abc", "m", None) is None
