"""Hear a recording, unless this model has heard it before."""

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from threading import Event

from singable.audio.decoding import Samples
from singable.catalogue import Catalogue, StoredTranscript
from singable.engine.runtime import Runtime
from singable.errors import FATAL_ERRORS, CatalogueError, InvalidInputError, SingableError
from singable.files import file_digest, read_errors
from singable.limits import Limits
from singable.lyrics import UNDETERMINED
from singable.models.profiles import SEGMENTER_PART
from singable.progress import Progress
from singable.sources import Failure, Source
from singable.stages import Trace, checkpoint, stage, tracing
from singable.transcription import LISTENING_RULES, Transcript, check_audio_file, decode_audio
from singable.transcription.whisper import WINDOWS_PER_BATCH

log = logging.getLogger(__name__)

# A recording prepared ahead takes at most 58 MB. A longer one is decoded in its turn.
_AHEAD_MINUTES = 15
_SECONDS_BETWEEN_CHECKS = 0.2

# Its samples; on a GPU, its transcript; or nothing, which leaves all the work to `listen`.
_Prepared = Future[Samples | Transcript | None]
# For the source that each `listen_ahead` has just handed over, by its audio and language.
_prepared: dict[tuple[Runtime, Path, str | None], _Prepared] = {}


def audio_digest(audio: Path, limits: Limits) -> str:
    check_audio_file(audio, limits)
    with read_errors(audio):
        return file_digest(audio)


def listening_model(runtime: Runtime) -> str:
    """Names all that decides what is heard. Transcripts are stored under it."""
    name = runtime.profile.whisper
    if runtime.profile.separation:
        name += f"+{runtime.profile.separation}:{runtime.settings.hear}"
    if head := runtime.profile.part(SEGMENTER_PART):
        name += f"+lines:{file_digest(head)[:8]}"
    return f"{name}#{LISTENING_RULES}"


def listen(
    runtime: Runtime, audio: Path, language: str | None, catalogue: Catalogue | None
) -> StoredTranscript:
    limits = runtime.settings.limits
    if runtime.settings.hear == "stem" and not runtime.profile.separation:
        raise InvalidInputError("SINGABLE_HEAR=stem needs a stem: set SINGABLE_SEPARATION")
    language, model = _given(language), listening_model(runtime)
    audio_sha256 = audio_digest(audio, limits)
    if catalogue and (known := catalogue.transcript(audio_sha256, model, language)):
        return known
    heard = _take_prepared(runtime, audio, language)
    if heard is None:
        with stage("decode"):
            heard = decode_audio(audio, limits)  # First, so that a bad file costs no download.
    if not isinstance(heard, Transcript):
        heard = _hear(runtime, audio, heard, language, runtime.progress)
    transcript = StoredTranscript(audio_sha256, model, heard.language, language, heard.lines)
    if catalogue:
        try:
            catalogue.put_transcript(transcript)
        except CatalogueError as error:  # A read-only catalogue can still be searched.
            log.warning("The transcript of %s is not kept: %s", audio.name, error)
    return transcript


def listen_ahead(
    runtime: Runtime,
    sources: Iterable[Source | Failure],
    catalogue: Catalogue | None = None,
    *,
    wanted: Callable[[Source], bool] = lambda source: True,
) -> Generator[Source | Failure, None, None]:
    """Pass `sources` through in order, preparing the next recordings for `listen` meanwhile.

    On a CPU the next one is decoded. On a GPU several are heard, so that they fill its batches.
    Those that are not `wanted`, or that `catalogue` has heard, are left alone.
    """
    ahead = WINDOWS_PER_BATCH[runtime.settings.device]
    queue: deque[tuple[Source | Failure, _Prepared | None]] = deque()
    abandoned = Event()

    def prepare(audio: Path, language: str | None) -> Samples | Transcript | None:
        with tracing(Trace(cancelled=abandoned.is_set)):
            return _prepare(runtime, audio, language, catalogue, hear=ahead > 1)

    def start(source: Source | Failure) -> _Prepared | None:
        if isinstance(source, Failure) or not source.audio or not wanted(source):
            return None
        return pool.submit(prepare, source.audio, _given(source.language))

    with ThreadPoolExecutor(ahead, thread_name_prefix="listen-ahead") as pool:
        try:
            for source in sources:
                queue.append((source, start(source)))
                while queue and (len(queue) > ahead or queue[0][1] is None):
                    yield from _hand_over(runtime, *queue.popleft())
            while queue:
                yield from _hand_over(runtime, *queue.popleft())
        finally:
            abandoned.set()


def _given(language: str | None) -> str | None:
    return None if language == UNDETERMINED else language


def _hear(
    runtime: Runtime, audio: Path, samples: Samples, language: str | None, progress: Progress
) -> Transcript:
    transcriber, vocals = runtime.transcriber, None
    if language:
        transcriber.whisper.language_code(language)  # Refused before the separation is spent.
    if separator := runtime.separator:
        with stage("separate"), progress.task(f"Separating {audio.name}", total=1) as report:
            vocals = separator.vocals(audio, runtime.settings.limits, report)
    with progress.task(f"Listening to {audio.name}", total=1) as report:
        return transcriber.transcribe(
            samples,
            language,
            report,
            segmenter=lambda runs: runtime.models.segment(runs),  # An instrumental opens none.
            vocals=vocals,
            hear=runtime.settings.hear,
        )


def _prepare(
    runtime: Runtime, audio: Path, language: str | None, catalogue: Catalogue | None, *, hear: bool
) -> Samples | Transcript | None:
    limits = runtime.settings.limits
    limits = replace(limits, max_audio_minutes=min(limits.max_audio_minutes, _AHEAD_MINUTES))
    try:
        checkpoint()
        model = listening_model(runtime)
        if catalogue and catalogue.transcript(audio_digest(audio, limits), model, language):
            return None
        samples = decode_audio(audio, limits)
        return _hear(runtime, audio, samples, language, Progress()) if hear else samples
    except FATAL_ERRORS:
        raise
    except SingableError:  # `listen` meets it again, under the user's own limits.
        return None


def _hand_over(
    runtime: Runtime, source: Source | Failure, work: _Prepared | None
) -> Iterator[Source | Failure]:
    if not (work and isinstance(source, Source) and source.audio):
        yield source
        return
    key = (runtime, source.audio, _given(source.language))
    _prepared[key] = work
    try:
        yield source
    finally:
        _prepared.pop(key, None)


def _take_prepared(
    runtime: Runtime, audio: Path, language: str | None
) -> Samples | Transcript | None:
    if not (work := _prepared.pop((runtime, audio, language), None)):
        return None
    hearing = WINDOWS_PER_BATCH[runtime.settings.device] > 1
    with (
        stage("listen" if hearing else "decode"),
        runtime.progress.task(f"Listening to {audio.name}"),
    ):
        while not wait([work], _SECONDS_BETWEEN_CHECKS).done:
            checkpoint()
    return work.result()
