"""The asyncio client.

It awaits the futures of an ordinary channel. grpc.aio can lose the status of a call that the
server ends during an upload, and that is how a gateway refuses one.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from datetime import date
from typing import Any, Literal, Self, Unpack, overload

import grpc

from singable_client import replies, requests, types
from singable_client.batches import Batch, DryRun, batches, only_result
from singable_client.connection import (
    HEALTH_POLL_SECONDS,
    HEALTH_TIMEOUT_SECONDS,
    SERVING,
    Connection,
)
from singable_client.errors import RequestError
from singable_client.requests import Request, Result
from singable_client.types import Audio, Extra, IdentifyOptions, Song, UpsertOptions, Use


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
        **options: Unpack[IdentifyOptions],
    ) -> types.Identification:
        return await self._send(requests.identify(lyrics, audio, song_id, transcript, options))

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
        requests.check_keywords("upsert", options, UpsertOptions)
        return only_result([result async for result in self.upsert_many([song], **options)])

    def upsert_many(
        self, songs: Iterable[Song], **options: Unpack[UpsertOptions]
    ) -> AsyncIterator[types.Upserted | types.Failure]:
        requests.check_keywords("upsert_many", options, UpsertOptions)
        send = self._previewed if options.get("dry_run") else self._stored
        return send(batches(songs, options))

    async def get(self, song_id: str, *, use: Use | None = None) -> types.StoredSong:
        return await self._send(requests.get(song_id, use))

    def songs(
        self, where: Mapping[str, str] | None = None, *, with_words: bool = False
    ) -> AsyncIterator[types.StoredSong]:
        return self._pages(requests.songs(where, with_words))

    @overload
    async def delete(
        self, *song_ids: str, block: bool = ..., dry_run: Literal[False] = ...
    ) -> int: ...

    @overload
    async def delete(
        self, *song_ids: str, block: bool = ..., dry_run: Literal[True]
    ) -> types.Removal: ...

    async def delete(
        self, *song_ids: str, block: bool = False, dry_run: bool = False
    ) -> int | types.Removal:
        return await self._send(requests.delete(song_ids, block, dry_run))

    def blocks(self) -> AsyncIterator[types.Block]:
        return self._pages(requests.blocks())

    async def unblock(self, *song_ids: str) -> None:
        await self._send(requests.unblock(song_ids))

    def items(
        self, state: str | None = None, *, query: str | None = None
    ) -> AsyncIterator[types.Item]:
        return self._pages(requests.items(state, query))

    async def drop(
        self, item_id: str | None = None, *, unmatched_before: date | None = None
    ) -> int:
        return await self._send(requests.drop(item_id, unmatched_before))

    def rescreen(
        self, *, waiting: bool = False
    ) -> AsyncIterator[types.Identification | types.Failure]:
        return self._streamed(requests.rescreen(waiting))

    def export(self, where: Mapping[str, str] | None = None) -> AsyncIterator[Song | Extra]:
        return self._streamed(requests.export(where))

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

    async def _pages(self, request: Request[list[Result]]) -> AsyncIterator[Result]:
        token = ""
        while True:
            page, token = await self._send(request.page(token))
            for one in page:
                yield one
            if not token:
                return

    async def _streamed(self, request: Request[Iterator[list[Result]]]) -> AsyncIterator[Result]:
        attempts = self._attempts(has_audio=False)
        while True:
            stream = getattr(self._stub, request.method)(request.message, None, attempts.metadata)
            pages = request.read(stream)
            try:
                while (page := await asyncio.to_thread(next, pages, None)) is not None:
                    attempts.retries = 0  # Another try would repeat what was yielded.
                    for one in page:
                        yield one
                return
            except grpc.RpcError as error:
                await asyncio.sleep(attempts.pause_after(error))
            finally:
                stream.cancel()

    async def _previewed(
        self, coming: Iterable[Batch]
    ) -> AsyncIterator[types.Upserted | types.Failure]:
        with closing(DryRun(self._stub, self._attempts(has_audio=False))) as call:
            for batch in coming:
                await asyncio.to_thread(call.answer, batch)
                for result in batch.results:
                    yield result
            await asyncio.to_thread(call.finish)

    async def _stored(
        self, coming: Iterable[Batch]
    ) -> AsyncIterator[types.Upserted | types.Failure]:
        for batch in coming:
            try:
                await self._store(batch)
            except RequestError as error:
                batch.blame(error)
            for result in batch.results:
                yield result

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
