import asyncio
import inspect
from concurrent.futures import ThreadPoolExecutor

import pytest
from servers import until

from singable.errors import ModelUnavailableError
from singable_client import AsyncClient, Client, RequestError, Song


def test_both_clients_have_the_same_methods():
    def methods(kind):
        own = (name for name in dir(kind) if not name.startswith("_"))
        return {name: inspect.signature(getattr(kind, name)).parameters for name in own}

    assert methods(AsyncClient) == methods(Client)


def test_the_async_client_answers_as_the_blocking_one(served, client, recording, songs):
    text = songs["spare-key"]
    pair = Song("a", text), Song("b", audio=recording)

    async def use():
        async with AsyncClient(served.address) as gateway:
            assert await gateway.ready()
            assert (await gateway.upsert(Song("copy", text))).status == "added"
            await gateway.upsert(Song("heard", audio=recording))  # Or a takedown forgets its words.
            assert await gateway.get("copy") == client.get("copy")
            assert [song async for song in gateway.songs()] == list(client.songs())
            assert await gateway.delete("copy") == (await gateway.info()).revision
            with pytest.raises(RequestError, match="no song has the id"):
                await gateway.get("copy")
            return await asyncio.gather(
                gateway.identify(text),
                gateway.transcribe(recording),
                gateway.compare(*pair),
                gateway.segment_lines(text),
                gateway.embed_lines(["café"]),
            )

    assert asyncio.run(use()) == [
        client.identify(text),
        client.transcribe(recording),
        client.compare(*pair),
        client.segment_lines(text),
        client.embed_lines(["café"]),
    ]


def test_cancelling_a_task_stops_the_gateways_work(served):
    served.hold("identify")

    async def use():
        async with AsyncClient(served.address) as gateway:
            task = asyncio.create_task(gateway.identify("some words"))
            await asyncio.to_thread(until, lambda: served.gateway.text.running)
            task.cancel()
            await asyncio.to_thread(until, lambda: not served.gateway.text.admitted)

    asyncio.run(use())
    assert served.metric("singable_requests_total", code="cancelled") == 1


def test_a_refusal_in_the_middle_of_an_upload_keeps_its_code(serve, wav):
    served = serve(max_audio_bytes=1000)

    async def use():
        async with AsyncClient(served.address) as gateway:
            uploads = (gateway.transcribe(wav) for _ in range(8))
            return await asyncio.gather(*uploads, return_exceptions=True)

    assert {error.code for error in asyncio.run(use())} == {"limit_exceeded"}


def test_a_recording_is_sent_again_after_an_outage(served, recording):
    engine, tries = served.gateway.engine, []
    store = engine.store

    def store_at_the_third_try(songs, **options):
        tries.append(songs)
        if len(tries) < 3:
            raise ModelUnavailableError("away")
        return store(songs, **options)

    engine.store = store_at_the_third_try
    assert served.client(retries=2).upsert(Song("heard", audio=recording)).status == "added"


def test_a_bad_request_is_not_tried_again(served):
    with pytest.raises(RequestError):
        served.client(retries=5).identify("words", language="nonsense")
    assert served.metric("singable_requests_total") == 1


def test_a_client_outlives_a_gateways_restart(serve):
    first = serve()
    client = first.client(retries=30)
    assert client.info().songs == 6
    first.stop()
    first.ended.result(30)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(client.info)
        serve(port=first.gateway.settings.port)
        assert waiting.result().songs == 6


def test_a_connection_past_its_age_finishes_its_work_and_is_replaced(serve):
    served = serve(max_connection_age_seconds=0.5)
    client, peers, admit = served.client(retries=3), set(), served.gateway.admit
    served.gateway.admit = lambda request, *rest: (
        peers.add(request.facts["peer"]) or admit(request, *rest)
    )
    release = served.hold("identify")
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(served.client().identify, song_id="night-train")
        until(lambda: served.gateway.text.running or slow.done())
        until(lambda: client.info() and len(peers) > 3)
        release.set()
        assert slow.result().matches
