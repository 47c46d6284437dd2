"""Batches of songs to store. Each is a short stream, so it can be tried again on any gateway."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from queue import SimpleQueue
from typing import Any

import grpc
from google.protobuf.message import Message

from singable_client import replies
from singable_client.connection import Attempts
from singable_client.errors import RequestError
from singable_client.requests import Request, song_message, upsert_options
from singable_client.types import Failure, Song, Upserted, UpsertOptions
from singable_client.uploads import Upload
from singable_client.v1 import singable_pb2 as pb

MOST_SONGS = 64
MOST_BYTES = 2**18  # Of long songs, no more than can be encoded well within a deadline.


@dataclass
class Batch:
    """The songs of one `UpsertSongs` call, and the results that have arrived for them."""

    options: pb.UpsertOptions
    songs: list[pb.Song] = field(default_factory=list)
    uploads: list[Upload] = field(default_factory=list)
    results: list[Upserted | Failure] = field(default_factory=list)

    @property
    def unanswered(self) -> list[pb.Song]:
        return self.songs[len(self.results) :]

    def stream(self, kind: Any = pb.UpsertSongsRequest) -> Iterator[Message]:
        request = kind(songs=self.unanswered, options=self.options)
        return Request("UpsertSongs", request, uploads=self.uploads).stream()

    def record(self, stream: Iterable[pb.UpsertSongsResponse]) -> None:
        for reply in stream:  # One by one: those before a break need not be sent again.
            self.results.append(replies.result(reply))

    def blame(self, error: RequestError) -> None:
        """Fails the unanswered songs if they were too large to arrive. Raises any other error."""
        if error.code != "limit_exceeded":
            raise error
        self.results += [Failure(song.id, error.code, error.message) for song in self.unanswered]


def batches(songs: Iterable[Song], options: UpsertOptions) -> Iterator[Batch]:
    """The songs in batches, in order. One that cannot be sent is a batch with only its failure."""
    shared = upsert_options(options)
    batch, size = Batch(shared), 0
    for song in songs:
        one = _batch_of(song, shared)
        joins = one.songs and not one.uploads
        added = sum(message.ByteSize() for message in one.songs)
        if batch.songs and (
            not joins or len(batch.songs) == MOST_SONGS or size + added > MOST_BYTES
        ):
            yield batch
            batch, size = Batch(shared), 0
        if joins:
            batch.songs += one.songs
            size += added
        else:
            yield one
    if batch.songs:
        yield batch


class DryRun:
    """One `PreviewUpsertSongs` call, to which the batches are sent one after another.

    It is not tried again, since another gateway would not know what the earlier batches planned.
    """

    def __init__(self, stub: Any, attempts: Attempts) -> None:
        self._server = attempts.server
        self._outgoing: SimpleQueue[Iterator[Message] | None] = SimpleQueue()
        messages = chain.from_iterable(iter(self._outgoing.get, None))
        self._replies = stub.PreviewUpsertSongs(messages, None, attempts.metadata)

    def answer(self, batch: Batch) -> None:
        if not (count := len(batch.unanswered)):
            return
        self._outgoing.put(batch.stream(pb.PreviewUpsertSongsRequest))
        try:
            batch.record(islice(self._replies, count))
        except grpc.RpcError as error:
            raise RequestError.of(error, self._server) from None

    def finish(self) -> None:
        """Ends the call, and waits for the gateway to end it too."""
        self._outgoing.put(None)
        with suppress(grpc.RpcError):  # Every song has its result.
            next(self._replies, None)

    def close(self) -> None:
        self._outgoing.put(None)
        self._replies.cancel()


def only_result(results: list[Upserted | Failure]) -> Upserted:
    [result] = results
    if isinstance(result, Failure):
        request_id = result.trace.request_id if result.trace else None
        raise RequestError(result.code, result.message, request_id=request_id)
    return result


def _batch_of(song: Song, options: pb.UpsertOptions) -> Batch:
    try:
        message, uploads = song_message(song)
    except RequestError as error:
        return Batch(options, results=[Failure(song.id, error.code, error.message)])
    except (TypeError, ValueError) as error:  # Not text, or not JSON.
        return Batch(options, results=[Failure(song.id, "invalid", f"{song.id}: {error}")])
    return Batch(options, [message], uploads)
