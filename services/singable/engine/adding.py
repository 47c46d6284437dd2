"""Adds songs: merges each with what is stored, encodes what changed, and commits in batches."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Literal

from singable.audio import Recording
from singable.catalogue import Song
from singable.engine.backup import restore_extras
from singable.engine.choice import Use, may_be_heard, missing_words, words_to_store
from singable.engine.failures import attempt
from singable.engine.listening import listen, listening_model
from singable.engine.prefetching import prefetched
from singable.engine.queries import exported_transcript, song_lyrics
from singable.engine.reindexing import SONGS_PER_BATCH, encoder_for_writing
from singable.engine.runtime import Runtime
from singable.errors import IdTakenError, InvalidInputError, NoLyricsError
from singable.lyrics import Lyrics
from singable.lyrics.parsing import parse_lines
from singable.sources import Extra, Failure, Source, with_sidecar
from singable.sources.model import LABELS
from singable.stages import checkpoint, stage
from singable.transcription.whisper import WINDOWS_PER_BATCH

log = logging.getLogger(__name__)

# `Song.file` also tells whether a recording's tags may correct the lyrics: only if they gave them.
ROW_TAGS = "tags:"  # In place of a file: the lyrics are the tags of a manifest row's recording.
RETYPED = "#retyped"  # After a file: a manifest has since given other lyrics.

Item = Source | Extra | Failure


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
    """A song as it is stored and as it should be, with its lines if they need encoding."""

    before: Song | None
    song: Song
    new_lyrics: Lyrics | None


def store(
    runtime: Runtime, items: Iterable[Item], options: AddOptions
) -> Iterator[Added | Failure]:
    """One result for each source or failure, in order, each only after its commit."""
    if runtime.catalogue(create=True).state().fingerprint:
        runtime.active_encoder()  # Other models are refused before any listening is spent.
    seen: set[str] = set()

    def runs_ahead(item: Item) -> bool:
        """A repeated id must wait, to be merged with what the earlier one stored."""
        if not isinstance(item, Source) or item.id in seen:
            return False
        seen.add(item.id)
        return may_be_heard(item, options.use)

    batch: list[_Change | Extra | Failure] = []
    threads = WINDOWS_PER_BATCH[runtime.settings.device]
    with closing(prefetched(partial(_plan, runtime, options), items, runs_ahead, threads)) as plans:
        for item, plan in plans:
            repeated = isinstance(item, Source) and any(
                isinstance(one, _Change) and one.song.id == item.id for one in batch
            )
            # Listening is slow: what is ready should not wait behind it.
            if repeated or may_be_heard(item, options.use) or len(batch) >= SONGS_PER_BATCH:
                yield from _commit(runtime, batch)
                batch = []
            if isinstance(planned := plan(), Failure) and not batch:
                yield planned
            else:
                batch.append(planned)
    yield from _commit(runtime, batch)


def _plan(runtime: Runtime, options: AddOptions, item: Item) -> _Change | Extra | Failure:
    if isinstance(item, Extra):
        return item
    return attempt(lambda source: _change(runtime, source, options), item)


def _change(runtime: Runtime, source: Source, options: AddOptions) -> _Change:
    """What adding `source` would change. Raises if it cannot be added."""
    checkpoint()
    if not (source.id or source.verbatim):
        raise InvalidInputError("the song has no `id`")
    catalogue, limits = runtime.catalogue(), runtime.settings.limits
    before = catalogue.get(source.id)
    song = Song(source.id) if before is None or options.replace else before
    if song is before and not _is_same_song(runtime, before, source):
        raise IdTakenError(
            f"{source.file}: the id {source.id!r} is another song's: rename it, or pass --replace"
        )
    labels = {name: value for name in LABELS if (value := getattr(source, name)) is not None}
    song = replace(song, **labels, fields={**song.fields, **source.fields})
    song = _with_words(runtime, song, source, options)
    catalogue.check_storable(song)
    if before and before.words == song.words:
        return _Change(before, song, None)
    lyrics = song_lyrics(runtime, song, limits=limits)
    if not lyrics.lines:
        where = "heard in its audio" if song.use_transcript else "in its text"
        raise NoLyricsError(f"{source.id}: no lyrics {where}, so it is not stored")
    return _Change(before, song, lyrics)


def _with_words(runtime: Runtime, stored: Song, source: Source, options: AddOptions) -> Song:
    """The song with the source's lyrics and transcript, heard now if need be."""
    source = _with_usable_sidecar(runtime, stored, source, options.use)
    text = _typed_lyrics(runtime, stored, source)
    words = words_to_store(source, options.use, has_lyrics=text is not None, stored=stored)
    song = stored if text is None else replace(stored, lyrics=text)
    if source.transcripts:
        song = replace(song, transcript=exported_transcript(source))
    if words == "audio" and source.audio:
        recording = Recording(source.audio, runtime.settings.limits)
        if options.relisten or not _was_heard(runtime, song, recording):
            song = replace(song, transcript=listen(runtime, recording, song.language))

    if words:
        heard = words != "lyrics"
    elif options.use:
        heard = options.use == "audio"
    else:
        heard = stored.use_transcript and not source.transcripts
    if (song.transcript if heard else song.lyrics) is None:
        raise missing_words(source.id, options.use)
    song = replace(song, use_transcript=heard)
    return replace(song, file=_origin(stored, song, source))


def _with_usable_sidecar(runtime: Runtime, stored: Song, source: Source, use: Use | None) -> Source:
    """The source with its sidecar's or tags' text, unless the stored lyrics are another's."""
    own = _uri(source) or ROW_TAGS
    unworded = source.lyrics is None and not source.transcripts and use != "audio"
    if unworded and (stored.lyrics is None or (stored.file and _stem(stored.file) == _stem(own))):
        found = with_sidecar(source, runtime.settings.limits)
        if stored.lyrics is None or stored.file in (own, _uri(found)):
            return found
    return replace(source, fallback_lyrics=None)


def _typed_lyrics(runtime: Runtime, stored: Song, source: Source) -> str | None:
    """The source's own lyrics unless they are a placeholder beside sound, or else a new sidecar."""
    if source.lyrics is None:
        return None if source.fallback_lyrics == stored.lyrics else source.fallback_lyrics
    if (source.audio or source.transcripts) and not source.verbatim:
        lines = parse_lines(source.lyrics, source.language, runtime.settings.limits)
        return source.lyrics if lines else None
    return source.lyrics


def _origin(stored: Song, song: Song, source: Source) -> str | None:
    """`Song.file`, for a song that `source` has changed from `stored`."""
    if source.origin:
        return source.origin
    if source.file:
        return _uri(source) if song.words != stored.words else stored.file
    if song.lyrics == stored.lyrics:
        return stored.file
    if source.lyrics is None:
        return stored.file or ROW_TAGS
    return None if stored.file in (None, ROW_TAGS) else f"{_file_of(stored)}{RETYPED}"


def _was_heard(runtime: Runtime, song: Song, recording: Recording) -> bool:
    """Whether any model has heard it, since an upgrade must not start all listening again."""
    heard = song.transcript
    if (
        heard is None
        or song.language not in (heard.given_language, heard.language)
        or heard.audio_sha256 != recording.sha256
    ):
        return False
    if heard.model != listening_model(runtime):
        log.info("%s keeps what %s heard; --relisten hears it again", song.id, heard.model)
    return True


def _is_same_song(runtime: Runtime, stored: Song, source: Source) -> bool:
    """Whether a file may update the song: it was edited or moved, or lies beside the song's."""
    if source.file is None or _file_of(stored) == _uri(source):
        return True
    if source.lyrics is not None and stored.lyrics is not None:
        return source.lyrics == stored.lyrics
    if source.audio and stored.transcript:
        recording = Recording(source.audio, runtime.settings.limits)
        return recording.sha256 == stored.transcript.audio_sha256
    return _stem(_file_of(stored)) == source.file.absolute().with_suffix("").as_uri()


def _uri(source: Source) -> str | None:
    return source.file.absolute().as_uri() if source.file else None


def _stem(uri: str) -> str:
    return uri.rpartition(".")[0]


def _file_of(song: Song) -> str:
    return (song.file or "").removesuffix(RETYPED)


def _commit(runtime: Runtime, batch: list[_Change | Extra | Failure]) -> Iterator[Added | Failure]:
    for are_extras, run in groupby(batch, lambda item: isinstance(item, Extra)):
        items = list(run)
        if are_extras:
            yield from restore_extras(runtime, [one for one in items if isinstance(one, Extra)])
        else:
            yield from _commit_songs(runtime, [one for one in items if not isinstance(one, Extra)])


def _commit_songs(runtime: Runtime, batch: list[_Change | Failure]) -> Iterator[Added | Failure]:
    catalogue = runtime.catalogue()
    changes = [item for item in batch if isinstance(item, _Change) and item.song != item.before]
    revision, overtaken = catalogue.state().revision, set[str]()
    if changes:
        encoder = encoder_for_writing(runtime)
        encoded = iter(encoder.encode([item.new_lyrics for item in changes if item.new_lyrics]))
        entries = [
            (item.before, item.song, next(encoded) if item.new_lyrics else None) for item in changes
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
            status: Literal["updated", "unchanged"]
            status = "unchanged" if item.song == item.before else "updated"
            yield Added(item.song.id, status, revision)
