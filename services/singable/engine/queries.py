"""`Query`: a song with its words in hand, read or heard, and ready to be searched."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from singable.audio import Recording
from singable.catalogue import Song, StoredTranscript
from singable.engine.choice import Use, may_be_heard, missing_words, words_of_query
from singable.engine.failures import attempt
from singable.engine.listening import listen
from singable.engine.prefetching import prefetched
from singable.engine.runtime import Runtime
from singable.errors import InvalidInputError
from singable.limits import Limits
from singable.lyrics import Lyrics, assemble, parse_lyrics
from singable.models.segmenter.paragraphs import paragraph_splitter
from singable.sources import Failure, Source, sidecar_lyrics
from singable.stages import stage
from singable.transcription.whisper import WINDOWS_PER_BATCH

# Limits guard the way in. What was once accepted must open under any later setting.
NO_LIMITS = Limits(max_lyrics_bytes=2**40, max_lyrics_lines=2**40)


@dataclass(frozen=True, slots=True)
class Query:
    """What `Engine.prepare` makes of an input. `source` has the caller's labels and fields."""

    source: Source | Song
    lyrics: Lyrics
    recording: Recording | None = None

    @property
    def id(self) -> str:
        return self.source.id

    @property
    def is_stored(self) -> bool:
        """Whether it is one of the catalogue's own songs."""
        return isinstance(self.source, Song)

    @property
    def sha256(self) -> str:
        """The hash of what was given: the recording, or else the text in UTF-8."""
        return self._audio_sha256() or _text_sha256(self._text())

    @property
    def queue_sha256(self) -> str:
        """The hash by which the review queue knows it, in which a text's line ends do not count."""
        return self._audio_sha256() or _text_sha256("\n".join(self._text().strip().splitlines()))

    def _audio_sha256(self) -> str | None:
        if self.recording:
            return self.recording.sha256
        if not self.lyrics.heard_by:
            return None
        if isinstance(self.source, Song):
            return self.source.transcript.audio_sha256 if self.source.transcript else None
        return exported_transcript(self.source).audio_sha256 if self.source.transcripts else None

    def _text(self) -> str:
        return self.source.lyrics or "\n".join(line.text for line in self.lyrics.lines)


def prepare(runtime: Runtime, source: Source | Song, use: Use | None) -> Query:
    """The query for a source, whose text is read or whose recording is heard."""
    if isinstance(source, Song):
        return Query(source, _stored_lyrics(runtime, source, use))
    limits, words = runtime.settings.limits, words_of_query(source, use)
    if words == "audio" and source.audio:
        recording = Recording(source.audio, limits)
        return Query(source, heard_lyrics(listen(runtime, recording, source.language)), recording)
    if words == "transcript":
        return Query(source, heard_lyrics(exported_transcript(source)))
    text = sidecar_lyrics(source, limits) if source.lyrics is None else source.lyrics
    if text is None:
        raise missing_words(source.id, use)
    return Query(replace(source, lyrics=text), read_lyrics(runtime, text, source.language, limits))


def prefetch(
    runtime: Runtime, sources: Iterable[Source | Song | Failure], use: Use | None
) -> Iterator[Query | Failure]:
    """`prepare` for each source, in order. On a GPU, enough are heard at once to fill a batch."""
    work = partial(attempt, partial(prepare, runtime, use=use))
    threads = WINDOWS_PER_BATCH[runtime.settings.device]
    with closing(prefetched(work, sources, partial(may_be_heard, use=use), threads)) as coming:
        yield from (result() for _, result in coming)


def read_lyrics(runtime: Runtime, text: str, language: str | None, limits: Limits) -> Lyrics:
    """A text's sung lines. The models are opened only if it has lost its line breaks."""
    with stage("read"):
        return parse_lyrics(text, language, limits, paragraph_splitter(lambda: runtime.models))


def heard_lyrics(transcript: StoredTranscript) -> Lyrics:
    return assemble(transcript.lines, transcript.language, heard_by=transcript.model)


def song_lyrics(
    runtime: Runtime, song: Song, use: Use | None = None, limits: Limits = NO_LIMITS
) -> Lyrics:
    """A song's lines, derived afresh from the words that it is searched by, or those of `use`."""
    use = use or ("audio" if song.use_transcript else "lyrics")
    if use == "audio" and song.transcript:
        return heard_lyrics(song.transcript)
    if use == "lyrics" and song.lyrics is not None:
        return read_lyrics(runtime, song.lyrics, song.language, limits)
    raise InvalidInputError(f"{song.id} was stored without {use}")


def exported_transcript(source: Source) -> StoredTranscript:
    """The transcript that a source was exported with."""
    try:
        return StoredTranscript.from_json(source.transcripts[-1])
    except ValueError as error:
        raise InvalidInputError(
            f"{source.id}: `transcripts` is not as `singable export` writes it"
        ) from error


def _stored_lyrics(runtime: Runtime, song: Song, use: Use | None) -> Lyrics:
    """A stored song's lines. Typed ones are those in the index, whatever the readers now say."""
    catalogue = runtime.optional_catalogue()
    if catalogue and use != "audio" and not song.use_transcript and catalogue.get(song.id) == song:
        indexed = catalogue.encoded([song.id], [str(catalogue.state().fingerprint)]).get(song.id)
        if indexed and indexed.lines:
            return Lyrics(indexed.lines, indexed.language)
    return song_lyrics(runtime, song, use)


def _text_sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
