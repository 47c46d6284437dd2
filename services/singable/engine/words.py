"""Get a song's words, by reading them or by listening."""

import logging
from pathlib import Path
from typing import Literal

from singable.catalogue import Catalogue, Song, StoredTranscript
from singable.engine.runtime import Runtime
from singable.errors import CatalogueError, InvalidInputError
from singable.limits import Limits
from singable.lyrics import UNDETERMINED, Lyrics, assemble, parse_lyrics
from singable.lyrics.decoding import typed_file_errors
from singable.models.repository import file_digest
from singable.sources import Source
from singable.transcription import LISTENING_RULES, check_audio_file, decode_audio

log = logging.getLogger(__name__)

Use = Literal["audio", "lyrics"]

# Limits guard the way in. What was once accepted must open under any later setting.
ALREADY_ACCEPTED = Limits(max_lyrics_bytes=2**40, max_lyrics_lines=2**40)


def query_lyrics(
    runtime: Runtime, source: Source, use: Use | None = None, catalogue: Catalogue | None = None
) -> Lyrics:
    """Given both, listen: an upload's tags are not evidence."""
    if use != "lyrics" and (transcript := transcript_of(runtime, source, catalogue)):
        return heard_lyrics(transcript)
    if use != "audio" and source.lyrics is not None:
        return parse_lyrics(source.lyrics, source.language, runtime.settings.limits)
    raise InvalidInputError(f"{source.id} has no {use or 'lyrics and no audio'}")


def stored_lyrics(song: Song, use: Use | None = None, limits: Limits = ALREADY_ACCEPTED) -> Lyrics:
    """The words that the song is searched by, unless `use` asks for the others."""
    use = use or ("audio" if song.use_transcript else "lyrics")
    if use == "audio" and song.transcript:
        return heard_lyrics(song.transcript)
    if use == "lyrics" and song.lyrics is not None:
        return parse_lyrics(song.lyrics, song.language, limits)
    raise InvalidInputError(f"{song.id} was stored without {use}")


def heard_lyrics(transcript: StoredTranscript) -> Lyrics:
    return assemble(transcript.lines, transcript.language, heard_by=transcript.model)


def transcript_of(
    runtime: Runtime, source: Source, catalogue: Catalogue | None
) -> StoredTranscript | None:
    """What is heard in the source's audio; without audio, the transcript it was exported with."""
    if source.audio:
        return _listen(runtime, source.audio, source.language, catalogue)
    return exported_transcript(source)


def exported_transcript(source: Source) -> StoredTranscript | None:
    if not source.transcripts:
        return None
    try:
        return StoredTranscript.from_json(source.transcripts[-1])
    except ValueError as error:
        raise InvalidInputError(
            f"{source.id}: `transcripts` is not as `singable export` writes it"
        ) from error


def audio_digest(audio: Path, limits: Limits) -> str:
    check_audio_file(audio, limits)
    with typed_file_errors(audio):
        return file_digest(audio)


def _listen(
    runtime: Runtime, audio: Path, language: str | None, catalogue: Catalogue | None
) -> StoredTranscript:
    limits = runtime.settings.limits
    language = None if language == UNDETERMINED else language
    model = f"{runtime.profile.whisper}#{LISTENING_RULES}"
    audio_sha256 = audio_digest(audio, limits)
    if catalogue and (known := catalogue.transcript(audio_sha256, model, language)):
        return known
    samples = decode_audio(audio, limits)  # First, so that a bad file costs no download.
    transcriber = runtime.transcriber
    with runtime.progress.task(f"Listening to {audio.name}", total=1) as report:
        heard = transcriber.transcribe(samples, language, report)
    transcript = StoredTranscript(audio_sha256, model, heard.language, language, heard.lines)
    if catalogue:
        try:
            catalogue.put_transcript(transcript)
        except CatalogueError as error:  # A read-only catalogue can still be searched.
            log.warning("The transcript of %s is not kept: %s", audio.name, error)
    return transcript
