"""A gateway behind the methods of `Engine` that the commands use. Files are read here."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, Self, TypeVar

from pydantic import TypeAdapter, ValidationError

import singable_client as remote
from singable.catalogue import Song, StoredTranscript
from singable.engine import Added, Engine
from singable.engine.words import Use
from singable.errors import (
    InvalidInputError,
    ModelUnavailableError,
    SingableError,
    SongNotFoundError,
)
from singable.lyrics import Line, Lyrics
from singable.lyrics.parsing import parse_lines
from singable.matching.results import Comparison, Identification
from singable.sources import Failure, Source
from singable.terminal import notice, progress
from singable_client.values import Traced

T = TypeVar("T")

# Every other input would meet these too.
FATAL_STATUSES = {"UNAVAILABLE", "UNAUTHENTICATED", "PERMISSION_DENIED", "UNIMPLEMENTED", "UNKNOWN"}
_IDENTIFICATION, _COMPARISON = TypeAdapter(Identification), TypeAdapter(Comparison)


class RemoteEngine:
    def __init__(self, client: remote.Client, local: Engine, *, exporting: bool) -> None:
        self._client, self._local, self._exporting = client, local, exporting
        self.read = local.read

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()
        self._local.close()

    def add(
        self,
        *paths: str,
        language: str | None,
        encoding: str | None,
        use: Use | None,
        replace: bool,
        relisten: bool,
        on_result: Callable[[Added | Failure], None],
    ) -> None:
        in_order: deque[Failure | None] = deque()  # None holds the place of a song that was sent.

        def readable() -> Iterator[remote.Song]:
            for source in self.read(*paths, language=language, encoding=encoding):
                in_order.append(source if isinstance(source, Failure) else None)
                if isinstance(source, Source):
                    listens = (
                        use == "audio" if use else bool(source.audio) and _has_no_lines(source)
                    )
                    yield _song(source, with_audio=listens)

        def report_unread() -> None:
            while in_order and (failure := in_order.popleft()):
                on_result(failure)

        with _our_errors(), progress.task("Adding songs") as report:
            results = self._client.upsert_many(
                readable(), use=use, replace=replace, relisten=relisten
            )
            for done, result in enumerate(map(_noted, results), start=1):
                report_unread()
                if isinstance(result, remote.Failure):
                    on_result(Failure(result.id, _error(result.code, result.message)))
                else:
                    on_result(Added(result.id, result.status, result.revision))
                report(done)
        report_unread()

    def identify(self, query: Source | Song, *, use: Use | None, **options: Any) -> Identification:
        if isinstance(query, Song):
            options |= {"song_id": query.id, "use": use}
        else:
            options |= {"name": query.id, "language": query.language, **_words(query, use)}
        with _our_errors():
            return _IDENTIFICATION.validate_python(asdict(_noted(self._client.identify(**options))))

    def compare(self, a: Source, b: Source, *, use: Use | None) -> Comparison:
        first, second = (_song(source, with_audio=use != "lyrics") for source in (a, b))
        with _our_errors():
            return _COMPARISON.validate_python(
                asdict(_noted(self._client.compare(first, second, use=use)))
            )

    def lyrics(self, song: Source | Song, *, use: Use | None) -> Lyrics:
        with _our_errors():
            if isinstance(song, Song):
                stored = self._client.get(song.id, use=use)
                if stored.withheld:
                    notice(f"The gateway withholds the lines of {song.id}")
                assert stored.lyrics
                return _lyrics(stored.lyrics)
            match _words(song, use):
                case {"audio": audio}:
                    return _lyrics(self._client.transcribe(audio, language=song.language))
                case {"lyrics": text}:
                    return _lyrics(self._client.segment_lines(text, language=song.language))
        return self._local.lyrics(song, use=use)  # An exported transcript, which needs no model.

    def song(self, song_id: str) -> Song:
        with _our_errors():
            return _stored(self._client.get(song_id))

    def songs(self, where: Mapping[str, str]) -> Iterator[Song]:
        with _our_errors():
            for stored in self._client.songs(where, with_words=self._exporting):
                if self._exporting and stored.withheld:
                    raise InvalidInputError(
                        "the gateway withholds lyrics, so it cannot export them"
                    )
                yield _stored(stored)

    def remove(self, *song_ids: str) -> int:
        with _our_errors():
            return self._client.delete(*song_ids)

    def info(self) -> dict[str, Any]:
        with _our_errors():
            return dict(self._client.info().details)


def _words(source: Source, use: Use | None) -> dict[str, Any]:
    """The one of its kinds of words that the engine would use, so that no other is sent."""
    if use != "lyrics" and source.audio:
        return {"audio": source.audio}
    if use != "lyrics" and source.transcripts:
        return {"transcript": source.transcripts[-1]}
    if use != "audio" and source.lyrics is not None:
        return {"lyrics": source.lyrics}
    raise InvalidInputError(f"{source.id} has no {use or 'lyrics and no audio'}")


def _has_no_lines(source: Source) -> bool:
    try:
        return not parse_lines(source.lyrics or "", source.language)
    except SingableError:  # Too many, which the gateway will say.
        return False


def _song(source: Source, *, with_audio: bool) -> remote.Song:
    return remote.Song(
        id=source.id,
        lyrics=source.lyrics,
        audio=source.audio if with_audio else None,
        title=source.title,
        artist=source.artist,
        work=source.work,
        language=source.language,
        fields=source.fields,
        transcripts=source.transcripts,
        origin=source.file and source.file.absolute().as_uri(),
    )


def _stored(stored: remote.StoredSong) -> Song:
    song = stored.song
    transcript = StoredTranscript.from_json(song.transcripts[-1]) if song.transcripts else None
    labels = song.id, song.title, song.artist, song.work, song.language, song.fields
    return Song(*labels, lyrics=song.lyrics, transcript=transcript, use_transcript=stored.heard)


def _lyrics(lyrics: remote.Lyrics) -> Lyrics:
    lines = tuple(Line(**asdict(line)) for line in _noted(lyrics).lines)
    return Lyrics(lines, lyrics.language, lyrics.heard_by)


def _noted(result: T) -> T:
    """Show what the engine would have shown here."""
    if isinstance(result, Traced) and result.trace:
        for message in result.trace.notices:
            notice(message)
    return result


def _error(code: str, message: str, *, fatal: bool = False) -> SingableError:
    kind = SongNotFoundError if code == SongNotFoundError.code else SingableError
    error = ModelUnavailableError(message) if fatal else kind(message)
    error.code = code
    return error


@contextmanager
def _our_errors() -> Iterator[None]:
    try:
        yield
    except remote.RequestError as error:
        fatal = error.status is not None and error.status.name in FATAL_STATUSES
        raise _error(error.code, error.message, fatal=fatal) from error
    except UnicodeError as error:
        raise InvalidInputError("an argument is not valid text") from error
    except ValidationError as error:
        raise ModelUnavailableError("the gateway is newer than this command: upgrade it") from error
