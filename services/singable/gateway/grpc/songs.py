"""The methods that keep the catalogue."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from singable.engine import Added
from singable.errors import InvalidInputError, LimitExceededError, SongNotFoundError
from singable.gateway.admission import Gateway
from singable.gateway.grpc import inbound, outbound
from singable.gateway.grpc.handlers import Stream
from singable.gateway.requests import Request
from singable.sources import Failure, Source
from singable_client.v1 import singable_pb2 as pb
from singable_client.wire import to_fields

USUAL_PAGE = 100
LARGEST_PAGE = 1000
PAGE_BYTES = 2**21  # With one more song, still below the 4 MiB that clients accept by default.
IDS_LOGGED = 100


class Songs:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._engine, self._limits = gateway, gateway.engine, gateway.limits
        self._withhold = gateway.withholds_lyrics

    def upsert(self, _: Request, message: pb.UpsertSongRequest) -> pb.UpsertSongResponse:
        [result] = self._add([message.song], message.options)
        if isinstance(result, Failure):
            raise result.error
        return pb.UpsertSongResponse(upserted=outbound.upserted(result))

    async def upsert_many(self, request: Request, stream: Stream[pb.UpsertSongsRequest]) -> None:
        while message := await stream.header():
            if not message.songs:  # The rest of a recording that was refused.
                continue
            results = await self._add_message(request, stream, message)
            replies = [outbound.upsert_result(request, result) for result in results]
            replies[-1].trace.CopyFrom(outbound.trace(request))
            request.aliases.clear()
            for reply in replies:
                await stream.write(reply)

    def get(self, _: Request, message: pb.GetSongRequest) -> pb.GetSongResponse:
        song = self._engine.song(message.id)
        lyrics = self._engine.lyrics(song, use=inbound.use(message.use))
        return pb.GetSongResponse(
            song=outbound.stored_song(song, with_words=True, withhold=self._withhold),
            lyrics=outbound.lyrics(lyrics, withhold=self._withhold),
        )

    def page(self, _: Request, message: pb.ListSongsRequest) -> pb.ListSongsResponse:
        if message.page_size < 0:
            raise InvalidInputError("`page_size` cannot be negative")
        most = min(message.page_size or USUAL_PAGE, LARGEST_PAGE)
        page, size = pb.ListSongsResponse(), 0
        for song in self._engine.songs(dict(message.where), after=_last_id(message.page_token)):
            if len(page.songs) == most or size > PAGE_BYTES:
                page.next_page_token = urlsafe_b64encode(page.songs[-1].song.id.encode()).decode()
                break
            stored = outbound.stored_song(
                song, with_words=message.with_words, withhold=self._withhold
            )
            page.songs.append(stored)
            size += stored.ByteSize()
        return page

    def delete(self, request: Request, message: pb.DeleteSongsRequest) -> pb.DeleteSongsResponse:
        if not message.ids:
            raise InvalidInputError("give `ids`")
        revision = self._engine.remove(*message.ids)
        request.facts |= {"removed": len(message.ids), "ids": message.ids[:IDS_LOGGED]}
        return pb.DeleteSongsResponse(revision=revision)

    def info(self, _: Request, message: pb.InfoRequest) -> pb.InfoResponse:
        facts = self._engine.info()
        return pb.InfoResponse(
            version=facts["version"],
            fingerprint=facts["fingerprint"],
            revision=facts["revision"],
            songs=facts["songs"],
            limits=pb.Limits(
                max_lyrics_bytes=self._limits.max_lyrics_bytes,
                max_lyrics_lines=self._limits.max_lyrics_lines,
                max_audio_bytes=self._limits.max_audio_bytes,
                max_audio_minutes=self._limits.max_audio_minutes,
            ),
            withholds_lyrics=self._withhold,
            details=to_fields(facts),
        )

    async def _add_message(
        self,
        request: Request,
        stream: Stream[pb.UpsertSongsRequest],
        message: pb.UpsertSongsRequest,
    ) -> list[Added | Failure]:
        song = message.songs[0]
        if len(message.songs) > 1 or not song.HasField("recording"):
            with request.place(self._gateway.write) as run:
                return await run(lambda: self._add(message.songs, message.options))
        with request.place(self._gateway.audio) as run:
            try:
                async with stream.recording(song.recording) as audio:
                    return await run(lambda: self._add([song], message.options, audio))
            except (InvalidInputError, LimitExceededError) as error:
                self._gateway.metrics.songs.labels("failed").inc()
                return [Failure(song.id, error)]

    def _add(
        self, songs: Sequence[pb.Song], options: pb.UpsertOptions, audio: Path | None = None
    ) -> list[Added | Failure]:
        read = [self._read(song, audio, options.replace) for song in songs]
        sources = [source for source in read if isinstance(source, Source)]
        added = iter(self._engine.add(*sources, **inbound.upsert_options(options)))
        results = [one if isinstance(one, Failure) else next(added) for one in read]
        for result in results:
            status = result.status if isinstance(result, Added) else "failed"
            self._gateway.metrics.songs.labels(status).inc()
        return results

    def _read(self, song: pb.Song, audio: Path | None, replacing: bool) -> Source | Failure:
        try:
            source = inbound.song_to_store(song, self._limits, audio)
            falls_back = source.lyrics is None and song.HasField("fallback_lyrics")
            if falls_back and (replacing or not self._has_lyrics(song.id)):
                return replace(source, lyrics=inbound.lyrics(song.fallback_lyrics, self._limits))
            return source
        except (InvalidInputError, LimitExceededError) as error:
            return Failure(song.id, error)

    def _has_lyrics(self, song_id: str) -> bool:
        try:
            return self._engine.song(song_id).lyrics is not None
        except SongNotFoundError:
            return False


def _last_id(page_token: str) -> str | None:
    try:
        return urlsafe_b64decode(page_token).decode() or None
    except ValueError as error:
        raise InvalidInputError("`page_token` is not one of ours") from error
