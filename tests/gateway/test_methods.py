import json
import os
import shutil
from dataclasses import asdict, fields, replace

import grpc
import numpy as np
import pytest

from singable import Block, Decision, Identification, Planned, Removal, Source
from singable.lyrics import Line
from singable.matching import results
from singable.review.records import Item, Return
from singable_client import Failure, RequestError, Song
from singable_client.v1 import singable_pb2 as pb

HEARD = {"audio_sha256": "0" * 64, "model": "whisper", "language": "en", "given_language": None}


def plain(result):
    """A result as JSON, without its time, and what only one side has: the trace and `left_out`."""
    own = "answered_at", "trace", "left_out"
    shared = {k: v for k, v in asdict(result).items() if k not in own}
    return json.loads(json.dumps(shared))


def refusal(call, *arguments, **options):
    with pytest.raises(RequestError) as caught:
        call(*arguments, **options)
    return caught.value.status and caught.value.status.name, caught.value.code


def test_the_messages_hold_all_that_the_engine_answers():
    for kind in (
        Line,
        results.Span,
        results.Passage,
        results.MatchedLines,
        results.Match,
        Identification,
        Decision,
        Item,
        Return,
        Planned,
        Removal,
        Block,
        results.Comparison,
    ):
        message = getattr(pb, kind.__name__).DESCRIPTOR
        assert {field.name for field in fields(kind)} == set(message.fields_by_name) - {"report"}
    assert {f"VERDICT_{one.name}" for one in results.Verdict} < set(pb.Verdict.keys())
    assert {f"RELATION_{one.name}" for one in results.Relation} < set(pb.Relation.keys())


@pytest.mark.parametrize(
    "options", [{}, {"top": 2, "score": "paper"}, {"where": {"language": "en"}, "exact": True}]
)
def test_identify_answers_as_the_engine_does(client, engine, examples, options):
    text = (examples / "night-train.de.lrc").read_text("utf-8")
    found = client.identify(text, name="upload", **options)
    assert plain(found) == plain(engine.identify(Source("upload", text), **options))
    assert found.matches[0].id == "night-train"
    assert {"queue", "encode"} <= found.trace.stages.keys()


def test_lines_are_embedded_and_segmented_as_the_engine_does(client, engine, songs):
    lines = ["café", "夜", "The night train leaves the town behind"]
    (lyrics, vectors), got = engine.embed(lines), client.embed_lines(lines)
    assert plain(got.lyrics) == plain(lyrics)
    np.testing.assert_allclose(got.vectors, vectors, atol=1e-6)
    paragraph = " ".join(songs["night-train"].split())
    assert plain(client.segment_lines(paragraph)) == plain(engine.segment(paragraph))


def test_a_recording_over_4_mib_arrives_whole_in_every_method(client, recording, songs, spool):
    found = client.identify(audio=recording)
    assert (found.verdict, found.matches[0].id) == ("match", "night-train")
    assert "upload" in found.trace.stages
    assert client.transcribe(recording.read_bytes()).lines[1].start == 1.5
    heard, typed = Song("heard", audio=recording), Song("typed", songs["night-train"])
    assert {client.compare(*pair).verdict for pair in [(heard, heard), (typed, heard)]} == {"match"}
    assert client.upsert(heard).status == "added"
    assert client.get("heard").heard
    assert not list(spool.iterdir())


def test_an_acknowledged_write_is_seen_by_the_next_query(client, examples, songs):
    text = (examples / "unrelated.txt").read_text("utf-8")
    assert client.identify(text).verdict == "no_match"
    added = client.upsert(Song("new", text))
    found = client.identify(text, revision=added.revision)
    assert (found.verdict, found.matches[0].id) == ("match", "new")
    client.upsert(Song("new", songs["spare-key"]), replace=True)
    assert client.identify(text).verdict == "no_match"
    revision = client.delete("new", "spare-key")
    assert client.identify(songs["spare-key"]).verdict == "no_match"
    assert refusal(client.identify, text, revision=revision + 1) == (
        "FAILED_PRECONDITION",
        "revision_not_reached",
    )


def test_a_bad_song_in_a_stream_fails_alone(serve, recording, songs, spool):
    client, text = serve(max_audio_bytes=6_000_000).client(), songs["spare-key"]
    sent = {
        "added": Song("first", text),
        "no_lyrics": Song("placeholder", "[Instrumental]"),
        "invalid": Song("bad-language", text, language="nonsense"),
        "limit_exceeded": Song("long-recording", audio=bytes(6_000_001)),
        "unreadable": Song("junk", audio=b"\0\1junk" * 99),
        "not_found": Song("gone", audio="gone.mp3"),
        "updated": Song("first", title="First"),
    }
    got = list(
        client.upsert_many(
            [*sent.values(), Song("huge", "la " * 4_000_000), Song("last", audio=recording)]
        )
    )
    outcomes = [one.code if isinstance(one, Failure) else one.status for one in got]
    assert outcomes == [*sent, "limit_exceeded", "added"]
    assert not list(spool.iterdir())


def test_one_stream_carries_on_after_a_refused_recording(serve, songs):
    messages = [
        pb.UpsertSongsRequest(songs=[pb.Song(id="big", recording=pb.Recording(size=200))]),
        pb.UpsertSongsRequest(chunk=bytes(200)),
        pb.UpsertSongsRequest(songs=[pb.Song(id="next", lyrics=songs["spare-key"])]),
    ]
    big, following = serve(max_audio_bytes=100).stub.UpsertSongs(iter(messages))
    assert "SINGABLE_MAX_AUDIO_BYTES" in big.failure.message
    assert following.upserted.status == pb.UPSERT_STATUS_ADDED


def test_fields_come_back_exactly(served, client, songs):
    own = {"upc": 12345678901234567890, "share": 1.0, "isrc": "007", "tags": [{"夜": None}]}
    client.upsert(Song("spare-key", fields=own))
    assert json.dumps(client.get("spare-key").song.fields) == json.dumps(own)
    assert client.identify(songs["spare-key"], where={"isrc": "007"}).matches[0].fields == own


def test_a_song_that_could_not_be_kept_or_exported_is_refused(served):
    for song in [
        pb.Song(lyrics="no id at all"),
        pb.Song(id="two\nlines", lyrics="some words"),
        pb.Song(id="spare-key", title="la " * 2000),
        pb.Song(id="spare-key", fields=[pb.Field(name="x", text="1")] * 2),
        pb.Song(id="spare-key", fields=[pb.Field(name="Audio", text="take.wav")]),
        pb.Song(id="spare-key", fields=[pb.Field(name="x", json="NaN")]),
        pb.Song(id="spare-key", fields=[pb.Field(name="x", json='"\\ud800"')]),
        pb.Song(id="spare-key", fields=[pb.Field(name="x", json="[" * 100_000)]),
        pb.Song(id="spare-key", transcripts=['{"lines": []}']),
        pb.Song(id="spare-key", transcripts=["7"]),
        pb.Song(id="spare-key", recording=pb.Recording(name="take.wav")),
    ]:
        with pytest.raises(grpc.RpcError) as caught:
            served.stub.UpsertSong(pb.UpsertSongRequest(song=song))
        assert caught.value.code() is grpc.StatusCode.INVALID_ARGUMENT


def test_a_song_is_stored_as_the_engine_would_store_it(client, engine, songs):
    given = {"title": " Cafe\u0301\0", "language": "Korean", "fields": {" isrc ": "1"}}
    assert client.upsert(Song("remote\xa0", songs["spare-key"], **given)).id == "remote"
    engine.add(Source("local", songs["spare-key"], **given))
    assert replace(engine.song("remote"), id="local") == engine.song("local")
    assert engine.song("remote").title == "Café"


def test_fallback_lyrics_count_only_for_a_song_without_others(client, songs):
    tagged = songs["night-train"]
    client.upsert(Song("new", fallback_lyrics=tagged))
    client.upsert(Song("spare-key", fallback_lyrics=tagged))
    assert client.get("new").song.lyrics == tagged
    assert client.get("spare-key").song.lyrics == songs["spare-key"]


def test_pages_cover_every_song_once(served, songs):
    ids, request = [], pb.ListSongsRequest(page_size=2)
    for _ in range(3):
        page = served.stub.ListSongs(request)
        ids += [stored.song.id for stored in page.songs]
        request.page_token = page.next_page_token
    assert (ids, page.next_page_token) == (sorted(songs), "")
    assert not page.songs[0].song.HasField("lyrics")


def test_errors_have_a_status_and_a_code(client):
    assert refusal(client.get, "nothing") == ("NOT_FOUND", "song_not_found")
    assert refusal(client.delete, "spare-key", "nothing") == ("NOT_FOUND", "song_not_found")
    assert client.get("spare-key").song.title == "Spare Key"
    assert refusal(client.get, "夜" * 50_000) == ("NOT_FOUND", "song_not_found")
    assert refusal(client.identify, "words", top=-1) == ("INVALID_ARGUMENT", "invalid")
    assert refusal(client.transcribe, b"") == ("INVALID_ARGUMENT", "empty")


def test_the_limits_hold_on_every_way_in(serve):
    served = serve(max_lyrics_lines=3, max_lyrics_bytes=200, max_audio_bytes=1000)
    client, refused = served.client(), ("INVALID_ARGUMENT", "limit_exceeded")
    for lines in (["one line", "two lines", "three lines", "four lines"], ["word " * 50]):
        text, heard = "\n".join(lines), HEARD | {"lines": [{"text": line} for line in lines]}
        assert refusal(client.identify, text) == refused
        assert refusal(client.identify, transcript=heard) == refused
        assert refusal(client.compare, Song("a", "words"), Song("b", text)) == refused
        assert refusal(client.segment_lines, text) == refused
        assert refusal(client.embed_lines, lines) == refused
        assert refusal(client.upsert, Song("a", text))[1] == "limit_exceeded"
    assert refusal(client.transcribe, bytes(1001)) == refused
    with pytest.raises(grpc.RpcError, match="SINGABLE_MAX_AUDIO_BYTES"):  # Of unannounced size.
        served.stub.Transcribe(iter([pb.TranscribeRequest(chunk=bytes(600))] * 2))
    assert client.info().limits.max_audio_bytes == 1000


def test_a_recording_of_another_size_than_announced_is_refused(served, spool):
    for size, complaint in [(9, "cut short"), (6, "more than"), (4, "more bytes")]:
        first = pb.TranscribeRequest(chunk=b"1234", recording=pb.Recording(size=size))
        with pytest.raises(grpc.RpcError, match=complaint):
            served.stub.Transcribe(iter([first, pb.TranscribeRequest(chunk=b"5678")]))
        assert not list(spool.iterdir())


def test_a_path_in_a_request_is_only_text(served, client, examples, tmp_path):
    # Under a name with none of the song's words, since the name itself is what is searched.
    path = shutil.copy(examples / "paper-boats.es.txt", tmp_path / "upload.txt")
    assert client.identify(str(path)).verdict != "match"
    named = pb.Recording(name=str(examples / "night-train.ogg"))
    with pytest.raises(grpc.RpcError, match="ogg is empty"):
        served.stub.Transcribe(iter([pb.TranscribeRequest(recording=named)]))
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.txt")  # Opening it would hang.
        song = Song(
            "pipe", "Words that came in the request", origin=(tmp_path / "pipe.txt").as_uri()
        )
        assert [served.client(timeout=30).upsert(song).status for _ in range(2)] == [
            "added",
            "unchanged",
        ]


def test_no_reply_holds_withheld_lyrics(serve, recording, examples, songs):
    served = serve(withhold_lyrics=True)
    served.client().upsert(Song("heard", audio=recording))
    translation = (examples / "night-train.de.lrc").read_text("utf-8")
    replies = [
        served.stub.Identify(pb.IdentifyRequest(lyrics=translation)),
        served.stub.Identify(pb.IdentifyRequest(song_id="heard")),
        served.stub.GetSong(pb.GetSongRequest(id="heard")),
        served.stub.GetSong(pb.GetSongRequest(id="night-train")),
        served.stub.ListSongs(pb.ListSongsRequest(with_words=True)),
    ]
    assert replies[0].identification.matches[0].lines[0].query.text
    assert replies[1].identification.matches[0].lines
    sent = b"".join(reply.SerializeToString() for reply in replies)
    assert not [
        line for line in songs["night-train"].splitlines() if line and line.encode() in sent
    ]
