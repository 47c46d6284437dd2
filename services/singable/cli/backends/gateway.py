"""The back end that reads the inputs here, and has a gateway do the rest."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from datetime import date
from functools import partial
from itertools import chain, groupby, tee
from typing import Any, TypeVar

import typer
from pydantic import TypeAdapter, ValidationError

import singable_client as remote
from singable.analysis import Report
from singable.annotation import Explanation
from singable.audio import Recording
from singable.catalogue import Block, Song
from singable.cli.backends.protocol import Inputs
from singable.cli.options import BackendOptions
from singable.cli.output import counted, map_alone
from singable.engine import (
    SONGS_PER_BATCH,
    Added,
    Engine,
    Identification,
    Planned,
    Removal,
    Use,
    add_delivery,
    gives_tune,
    missing_words,
    words_of_query,
    words_to_store,
)
from singable.errors import (
    InvalidInputError,
    ModelUnavailableError,
    SingableError,
    UnknownFieldError,
)
from singable.grouping import Group
from singable.lyrics import Line, Lyrics
from singable.lyrics.parsing import parse_lines, parse_lyrics
from singable.review.records import Item
from singable.signals import parse_signals
from singable.sources import Extra, Failure, Source, sidecar_lyrics, with_sidecar
from singable.sources.model import LABELS
from singable.terminal import notice, progress

T = TypeVar("T")

PATIENCE_SECONDS = 600  # A person would rather wait for a busy gateway, and can interrupt.
# Every other input would meet these too.
FATAL_STATUSES = {"UNAVAILABLE", "UNAUTHENTICATED", "PERMISSION_DENIED", "UNIMPLEMENTED", "UNKNOWN"}
# The fields that a `Source` and the client's `Song` have in common.
_SHARED = ("id", *LABELS, "fields", "lyrics", "transcripts", "verbatim")
_EXPLANATION = TypeAdapter(Explanation)
_IDENTIFICATION, _ITEM = TypeAdapter(Identification), TypeAdapter(Item)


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

    def add(
        self, inputs: Inputs, *, replace: bool, relisten: bool, dry_run: bool = False
    ) -> Iterator[Added | Failure]:
        delivery = inputs.read_by(self._engine.read_delivery)
        options: dict[str, Any] = {"use": inputs.use, "replace": replace, "relisten": relisten}
        options["signals"] = inputs.signals
        store = partial(self._preview if dry_run else self._store, options=options)
        return add_delivery(delivery, store, self.rescreen, progress, dry_run=dry_run)

    def identify(self, inputs: Inputs, **search: Any) -> Iterator[Identification | Failure]:
        @_our_errors()
        def ask(**query: Any) -> Identification:
            return _answer(
                self._client.identify(**query, **search, quick=inputs.quick, signals=inputs.signals)
            )

        def upload(source: Source) -> Identification:
            sent = self._as_query(source, inputs.use)
            words = {"lyrics": sent.lyrics, "audio": sent.audio}
            transcript = next(iter(sent.transcripts), None)
            own = {name: getattr(sent, name) for name in ("title", "artist", "language", "fields")}
            return ask(name=sent.id, transcript=transcript, **words, **own)

        stored = map_alone(lambda song_id: ask(song_id=song_id, use=inputs.use), inputs.ids)
        return counted(chain(map_alone(upload, inputs.read_by(self.read)), stored), "Identifying")

    def words(self, inputs: Inputs) -> Iterator[tuple[str, Lyrics] | Failure]:
        sources = inputs.read_by(self.read)
        return map_alone(lambda one: (one.id, self._words(one, inputs.use)), sources)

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
        return [
            _EXPLANATION.validate_python(asdict(one)) for one in _with_notices(found).explanations
        ]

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

    def remove(self, *song_ids: str, block: bool = False) -> int:
        with _our_errors():
            if not song_ids:
                return self._client.info().revision
            return self._client.delete(*song_ids, block=block)

    def preview_removal(self, *song_ids: str) -> Removal:
        with _our_errors():
            removal = _with_notices(self._client.delete(*song_ids, dry_run=True))
            return TypeAdapter(Removal).validate_python(asdict(removal))

    def blocks(self) -> Iterator[Block]:
        with _our_errors():
            yield from (Block(**asdict(block)) for block in self._client.blocks())

    def unblock(self, *song_ids: str) -> None:
        with _our_errors():
            self._client.unblock(*song_ids)

    def rescreen(self, *, waiting: bool = False) -> Iterator[Identification | Failure]:
        with _our_errors():
            for one in counted(self._client.rescreen(waiting=waiting), "Screening uploads again"):
                yield _failure(one) if isinstance(one, remote.Failure) else _answer(one)

    def items(self, state: str | None = None, query: str | None = None) -> Iterator[Item]:
        with _our_errors():
            yield from map(_item, self._client.items(state, query=query))

    def drop(self, item_id: str) -> None:
        with _our_errors():
            self._client.drop(item_id)

    def drop_unmatched(self, before: date) -> int:
        with _our_errors():
            return self._client.drop(unmatched_before=before)

    def group(self) -> Iterator[Group]:
        raise typer.BadParameter("`group` does not work through --server: give --catalogue")

    def info(self) -> dict[str, Any]:
        with _our_errors():
            return dict(self._client.info().details)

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
                for batch in _batches(map_alone(partial(self._to_store, options), items)):
                    songs = (one for one in batch if isinstance(one, remote.Song))
                    results = map(_stored_result, self._client.upsert_many(songs, **options))
                    yield from (one if isinstance(one, Failure) else next(results) for one in batch)

    def _preview(
        self, delivery: Iterable[Source | Extra | Failure], options: dict[str, Any]
    ) -> Iterator[Added | Failure]:
        """A dry run. It is one call, so that the gateway knows what the earlier songs would do."""
        sources = (item for item in delivery if not isinstance(item, Extra))
        ours, sent = tee(map_alone(partial(self._to_store, options), sources))
        with _our_errors():
            songs = (one for one in sent if isinstance(one, remote.Song))
            results = map(_stored_result, self._client.upsert_many(songs, dry_run=True, **options))
            yield from (one if isinstance(one, Failure) else next(results) for one in ours)
            next(results, None)  # Ends the call, which would otherwise count as cancelled.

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

    def _to_store(self, options: Mapping[str, Any], source: Source) -> remote.Song:
        """Returns the song with its sidecar's text, and its recording if the gateway needs that."""
        use = options["use"]
        if source.lyrics is None and use != "audio":
            source = with_sidecar(source, self._limits)
        has_lyrics = bool(source.audio and (source.fallback_lyrics or self._has_lines(source)))
        heard = words_to_store(source, use, has_lyrics=has_lyrics) == "audio"
        if not heard and gives_tune(source, use, parse_signals(options["signals"])):
            heard = self._can_send(source)
        return remote.Song(
            **_shared(source),
            fallback_lyrics=source.fallback_lyrics,
            audio=source.audio if heard else None,
            origin=source.file.absolute().as_uri() if source.file else None,
            exported_origin=source.origin,
        )

    def _can_send(self, source: Source) -> bool:
        """Whether a recording that is only for the tune opens. The song can do without it."""
        try:
            return bool(source.audio and Recording(source.audio, self._limits))
        except SingableError as error:
            notice(f"warning: {source.id} gets no tune: {error}")
            return False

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
        return _failure(result)
    if isinstance(result, remote.Planned):
        return Planned(**{one.name: getattr(result, one.name) for one in fields(Planned)})
    return Added(result.id, result.status, result.revision)


def _answer(answer: remote.Identification) -> Identification:
    return _IDENTIFICATION.validate_python(asdict(_with_notices(answer)))


def _item(item: remote.Item) -> Item:
    values = asdict(item)
    for match in values["matches"]:
        del match["lines"]
    return _ITEM.validate_python(values | {"screening": item.screening or None})


def _failure(failed: remote.Failure) -> Failure:
    return Failure(failed.id, _error(SingableError, failed.code, failed.message))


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
        if error.code == UnknownFieldError.code:
            kind = UnknownFieldError
        raise _error(kind, error.code, error.message) from error
    except UnicodeError as error:
        raise InvalidInputError("an argument is not valid UTF-8") from error
    except ValidationError as error:
        raise ModelUnavailableError("the gateway is newer than this command: upgrade it") from error
