import json
import logging
import os
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from servers import until

from singable.errors import CatalogueError, ModelUnavailableError
from singable.gateway.logs import JsonFormatter
from singable_client import RequestError, Song
from singable_client.v1 import singable_pb2 as pb

QUERY = pb.IdentifyRequest(song_id="night-train")
SERVING, NOT_SERVING = (
    health_pb2.HealthCheckResponse.SERVING,
    health_pb2.HealthCheckResponse.NOT_SERVING,
)


def watch(served):
    stream = health_pb2_grpc.HealthStub(served.channel()).Watch(
        health_pb2.HealthCheckRequest(), timeout=60, wait_for_ready=True
    )
    return (reply.status for reply in stream)


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


def test_concurrent_requests_equal_their_solo_results_and_a_malformed_one_fails_alone(
    served, songs
):
    lines = songs["spare-key"].splitlines()
    requests = [pb.IdentifyRequest(lyrics="\n".join(lines[:count])) for count in (3, 7)]
    solo = [served.stub.Identify(request).identification for request in requests]
    bad = pb.IdentifyRequest(lyrics=lines[0], language="nonsense")
    calls = [served.stub.Identify.future(request) for request in [*requests, bad] * 3]
    together = [call.result().identification for call in calls if not call.exception()]
    for answer in solo + together:
        answer.ClearField("answered_at")
    assert together == solo * 3
    assert [call.code() for call in calls[2::3]] == [grpc.StatusCode.INVALID_ARGUMENT] * 3


def test_a_full_lane_sheds_load_and_a_client_outwaits_it(serve):
    served = serve(text_workers=1, text_queue=1)
    release = served.hold("identify")
    admitted = [served.stub.Identify.future(QUERY) for _ in range(2)]
    until(lambda: served.metric("singable_lane_admitted", lane="text") == 2)
    assert served.stub.Identify.future(QUERY).code() is grpc.StatusCode.RESOURCE_EXHAUSTED
    with ThreadPoolExecutor() as threads:
        patient = threads.submit(served.client(retries=20).identify, song_id="night-train")
        until(lambda: served.metric("singable_requests_total", code="overloaded") >= 2)
        release.set()
        assert patient.result().query == "night-train"
    assert [call.code() for call in admitted] == [grpc.StatusCode.OK] * 2


def test_a_request_that_would_wait_past_its_deadline_is_refused_at_once(serve):
    served = serve(text_workers=1)
    served.gateway.text._usual_seconds = 20
    served.hold("identify")
    waiting = [served.stub.Identify.future(QUERY) for _ in range(2)]
    until(lambda: served.gateway.text.admitted == len(waiting))
    assert (
        served.stub.Identify.future(QUERY, timeout=30).code() is grpc.StatusCode.RESOURCE_EXHAUSTED
    )


def test_audio_starves_neither_queries_nor_writes(serve, recording, songs):
    served = serve(audio_workers=1, audio_queue=0)
    client, release = served.client(), served.hold("lyrics")
    with ThreadPoolExecutor() as threads:
        listening = threads.submit(client.transcribe, recording)
        until(lambda: served.gateway.audio.running)
        with pytest.raises(RequestError, match="audio queue is full"):
            client.upsert(Song("heard", audio=recording))
        assert client.identify(songs["spare-key"]).verdict == "match"
        assert client.upsert(Song("spare-key", artist="Someone")).status == "updated"
        release.set()
        assert listening.result().lines


@pytest.mark.parametrize("code", ["cancelled", "deadline_exceeded"])
def test_hanging_up_stops_the_work_and_removes_the_upload(served, spool, code):
    served.hold("lyrics")  # For good: only a checkpoint ends it.
    served.stub.Info(pb.InfoRequest())  # Connects, so that the deadline is spent in the gateway.
    messages = iter([pb.TranscribeRequest(chunk=b"sound")])
    call = served.stub.Transcribe.future(messages, timeout=60 if code == "cancelled" else 3)
    if code == "cancelled":
        until(lambda: served.gateway.audio.running)
        [upload] = spool.iterdir()
        assert os.name == "nt" or upload.stat().st_mode & 0o077 == 0
        call.cancel()
    until(lambda: served.metric("singable_requests_total", method="Transcribe"))
    assert call.code().name.lower() == code
    assert (served.gateway.audio.admitted, list(spool.iterdir())) == (0, [])


def test_a_stalled_upload_loses_its_place(serve, spool):
    served, messages = serve(upload_idle_seconds=0.1), queue.Queue()
    messages.put(pb.TranscribeRequest(chunk=b"the first bytes"))
    with pytest.raises(grpc.RpcError, match="SINGABLE_UPLOAD_IDLE_SECONDS"):
        served.stub.Transcribe(iter(messages.get, None))
    messages.put(None)
    assert (served.gateway.audio.admitted, list(spool.iterdir())) == (0, [])


def test_what_a_killed_gateway_left_is_removed(serve, spool):
    for name in ("singable-upload-old", "singable-upload-new", "other"):
        (spool / name).mkdir()
    for name in ("singable-upload-old", "other"):
        os.utime(spool / name, (0, 0))
    serve()
    assert {path.name for path in spool.iterdir()} == {"singable-upload-new", "other"}


def test_health_follows_the_engine_from_start_to_outage_to_recovery(serve, monkeypatch):
    monkeypatch.setattr("singable.gateway.readiness.CHECK_EVERY_SECONDS", 0.01)
    loaded = threading.Event()

    def load_slowly(engine):
        warm_up = engine.warm_up
        engine.warm_up = lambda: loaded.wait(60) and warm_up()

    served = serve(prepare=load_slowly)
    statuses = watch(served)
    assert next(statuses) == NOT_SERVING
    assert (served.http("/healthz")[0], served.http("/readyz")[0]) == (200, 503)
    assert served.stub.Identify.future(QUERY).code() is grpc.StatusCode.UNAVAILABLE
    loaded.set()
    assert (next(statuses), served.http("/readyz")[0]) == (SERVING, 200)
    with monkeypatch.context() as outage:
        for method in ("check_ready", "identify"):
            outage.setattr(served.gateway.engine, method, failing(ModelUnavailableError("away")))
        assert (next(statuses), served.metric("singable_ready")) == (NOT_SERVING, 0)
        assert served.stub.Identify.future(QUERY).code() is grpc.StatusCode.UNAVAILABLE
    assert next(statuses) == SERVING
    assert served.stub.Identify(QUERY).identification.matches


def test_a_catalogue_that_cannot_be_opened_ends_the_gateway(serve, examples):
    with pytest.raises(CatalogueError):
        serve(catalogue=examples)


def test_draining_finishes_what_was_begun_and_takes_nothing_new(serve):
    served = serve(drain_seconds=60)
    release, statuses = served.hold("identify"), watch(served)
    begun = served.stub.Identify.future(QUERY)
    until(lambda: served.gateway.text.running)
    assert next(statuses) == SERVING
    served.stop()
    assert (list(statuses), served.http("/readyz")[0]) == ([NOT_SERVING], 503)
    until(lambda: served.stub.Info.future(pb.InfoRequest()).code() is not grpc.StatusCode.OK)
    release.set()
    assert begun.result().identification.matches
    served.ended.result(30)


def test_work_that_outlasts_the_drain_is_stopped_and_may_be_retried(serve):
    served = serve(drain_seconds=0.05)
    served.hold("identify")
    begun = served.stub.Identify.future(QUERY)
    until(lambda: served.gateway.text.running)
    served.stop()
    served.ended.result(30)
    assert begun.code() is grpc.StatusCode.UNAVAILABLE


def test_a_verdict_is_logged_and_counted_without_lyrics(served, songs, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "singable")
    monkeypatch.setattr(caplog.handler, "formatter", JsonFormatter())
    text = songs["spare-key"]
    request = pb.IdentifyRequest(lyrics=text, name="upload-7")
    reply = served.stub.Identify(request, metadata=[("x-request-id", "job-1")])
    served.gateway.engine.identify = failing(KeyError(text))
    bug = served.stub.Identify.future(request).exception()

    lines = [json.loads(line) for line in caplog.text.splitlines()]
    verdict, finished = (line for line in lines if line.get("request_id") == "job-1")
    assert (verdict["query"], verdict["verdict"], verdict["matches"][0]["id"]) == (
        "upload-7",
        "match",
        "spare-key",
    )
    assert verdict["fingerprint"] == reply.identification.fingerprint
    assert (finished["method"], finished["code"], reply.trace.request_id) == (
        "Identify",
        "ok",
        "job-1",
    )
    assert bug.code() is grpc.StatusCode.INTERNAL
    assert [line["exception"] for line in lines if "traceback" in line] == ["KeyError"]
    assert served.metric("singable_verdicts_total", verdict="match") == 1
    assert served.metric("singable_stage_seconds_count", stage="encode") == 1
    assert text.splitlines()[0] not in caplog.text + served.http("/metrics")[1] + bug.details()
