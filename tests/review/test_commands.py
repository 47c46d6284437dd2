import csv
import json
import shutil

import pytest

from singable import Source
from singable.audio import SAMPLE_RATE, decode_audio
from singable.evaluation.queries import decided_queries
from singable.review.records import Choice, WithdrawnError
from tests.cli.conftest import singable  # noqa: F401


@pytest.fixture
def run(singable):  # noqa: F811
    return singable


def test_identify_queues_the_doubtful_and_a_rerun_keeps_decisions(run, engine, examples, songs):
    doubtful = "\n".join(songs["spare-key"].splitlines()[:1])
    inputs = "identify", "-", examples / "paper-boats.es.txt", "--json"
    first = run(*inputs, "--enqueue", stdin=doubtful)
    assert [row["verdict"] for row in first.rows] == ["review", "match"]
    assert "1 of 2 in the review queue" in first.err
    [item] = run("review", "list", "--json").rows
    assert (item["query"], item["matches"][0]["id"]) == ("-", "spare-key")

    engine.reviews.decide(item["id"], "first", Choice.ACCEPT, song_id="spare-key")
    again, _ = run(*inputs, "--enqueue-all", stdin=doubtful + "\r\n").rows
    assert (again["item"], again["matches"]) == (item["id"], first.rows[0]["matches"])
    assert [row["state"] for row in run("review", "list", "--json").rows] == ["accept", "pending"]
    assert "first" in run("review", "list", "--state", "accept").out
    assert run("review", "drop", "nothing", item["id"]).status == 1
    assert len(run("review", "list", "--json").rows) == 1


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("review drop", "--unmatched-before"),
        ("identify a.txt --keep-audio", "--enqueue"),
        ("review export decisions.xlsx", "*.csv"),
        ("review list --state done", "pending"),
        ("calibrate", "--decisions"),
    ],
)
def test_wrong_usage_is_named(run, command, cause):
    result = run(*command.split())
    assert (result.status, cause in result.err) == (2, True)


def test_audio_is_kept_only_if_asked_and_keeps_its_times(run, engine, recording, tmp_path):
    run("identify", recording, "--enqueue-all")
    [item] = engine.reviews.items()
    assert not item.has_audio
    run("identify", recording, "--enqueue", "--keep-audio")
    (tmp_path / "kept.mp3").write_bytes(engine.reviews.audio(item.id))
    assert len(decode_audio(tmp_path / "kept.mp3")) / SAMPLE_RATE == pytest.approx(30, abs=0.05)


def test_the_export_is_safe_in_a_spreadsheet(run, engine, enqueue, spanish, tmp_path):
    store, item_id = engine.reviews, enqueue("=1+1", spanish, fields={"isrc": "夜"})
    store.undo(item_id, store.decide(item_id, "x", Choice.REJECT).decision.id, "x", 1)
    store.decide(item_id, "x", Choice.OTHER, work="@w", note=' -2;=3\n"q"')
    run("review", "export", tmp_path / "all.csv")
    with (tmp_path / "all.csv").open(encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file)
    assert (row["query"], row["work"], row["note"]) == ("'=1+1", "'@w", '\' -2;=3\n"q"')
    assert json.loads(row["fields"]) == {"isrc": "夜"}
    rows = run("review", "export", "--history").rows
    assert [(row["query"], row["stands"]) for row in rows] == [("=1+1", False), ("=1+1", True)]
    assert list(rows[0]) == list(row)


def test_a_removed_songs_words_are_nowhere_in_the_file(engine, enqueue, songs, catalogue):
    line = songs["spare-key"].splitlines()[1].encode()
    copy, own = enqueue("copy", songs["spare-key"]), enqueue(engine.song("spare-key"))
    assert engine.reviews.lines(own) is None
    engine.remove("spare-key")
    assert line not in (catalogue / "catalogue.sqlite").read_bytes()
    assert [item.id for item in engine.reviews.items("withdrawn")] == [copy, own]


def test_a_stored_query_whose_song_was_reworded_is_not_shown(engine, enqueue, spanish):
    item = engine.reviews.get(enqueue(engine.song("spare-key")))
    assert engine.queued(item).id == "spare-key"
    engine.add(Source("spare-key", spanish))
    with pytest.raises(WithdrawnError):
        engine.queued(item)


def test_each_decision_labels_its_query(engine, enqueue, spanish):
    for name, choice, details in (
        ("accepted", Choice.ACCEPT, {"song_id": "paper-boats"}),
        ("elsewhere", Choice.OTHER, {"song_id": "spare-key"}),
        ("new", Choice.OTHER, {"work": "not stored"}),
        ("rejected", Choice.REJECT, {}),
        ("unsure", Choice.UNSURE, {}),
    ):
        item_id = enqueue(name, "\n".join(spanish.splitlines()[:3]))
        engine.reviews.decide(item_id, "x", choice, **details)
    engine.add(Source("paper-boats", work="renamed"))
    loaded = engine.snapshot()
    answers = {
        query.id: [song.id for song, _ in loaded.searcher.index.entries(*query.right.nonzero())]
        for query in decided_queries(engine, loaded)
    }
    expected = {"accepted": ["paper-boats"], "elsewhere": ["spare-key"], "new": [], "rejected": []}
    assert answers == expected


@pytest.mark.slow
def test_decisions_calibrate_and_move_with_the_catalogue(run, engine, enqueue, songs, tmp_path):
    clips = [
        {"id": f"{name}-{at}", "work": name, "lyrics": "\n".join(text.splitlines()[at : at + 5])}
        for name, text in songs.items()
        for at in range(5)
    ]
    for clip in clips:
        item_id = enqueue(clip["id"], clip["lyrics"])
        engine.reviews.decide(item_id, "x", Choice.ACCEPT, song_id=clip["work"])
    manifest = tmp_path / "clips.jsonl"
    manifest.write_text("\n".join(map(json.dumps, clips)))
    options = "--false-match-rate", 0.1, "--json", "--dry-run"
    [from_manifest] = run("calibrate", manifest, *options).rows
    assert from_manifest["outcomes"]["absent_match"]["total"] == 30
    assert run("calibrate", "--decisions", *options).rows == [from_manifest]
    assert run("calibrate", "--decisions", manifest, *options).rows == [from_manifest]

    decisions = run("review", "export").out
    run("export", tmp_path / "all.jsonl")
    engine.close()
    shutil.rmtree(tmp_path / "catalogue")
    run("add", tmp_path / "all.jsonl")
    assert run("review", "export").out == decisions
