"""The methods that store, list and remove the catalogue's songs."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from singable.catalogue import Song
from singable.engine import Added
from singable.errors import InvalidInputError, LimitExceededError
from singable.gateway.grpc import from_proto, to_proto
from singable.gateway.grpc.handlers import GrpcCall
from singable.sources import Failure, Source
from singable_client.v1 import singable_pb2 as pb
from singable_client.wire import to_fields

USUAL_PAGE = 100
LARGEST_PAGE = 1000
PAGE_BYTES = 2**21  # Well below the 4 MiB that clients accept by default.
IDS_LOGGED = 100


def upsert(call: GrpcCall, message: pb.UpsertSongRequest) -> pb.UpsertSongResponse:
    [result] = _store(call, [message.song], message.options)
    if isinstance(result, Failure):
        raise result.error
    return pb.UpsertSongResponse(upserted=to_proto.message(pb.Upserted, result))


async def upsert_many(call: GrpcCall) -> None:
    while (results := await _store_next_message(call)) is not None:
        replies = [
            pb.UpsertSongsResponse(upserted=to_proto.message(pb.Upserted, result))
            if isinstance(result, Added)
            else pb.UpsertSongsResponse(failure=to_proto.failure(call.request, result))
            for result in results
        ]
        replies[-1].trace.CopyFrom(to_proto.trace(call.request))
        call.request.aliases.clear()
        for reply in replies:
            await call.write(reply)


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
    reply, size = pb.ListSongsResponse(), 0
    for song in call.engine.songs(dict(message.where), after=_last_id(message.page_token)):
        stored = _stored(call, song, with_words=message.with_words)
        size += stored.ByteSize()
        if len(reply.songs) == most or (reply.songs and size > PAGE_BYTES):
            reply.next_page_token = _page_token(reply.songs[-1].song.id)
            break
        reply.songs.append(stored)
    return reply


def delete(call: GrpcCall, message: pb.DeleteSongsRequest) -> pb.DeleteSongsResponse:
    if not message.ids:
        raise InvalidInputError("give `ids`")
    revision = call.engine.remove(*message.ids)
    call.request.facts |= {"removed": len(message.ids), "ids": message.ids[:IDS_LOGGED]}
    return pb.DeleteSongsResponse(revision=revision)


def info(call: GrpcCall, _: pb.InfoRequest) -> pb.InfoResponse:
    facts = call.engine.info()
    return pb.InfoResponse(
        **{name: facts[name] for name in ("version", "fingerprint", "revision", "songs")},
        limits=to_proto.message(pb.Limits, call.gateway.limits),
        withholds_lyrics=call.gateway.withholds_lyrics,
        details=to_fields(facts),
    )


async def _store_next_message(call: GrpcCall) -> list[Added | Failure] | None:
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
        store, song = partial(_store, call, message.songs, message.options), message.songs[0]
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


def _page_token(last_id: str) -> str:
    """A token that outlasts the removal of its song. It is never empty, which means the end."""
    return urlsafe_b64encode(last_id.encode()).decode() or "="


def _last_id(page_token: str) -> str | None:
    try:
        return urlsafe_b64decode(page_token).decode() if page_token else None
    except ValueError as error:
        raise InvalidInputError("`page_token` is not one of ours") from error
