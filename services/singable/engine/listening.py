"""Hears a recording, unless the same model has heard it before."""

import logging
from dataclasses import replace

from singable.audio import Recording
from singable.catalogue import StoredTranscript
from singable.engine.runtime import Runtime
from singable.errors import CatalogueError, InvalidInputError
from singable.files import file_digest
from singable.lyrics import UNDETERMINED
from singable.models.profiles import SEGMENTER_PART
from singable.stages import stage
from singable.transcription import LISTENING_RULES, Transcript

log = logging.getLogger(__name__)

# After the model's name in the cache: some of the file was left out, which every answer must say.
_PARTIAL = "+partial"


def listen(runtime: Runtime, recording: Recording, language: str | None) -> StoredTranscript:
    """The whole recording's transcript. The catalogue, if there is one, serves as a cache."""
    if runtime.settings.hear == "stem" and not runtime.profile.separation:
        raise InvalidInputError("SINGABLE_HEAR=stem needs a stem: set SINGABLE_SEPARATION")
    language = None if language == UNDETERMINED else language
    model, catalogue = listening_model(runtime), runtime.optional_catalogue()
    if catalogue and (known := catalogue.transcript(recording.sha256, model + _PARTIAL, language)):
        recording.decode()  # Logs what is left out.
        return replace(known, model=model)
    if catalogue and (known := catalogue.transcript(recording.sha256, model, language)):
        return known
    heard = _transcribe(runtime, recording, language)
    transcript = StoredTranscript(recording.sha256, model, heard.language, language, heard.lines)
    if catalogue:
        try:
            cached_as = model + _PARTIAL if recording.decode().partial else model
            catalogue.put_transcript(replace(transcript, model=cached_as))
        except CatalogueError as error:  # A read-only catalogue can still be searched.
            log.warning("The transcript of %s is not kept: %s", recording.path.name, error)
    return transcript


def listening_model(runtime: Runtime) -> str:
    """A name for all that decides what is heard. Transcripts are stored under it."""
    name = runtime.cache.whisper_name
    if runtime.profile.separation:
        name += f"+{runtime.profile.separation}:{runtime.settings.hear}"
    if head := runtime.profile.part(SEGMENTER_PART):
        name += f"+lines:{file_digest(head)[:8]}"
    return f"{name}#{LISTENING_RULES}"


def _transcribe(runtime: Runtime, recording: Recording, language: str | None) -> Transcript:
    samples = recording.samples  # First, so that a bad file costs no download.
    transcriber, vocals, name = runtime.transcriber, None, recording.path.name
    if language:
        transcriber.whisper.language_code(language)  # Refused before the separation is spent.
    if separator := runtime.separator:
        with stage("separate"), runtime.progress.task(f"Separating {name}", total=1) as report:
            vocals = separator.vocals(recording, report)
    listening = transcriber.listen(
        samples,
        language,
        segmenter=lambda runs: runtime.models.segment(runs),  # An instrumental opens no model.
        vocals=vocals,
        hear=runtime.settings.hear,
    )
    with runtime.progress.task(f"Listening to {name}", total=1) as report:
        return listening.finish(report)
