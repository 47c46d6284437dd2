"""The blocking client."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
        name: str | None = None,
        language: str | None = None,
        use: Use | None = None,
        **options: Unpack[SearchOptions],
    ) -> types.Identification:
        """Tells which song this is a version of. Give one of the first four arguments."""
        query = lyrics, audio, song_id, transcript
        return self._send(requests.identify(*query, name, language, use, options))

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
        return only_result(list(self.upsert_many([song], **options)))

    def upsert_many(
        self, songs: Iterable[Song], **options: Unpack[UpsertOptions]
    ) -> Iterator[types.Upserted | types.Failure]:
        """Stores songs and yields their results in order. They are sent only as you iterate."""
        for batch in batches(songs, options):
            try:
                self._store(batch)
            except RequestError as error:
                batch.blame(error)
            yield from batch.results

    def get(self, song_id: str, *, use: Use | None = None) -> types.StoredSong:
        """A stored song, with its lines."""
        return self._send(requests.get(song_id, use))

    def songs(
        self, where: Mapping[str, str] | None = None, *, with_words: bool = False
    ) -> Iterator[types.StoredSong]:
        """The stored songs in the order of their ids, fetched a page at a time."""
        token = ""
        while True:
            songs, token = self._send(requests.page(where, with_words, token))
            yield from songs
            if not token:
                return

    def delete(self, *song_ids: str) -> int:
        """Takes songs down, and returns the revision. An unknown id removes none."""
        return self._send(requests.delete(song_ids))

    def export(self, where: Mapping[str, str] | None = None) -> Iterator[Song | Extra]:
        """The whole catalogue, or only the songs that fit `where`. It has no deadline.

        To restore it, keep its order: give songs to `upsert_many`, and extras to `restore`.
        """
        attempts = self._attempts(has_audio=False)
        while True:
            stream = self._stub.Export(pb.ExportRequest(where=where), None, attempts.metadata)
            try:
                for items in replies.exported(stream):
                    attempts.retries = 0  # Another try would repeat what was yielded.
                    yield from items
                return
            except grpc.RpcError as error:
                time.sleep(attempts.pause_after(error))
            finally:
                stream.cancel()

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
