"""The asyncio client.

It awaits the futures of an ordinary channel. grpc.aio can lose the status of a call that the
server ends during an upload, and that is how a gateway refuses one.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self, Unpack

import grpc

from singable_client import replies, requests, types
from singable_client.batches import Batch, batches, only_result
from singable_client.connection import (
    HEALTH_POLL_SECONDS,
    HEALTH_TIMEOUT_SECONDS,
    SERVING,
    Connection,
)
from singable_client.errors import RequestError
from singable_client.requests import Request, Result
from singable_client.types import Audio, Extra, SearchOptions, Song, UpsertOptions, Use
from singable_client.v1 import singable_pb2 as pb


class AsyncClient(Connection):
    """`Client` for asyncio. Cancelling a task cancels its request, and the gateway's work on it."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    async def identify(
        self,
        lyrics: str | None = None,
        *,
        audio: Audio | None = None,
        song_id: str | None = None,
        transcript: Mapping[str, Any] | None = None,
        name: str | None = None,
        language: str | None = None,
        use: Use | None = None,
        **options: Unpack[SearchOptions],
    ) -> types.Identification:
        query = lyrics, audio, song_id, transcript
        return await self._send(requests.identify(*query, name, language, use, options))

    async def compare(
        self, a: Song, b: Song, *, use: Use | None = None, report: bool = False
    ) -> types.Comparison:
        return await self._send(requests.compare(a, b, use, report))

    async def transcribe(self, audio: Audio, *, language: str | None = None) -> types.Lyrics:
        return await self._send(requests.transcribe(audio, language))

    async def embed_lines(
        self, lines: Sequence[str], *, language: str | None = None
    ) -> types.Embedding:
        return await self._send(requests.embed_lines(lines, language))

    async def segment_lines(self, text: str, *, language: str | None = None) -> types.Lyrics:
        return await self._send(requests.segment_lines(text, language))

    async def annotate(
        self,
        song: str | Song | None = None,
        *,
        song_id: str | None = None,
        lines: Sequence[int] = (),
        use: Use | None = None,
    ) -> types.Annotation:
        return await self._send(requests.annotate(song, song_id, lines, use))

    async def upsert(self, song: Song, **options: Unpack[UpsertOptions]) -> types.Upserted:
        return only_result([result async for result in self.upsert_many([song], **options)])

    async def upsert_many(
        self, songs: Iterable[Song], **options: Unpack[UpsertOptions]
    ) -> AsyncIterator[types.Upserted | types.Failure]:
        for batch in batches(songs, options):
            try:
                await self._store(batch)
            except RequestError as error:
                batch.blame(error)
            for result in batch.results:
                yield result

    async def get(self, song_id: str, *, use: Use | None = None) -> types.StoredSong:
        return await self._send(requests.get(song_id, use))

    async def songs(
        self, where: Mapping[str, str] | None = None, *, with_words: bool = False
    ) -> AsyncIterator[types.StoredSong]:
        token = ""
        while True:
            songs, token = await self._send(requests.page(where, with_words, token))
            for song in songs:
                yield song
            if not token:
                return

    async def delete(self, *song_ids: str) -> int:
        return await self._send(requests.delete(song_ids))

    async def export(self, where: Mapping[str, str] | None = None) -> AsyncIterator[Song | Extra]:
        attempts = self._attempts(has_audio=False)
        while True:
            stream = self._stub.Export(pb.ExportRequest(where=where), None, attempts.metadata)
            pages = replies.exported(stream)
            try:
                while (items := await asyncio.to_thread(next, pages, None)) is not None:
                    attempts.retries = 0  # Another try would repeat what was yielded.
                    for item in items:
                        yield item
                return
            except grpc.RpcError as error:
                await asyncio.sleep(attempts.pause_after(error))
            finally:
                stream.cancel()

    async def restore(self, extras: Iterable[Extra]) -> types.Restored:
        return replies.restored([await self._send(one) for one in requests.restore(extras)])

    async def info(self) -> types.Info:
        return await self._send(requests.info())

    async def ready(self, wait: float = 0) -> bool:
        deadline = time.monotonic() + wait
        while True:
            with suppress(grpc.RpcError):
                if await _outcome(self._health.future(b"", HEALTH_TIMEOUT_SECONDS)) == SERVING:
                    return True
            if time.monotonic() >= deadline:
                return False
            await asyncio.sleep(HEALTH_POLL_SECONDS)

    async def _send(self, request: Request[Result]) -> Result:
        method = getattr(self._stub, request.method)
        attempts = self._attempts(has_audio=bool(request.uploads))
        while True:
            pending = method.future(request.payload(), attempts.seconds_left, attempts.metadata)
            try:
                return request.read(await _outcome(pending))
            except grpc.RpcError as error:
                await asyncio.sleep(attempts.pause_after(error))

    async def _store(self, batch: Batch) -> None:
        attempts = self._attempts(has_audio=bool(batch.uploads))
        while batch.unanswered:
            stream = self._stub.UpsertSongs(
                batch.stream(), attempts.seconds_left, attempts.metadata
            )
            try:
                await asyncio.to_thread(batch.record, stream)
                return
            except grpc.RpcError as error:
                await asyncio.sleep(attempts.pause_after(error))
            finally:
                stream.cancel()


async def _outcome(pending: "grpc.Future[Any]") -> Any:
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        with suppress(RuntimeError):  # The loop may have closed since a cancellation.
            loop.call_soon_threadsafe(done.set)

    pending.add_done_callback(wake)
    try:
        await done.wait()
        return pending.result()
    finally:
        pending.cancel()
