"""The methods that store, list, remove and block the catalogue's songs."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any

from google.protobuf.message import Message

from singable.catalogue import Song
from singable.engine import Added
from singable.errors import InvalidInputError, LimitExceededError
from singable.gateway.grpc import from_proto, to_proto
from singable.gateway.grpc.handlers import GrpcCall
from singable.gateway.grpc.pages import LARGEST_PAGE, first_page, last_id
from singable.sources import Failure, Source
from singable_client.v1 import singable_pb2 as pb
from singable_client.wire import to_fields

USUAL_PAGE = 100
IDS_LOGGED = 100

Handle = Callable[..., list[Added | Failure]]  # As `_store`.


def upsert(call: GrpcCall, message: pb.UpsertSongRequest) -> pb.UpsertSongResponse:
    [result] = _store(call, [message.song], message.options)
    if isinstance(result, Failure):
        raise result.error
    return pb.UpsertSongResponse(upserted=to_proto.message(pb.Upserted, result))


async def upsert_many(call: GrpcCall) -> None:
    await _answer_stream(call, _store, pb.UpsertSongsResponse, "upserted", pb.Upserted)


async def preview_upsert(call: GrpcCall) -> None:
    await _answer_stream(call, _DryRun(), pb.PreviewUpsertSongsResponse, "planned", pb.Planned)


def get(call: GrpcCall, message: pb.GetSongRequest) -> pb.GetSongResponse:
    song = call.engine.song(message.id)
    lyrics = call.engine.lyrics(song, use=from_proto.use(message.use))
    return pb.GetSongResponse(
        song=_stored(call, song, with_words=True),
        lyrics=to_proto.lyrics(lyrics, withhold=call.gateway.withholds_lyrics),
    )


def page(call: GrpcCall, message: pb.ListSongsRequest) -> pb.ListSongsResponse:
    if message.page_size < 0:
        raise InvalidInputError("`page_size` cannot be negative")
    most = min(message.page_size or USUAL_PAGE, LARGEST_PAGE)
    songs = call.engine.songs(dict(message.where), after=last_id(message.page_token))
    stored = (_stored(call, song, with_words=message.with_words) for song in songs)
    found, token = first_page(stored, lambda one: one.song.id, most)
    return pb.ListSongsResponse(songs=found, next_page_token=token)


def delete(call: GrpcCall, message: pb.DeleteSongsRequest) -> pb.DeleteSongsResponse:
    revision = call.engine.remove(*_ids(message.ids), block=message.block)
    call.request.facts |= {"removed": len(message.ids), "ids": message.ids[:IDS_LOGGED]}
    call.request.facts["block"] = message.block
    return pb.DeleteSongsResponse(revision=revision, blocked=message.block)


def preview_delete(
    call: GrpcCall, message: pb.PreviewDeleteSongsRequest
) -> pb.PreviewDeleteSongsResponse:
    removal = call.engine.remove(*_ids(message.ids), dry_run=True)
    return pb.PreviewDeleteSongsResponse(removal=to_proto.message(pb.Removal, removal))


def blocks(call: GrpcCall, message: pb.ListBlocksRequest) -> pb.ListBlocksResponse:
    listed = call.engine.blocks(after=last_id(message.page_token))
    found, token = first_page((to_proto.message(pb.Block, one) for one in listed), attrgetter("id"))
    return pb.ListBlocksResponse(blocks=found, next_page_token=token)


def unblock(call: GrpcCall, message: pb.DeleteBlocksRequest) -> pb.DeleteBlocksResponse:
    call.engine.unblock(*_ids(message.ids))
    call.request.facts |= {"unblocked": len(message.ids), "ids": message.ids[:IDS_LOGGED]}
    return pb.DeleteBlocksResponse()


def info(call: GrpcCall, _: pb.InfoRequest) -> pb.InfoResponse:
    facts = call.engine.info()
    return pb.InfoResponse(
        **{name: facts[name] for name in ("version", "fingerprint", "revision", "songs")},
        limits=to_proto.message(pb.Limits, call.gateway.limits),
        withholds_lyrics=call.gateway.withholds_lyrics,
        details=to_fields(facts),
    )


class _DryRun:
    """One dry run of the engine's, which is fed a song at a time as the call's messages arrive."""

    def __init__(self) -> None:
        self._coming: deque[Source | Failure] = deque()
        self._results: Iterator[Added | Failure] | None = None

    def __call__(
        self,
        call: GrpcCall,
        songs: Sequence[pb.Song],
        options: pb.UpsertOptions,
        audio: Path | None = None,
    ) -> list[Added | Failure]:
        self._results = self._results or call.engine.store(
            iter(self._coming.popleft, None), dry_run=True, **from_proto.upsert_options(options)
        )
        self._coming.extend(_source(call, song, audio) for song in songs)
        return list(islice(self._results, len(songs)))


async def _answer_stream(
    call: GrpcCall, handle: Handle, reply: type[Any], field: str, kind: type[Message]
) -> None:
    """Sends a `reply` for each song of a stream, with its result as a `kind` in `field`."""
    while (results := await _handle_next_message(call, handle)) is not None:
        replies = [
            reply(**{field: to_proto.message(kind, result)})
            if isinstance(result, Added)
            else reply(failure=to_proto.failure(call.request, result))
            for result in results
        ]
        replies[-1].trace.CopyFrom(to_proto.trace(call.request))
        call.request.aliases.clear()
        for one in replies:
            await call.write(one)


async def _handle_next_message(call: GrpcCall, handle: Handle) -> list[Added | Failure] | None:
    """The results of the stream's next message of songs, or None at its end.

    The message is read in the write lane. A song with a recording then moves to the audio lane.
    """
    with call.request.place(call.gateway.write) as run:
        async with call.gateway.write.waiting_for_caller():
            # A message without songs holds the rest of a recording that was refused.
            while (message := await call.next_message(paced=False)) and not message.songs:
                pass
        if message is None:
            return None
        store, song = partial(handle, call, message.songs, message.options), message.songs[0]
        if len(message.songs) > 1 or not song.HasField("recording"):
            return await run(store)
    with call.request.place(call.gateway.audio) as run:
        try:
            async with call.recording(song.recording) as audio:
                return await run(partial(store, audio))
        except (InvalidInputError, LimitExceededError) as error:
            call.gateway.metrics.songs.labels("failed").inc()
            return [Failure(song.id, error)]


def _store(
    call: GrpcCall, songs: Sequence[pb.Song], options: pb.UpsertOptions, audio: Path | None = None
) -> list[Added | Failure]:
    sources = [_source(call, song, audio) for song in songs]
    results = list(call.engine.store(sources, **from_proto.upsert_options(options)))
    for result in results:
        status = result.status if isinstance(result, Added) else "failed"
        call.gateway.metrics.songs.labels(status).inc()
    if any(isinstance(result, Added) and result.status != "unchanged" for result in results):
        call.has_outdated_queue |= call.engine.reviews.backlog()[0] > 0
    return results


def _source(call: GrpcCall, song: pb.Song, audio: Path | None) -> Source | Failure:
    try:
        [validated] = call.engine.read(from_proto.source(song, audio))
    except InvalidInputError as error:
        return Failure(song.id, error)
    return validated


def _stored(call: GrpcCall, song: Song, *, with_words: bool) -> pb.StoredSong:
    withhold = call.gateway.withholds_lyrics
    message = to_proto.song(song, with_words=with_words and not withhold)
    return pb.StoredSong(song=message, heard=song.use_transcript, withheld=withhold)


def _ids(given: Sequence[str]) -> Sequence[str]:
    if not given:
        raise InvalidInputError("give `ids`")
    return given
