"""The blocking client."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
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


class Client(Connection):
    """A gateway's client, which threads can share. A request that fails raises `RequestError`."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def identify(
        self,
        lyrics: str | None = None,
        *,
        audio: Audio | None = None,
        song_id: str | None = None,
        transcript: Mapping[str, Any] | None = None,
        **options: Unpack[IdentifyOptions],
    ) -> types.Identification:
        """Tells which song this is a version of. Give one of the first four arguments."""
        return self._send(requests.identify(lyrics, audio, song_id, transcript, options))

    def compare(
        self, a: Song, b: Song, *, use: Use | None = None, report: bool = False
    ) -> types.Comparison:
        """The verdict on two songs, and their paired lines. `report` adds all the evidence."""
        return self._send(requests.compare(a, b, use, report))

    def transcribe(self, audio: Audio, *, language: str | None = None) -> types.Lyrics:
        """A recording's timed lyric lines."""
        return self._send(requests.transcribe(audio, language))

    def embed_lines(self, lines: Sequence[str], *, language: str | None = None) -> types.Embedding:
        """The line encoder's vector for each line."""
        return self._send(requests.embed_lines(lines, language))

    def segment_lines(self, text: str, *, language: str | None = None) -> types.Lyrics:
        """A text as lyric lines, even if it has lost its line breaks."""
        return self._send(requests.segment_lines(text, language))

    def annotate(
        self,
        song: str | Song | None = None,
        *,
        song_id: str | None = None,
        lines: Sequence[int] = (),
        use: Use | None = None,
    ) -> types.Annotation:
        """Explains a line, a song or a stored song, or only the `lines` of these numbers."""
        return self._send(requests.annotate(song, song_id, lines, use))

    def upsert(self, song: Song, **options: Unpack[UpsertOptions]) -> types.Upserted:
        """Stores one song, or updates what is given of a stored one."""
        requests.check_keywords("upsert", options, UpsertOptions)
        return only_result(list(self.upsert_many([song], **options)))

    def upsert_many(
        self, songs: Iterable[Song], **options: Unpack[UpsertOptions]
    ) -> Iterator[types.Upserted | types.Failure]:
        """Stores songs and yields their results in order. They are sent only as you iterate.

        A `dry_run` changes nothing, and yields a `Planned` for each song.
        """
        requests.check_keywords("upsert_many", options, UpsertOptions)
        send = self._previewed if options.get("dry_run") else self._stored
        return send(batches(songs, options))

    def get(self, song_id: str, *, use: Use | None = None) -> types.StoredSong:
        """A stored song, with its lines."""
        return self._send(requests.get(song_id, use))

    def songs(
        self, where: Mapping[str, str] | None = None, *, with_words: bool = False
    ) -> Iterator[types.StoredSong]:
        """The stored songs in the order of their ids, fetched a page at a time."""
        return self._pages(requests.songs(where, with_words))

    @overload
    def delete(self, *song_ids: str, block: bool = ..., dry_run: Literal[False] = ...) -> int: ...

    @overload
    def delete(
        self, *song_ids: str, block: bool = ..., dry_run: Literal[True]
    ) -> types.Removal: ...

    def delete(
        self, *song_ids: str, block: bool = False, dry_run: bool = False
    ) -> int | types.Removal:
        """Takes songs down, and returns the revision. An unknown id removes none.

        `block` keeps them from being added again. `dry_run` only returns what would be erased.
        """
        return self._send(requests.delete(song_ids, block, dry_run))

    def blocks(self) -> Iterator[types.Block]:
        """The blocked songs in the order of their ids."""
        return self._pages(requests.blocks())

    def unblock(self, *song_ids: str) -> None:
        """Lets blocked songs be added again. An id that is not blocked lifts no block."""
        self._send(requests.unblock(song_ids))

    def items(self, state: str | None = None, *, query: str | None = None) -> Iterator[types.Item]:
        """The review queue's items, oldest first. `query` is an upload's id."""
        return self._pages(requests.items(state, query))

    def drop(self, item_id: str | None = None, *, unmatched_before: date | None = None) -> int:
        """Deletes an item, or the unmatched uploads from before a day. Returns how many."""
        return self._send(requests.drop(item_id, unmatched_before))

    def rescreen(self, *, waiting: bool = False) -> Iterator[types.Identification | types.Failure]:
        """Screens kept uploads against the songs that came after them, as you iterate."""
        return self._streamed(requests.rescreen(waiting))

    def export(self, where: Mapping[str, str] | None = None) -> Iterator[Song | Extra]:
        """The whole catalogue, or only the songs that fit `where`. It has no deadline.

        To restore it, keep its order: give songs to `upsert_many`, and extras to `restore`.
        """
        return self._streamed(requests.export(where))

    def restore(self, extras: Iterable[Extra]) -> types.Restored:
        """Stores an export's extras. One that is damaged fails alone."""
        return replies.restored(map(self._send, requests.restore(extras)))

    def info(self) -> types.Info:
        """The gateway's models, catalogue and limits."""
        return self._send(requests.info())

    def ready(self, wait: float = 0) -> bool:
        """Whether the gateway can answer, now or within `wait` seconds."""
        deadline = time.monotonic() + wait
        while True:
            with suppress(grpc.RpcError):
                if self._health(b"", HEALTH_TIMEOUT_SECONDS) == SERVING:
                    return True
            if time.monotonic() >= deadline:
                return False
            time.sleep(HEALTH_POLL_SECONDS)

    def _send(self, request: Request[Result]) -> Result:
        method = getattr(self._stub, request.method)
        attempts = self._attempts(has_audio=bool(request.uploads))
        while True:
            try:
                return request.read(
                    method(request.payload(), attempts.seconds_left, attempts.metadata)
                )
            except grpc.RpcError as error:
                time.sleep(attempts.pause_after(error))

    def _pages(self, request: Request[list[Result]]) -> Iterator[Result]:
        token = ""
        while True:
            page, token = self._send(request.page(token))
            yield from page
            if not token:
                return

    def _streamed(self, request: Request[Iterator[list[Result]]]) -> Iterator[Result]:
        attempts = self._attempts(has_audio=False)
        while True:
            stream = getattr(self._stub, request.method)(request.message, None, attempts.metadata)
            try:
                for page in request.read(stream):
                    attempts.retries = 0  # Another try would repeat what was yielded.
                    yield from page
                return
            except grpc.RpcError as error:
                time.sleep(attempts.pause_after(error))
            finally:
                stream.cancel()

    def _previewed(self, coming: Iterable[Batch]) -> Iterator[types.Upserted | types.Failure]:
        with closing(DryRun(self._stub, self._attempts(has_audio=False))) as call:
            for batch in coming:
                call.answer(batch)
                yield from batch.results
            call.finish()

    def _stored(self, coming: Iterable[Batch]) -> Iterator[types.Upserted | types.Failure]:
        for batch in coming:
            try:
                self._store(batch)
            except RequestError as error:
                batch.blame(error)
            yield from batch.results

    def _store(self, batch: Batch) -> None:
        attempts = self._attempts(has_audio=bool(batch.uploads))
        while batch.unanswered:
            stream = self._stub.UpsertSongs(
                batch.stream(), attempts.seconds_left, attempts.metadata
            )
            try:
                batch.record(stream)
                return
            except grpc.RpcError as error:
                time.sleep(attempts.pause_after(error))
