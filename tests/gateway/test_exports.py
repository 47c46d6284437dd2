"""A catalogue leaves one gateway and enters another, whole."""

import asyncio
import base64
import hashlib
import json
import logging
import random
import sqlite3
from contextlib import closing
from itertools import groupby

import grpc
import pytest
from safetensors.numpy import load_file, save

from singable import Source
from singable.gateway.logs import Notices
from singable_client import AsyncClient, Extra, Failure, RequestError, Song
from singable_client.v1 import singable_pb2 as pb
from tests.review.conftest import Api, key_of, keys  # noqa: F401

ODD_SONGS = {
    "Hello": {"title": "", "artist": " padded "},
    "Hello ": {"fields": {"id": "b", "lyrics": "other words", " x ": [1.0, None]}},
    "two\nlines": {"title": "Cafe\u0301\0", "origin": "file:///music/two%0Alines.txt"},
}
TAKE = {"audio_sha256": "0" * 64, "model": "whisper"}
TRANSCRIPT = TAKE | {"language": "en", "given_language": None, "lines": []}
HEARD = Extra("heard", TAKE | {"given_language": "", "transcript": TRANSCRIPT})


def move(source, target):
    for is_extra, items in groupby(source.export(), lambda item: isinstance(item, Extra)):
        run = list(items)
        results = target.restore(run).failures if is_extra else target.upsert_many(run)
        assert not [result for result in results if isinstance(result, Failure)]


@pytest.fixture
def decided(served, engine, recording, songs):
    """The gateway, with odd songs, a heard one, and a decision on an upload whose audio is kept."""
    text = songs["spare-key"]
    engine.add(*(Source(name, text, verbatim=True, **more) for name, more in ODD_SONGS.items()))
    engine.add(Source("heard", audio=recording))
    served.client().restore([HEARD])
    api = Api(served)
    route = "POST identify?name=take.wav&enqueue=true&keep_audio=true"
    item = api(route, recording.read_bytes()).json["item"]
    accept = {"decision": "accept", "song_id": "night-train", "note": "the same words"}
    assert api(f"POST items/{item}/decisions", accept, {"X-Reviewer": "Ana"}).status == 200
    return served


def test_all_that_a_catalogue_holds_reaches_another_gateway(decided, serve, tmp_path):
    target = serve(tmp_path / "new")
    whole = list(decided.gateway.engine.export())
    assert {"heard", "review"} <= {item.kind for item in whole if hasattr(item, "kind")}
    assert set(ODD_SONGS) < {item.id for item in whole if hasattr(item, "id")}
    for _ in range(2):
        move(decided.client(), target.client())
        assert list(target.gateway.engine.export()) == whole


@pytest.mark.slow
def test_an_extra_larger_than_any_message_goes_both_ways(decided):
    client = decided.client()
    [item] = (one for one in client.export() if getattr(one, "kind", None) == "review")
    mp3 = base64.b64encode(random.Random(0).randbytes(14_400_000)).decode()  # An hour's.
    large = Extra("review", {**item.row, "query": "long", "mp3": mp3, "decisions": []})

    async def there_and_back():
        async with AsyncClient(decided.address) as other:
            assert (await other.restore([item, large, item])).failures == ()
            return [one async for one in other.export()]

    exported = asyncio.run(there_and_back())
    assert [one.row["mp3"] == mp3 for one in exported[-2:]].count(True) == 1
    assert exported == list(client.export())
    assert max(reply.ByteSize() for reply in decided.stub.Export(pb.ExportRequest())) < 2**21


@pytest.mark.slow
def test_an_exports_statistics_are_taken_up_only_by_an_empty_catalogue(
    serve, client, runtime, tmp_path
):
    tensors = load_file(runtime.profile.parts / "statistics.safetensors")
    content = save(tensors | {"bank": tensors["bank"][1:]})
    row = {"name": hashlib.sha256(content).hexdigest()[:16], "in_use": True}
    statistics = Extra("statistics", row | {"content": base64.b64encode(content).decode()})
    empty = serve(tmp_path / "new").client()
    assert not empty.restore([statistics]).failures
    assert list(empty.export()) == [statistics]
    logging.getLogger("singable").addHandler(notices := Notices())
    try:
        assert "keeps its statistics" in client.restore([statistics, HEARD]).trace.notices[0]
    finally:
        logging.getLogger("singable").removeHandler(notices)


def test_a_bad_extra_fails_alone_and_a_broken_stream_stores_nothing(served, client):
    good = pb.Extra(kind="heard", json=json.dumps(HEARD.row).encode())
    unfinished = pb.Extra(kind="heard", json=b"{", continued=True)
    with pytest.raises(grpc.RpcError, match="in the middle of an extra"):
        served.stub.RestoreExtras(iter([pb.RestoreExtrasRequest(extras=[good, unfinished])]))
    assert all(isinstance(item, Song) for item in client.export())

    bad = [pb.Extra(kind="review", json=b"{}"), pb.Extra(kind="new", json=b"{}"), pb.Extra()]
    reply = served.stub.RestoreExtras(iter([pb.RestoreExtrasRequest(extras=[*bad, good])]))
    assert [failure.id for failure in reply.failures] == ["review", "new", ""]
    assert list(client.export())[-1] == HEARD


def test_the_extras_of_one_call_are_bounded(serve):
    piece = pb.Extra(kind="review", json=bytes(2**20), continued=True)
    with pytest.raises(grpc.RpcError, match="extras of one call are over"):
        serve(max_audio_minutes=1).stub.RestoreExtras(
            pb.RestoreExtrasRequest(extras=[piece]) for _ in range(20)
        )


def test_only_a_key_that_may_see_the_queue_exports_it(serve, keys, songs):  # noqa: F811
    served = serve(api_keys_file=keys)
    reader = served.client(api_key=key_of("reader"))
    with pytest.raises(RequestError, match="`review` scope"):
        next(reader.export())
    assert [song.lyrics for song in reader.export({"id": "spare-key"})] == [songs["spare-key"]]
    assert len(list(served.client(api_key=key_of("admin")).export())) == len(songs)


def test_withheld_lyrics_are_not_exported(serve):
    client = serve(withhold_lyrics=True).client()
    for where in (None, {"id": "spare-key"}):
        with pytest.raises(RequestError, match="withholds lyrics"):
            next(client.export(where))


@pytest.mark.parametrize("harm", ["huge", "not Unicode"])
def test_a_field_that_is_already_stored_harms_no_other_song(serve, catalogue, songs, harm):
    own = {"notes": "x" * 7_000_000 if harm == "huge" else "\ud800", "isrc": "1"}
    with closing(sqlite3.connect(catalogue / "catalogue.sqlite")) as database, database:
        database.execute("UPDATE songs SET fields = ? WHERE id = 'spare-key'", [json.dumps(own)])
    served = serve()  # Its stub takes messages of 4 MiB, as gRPC does by default.
    page = served.stub.ListSongs(pb.ListSongsRequest())
    assert [stored.song.id for stored in page.songs] == sorted(songs)
    assert ("fields of spare-key are too large" in str(page.trace)) == (harm == "huge")
    found = served.stub.Identify(pb.IdentifyRequest(lyrics=songs["spare-key"])).identification
    assert found.matches[0].fields[-1] == pb.Field(name="isrc", text="1")
    assert next(served.client().export({"id": "spare-key"})).fields == own
