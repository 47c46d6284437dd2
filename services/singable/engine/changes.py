"""What adding a source changes: it is merged with the stored song, and heard if need be."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

from singable.audio import Recording
from singable.catalogue import Catalogue, Song, StoredTranscript
from singable.engine.blocking import refuse_blocked
from singable.engine.choice import Use, gives_tune, missing_words, words_to_store
from singable.engine.listening import Hearing, listening_model
from singable.engine.queries import exported_transcript, song_lyrics
from singable.engine.runtime import Runtime
from singable.engine.song_identity import RETYPED, file_of, place_song, stored_twin
from singable.errors import (
    FATAL_ERRORS,
    InvalidInputError,
    NoLyricsError,
    SingableError,
)
from singable.lyrics import Lyrics, RawLine
from singable.lyrics.parsing import parse_lines
from singable.models.tunes import tune_model_name
from singable.signals import SIGNALS, Signals
from singable.sources import Source, with_sidecar
from singable.sources.model import LABELS
from singable.sources.s3 import is_s3
from singable.stages import checkpoint
from singable.tunes import Tune

log = logging.getLogger(__name__)

# `Song.file` also tells whether a recording's tags may correct the lyrics: only if they gave them.
ROW_TAGS = "tags:"  # In place of a file: the lyrics are the tags of a manifest row's recording.
_NOT_HEARD_YET = (RawLine("..."),)

Status = Literal["added", "updated", "unchanged"]


@dataclass(frozen=True, slots=True)
class AddOptions:
    use: Use | None = None
    replace: bool = False
    relisten: bool = False
    dry_run: bool = False
    signals: Signals = SIGNALS


@dataclass(frozen=True, slots=True)
class Change:
    """A song as it is stored and as it should be.

    `new_lyrics` are its lines, if they need encoding. A dry run has none, and gives in
    `listening_seconds` the length of the recording that it did not hear. If it `is_retuned`,
    `tune` takes the place of the stored one, though a dry run has none.
    """

    before: Song | None
    song: Song
    new_lyrics: Lyrics | None = None
    listening_seconds: float = 0
    is_retuned: bool = False
    tune: Tune | None = None

    @property
    def status(self) -> Status:
        if self.song == self.before and not self.is_retuned:
            return "unchanged"
        return "updated" if self.before else "added"

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the labels, words and fields that differ from the stored song's."""
        before, song = self.before, self.song
        if before is None:
            return ()
        own = [name for name in (*LABELS, "lyrics") if getattr(before, name) != getattr(song, name)]
        if (before.transcript, before.use_transcript) != (song.transcript, song.use_transcript):
            own.append("transcript")
        if self.is_retuned:
            own.append("tune")
        names = {**before.fields, **song.fields}
        return (*own, *(name for name in names if before.fields.get(name) != song.fields.get(name)))


class Merger:
    """Works out each source's `Change`. A dry run may have no catalogue, and opens no model."""

    def __init__(self, runtime: Runtime, catalogue: Catalogue | None, options: AddOptions) -> None:
        self._runtime, self._catalogue, self._options = runtime, catalogue, options
        self._limits = runtime.settings.limits
        # What a dry run would have stored and heard by now.
        self._planned: dict[str, Song] = {}
        self._planned_recordings: set[str] = set()

    def change(self, source: Source) -> Change:
        """What adding `source` changes. Raises if it cannot be added."""
        checkpoint()
        if not (source.id or source.verbatim):
            raise InvalidInputError("the song has no `id`")
        options = self._options
        placed = place_song(
            source, self._stored, self._is_blocked, replace=options.replace, limits=self._limits
        )
        before, song_id = (None, placed) if isinstance(placed, str) else (placed, placed.id)
        song = Song(song_id) if before is None or options.replace else before
        labels = {name: value for name in LABELS if (value := getattr(source, name)) is not None}
        song = replace(song, **labels, fields={**song.fields, **source.fields})
        recording = cache(partial(self._recording, source))  # Opened once, and only if need be.
        change = self._with_words(before, song, source, recording)
        change = self._with_tune(change, source, recording)
        if self._catalogue and change.status != "unchanged":
            self._catalogue.check_storable(change.song)
            refuse_blocked(
                self._runtime, before, change.song, lambda: self._local_recording(source)
            )
            if twin := stored_twin(source, self._stored):
                log.warning("%s is also stored as %r: remove that one", song_id, twin.id)
        if before is None or before.words != change.song.words:
            change = replace(change, new_lyrics=self._new_lyrics(change, source))
        if options.dry_run and change.song != before:
            self._planned[song_id] = change.song
        return change

    def _stored(self, song_id: str) -> Song | None:
        if song_id in self._planned or self._catalogue is None:
            return self._planned.get(song_id)
        return self._catalogue.get(song_id)

    def _is_blocked(self, song_id: str) -> bool:
        return bool(self._catalogue and self._catalogue.blocks.has_id(song_id))

    def _recording(self, source: Source) -> Recording:
        assert source.audio
        return Recording(source.audio, self._limits)

    def _local_recording(self, source: Source) -> Recording | None:
        """A source's recording, if it is at hand. A song with lyrics needs none."""
        with suppress(SingableError):
            if source.audio and not is_s3(source.audio):
                return Recording(source.audio, self._limits)
        return None

    def _with_words(
        self, before: Song | None, stored: Song, source: Source, opened: Callable[[], Recording]
    ) -> Change:
        """The change to a song with the source's lyrics and transcript, heard now if need be."""
        runtime, use, seconds = self._runtime, self._options.use, 0.0
        source = _with_usable_sidecar(runtime, stored, source, use)
        text = _typed_lyrics(runtime, stored, source)
        words = words_to_store(source, use, has_lyrics=text is not None, stored=stored)
        song = stored if text is None else replace(stored, lyrics=text)
        if source.transcripts:
            song = replace(song, transcript=_whole_transcript(source))
        if words == "audio" and "words" not in self._options.signals:
            words, use = None, None
        elif words == "audio":
            recording = opened()
            if self._options.relisten or not _was_heard(runtime, song, recording):
                refuse_blocked(runtime, before, song, lambda: recording)
                transcript, seconds = self._hear(recording, song.language)
                song = replace(song, transcript=transcript)

        if words:
            heard = words != "lyrics"
        elif use:
            heard = use == "audio"
        else:
            heard = stored.use_transcript and not source.transcripts
        # Only a recording can give a tune, and an exported song's comes with the extras.
        may_have_tune = not use and (
            source.audio or source.verbatim or (before and not self._options.replace)
        )
        if (song.transcript if heard else song.lyrics) is None and not may_have_tune:
            raise missing_words(source.id, use)
        song = replace(song, use_transcript=heard)
        return Change(before, replace(song, file=_origin(stored, song, source)), None, seconds)

    def _with_tune(self, change: Change, source: Source, opened: Callable[[], Recording]) -> Change:
        """The change with the tune of the source's recording, unless that is the stored one."""
        options = self._options
        if not gives_tune(source, options.use, options.signals):
            # A replaced song loses its tune, unless it comes from an export or with that recording.
            old = self._stored_tune(change) if options.replace and not source.verbatim else None
            return replace(change, is_retuned=bool(old and not self._is_of(old, source)))
        old = self._stored_tune(change)
        try:
            if old and (old.audio_sha256, old.model) == (opened().sha256, tune_model_name()):
                return change
            recording = opened()
            tune = None if options.dry_run else self._runtime.tune_model.tune_of(recording)
        except FATAL_ERRORS:
            raise
        except SingableError as error:
            if change.song.lyrics is None and change.song.transcript is None:
                raise
            log.warning("%s gets no tune: %s", change.song.id, error)
            return change
        return replace(change, is_retuned=True, tune=tune)

    def _stored_tune(self, change: Change) -> Tune | None:
        catalogue = self._catalogue
        return catalogue.tunes.of(change.song.id) if catalogue and change.before else None

    def _is_of(self, tune: Tune, source: Source) -> bool:
        recording = self._local_recording(source)
        return bool(recording and recording.sha256 == tune.audio_sha256)

    def _hear(self, recording: Recording, language: str | None) -> tuple[StoredTranscript, float]:
        """The transcript. A dry run gives a stand-in for a new one, with the seconds to hear."""
        if not self._options.dry_run:
            return Hearing(self._runtime, recording, language).whole(), 0
        sha256, model = recording.sha256, listening_model(self._runtime)
        if self._catalogue and (known := self._catalogue.transcript(sha256, model, language)):
            return known, 0
        seconds = 0 if sha256 in self._planned_recordings else recording.seconds
        self._planned_recordings.add(sha256)
        return StoredTranscript(sha256, model, None, language, _NOT_HEARD_YET), seconds

    def _new_lyrics(self, change: Change, source: Source) -> Lyrics | None:
        """The lines to encode, which a dry run only looks for. Only a tune can do without."""
        song, lyrics = change.song, None
        if not self._options.dry_run:
            lyrics = song_lyrics(self._runtime, song, limits=self._limits)
            has_lines = bool(lyrics.lines)
        elif song.use_transcript:
            has_lines = bool(song.transcript and song.transcript.lines)
        else:
            has_lines = bool(parse_lines(song.lyrics or "", song.language, self._limits))
        is_typed = song.lyrics is not None and not song.use_transcript
        if has_lines or (not is_typed and self._has_tune(change, source)):
            return lyrics
        lack = "no lyrics in its text" if is_typed else "no lyrics heard in its audio"
        lack = lack if is_typed or song.use_transcript else "no tune found in its audio"
        raise NoLyricsError(f"{song.id}: {lack}, so it is not stored")

    def _has_tune(self, change: Change, source: Source) -> bool:
        """Whether the song will have one, as far as can be known. An export's comes later."""
        if source.verbatim or (self._options.dry_run and change.is_retuned and source.audio):
            return True
        tune = change.tune if change.is_retuned else self._stored_tune(change)
        return bool(tune and not tune.is_empty)


def _whole_transcript(source: Source) -> StoredTranscript:
    transcript = exported_transcript(source)
    if transcript.is_partial:
        raise InvalidInputError(
            f"{source.id}: its transcript covers only {transcript.heard_seconds or 0:g} of "
            f"{transcript.audio_seconds:g} seconds, so give its audio instead"
        )
    return transcript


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
    return None if stored.file in (None, ROW_TAGS) else f"{file_of(stored)}{RETYPED}"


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


def _uri(source: Source) -> str | None:
    return source.file.absolute().as_uri() if source.file else None


def _stem(uri: str) -> str:
    return uri.rpartition(".")[0]
