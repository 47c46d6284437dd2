"""Hear a recording, unless this model has heard it before."""

import logging
from pathlib import Path

from singable.catalogue import Catalogue, StoredTranscript
from singable.engine.runtime import Runtime
from singable.errors import CatalogueError
from singable.limits import Limits
from singable.lyrics import UNDETERMINED
from singable.lyrics.decoding import typed_file_errors
from singable.models.repository import file_digest
from singable.transcription import LISTENING_RULES, check_audio_file, decode_audio

log = logging.getLogger(__name__)


def audio_digest(audio: Path, limits: Limits) -> str:
    check_audio_file(audio, limits)
    with typed_file_errors(audio):
        return file_digest(audio)


def listening_model(runtime: Runtime) -> str:
    """Names all that decides what is heard. Transcripts are stored under it."""
    separation = runtime.profile.separation
    stem = f"+{separation}:{runtime.settings.hear}" if separation else ""
    return f"{runtime.profile.whisper}{stem}#{LISTENING_RULES}"


def listen(
    runtime: Runtime, audio: Path, language: str | None, catalogue: Catalogue | None
) -> StoredTranscript:
    limits = runtime.settings.limits
    language = None if language == UNDETERMINED else language
    model = listening_model(runtime)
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
