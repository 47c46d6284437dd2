"""The methods that take words or sound, and say what they are."""

import hashlib
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from singable.catalogue import Song
from singable.errors import InvalidInputError
from singable.gateway.grpc import from_proto, to_proto
from singable.gateway.grpc.handlers import GrpcCall
from singable.gateway.keys import Scope
from singable.gateway.logs import log_verdict
from singable.gateway.request_context import UNNAMED
from singable.sources import Source, given_language
from singable.sources.validation import valid_id
from singable_client.v1 import singable_pb2 as pb


def identify(call: GrpcCall, message: pb.IdentifyRequest) -> pb.IdentifyResponse:
    name, language = message.name or UNNAMED, message.language or None
    labels = from_proto.upload_labels(message)
    subject: Source | Song
    match message.WhichOneof("query"):
        case "lyrics":
            subject = Source(name, message.lyrics, language=language, **labels)
        case "transcript":
            transcript = from_proto.parsed(message.transcript, "the transcript")
            subject = Source(name, transcripts=[transcript], **labels)
        case "song_id":
            subject = call.engine.song(message.song_id)
        case _:
            raise InvalidInputError("give `lyrics`, `song_id` or `transcript`")
    if isinstance(subject, Source):
        words = message.lyrics or message.transcript
        call.request.facts["sha256"] = hashlib.sha256(words.encode()).hexdigest()
    options = _search_options(call, message.options) | {"use": from_proto.use(message.use)}
    return pb.IdentifyResponse(identification=_identify(call, message.name, subject, options))


async def identify_audio(call: GrpcCall) -> pb.IdentifyAudioResponse:
    with call.request.place(call.gateway.audio) as run:
        message: pb.IdentifyAudioRequest = await call.first_message(call.gateway.audio)
        # These are checked now, so that a mistake in them costs no upload.
        language, labels = given_language(message.language), from_proto.upload_labels(message)
        options = _search_options(call, message.options)
        async with call.recording(message.recording) as audio:
            await call.check_ended()
            source = Source(message.name or UNNAMED, audio=audio, language=language, **labels)
            found = await run(lambda: _identify(call, message.name, source, options))
    return pb.IdentifyAudioResponse(identification=found)


def compare(call: GrpcCall, message: pb.CompareRequest) -> pb.CompareResponse:
    return pb.CompareResponse(comparison=_compare(call, message, None, None))


async def compare_audio(call: GrpcCall) -> pb.CompareAudioResponse:
    with call.request.place(call.gateway.audio) as run:
        message: pb.CompareAudioRequest = await call.first_message(call.gateway.audio)
        async with AsyncExitStack() as files:
            a, b = [
                await files.enter_async_context(call.recording(song.recording))
                if song.HasField("recording")
                else None
                for song in (message.a, message.b)
            ]
            await call.check_ended()
            found = await run(lambda: _compare(call, message, a, b))
    return pb.CompareAudioResponse(comparison=found)


async def transcribe(call: GrpcCall) -> pb.TranscribeResponse:
    with call.request.place(call.gateway.audio) as run:
        message: pb.TranscribeRequest = await call.first_message(call.gateway.audio)
        language = given_language(message.language)
        async with call.recording(message.recording) as audio:
            await call.check_ended()
            source = Source(UNNAMED, audio=audio, language=language)
            heard = await run(lambda: to_proto.lyrics(call.engine.lyrics(source, use="audio")))
    return pb.TranscribeResponse(lyrics=heard)


def embed_lines(call: GrpcCall, message: pb.EmbedLinesRequest) -> pb.EmbedLinesResponse:
    lyrics, rows = call.engine.embed(list(message.lines), given_language(message.language))
    vectors = (pb.Vector(values=row) for row in rows.tolist())
    return pb.EmbedLinesResponse(lyrics=to_proto.lyrics(lyrics), vectors=vectors)


def segment_lines(call: GrpcCall, message: pb.SegmentLinesRequest) -> pb.SegmentLinesResponse:
    lyrics = call.engine.segment(message.text, given_language(message.language))
    return pb.SegmentLinesResponse(lyrics=to_proto.lyrics(lyrics))


def annotate(call: GrpcCall, message: pb.AnnotateRequest) -> pb.AnnotateResponse:
    song: Source | Song
    match message.WhichOneof("subject"):
        case "song":
            song = from_proto.source(message.song, default_id=UNNAMED)
        case "song_id":
            song = call.engine.song(message.song_id)
        case _:
            raise InvalidInputError("give `song` or `song_id`")
    found = call.engine.annotate(song, list(message.lines) or None, use=from_proto.use(message.use))
    return pb.AnnotateResponse(annotation=to_proto.annotation(found))


def _search_options(call: GrpcCall, options: pb.SearchOptions) -> dict[str, Any]:
    if options.enqueue or options.enqueue_all:
        call.caller.require(Scope.REVIEW, Scope.WRITE)
    return from_proto.search_options(options)


def _identify(
    call: GrpcCall, name: str, subject: Source | Song, options: dict[str, Any]
) -> pb.Identification:
    result = call.engine.identify(subject, **options)
    result = replace(result, query=valid_id(name) or result.query)
    call.gateway.record_verdict(call.request, result)
    shown = result if Scope.REVIEW in call.caller.scopes else result.without_note()
    return to_proto.message(pb.Identification, shown)


def _compare(
    call: GrpcCall,
    message: pb.CompareRequest | pb.CompareAudioRequest,
    a_audio: Path | None,
    b_audio: Path | None,
) -> pb.Comparison:
    a, b = from_proto.source(message.a, a_audio, "a"), from_proto.source(message.b, b_audio, "b")
    method = call.engine.report if message.report else call.engine.compare
    result = method(a, b, use=from_proto.use(message.use))
    log_verdict(call.request, result)
    return to_proto.comparison(result)
