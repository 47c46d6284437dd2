"""The back end that reads the inputs here, and has a gateway do the rest."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from itertools import chain, groupby
from typing import Any, TypeVar

import typer
from pydantic import TypeAdapter, ValidationError

import singable_client as remote
from singable.analysis import Report
from singable.annotation import Explanation
from singable.catalogue import Song
from singable.cli.backends.protocol import Enqueue, Inputs
from singable.cli.options import BackendOptions
from singable.cli.output import counted, map_alone
from singable.engine import (
    SONGS_PER_BATCH,
    Added,
    Engine,
    Identification,
    Use,
    missing_words,
    words_of_query,
    words_to_store,
)
from singable.errors import InvalidInputError, ModelUnavailableError, SingableError
from singable.grouping import Group
from singable.lyrics import Line, Lyrics
from singable.lyrics.parsing import parse_lines, parse_lyrics
from singable.sources import Extra, Failure, Source, sidecar_lyrics, with_sidecar
from singable.sources.model import LABELS
from singable.terminal import notice

T = TypeVar("T")

PATIENCE_SECONDS = 600  # A person would rather wait for a busy gateway, and can interrupt.
# Every other input would meet these too.
FATAL_STATUSES = {"UNAVAILABLE", "UNAUTHENTICATED", "PERMISSION_DENIED", "UNIMPLEMENTED", "UNKNOWN"}
# The fields that a `Source` and the client's `Song` have in common.
_SHARED = ("id", *LABELS, "fields", "lyrics", "transcripts", "verbatim")
_IDENTIFICATION = TypeAdapter(Identification)


class Gateway:
    """A `Backend` over a client. A recording is sent only if the gateway may listen to it."""

    def __init__(self, options: BackendOptions) -> None:
        self._engine = Engine.open()  # Only for reading, which opens no model and no catalogue.
        self._limits, self.read = self._engine.settings.limits, self._engine.read
        files = options.tls_ca, options.client_cert, options.client_key
        try:
            self._client = remote.Client(
                str(options.gateway),
                api_key=(options.api_key or "").strip(),
                tls=remote.Tls(*files) if options.tls or any(files) else None,
                timeout=PATIENCE_SECONDS,
            )
        except ValueError as error:
            raise typer.BadParameter(str(error)) from error

    def close(self) -> None:
        self._client.close()

    def add(self, inputs: Inputs, *, replace: bool, relisten: bool) -> Iterator[Added | Failure]:
        delivery = self._engine.read_delivery(
            *inputs.paths, language=inputs.language, encoding=inputs.encoding
        )
        options = {"use": inputs.use, "replace": replace, "relisten": relisten}
        return counted(self._store(delivery, options), "Adding songs")

    def identify(
        self, inputs: Inputs, enqueue: Enqueue | None, **search: Any
    ) -> Iterator[Identification | Failure]:
        if enqueue:
            raise typer.BadParameter(
                "the review queue is not reached through --server: give --catalogue, or use the "
                "gateway's HTTP API"
            )

        @_our_errors()
        def ask(**query: Any) -> Identification:
            answer = _with_notices(self._client.identify(**query, **search))
            return _IDENTIFICATION.validate_python(asdict(answer))

        def upload(source: Source) -> Identification:
            sent = self._as_query(source, inputs.use)
            words = {"lyrics": sent.lyrics, "audio": sent.audio}
            transcript = next(iter(sent.transcripts), None)
            return ask(name=sent.id, language=sent.language, transcript=transcript, **words)

        stored = map_alone(lambda song_id: ask(song_id=song_id, use=inputs.use), inputs.ids)
        return counted(chain(map_alone(upload, self._sources(inputs)), stored), "Identifying")

    def words(self, inputs: Inputs) -> Iterator[tuple[str, Lyrics] | Failure]:
        return map_alone(lambda one: (one.id, self._words(one, inputs.use)), self._sources(inputs))

    def report(self, a: Source, b: Source, /, *, use: Use | None) -> Report:
        first, second = self._as_query(a, use), self._as_query(b, use)
        with _our_errors():
            result = _with_notices(self._client.compare(first, second, use=use, report=True))
            evidence = json.loads(str(result.report))
            return TypeAdapter(Report).validate_python(asdict(result) | evidence)

    def annotate(
        self, song: Source | Song, lines: Sequence[int] | None, *, use: Use | None
    ) -> list[Explanation]:
        with _our_errors():
            if isinstance(song, Song):
                found = self._client.annotate(song_id=song.id, lines=lines or (), use=use)
            else:
                sent = self._as_query(song, use)
                if sent.audio:  # The gateway annotates only text.
                    heard = "\n".join(line.text for line in self._words(song, use).lines)
                    sent = replace(sent, audio=None, lyrics=heard)
                found = self._client.annotate(sent, lines=lines or ())
        return [Explanation(**asdict(one)) for one in _with_notices(found).explanations]

    def song(self, song_id: str) -> Song:
        with _our_errors():
            return _stored_song(self._client.get(song_id))

    def lyrics(self, song: Song, *, use: Use | None) -> Lyrics:
        with _our_errors():
            stored = self._client.get(song.id, use=use)
        if stored.withheld:
            notice(f"The gateway withholds the lines of {song.id}")
        assert stored.lyrics
        return _lyrics(stored.lyrics)

    def songs(self, where: Mapping[str, str]) -> Iterator[Song]:
        with _our_errors():
            yield from map(_stored_song, self._client.songs(where))

    def export(self, where: Mapping[str, str]) -> Iterator[Source | Extra]:
        with _our_errors():
            for item in self._client.export(where):
                if isinstance(item, remote.Extra):
                    yield Extra(item.kind, item.row)
                else:
                    yield Source(**_shared(item), origin=item.exported_origin)

    def remove(self, *song_ids: str) -> int:
        with _our_errors():
            return self._client.delete(*song_ids) if song_ids else self._client.info().revision

    def group(self) -> Iterator[Group]:
        raise typer.BadParameter("`group` does not work through --server: give --catalogue")

    def info(self) -> dict[str, Any]:
        with _our_errors():
            return dict(self._client.info().details)

    def _sources(self, inputs: Inputs) -> Iterator[Source | Failure]:
        return self.read(*inputs.paths, language=inputs.language, encoding=inputs.encoding)

    def _words(self, source: Source, use: Use | None) -> Lyrics:
        sent = self._as_query(source, use)
        if sent.transcripts:
            return self._engine.lyrics(source, use=use)  # A transcript needs no model.
        with _our_errors():
            if sent.audio:
                return _lyrics(self._client.transcribe(sent.audio, language=sent.language))
            read = _lyrics(self._client.segment_lines(sent.lyrics or "", language=sent.language))
        # A reply does not say what was left out. The gateway has applied its own limit on lines.
        limits = replace(self._limits, max_lyrics_lines=sys.maxsize)
        here = parse_lyrics(sent.lyrics or "", sent.language, limits)
        return replace(read, left_out=here.left_out)

    def _store(
        self, delivery: Iterable[Source | Extra | Failure], options: dict[str, Any]
    ) -> Iterator[Added | Failure]:
        with _our_errors():
            for are_extras, run in groupby(delivery, lambda item: isinstance(item, Extra)):
                if are_extras:
                    extras = (remote.Extra(x.kind, x.row) for x in run if isinstance(x, Extra))
                    restored = _with_notices(self._client.restore(extras))
                    yield from map(_stored_result, restored.failures)
                    continue
                items = (item for item in run if not isinstance(item, Extra))
                for batch in _batches(
                    map_alone(partial(self._to_store, use=options["use"]), items)
                ):
                    songs = (one for one in batch if isinstance(one, remote.Song))
                    results = map(_stored_result, self._client.upsert_many(songs, **options))
                    yield from (one if isinstance(one, Failure) else next(results) for one in batch)

    def _as_query(self, source: Source, use: Use | None) -> remote.Song:
        """Returns the song with only the one kind of words that the gateway will use."""
        song = replace(remote.Song(**_shared(source)), lyrics=None, transcripts=())
        kind = words_of_query(source, use)
        if kind == "audio":
            return replace(song, audio=source.audio)
        if kind == "transcript":
            return replace(song, transcripts=source.transcripts[-1:])
        text = sidecar_lyrics(source, self._limits) if source.lyrics is None else source.lyrics
        if text is None:
            raise missing_words(source.id, use)
        return replace(song, lyrics=text)

    def _to_store(self, source: Source, use: Use | None) -> remote.Song:
        """Returns the song with its sidecar's text, and its recording if that may be heard."""
        if source.lyrics is None and use != "audio":
            source = with_sidecar(source, self._limits)
        has_lyrics = bool(source.audio and (source.fallback_lyrics or self._has_lines(source)))
        heard = words_to_store(source, use, has_lyrics=has_lyrics) == "audio"
        return remote.Song(
            **_shared(source),
            fallback_lyrics=source.fallback_lyrics,
            audio=source.audio if heard else None,
            origin=source.file.absolute().as_uri() if source.file else None,
            exported_origin=source.origin,
        )

    def _has_lines(self, source: Source) -> bool:
        try:
            return bool(parse_lines(source.lyrics or "", source.language, self._limits))
        except SingableError:  # There are too many, as the gateway will say.
            return True


def _batches(items: Iterable[remote.Song | Failure]) -> Iterator[list[remote.Song | Failure]]:
    """Yields short runs of items. A recording ends one, since it may hold a download on disk."""
    batch = []
    for item in items:
        batch.append(item)
        if len(batch) == SONGS_PER_BATCH or (isinstance(item, remote.Song) and item.audio):
            yield batch
            batch = []
    yield batch


def _shared(song: Source | remote.Song) -> dict[str, Any]:
    return {name: getattr(song, name) for name in _SHARED}


def _stored_result(result: remote.Upserted | remote.Failure) -> Added | Failure:
    _with_notices(result)
    if isinstance(result, remote.Failure):
        return Failure(result.id, _error(SingableError, result.code, result.message))
    return Added(result.id, result.status, result.revision)


def _stored_song(stored: remote.StoredSong) -> Song:
    labels = {name: getattr(stored.song, name) for name in ("id", *LABELS, "fields")}
    return Song(**labels, use_transcript=stored.heard)


def _lyrics(lyrics: remote.Lyrics) -> Lyrics:
    lines = tuple(Line(**asdict(line)) for line in _with_notices(lyrics).lines)
    return Lyrics(lines, lyrics.language, lyrics.heard_by)


def _with_notices(result: T) -> T:
    """Prints the notices that the gateway's engine gave with a result, and returns the result."""
    if trace := getattr(result, "trace", None):
        for message in trace.notices:
            notice(message)
    return result


def _error(kind: type[SingableError], code: str, message: str) -> SingableError:
    error = kind(message)
    error.code = code
    return error


@contextmanager
def _our_errors() -> Iterator[None]:
    """Turns the client's errors into ours, with the gateway's code and message."""
    try:
        yield
    except remote.RequestError as error:
        fatal = error.status is not None and error.status.name in FATAL_STATUSES
        kind = ModelUnavailableError if fatal else SingableError
        raise _error(kind, error.code, error.message) from error
    except UnicodeError as error:
        raise InvalidInputError("an argument is not valid UTF-8") from error
    except ValidationError as error:
        raise ModelUnavailableError("the gateway is newer than this command: upgrade it") from error
