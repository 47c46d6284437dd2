"""A catalogue as each release stored it, beside what that release's `export` wrote of it."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from singable import Source
from singable.catalogue.migrations import OLDEST_READER
from singable.catalogue.schema import VERSION

FORMATS = Path(__file__).parent / "formats"


@pytest.fixture(params=sorted({"1", "2", VERSION}), ids="format {}".format)
def stored(request):
    return FORMATS / str(request.param)


@pytest.fixture
def catalogue(stored, tmp_path):
    shutil.copy(stored / "catalogue.sqlite", tmp_path)
    return tmp_path


def test_every_song_is_whole(stored, engine):
    rows = map(json.loads, (stored / "export.jsonl").read_text("utf-8").splitlines())
    for row, song in zip(rows, engine.songs(), strict=True):
        [heard] = row.pop("transcripts", [None])
        labels = {
            name: getattr(song, name) for name in ("id", "title", "work", "language", "lyrics")
        }
        assert {name: value for name, value in labels.items() if value} | dict(song.fields) == row
        if heard:
            assert [line.text for line in song.transcript.lines] == [
                x["text"] for x in heard["lines"]
            ]


def test_it_is_searched_with_its_own_calibration(engine, examples):
    answer = engine.identify(examples / "paper-boats.ko.txt")
    assert (answer.verdict, answer.matches[0].id) == ("match", "paper-boats")
    assert engine.identify(engine.song("heard")).matches[0].id == "night-train"
    assert (engine.info()["calibration"], engine.info()["format"]) == ("catalogue", int(VERSION))


def test_a_recording_is_not_heard_again(engine, examples):
    [result] = engine.add(Source("heard", audio=examples / "night-train.ogg"))
    assert result.status == "unchanged"


@pytest.mark.parametrize("stored", [FORMATS / "1"])
@pytest.mark.parametrize("text", ["[Instrumental]", "one.mp3\ntwo.mp3\nthree.mp3"])
def test_a_text_that_is_no_longer_lyrics_is_kept_and_stops_nothing(catalogue, engine, text, caplog):
    with closing(sqlite3.connect(catalogue / "catalogue.sqlite")) as sql, sql:
        sql.execute("UPDATE songs SET lyrics = ? WHERE id = 'paper-boats'", [text])
    assert [match.id for match in engine.identify(engine.song("heard")).matches] == ["night-train"]
    assert engine.song("paper-boats").lyrics == text
    assert "paper-boats is kept" in caplog.text


@pytest.mark.parametrize("stored", [FORMATS / "4"])
def test_a_decision_is_whole(engine):
    [item] = engine.reviews.store.items()
    assert (item.query, item.decision.song_id, item.decision.reviewer) == (
        "upload",
        "paper-boats",
        "reviewer",
    )
    assert len(engine.reviews.lyrics(item).lines) == 16


def tables_of(file):
    """Each table's columns, with whether a row may leave them out."""
    with closing(sqlite3.connect(file)) as sql:
        names = [name for (name,) in sql.execute("SELECT name FROM sqlite_schema")]
        query = 'SELECT name, type, NOT "notnull" FROM pragma_table_info(?)'
        return {name: set(sql.execute(query, [name])) for name in names}


@pytest.mark.parametrize("stored", [FORMATS / OLDEST_READER])
def test_a_migration_leaves_all_that_the_previous_release_reads_and_writes(
    stored, engine, catalogue
):
    engine.info()
    before, after = (tables_of(folder / "catalogue.sqlite") for folder in (stored, catalogue))
    for name, columns in before.items():
        assert columns <= after[name]
        assert all(optional for *_, optional in after[name] - columns)
    with closing(sqlite3.connect(catalogue / "catalogue.sqlite")) as sql:
        assert sql.execute("SELECT * FROM alembic_version").fetchall() == [(OLDEST_READER,)]
