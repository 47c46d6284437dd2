"""Builds the requests, which the blocking and the asyncio client each send in their own way."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from google.protobuf.message import Message

from singable_client import replies, types
from singable_client.types import Audio, Extra, SearchOptions, Song, UpsertOptions, Use
from singable_client.uploads import Upload
from singable_client.v1 import singable_pb2 as pb
from singable_client.wire import encode_extra, groups_by_size, split_extras, to_fields

Result = TypeVar("Result")


@dataclass(frozen=True)
class Request(Generic[Result]):
    """A method, its message, and how to read the reply. A list of messages is sent as a stream."""

    method: str
    message: Any
    read: Callable[[Any], Result] = replies.result
    uploads: Sequence[Upload] = ()

    def payload(self) -> Message | Iterator[Message]:
        """What the stub takes, made anew for each try."""
        if isinstance(self.message, list):
            return iter(self.message)
        return self.stream() if self.uploads else self.message

    def stream(self) -> Iterator[Message]:
        """The message, then the chunks of its recordings."""
        yield self.message
        for upload in self.uploads:
            yield from (type(self.message)(chunk=chunk) for chunk in upload.chunks())


def identify(
    lyrics: str | None,
    audio: Audio | None,
    song_id: str | None,
    transcript: Mapping[str, Any] | None,
    name: str | None,
    language: str | None,
    use: Use | None,
    options: SearchOptions,
) -> Request[types.Identification]:
    if sum(query is not None for query in (lyrics, audio, song_id, transcript)) != 1:
        raise ValueError("give one of lyrics, audio, song_id and transcript")
    search: dict[str, Any] = {**options, "score": _enum("SCORE", options.get("score"))}
    shared: dict[str, Any] = {"name": name, "language": language, "options": search}
    if audio is not None:
        upload = Upload(audio)
        streamed = pb.IdentifyAudioRequest(recording=upload.recording, **shared)
        return Request("IdentifyAudio", streamed, uploads=[upload])
    heard = None if transcript is None else json.dumps(transcript)
    shared |= {"lyrics": lyrics, "song_id": song_id, "transcript": heard}
    return Request("Identify", pb.IdentifyRequest(use=_enum("USE", use), **shared))


def compare(a: Song, b: Song, use: Use | None, report: bool = False) -> Request[types.Comparison]:
    (first, ours), (second, theirs) = song_message(a), song_message(b)
    if uploads := ours + theirs:
        request = pb.CompareAudioRequest(a=first, b=second, use=_enum("USE", use), report=report)
        return Request("CompareAudio", request, uploads=uploads)
    return Request(
        "Compare", pb.CompareRequest(a=first, b=second, use=_enum("USE", use), report=report)
    )


def transcribe(audio: Audio, language: str | None) -> Request[types.Lyrics]:
    upload = Upload(audio)
    request = pb.TranscribeRequest(recording=upload.recording, language=language or "")
    return Request("Transcribe", request, uploads=[upload])


def embed_lines(lines: Sequence[str], language: str | None) -> Request[types.Embedding]:
    if isinstance(lines, str):
        raise ValueError("give a list of lines, not one text")
    request = pb.EmbedLinesRequest(lines=lines, language=language or "")
    return Request("EmbedLines", request, replies.embedding)


def segment_lines(text: str, language: str | None) -> Request[types.Lyrics]:
    return Request("SegmentLines", pb.SegmentLinesRequest(text=text, language=language or ""))


def annotate(
    song: str | Song | None, song_id: str | None, lines: Sequence[int], use: Use | None
) -> Request[types.Annotation]:
    if (song is None) == (song_id is None):
        raise ValueError("give one of song and song_id")
    song = Song("", song) if isinstance(song, str) else song
    if song and song.audio is not None:
        raise ValueError("transcribe a recording first, and annotate its lines")
    given = song_message(song)[0] if song else None
    subject: dict[str, Any] = {"song": given, "song_id": song_id}
    return Request("Annotate", pb.AnnotateRequest(lines=lines, use=_enum("USE", use), **subject))


def get(song_id: str, use: Use | None) -> Request[types.StoredSong]:
    request = pb.GetSongRequest(id=song_id, use=_enum("USE", use))
    return Request("GetSong", request, lambda reply: replies.stored_song(reply.song, reply.lyrics))


def page(
    where: Mapping[str, str] | None, with_words: bool, token: str
) -> Request[tuple[list[types.StoredSong], str]]:
    def read(reply: pb.ListSongsResponse) -> tuple[list[types.StoredSong], str]:
        return [replies.stored_song(song) for song in reply.songs], reply.next_page_token

    request = pb.ListSongsRequest(
        where=where, with_words=with_words, page_token=token, page_size=1000
    )
    return Request("ListSongs", request, read)


def delete(ids: Iterable[str]) -> Request[int]:
    return Request("DeleteSongs", pb.DeleteSongsRequest(ids=ids), lambda reply: int(reply.revision))


def restore(extras: Iterable[Extra]) -> Iterator[Request[pb.RestoreExtrasResponse]]:
    """One request for each message's worth of extras. A larger extra has one to itself."""
    for group in groups_by_size(encode_extra(extra.kind, extra.row) for extra in extras):
        messages = [pb.RestoreExtrasRequest(extras=pieces) for pieces in split_extras(group)]
        yield Request("RestoreExtras", messages, lambda reply: reply)


def info() -> Request[types.Info]:
    return Request("Info", pb.InfoRequest(), replies.info)


def song_message(song: Song) -> tuple[pb.Song, list[Upload]]:
    uploads = [] if song.audio is None else [Upload(song.audio)]
    message = pb.Song(
        id=song.id,
        lyrics=song.lyrics,
        title=song.title,
        artist=song.artist,
        work=song.work,
        language=song.language,
        fields=to_fields(song.fields),
        transcripts=map(json.dumps, song.transcripts),
        recording=uploads[0].recording if uploads else None,
        origin=song.origin or "",
        fallback_lyrics=song.fallback_lyrics,
        verbatim=song.verbatim,
        exported_origin=song.exported_origin,
    )
    return message, uploads


def upsert_options(options: UpsertOptions) -> pb.UpsertOptions:
    given: dict[str, Any] = {**options, "use": _enum("USE", options.get("use"))}
    return pb.UpsertOptions(**given)


def _enum(prefix: str, name: str | None) -> Any:
    return f"{prefix}_{name or 'unspecified'}".upper()
