"""Callers who send nonsense, send slowly or leave must cost the others nothing."""

import itertools
import json
import queue
import select
import socket
import time
from contextlib import ExitStack, suppress

import grpc
import pytest
from servers import until

from singable_client.v1 import singable_pb2 as pb
from tests.review.conftest import Api

SERVICE = pb.DESCRIPTOR.services_by_name["SingableService"]
JSON, TEXT = "application/json", "text/plain"


@pytest.fixture
def begin():
    """Sends the head of an HTTP request and a part of its body, and gives the open socket."""
    with ExitStack() as sockets:

        def begin(served, route, kind, size, part):
            address = "127.0.0.1", served.gateway.settings.http_port
            connection = sockets.enter_context(socket.create_connection(address, timeout=60))
            head = f"POST /api/v1/{route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {kind}\r\n"
            with suppress(ConnectionError):  # A refusal need not wait for the rest.
                connection.sendall(f"{head}Content-Length: {size}\r\n\r\n".encode())
                connection.sendall(part)
            return connection

        yield begin


@pytest.fixture
def begin_grpc():
    """Opens a call and sends nothing. Gives its future, and a queue for its messages."""
    with ExitStack() as streams:

        def begin_grpc(served, method):
            messages = queue.Queue()
            streams.callback(messages.put, None)
            call = served.channel().stream_unary(f"/{SERVICE.full_name}/{method}")
            return call.future(iter(messages.get, None), timeout=60), messages

        yield begin_grpc


def has_answer(connection):
    return bool(select.select([connection], [], [], 0)[0])


def status_of(connection):
    return int(connection.recv(12).split()[1])


def test_an_undecodable_message_is_an_invalid_argument_in_every_method(served):
    paths = [f"/{SERVICE.full_name}/{method.name}" for method in SERVICE.methods]
    paths += ["/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Watch"]
    paths += ["/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"]
    channel, codes = served.channel(), {}
    for path in paths:
        with pytest.raises(grpc.RpcError) as caught:
            list(channel.stream_stream(path)(iter([b"\xff\xff\xff"]), timeout=60))
        codes[path] = caught.value.code()
    assert codes == dict.fromkeys(paths, grpc.StatusCode.INVALID_ARGUMENT)


@pytest.mark.slow
def test_unfinished_uploads_take_little_memory(serve, begin):
    served = serve(text_workers=2, text_queue=18)
    part = b'{"lyrics": "'.ljust(8_900_000, b"a")
    before = served.metric("process_resident_memory_bytes")
    uploads = [begin(served, "identify", JSON, 9_000_000, part) for _ in range(160)]
    assert served.metric("process_resident_memory_bytes") - before < 100e6
    until(lambda: sum(map(has_answer, uploads)) == 140)
    assert {status_of(upload) for upload in filter(has_answer, uploads)} == {429}


def test_a_request_takes_its_place_before_its_body_is_read(serve, begin, begin_grpc):
    served = serve()
    for route in ("identify", "evidence", "explain", "items/next"):
        begin(served, route, JSON, 100_000, b"{")
    begin(served, "identify", TEXT, 100_000, b"la la la\n" * 1000)
    calls = [begin_grpc(served, method.name) for method in SERVICE.methods]
    until(lambda: served.metric("singable_lane_admitted") == 5 + len(calls), 10)


def test_a_full_lane_gives_a_slow_senders_place_away(serve, begin, begin_grpc, songs):
    served = serve(text_workers=1, text_queue=1)
    upload, (call, _) = begin(served, "identify", JSON, 99, b"{"), begin_grpc(served, "Identify")
    until(lambda: served.metric("singable_lane_admitted", lane="text") == 2, 10)
    assert served.client(retries=20).identify(songs["spare-key"]).verdict == "match"
    until(lambda: has_answer(upload) or call.done())
    assert has_answer(upload) != call.done()  # Only one had to go.
    if call.done():
        assert call.code() is grpc.StatusCode.RESOURCE_EXHAUSTED
    else:
        assert status_of(upload) == 429


def test_a_sender_who_only_trickles_is_ended(serve, begin, begin_grpc):
    served = serve(upload_idle_seconds=0.5)
    uploads = [
        begin(served, "identify", JSON, 100_000, b"{"),
        begin(served, "identify?name=a.mp3", "audio/mpeg", 100_000, b"ID3\3" * 2000),
    ]
    (call, messages), (silent, _) = (begin_grpc(served, name) for name in ("Transcribe", "Info"))

    def have_ended():
        time.sleep(0.05)
        messages.put(pb.TranscribeRequest(chunk=b" ").SerializeToString())
        for upload in itertools.filterfalse(has_answer, uploads):
            upload.sendall(b" ")
        return call.done() and silent.done() and all(map(has_answer, uploads))

    until(have_ended, 10)
    assert list(map(status_of, uploads)) == [408, 408]
    assert "SINGABLE_UPLOAD_IDLE_SECONDS" in call.details() == silent.details()


def test_an_idle_stream_of_songs_may_go_on_later(serve, songs):
    served, messages = serve(upload_idle_seconds=0.1), queue.Queue()
    replies = served.stub.UpsertSongs(iter(messages.get, None), timeout=60)
    time.sleep(0.5)
    messages.put(pb.UpsertSongsRequest(songs=[pb.Song(id="late", lyrics=songs["spare-key"])]))
    messages.put(None)
    assert [reply.upserted.id for reply in replies] == ["late"]


@pytest.mark.slow
@pytest.mark.parametrize("door", ["grpc", "http"])
def test_abandoned_queries_free_their_lane_without_finishing(serve, songs, door):
    served = serve(text_workers=2)
    words = " ".join(songs.values()).split()
    lines = (" ".join(words[n * k % len(words)] for k in range(1, 19)) for n in range(1, 10**6))
    texts = ["\n".join(f"{line} {n}" for n, line in zip(range(400), lines, strict=False))] * 2
    if door == "grpc":
        calls = [served.stub.Identify.future(pb.IdentifyRequest(lyrics=text)) for text in texts]
    else:
        headers = {"Content-Type": JSON}
        bodies = (json.dumps({"lyrics": text}) for text in texts)
        calls = [Api(served).begin("POST identify", body, headers) for body in bodies]
    until(lambda: served.gateway.text.running == 2)
    begun = time.process_time()
    until(lambda: time.process_time() - begun > 1.5)  # Both are well into their encoding.
    assert served.gateway.text.running == 2
    left = time.process_time()
    for call in calls:
        call.cancel() if door == "grpc" else call.close()
    until(lambda: not served.gateway.text.admitted)
    assert time.process_time() - left < 5  # Processor time. To finish would take over 10 s.
    assert served.metric("singable_requests_total", code="cancelled") == 2
