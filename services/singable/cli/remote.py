"""A gateway behind the methods of `Engine` that the commands use. Files are read here."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any, Self, TypeVar

from pydantic import TypeAdapter, ValidationError

import singable_client as remote
from singable.analysis import Report
from singable.annotation import Explanation
from singable.catalogue import Song, StoredTranscript
from singable.cli.sending import to_query, to_store
from singable.engine import Added, Engine
from singable.engine.runtime import Runtime
from singable.engine.words import Use, exported_transcript, heard_lyrics
from singable.errors import (
    InvalidInputError,
    ModelUnavailableError,
    SingableError,
    SongNotFoundError,
)
from singable.lyrics import Line, Lyrics
from singable.matching.results import Comparison, Identification
from singable.sources import Failure, Source
from singable.terminal import notice, progress
from singable_client.values import Traced

T = TypeVar("T")

# Every other input would meet these too.
FATAL_STATUSES = {"UNAVAILABLE", "UNAUTHENTICATED", "PERMISSION_DENIED", "UNIMPLEMENTED", "UNKNOWN"}
_IDENTIFICATION, _COMPARISON = TypeAdapter(Identification), TypeAdapter(Comparison)


class RemoteEngine:
    def __init__(self, client: remote.Client, runtime: Runtime, *, exporting: bool) -> None:
        self._client, self._limits, self._exporting = client, runtime.settings.limits, exporting
        self.read = Engine(runtime).read  # Which opens no model and no catalogue.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def prefetch(self, sources: Iterable[Source | Failure]) -> Iterator[Source | Failure]:
        return iter(sources)  # The gateway does the decoding.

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
                    yield to_store(source, use, self._limits)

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
            sent = to_query(query, use, self._limits)
            options |= {"name": sent.id, "language": sent.language, "lyrics": sent.lyrics}
            options |= {"audio": sent.audio, "transcript": next(iter(sent.transcripts), None)}
        with _our_errors():
            return _IDENTIFICATION.validate_python(asdict(_noted(self._client.identify(**options))))

    def report(self, a: Source, b: Source, *, use: Use | None) -> Comparison:
        """A `Report`, unless the gateway is too old to make one."""
        first, second = (to_query(source, use, self._limits) for source in (a, b))
        with _our_errors():
            result = _noted(self._client.compare(first, second, use=use, report=True))
            if result.report is None:
                return _COMPARISON.validate_python(asdict(result))
            return TypeAdapter(Report).validate_python(asdict(result) | json.loads(result.report))

    def lyrics(self, song: Source | Song, *, use: Use | None) -> Lyrics:
        with _our_errors():
            if isinstance(song, Song):
                stored = self._client.get(song.id, use=use)
                if stored.withheld:
                    notice(f"The gateway withholds the lines of {song.id}")
                assert stored.lyrics
                return _lyrics(stored.lyrics)
            sent = to_query(song, use, self._limits)
            if sent.audio:
                return _lyrics(self._client.transcribe(sent.audio, language=song.language))
            if sent.transcripts and (transcript := exported_transcript(song)):
                return heard_lyrics(transcript)  # Which needs no model.
            return _lyrics(self._client.segment_lines(sent.lyrics or "", language=song.language))

    def annotate(
        self, song: Source | Song, lines: Sequence[int] | None, *, use: Use | None
    ) -> list[Explanation]:
        with _our_errors():
            if isinstance(song, Song):
                found = self._client.annotate(song_id=song.id, lines=lines or (), use=use)
            else:
                sent = to_query(song, use, self._limits)
                if sent.audio:
                    heard = "\n".join(line.text for line in self.lyrics(song, use=use).lines)
                    sent = replace(sent, audio=None, lyrics=heard)
                found = self._client.annotate(sent, lines=lines or ())
        return [Explanation(**asdict(one)) for one in _noted(found).explanations]

    def song(self, song_id: str) -> Song:
        with _our_errors():
            return _stored(self._client.get(song_id))

    def songs(self, where: Mapping[str, str]) -> Iterator[Song]:
        with _our_errors():
            for stored in self._client.songs(where, with_words=self._exporting):
                if self._exporting and stored.withheld:
                    raise InvalidInputError("a gateway that withholds lyrics cannot export them")
                yield _stored(stored)

    def remove(self, *song_ids: str) -> int:
        with _our_errors():
            return self._client.delete(*song_ids)

    def info(self) -> dict[str, Any]:
        with _our_errors():
            return dict(self._client.info().details)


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
