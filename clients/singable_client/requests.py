"""Builds the requests, which the blocking and the asyncio client each send in their own way."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from typing import Any, Generic, TypeVar, cast

from google.protobuf.message import Message

from singable_client import replies, types
from singable_client.errors import RequestError
from singable_client.types import (
    Audio,
    Extra,
    IdentifyOptions,
    SearchOptions,
    Song,
    UpsertOptions,
    Use,
)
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

    def page(self, token: str) -> "Request[tuple[Result, str]]":
        """The request for one page of a list. Its result comes with the next page's token."""
        message = type(self.message)(page_token=token)
        message.MergeFrom(self.message)
        return Request(
            self.method, message, lambda reply: (self.read(reply), reply.next_page_token)
        )


def identify(
    lyrics: str | None,
    audio: Audio | None,
    song_id: str | None,
    transcript: Mapping[str, Any] | None,
    options: IdentifyOptions,
) -> Request[types.Identification]:
    check_keywords("identify", options, IdentifyOptions)
    if sum(query is not None for query in (lyrics, audio, song_id, transcript)) != 1:
        raise ValueError("give one of lyrics, audio, song_id and transcript")
    given: dict[str, Any] = {**options, "score": _enum(pb.Score, options.get("score"))}
    given["signals"] = _signals(options.get("signals"))
    shared: dict[str, Any] = {
        name: given.get(name) for name in ("name", "language", "title", "artist")
    }
    shared["fields"] = to_fields(given.get("fields") or {})
    shared["options"] = {name: given.get(name) for name in SearchOptions.__annotations__}

    def read(reply: Any) -> types.Identification:
        if (given.get("enqueue") or given.get("enqueue_all")) and not reply.identification.version:
            raise RequestError("unimplemented", "the gateway is too old to queue: upgrade it")
        return cast(types.Identification, replies.result(reply))

    if audio is not None:
        upload = Upload(audio)
        streamed = pb.IdentifyAudioRequest(recording=upload.recording, **shared)
        return Request("IdentifyAudio", streamed, read, [upload])
    heard = None if transcript is None else json.dumps(transcript)
    shared |= {"lyrics": lyrics, "song_id": song_id, "transcript": heard}
    request = pb.IdentifyRequest(use=_enum(pb.Use, given.get("use")), **shared)
    return Request("Identify", request, read)


def compare(a: Song, b: Song, use: Use | None, report: bool = False) -> Request[types.Comparison]:
    (first, ours), (second, theirs) = song_message(a), song_message(b)
    if uploads := ours + theirs:
        request = pb.CompareAudioRequest(a=first, b=second, use=_enum(pb.Use, use), report=report)
        return Request("CompareAudio", request, uploads=uploads)
    return Request(
        "Compare", pb.CompareRequest(a=first, b=second, use=_enum(pb.Use, use), report=report)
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
    return Request("Annotate", pb.AnnotateRequest(lines=lines, use=_enum(pb.Use, use), **subject))


def get(song_id: str, use: Use | None) -> Request[types.StoredSong]:
    request = pb.GetSongRequest(id=song_id, use=_enum(pb.Use, use))
    return Request("GetSong", request, lambda reply: replies.stored_song(reply.song, reply.lyrics))


def songs(where: Mapping[str, str] | None, with_words: bool) -> Request[list[types.StoredSong]]:
    request = pb.ListSongsRequest(where=where, with_words=with_words, page_size=1000)
    return Request("ListSongs", request, lambda page: list(map(replies.stored_song, page.songs)))


def delete(ids: Iterable[str], block: bool, dry_run: bool) -> Request[int | types.Removal]:
    def read(reply: pb.DeleteSongsResponse) -> int:
        if block and not reply.blocked:
            message = "the songs are removed, but the gateway is too old to block them: upgrade it"
            raise RequestError("unimplemented", message)
        return reply.revision

    if dry_run:
        return Request("PreviewDeleteSongs", pb.PreviewDeleteSongsRequest(ids=ids))
    return Request("DeleteSongs", pb.DeleteSongsRequest(ids=ids, block=block), read)


def blocks() -> Request[list[types.Block]]:
    return Request("ListBlocks", pb.ListBlocksRequest(), lambda page: replies.each(page.blocks))


def unblock(ids: Iterable[str]) -> Request[None]:
    return Request("DeleteBlocks", pb.DeleteBlocksRequest(ids=ids), lambda _: None)


def items(state: str | None, query: str | None) -> Request[list[types.Item]]:
    request = pb.ListItemsRequest(state=state or "", query=query or "")
    return Request("ListItems", request, lambda page: replies.each(page.items))


def drop(item_id: str | None, unmatched_before: date | None) -> Request[int]:
    if (item_id is None) == (unmatched_before is None):
        raise ValueError("give one of item_id and unmatched_before")
    day = unmatched_before and f"{unmatched_before:%Y-%m-%d}"
    given: dict[str, Any] = {"id": item_id, "unmatched_before": day}
    return Request("DeleteItems", pb.DeleteItemsRequest(**given), lambda reply: int(reply.deleted))


def rescreen(waiting: bool) -> Request[Iterator[list[types.Identification | types.Failure]]]:
    request = pb.RescreenRequest(waiting=waiting)
    return Request("Rescreen", request, lambda stream: ([replies.result(one)] for one in stream))


def export(where: Mapping[str, str] | None) -> Request[Iterator[list[Song | Extra]]]:
    return Request("Export", pb.ExportRequest(where=where), replies.exported)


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
    given: dict[str, Any] = {**options, "use": _enum(pb.Use, options.get("use"))}
    given["signals"] = _signals(options.get("signals"))
    given.pop("dry_run", None)  # That is another method, which an older gateway cannot mistake.
    return pb.UpsertOptions(**given)


def check_keywords(method: str, given: Iterable[str], known: type) -> None:
    """Raises what Python would for a keyword that is not one of the `known` options."""
    for name in given:
        if name not in known.__annotations__:
            close = get_close_matches(name, known.__annotations__, n=1)
            hint = f". Did you mean {close[0]!r}?" if close else ""
            raise TypeError(f"{method}() got an unexpected keyword argument {name!r}{hint}")


def _signals(given: types.Signals | None) -> Sequence[str]:
    return given.split(",") if isinstance(given, str) else given or ()


def _enum(kind: Any, name: str | None) -> Any:
    option = kind.DESCRIPTOR.name.lower()
    _, *names = (value.name.lower().removeprefix(f"{option}_") for value in kind.DESCRIPTOR.values)
    if name and name.lower() not in names:
        raise ValueError(f"{option} is {' or '.join(map(repr, names))}, not {name!r}")
    return f"{option}_{name or 'unspecified'}".upper()
