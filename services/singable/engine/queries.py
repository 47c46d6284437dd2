"""`Query`: a song with its words in hand, read or heard, and ready to be searched."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial

from singable.audio import Recording
from singable.catalogue import Song, StoredTranscript
from singable.engine.choice import Use, may_be_heard, missing_words, words_of_query
from singable.engine.failures import attempt
from singable.engine.listening import Hearing
from singable.engine.prefetching import prefetched
from singable.engine.runtime import Runtime
from singable.errors import InvalidInputError
from singable.limits import Limits
from singable.lyrics import Lyrics, assemble, parse_lyrics
from singable.models.segmenter.paragraphs import paragraph_splitter
from singable.signals import SIGNALS, Signals
from singable.sources import Failure, Source, sidecar_lyrics
from singable.stages import stage
from singable.transcription.whisper import WINDOWS_PER_BATCH
from singable.tunes import Tune

# Limits guard the way in. What was once accepted must open under any later setting.
NO_LIMITS = Limits(max_lyrics_bytes=2**40, max_lyrics_lines=2**40)


@dataclass(frozen=True, slots=True)
class Query:
    """What `Engine.prepare` makes of an input. `source` has the caller's labels and fields.

    If it is `quick`, its `transcript` may be partial, and its `hearing` can go on from there.
    It is searched by its `signals`. The search finds its `tune`, if the catalogue has any.
    """

    source: Source | Song
    lyrics: Lyrics
    recording: Recording | None = None
    transcript: StoredTranscript | None = None
    quick: bool = False
    hearing: Hearing | None = field(default=None, compare=False, repr=False)
    signals: Signals = SIGNALS
    tune: Tune | None = None

    @property
    def id(self) -> str:
        return self.source.id

    @property
    def is_stored(self) -> bool:
        """Whether it is one of the catalogue's own songs."""
        return isinstance(self.source, Song)

    @property
    def is_partial(self) -> bool:
        """Whether its lines come from only a part of its recording."""
        return bool(self.transcript and self.transcript.is_partial)

    @property
    def seconds(self) -> tuple[float | None, float | None]:
        """How much of its recording was heard, and how long that is, where they are known."""
        heard = self.transcript
        if heard and heard.audio_seconds is not None:
            return heard.heard_seconds, heard.audio_seconds
        length = round(self.recording.seconds, 2) if self.recording else None
        return length, length

    @property
    def sha256(self) -> str:
        """The hash of what was given: the recording, or else the text in UTF-8."""
        return self._audio_sha256() or _text_sha256(self._text())

    @property
    def queue_sha256(self) -> str:
        """The hash by which the review queue knows it, in which a text's line ends do not count."""
        return self._audio_sha256() or _text_sha256("\n".join(self._text().strip().splitlines()))

    def with_transcript(self, transcript: StoredTranscript) -> "Query":
        return replace(self, lyrics=heard_lyrics(transcript), transcript=transcript)

    def _audio_sha256(self) -> str | None:
        if self.transcript:
            return self.transcript.audio_sha256
        return self.recording.sha256 if self.recording else None

    def _text(self) -> str:
        return self.source.lyrics or "\n".join(line.text for line in self.lyrics.lines)


def prepare(
    runtime: Runtime,
    source: Source | Song | Query,
    use: Use | None,
    *,
    quick: bool = False,
    signals: Signals = SIGNALS,
) -> Query:
    """The query for a source, whose text is read or whose recording is heard.

    If it is `quick`, only the recording's most promising stretches are heard for now. Without
    `words` among the `signals` nothing is heard, and the query has no lines.
    """
    if "words" in signals:
        query = _with_words(runtime, source, use, quick)
        return query if query.signals == signals else replace(query, signals=signals)
    if isinstance(source, Query):
        return replace(source, lyrics=Lyrics(()), hearing=None, signals=signals)
    if isinstance(source, Song):
        return Query(source, Lyrics(()), signals=signals)
    if not (source.audio and may_be_heard(source, use)):
        raise InvalidInputError(f"{source.id} has no recording, so its tune cannot be searched")
    recording = Recording(source.audio, runtime.settings.limits)
    return Query(source, Lyrics(()), recording, signals=signals)


def _with_words(
    runtime: Runtime, source: Source | Song | Query, use: Use | None, quick: bool
) -> Query:
    if (
        isinstance(source, Query)
        and "words" not in source.signals
        and (source.recording or source.is_stored)
    ):
        source = source.source
    if isinstance(source, Query):
        if source.hearing and source.is_partial and not quick:
            source = source.with_transcript(source.hearing.whole())
        return source if source.quick == quick else replace(source, quick=quick)
    if isinstance(source, Song):
        lyrics = _stored_lyrics(runtime, source, use)
        return Query(source, lyrics, None, source.transcript if lyrics.heard_by else None, quick)
    limits, words = runtime.settings.limits, words_of_query(source, use)
    if words == "audio" and source.audio:
        recording = Recording(source.audio, limits)
        hearing = Hearing(runtime, recording, source.language)
        heard = hearing.first_part() if quick else hearing.whole()
        return Query(source, heard_lyrics(heard), recording, heard, quick, hearing)
    if words == "transcript":
        heard = exported_transcript(source)
        return Query(source, heard_lyrics(heard), None, heard, quick)
    text = sidecar_lyrics(source, limits) if source.lyrics is None else source.lyrics
    if text is None:
        raise missing_words(source.id, use)
    lyrics = read_lyrics(runtime, text, source.language, limits)
    return Query(replace(source, lyrics=text), lyrics, quick=quick)


def prefetch(
    runtime: Runtime,
    sources: Iterable[Source | Song | Failure],
    use: Use | None,
    *,
    quick: bool,
    signals: Signals,
) -> Iterator[Query | Failure]:
    """`prepare` for each source, in order. On a GPU, enough are heard at once to fill a batch."""
    work = partial(attempt, partial(prepare, runtime, use=use, quick=quick, signals=signals))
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
    if not use and song.lyrics is None and song.transcript is None:
        return Lyrics(())  # It was stored by its tune alone.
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
