"""The methods that take words or sound, and say what they are."""

import hashlib
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from singable.catalogue import Song
from singable.errors import InvalidInputError
from singable.gateway.admission import Gateway
from singable.gateway.grpc import inbound, outbound
from singable.gateway.grpc.handlers import Stream
from singable.gateway.logs import log_verdict
from singable.gateway.requests import Request
from singable.sources import Source
from singable_client.v1 import singable_pb2 as pb

UNNAMED = "query"


class Queries:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._engine, self._limits = gateway, gateway.engine, gateway.limits

    def identify(self, request: Request, message: pb.IdentifyRequest) -> pb.IdentifyResponse:
        name, query = inbound.label(message.name, "name"), self._query(message)
        if isinstance(query, Source):
            words = message.lyrics or message.transcript
            request.facts["sha256"] = hashlib.sha256(words.encode()).hexdigest()
        options = inbound.search_options(message.options) | {"use": inbound.use(message.use)}
        return pb.IdentifyResponse(identification=self._identify(request, name, query, options))

    async def identify_audio(
        self, request: Request, stream: Stream[pb.IdentifyAudioRequest]
    ) -> pb.IdentifyAudioResponse:
        message = await stream.first()
        name, language = inbound.label(message.name, "name"), inbound.language(message.language)
        options = inbound.search_options(message.options)
        with request.place(self._gateway.audio) as run:
            async with stream.recording(message.recording) as audio:
                await stream.end()
                query = Source(name or UNNAMED, audio=audio, language=language)
                found = await run(lambda: self._identify(request, name, query, options))
        return pb.IdentifyAudioResponse(identification=found)

    def compare(self, request: Request, message: pb.CompareRequest) -> pb.CompareResponse:
        return pb.CompareResponse(comparison=self._compare(request, message, None, None))

    async def compare_audio(
        self, request: Request, stream: Stream[pb.CompareAudioRequest]
    ) -> pb.CompareAudioResponse:
        message = await stream.first()
        with request.place(self._gateway.audio) as run:
            async with AsyncExitStack() as files:
                a, b = [
                    await files.enter_async_context(stream.recording(song.recording))
                    if song.HasField("recording")
                    else None
                    for song in (message.a, message.b)
                ]
                await stream.end()
                found = await run(lambda: self._compare(request, message, a, b))
        return pb.CompareAudioResponse(comparison=found)

    async def transcribe(
        self, request: Request, stream: Stream[pb.TranscribeRequest]
    ) -> pb.TranscribeResponse:
        message = await stream.first()
        language = inbound.language(message.language)
        with request.place(self._gateway.audio) as run:
            async with stream.recording(message.recording) as audio:
                await stream.end()
                source = Source(UNNAMED, audio=audio, language=language)
                heard = await run(lambda: outbound.lyrics(self._engine.lyrics(source, use="audio")))
        return pb.TranscribeResponse(lyrics=heard)

    def embed_lines(self, _: Request, message: pb.EmbedLinesRequest) -> pb.EmbedLinesResponse:
        lyrics, rows = self._engine.embed(list(message.lines), inbound.language(message.language))
        vectors = (pb.Vector(values=row) for row in rows.tolist())
        return pb.EmbedLinesResponse(lyrics=outbound.lyrics(lyrics), vectors=vectors)

    def segment_lines(self, _: Request, message: pb.SegmentLinesRequest) -> pb.SegmentLinesResponse:
        text = inbound.lyrics(message.text, self._limits)
        lyrics = self._engine.segment(text, inbound.language(message.language))
        return pb.SegmentLinesResponse(lyrics=outbound.lyrics(lyrics))

    def annotate(self, _: Request, message: pb.AnnotateRequest) -> pb.AnnotateResponse:
        song: Source | Song
        match message.WhichOneof("subject"):
            case "song":
                song = inbound.source(message.song, self._limits, None)
                song = replace(song, id=song.id or UNNAMED)
            case "song_id":
                song = self._engine.song(message.song_id)
            case _:
                raise InvalidInputError("give `song` or `song_id`")
        found = self._engine.annotate(
            song, list(message.lines) or None, use=inbound.use(message.use)
        )
        return pb.AnnotateResponse(annotation=outbound.annotation(found))

    def _query(self, message: pb.IdentifyRequest) -> Source | Song:
        name, language = message.name or UNNAMED, inbound.language(message.language)
        match message.WhichOneof("query"):
            case "lyrics":
                return Source(name, inbound.lyrics(message.lyrics, self._limits), language=language)
            case "transcript":
                return Source(
                    name, transcripts=[inbound.transcript(message.transcript, self._limits)]
                )
            case "song_id":
                return self._engine.song(message.song_id)
        raise InvalidInputError("give `lyrics`, `song_id` or `transcript`")

    def _identify(
        self, request: Request, name: str | None, query: Source | Song, options: dict[str, Any]
    ) -> pb.Identification:
        result = self._engine.identify(query, **options)
        result = replace(result, query=name or result.query)
        log_verdict(request, result)
        self._gateway.metrics.verdicts.labels(result.verdict.value).inc()
        withhold = self._gateway.withholds_lyrics and isinstance(query, Song)
        return outbound.identification(result, withhold_query=withhold)

    def _compare(
        self,
        request: Request,
        message: pb.CompareRequest | pb.CompareAudioRequest,
        a_audio: Path | None,
        b_audio: Path | None,
    ) -> pb.Comparison:
        a = inbound.source(message.a, self._limits, a_audio)
        b = inbound.source(message.b, self._limits, b_audio)
        a, b = replace(a, id=a.id or "a"), replace(b, id=b.id or "b")
        compare = self._engine.report if message.report else self._engine.compare
        result = compare(a, b, use=inbound.use(message.use))
        log_verdict(request, result)
        return outbound.comparison(result)
