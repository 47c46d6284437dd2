"""Add songs: merge each with what is stored, encode what changed, and commit in batches."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from singable.catalogue.records import LABELS, Song
from singable.engine.indexing import SONGS_PER_BATCH, active_encoder
from singable.engine.listening import audio_digest, listen_ahead, listening_model
from singable.engine.runtime import Runtime
from singable.engine.words import (
    Use,
    exported_transcript,
    stored_lyrics,
    transcript_of,
)
from singable.errors import (
    FATAL_ERRORS,
    IdTakenError,
    InvalidInputError,
    NoLyricsError,
    SingableError,
)
from singable.limits import Limits
from singable.lyrics import Lyrics
from singable.lyrics.parsing import parse_lines
from singable.sources import Failure, Source, sidecar_lyrics
from singable.stages import checkpoint, stage

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Added:
    """A song that is now safely stored, as of the catalogue's `revision`."""

    id: str
    status: Literal["added", "updated", "unchanged"]
    revision: int


@dataclass(frozen=True, slots=True)
class AddOptions:
    use: Use | None = None
    replace: bool = False
    relisten: bool = False


@dataclass(frozen=True, slots=True)
class _Change:
    before: Song | None
    song: Song
    new_words: Lyrics | None


def add_sources(
    runtime: Runtime, sources: Iterable[Source | Failure], options: AddOptions
) -> Iterator[Added | Failure]:
    """One result for each source, in order, each only after its commit."""
    catalogue = runtime.catalogue(create=True)
    wanted = partial(_will_listen, runtime, options)
    with closing(listen_ahead(runtime, sources, catalogue, wanted=wanted)) as prepared:
        yield from _add_in_batches(runtime, prepared, options)


def _will_listen(runtime: Runtime, options: AddOptions, source: Source) -> bool:
    """A guess: if it is wrong, a recording is prepared in vain, or only in its turn."""
    stored = None if options.replace else runtime.catalogue().get(source.id)
    if stored and stored.transcript:
        return options.relisten
    unworded = source.lyrics is None and not stored
    return options.use == "audio" if options.use else unworded


def _add_in_batches(
    runtime: Runtime, sources: Iterable[Source | Failure], options: AddOptions
) -> Iterator[Added | Failure]:
    batch: list[_Change | Failure] = []
    for source in sources:
        if isinstance(source, Failure):
            batch.append(source)
            continue
        repeated = any(isinstance(item, _Change) and item.song.id == source.id for item in batch)
        # Listening is slow: what is ready should not wait behind it.
        if repeated or source.audio or len(batch) >= SONGS_PER_BATCH:
            yield from _commit(runtime, batch)
            batch = []
        try:
            batch.append(_plan(runtime, source, options))
        except FATAL_ERRORS:
            raise
        except SingableError as error:
            batch.append(Failure(source.id, error))
    yield from _commit(runtime, batch)


def _plan(runtime: Runtime, source: Source, options: AddOptions) -> _Change:
    checkpoint()
    before, replacing = runtime.catalogue().get(source.id), options.replace
    if before and not replacing and not _is_same_song(before, source, runtime.settings.limits):
        raise IdTakenError(
            f"{source.file}: the id {source.id!r} is another song's: rename it, or pass --replace"
        )
    song = before if before and not replacing else Song(source.id)
    given = {name: value for name in LABELS if (value := getattr(source, name)) is not None}
    song = replace(song, **given, fields={**song.fields, **source.fields})
    song = _with_words(runtime, song, source, options)
    if source.file and (before is None or replacing or before.words != song.words):
        song = replace(song, file=source.file.absolute().as_uri())
    runtime.catalogue().check_storable(song)
    if before and before.words == song.words:
        return _Change(before, song, None)
    lyrics = stored_lyrics(runtime, song, limits=runtime.settings.limits)
    if not lyrics.lines:
        where = "heard in its audio" if song.use_transcript else "in its text"
        raise NoLyricsError(f"{source.id}: no lyrics {where}, so it is not stored")
    return _Change(before, song, lyrics)


def _with_words(runtime: Runtime, song: Song, source: Source, options: AddOptions) -> Song:
    """Given both, use the lyrics, unless they are only a placeholder."""
    unworded = source.lyrics is None and song.lyrics is None and not source.transcripts
    if unworded and options.use != "audio":  # A tag never overwrites stored lyrics.
        source = replace(source, lyrics=sidecar_lyrics(source, runtime.settings.limits))
    if source.lyrics is not None and not _is_placeholder_beside_audio(source, runtime):
        song = replace(song, lyrics=source.lyrics, use_transcript=False)
    if source.transcripts:
        used = bool(source.transcripts[-1].get("used"))
        song = replace(song, transcript=exported_transcript(source), use_transcript=used)
    use = options.use
    listening = use == "audio" if use else song.use_transcript or song.lyrics is None
    if (
        listening
        and source.audio
        and (options.relisten or not _was_heard(runtime, song, source.audio))
    ):
        heard = transcript_of(runtime, replace(source, language=song.language), runtime.catalogue())
        song = replace(song, transcript=heard)
    if (song.transcript if listening else song.lyrics) is None:
        raise InvalidInputError(f"{source.id} has no {use or 'lyrics and no audio'}")
    return replace(song, use_transcript=listening)


def _was_heard(runtime: Runtime, song: Song, audio: Path) -> bool:
    """By any model: an upgrade must not set a rerun listening to a whole catalogue again."""
    heard = song.transcript
    if (
        heard is None
        or song.language not in (heard.given_language, heard.language)
        or heard.audio_sha256 != audio_digest(audio, runtime.settings.limits)
    ):
        return False
    if heard.model != listening_model(runtime):
        log.info("%s keeps what %s heard; --relisten hears it again", song.id, heard.model)
    return True


def _is_placeholder_beside_audio(source: Source, runtime: Runtime) -> bool:
    return bool(source.audio or source.transcripts) and not parse_lines(
        source.lyrics or "", source.language, runtime.settings.limits
    )


def _is_same_song(stored: Song, source: Source, limits: Limits) -> bool:
    """An edited file, a moved one, and a lyric file and its recording side by side all are."""
    if source.file is None or stored.file == source.file.absolute().as_uri():
        return True
    if source.lyrics is not None and stored.lyrics is not None:
        return source.lyrics == stored.lyrics
    if source.audio and stored.transcript:
        return audio_digest(source.audio, limits) == stored.transcript.audio_sha256
    stem = source.file.absolute().with_suffix("").as_uri()
    return (stored.file or "").rpartition(".")[0] == stem


def _commit(runtime: Runtime, batch: list[_Change | Failure]) -> Iterator[Added | Failure]:
    catalogue = runtime.catalogue()
    changes = [item for item in batch if isinstance(item, _Change) and item.song != item.before]
    revision, overtaken = catalogue.state().revision, set[str]()
    if changes:
        encoder = active_encoder(runtime)
        encoded = iter(encoder.encode([item.new_words for item in changes if item.new_words]))
        entries = [
            (item.before, item.song, next(encoded) if item.new_words else None) for item in changes
        ]
        with stage("store"):
            revision, overtaken = catalogue.put(entries, encoder.fingerprint)
    for item in batch:
        if isinstance(item, Failure):
            yield item
        elif item.song.id in overtaken:
            message = f"{item.song.id} was changed by another writer meanwhile: add it again"
            yield Failure(item.song.id, IdTakenError(message))
        elif item.before is None:
            yield Added(item.song.id, "added", revision)
        else:
            yield Added(
                item.song.id, "unchanged" if item.song == item.before else "updated", revision
            )
