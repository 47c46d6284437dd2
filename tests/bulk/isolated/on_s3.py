import gc
import tempfile

import pytest
from botocore.client import BaseClient

from singable import Added, Source
from singable.bulk.checkpoint import delete_first_layout
from singable.bulk.workers import Adder
from singable.cli.output import reporting
from singable.errors import UnwritableOutputError
from singable.sources import Extra, read_delivery, read_sources, write_export
from singable.sources.s3 import keys_below


@pytest.fixture
def downloads(monkeypatch):
    """The keys that are fetched."""
    keys, call = [], BaseClient._make_api_call

    def noting(client, operation, arguments):
        keys.extend([arguments["Key"]] if operation == "GetObject" else [])
        return call(client, operation, arguments)

    monkeypatch.setattr(BaseClient, "_make_api_call", noting)
    return keys


def outcomes(results):
    return [one.status if isinstance(one, Added) else one.error.code for one in results]


def test_a_recording_is_fetched_only_if_needed_and_not_kept(
    put, tagged, songs, engine, downloads, tmp_path, monkeypatch
):
    (spool := tmp_path / "spool").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spool))
    for name in ("worded", "año 1#?"):
        put(f"needed/audio/{name}.flac", tagged(songs["night-train"]))
    put("needed/audio/noise.mp3", b"not audio")
    rows = [
        {"id": "worded", "lyrics": songs["paper-boats"], "audio": "../audio/worded.flac"},
        {"id": "tagged", "audio": "../audio/año 1#?.flac"},
        {"id": "noise", "audio": "s3://songs/needed/audio/noise.mp3"},
        {"id": "gone", "audio": "gone.mp3"},
    ]
    results = engine.add(put("needed/lists/all.jsonl", rows), signals="words")
    assert outcomes(results) == ["added", "added", "unreadable", "not_found"]
    assert engine.song("tagged").lyrics.split() == songs["night-train"].split()
    assert str(results[2].error).startswith("s3://songs/needed/audio/noise.mp3 is not audio")
    assert str(results[3].error) == "s3://songs/needed/lists/gone.mp3 does not exist"
    assert sorted(key.rpartition("/")[2] for key in downloads) == [
        "all.jsonl",
        "año 1#?.flac",
        "noise.mp3",
    ]
    del results
    gc.collect()
    assert not list(spool.iterdir())


def test_a_prefix_is_read_as_a_folder_is(put, tagged, songs, engine):
    put("folder/a/one.flac", tagged(songs["night-train"]))
    put("folder/a/one.txt", songs["paper-boats"])
    put("folder/a/cover.jpg", b"\xff\xd8")
    put("folder/b/one.flac", tagged(songs["night-train"]))
    put("folder/named.flac", tagged(songs["night-train"]))
    put("folder/part-0.parquet", [{"id": "row", "audio": "named.flac"}])
    put("folder/_temporary/part-1.parquet", b"")
    put("folder-of-others/two.txt", songs["paper-boats"])
    assert [one.id for one in read_sources(["s3://songs/folder"])] == ["one", "one", "row"]
    assert outcomes(engine.add("s3://songs/folder/")) == ["added"] * 3
    assert engine.song("a/one").lyrics == songs["paper-boats"]
    assert engine.identify("s3://songs/folder/a/one.txt").matches[0].id in ("a/one", "paper-boats")


def test_what_cannot_be_read_is_named_with_its_cause(put, monkeypatch):
    url = put("refused.csv", "id,lyrics\n1,la\n")
    missing = read_sources(["s3://songs/none.csv", "s3://no-such-bucket/all.csv", "s3://"])
    assert [one.error.code for one in missing] == ["not_found", "not_found", "unreadable"]
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    [failure] = read_sources([url])
    assert str(failure.error) == f"{url} cannot be read: Forbidden"


def test_results_that_could_not_be_saved_are_refused_before_the_work(s3, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    url = "s3://songs/answers"
    with pytest.raises(UnwritableOutputError, match=url), reporting(True, url):
        pytest.fail("the work began")


def test_an_export_and_its_extras_go_to_s3_and_come_back(s3):
    statistics = Extra("statistics", {"name": "own", "content": "AAAA", "in_use": True})
    items, url = [statistics, Source("a", "la")], "s3://songs/backup/all.jsonl"
    assert write_export(items, url) == f"{url}.extras"
    assert list(read_delivery([url])) == list(read_delivery(["s3://songs/backup"])) == items
    write_export(items[1:], url)
    assert list(read_delivery([url])) == items[1:]


def test_only_the_checkpoint_entries_that_quote_lyrics_are_deleted(put):
    names = [f"abc/abc{'0' * 29}.json", "abc/notes.json", f"v2/abc/abc{'0' * 29}.json"]
    for name in names:
        put(f"earlier/{name}", "{}")
    delete_first_layout("s3://songs/earlier/")
    assert keys_below("s3://songs/earlier") == names[1:]


def test_a_checkpoint_spares_the_download_until_either_side_changes(
    put, tagged, songs, engine, catalogue, downloads
):
    options = {"replace": True, "relisten": False}
    worker = Adder({"catalogue": str(catalogue)}, None, options, "s3://songs/spared/checkpoint")

    def add():
        downloads.clear()
        [source] = read_sources([url])
        assert isinstance(source, Source)
        return worker([source])[0].status, "spared/new.flac" in downloads

    url = put("spared/new.flac", tagged(songs["night-train"]))
    assert [add(), add()] == [("added", True), ("unchanged", False)]
    put("spared/new.flac", tagged(songs["paper-boats"]))
    assert add() == ("updated", True)
    engine.remove("new")
    assert add() == ("added", True)
