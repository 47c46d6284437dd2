"""What the release let in, and `add` refuses, still opens and harms no other song."""

import csv
import io
import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from singable import Source
from singable.errors import InvalidInputError, SongNotFoundError
from singable.review.export import exported
from singable.review.records import Choice

HEARD = {"audio_sha256": "abc", "model": "m", "language": "en", "given_language": None}


def change(catalogue, statement, *values):
    with closing(sqlite3.connect(catalogue / "catalogue.sqlite")) as sql, sql:
        return sql.execute(statement, values).fetchall()


def store_transcript(catalogue, lines):
    transcript = json.dumps(HEARD | {"lines": lines})
    update = "UPDATE songs SET transcript = ?, use_transcript = 1 WHERE id = 'spare-key'"
    change(catalogue, update, transcript)


def best(engine, songs, name):
    answer = engine.identify(Source("query", songs[name]), top=10)
    assert all(np.isfinite(match.score) for match in answer.matches)
    return answer.verdict, answer.matches[0].id


def test_a_confidence_of_nan(engine, catalogue, songs):
    odd = {"start": float("nan"), "end": float("inf"), "confidence": float("nan")}
    store_transcript(catalogue, [{"text": "a spare key", **odd}])
    mine = "song_id = 'spare-key'"
    [(lines, traits)] = change(catalogue, f"SELECT lines, traits FROM vectors WHERE {mine}")
    traits = np.frombuffer(traits, "<f4").reshape(-1, 4).copy()
    traits[:, 2] = np.nan
    lines = json.dumps([[*line[:3], *odd.values()] for line in json.loads(lines)])
    change(catalogue, f"UPDATE vectors SET lines = ?, traits = ? WHERE {mine}", lines, traits.data)

    assert best(engine, songs, "night-train") == ("match", "night-train")
    assert best(engine, songs, "spare-key") == ("match", "spare-key")
    json.dumps(engine.song("spare-key").exported_transcripts, allow_nan=False)
    assert engine.add(Source("spare-key", title="Relabelled"))[0].status == "updated"


def test_a_huge_transcript_and_a_huge_field(engine, catalogue, songs):
    line = {"start": None, "end": None, "confidence": 1}
    store_transcript(catalogue, [line | {"text": f"line {n}"} for n in range(40_000)])
    fields = {"isrc": "X", "notes": "x" * 7_000_000}
    change(catalogue, "UPDATE songs SET fields = ? WHERE id = 'spare-key'", json.dumps(fields))

    matches = engine.identify(Source("query", songs["night-train"]), top=10).matches
    assert [match.fields for match in matches if match.id == "spare-key"] == [{"isrc": "X"}]
    [song] = engine.songs({"isrc": "X"})
    assert (song.fields, len(song.as_source().transcripts[0]["lines"])) == (fields, 40_000)


def test_an_id_that_is_not_utf8_is_not_found(engine):
    assert engine.catalogue.get("caf\udce9") is None
    assert not engine.reviews.has("caf\udce9")
    with pytest.raises((SongNotFoundError, InvalidInputError)):
        engine.remove("caf\udce9")
    with pytest.raises(InvalidInputError):
        list(engine.songs(after="caf\udce9"))


@pytest.mark.parametrize("already_stored", [False, True])
def test_control_characters_in_a_decision(engine, catalogue, songs, already_stored):
    name, note = "Ada\x1b[2J\n", "one\x07\u202e\r\ntwo\0"
    query = engine.prepare(Source("upload", songs["night-train"]))
    item_id = engine.enqueue(query, engine.search(query), everything=True)
    engine.reviews.hold(item_id, name, 60)
    decision = engine.reviews.decide(item_id, name, Choice.REJECT, note=note).decision
    harmless = [("Ada\\x1b[2J\\n", "one\\x07\\u202e\ntwo\\x00")]
    assert change(catalogue, "SELECT reviewer, note FROM review_decisions") == harmless
    if already_stored:
        change(catalogue, "UPDATE review_decisions SET reviewer = ?, note = ?", name, note)

    table = "".join(exported(engine.reviews.items(), "csv", history=True))
    rows = csv.DictReader(io.StringIO(table))
    assert [(row["reviewer"], row["note"]) for row in rows] == harmless
    assert engine.reviews.undo(item_id, decision.id, name, 60).state == "pending"
