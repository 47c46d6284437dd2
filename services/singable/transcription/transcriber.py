"""Samples to timed lyric lines."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from singable.errors import InvalidInputError
from singable.lyrics.model import RawLine
from singable.transcription.audio import SAMPLE_RATE, Samples
from singable.transcription.inventions import limit_repeats, remove_inventions
from singable.transcription.language_vote import LanguageVote, keeps_own_language
from singable.transcription.line_breaks import break_into_lines, mend_sentences
from singable.transcription.whisper import WINDOW_SAMPLES, Encoding, Whisper
from singable.transcription.window import read_window
from singable.transcription.words import bare

# Stored with each transcript. Raise it whenever the same model would write different lines.
LISTENING_RULES: int = 1

# -60 dB of full scale. Whisper invents words for silence, and finding that out costs a pass.
_SILENT_PEAK = 1e-3
# Too short to hold a word.
_SLIVER_SAMPLES = SAMPLE_RATE // 2
# Encodings take megabytes each. The vote settles early, so later windows are seldom heard twice.
_KEPT_ENCODINGS = 16
_STANDARD_CODES = {"jw": "jv"}


@dataclass(frozen=True, slots=True)
class Transcript:
    """Heard lines in order. `language` is None if none was given and nothing was sung."""

    lines: tuple[RawLine, ...]
    language: str | None


@dataclass(frozen=True, slots=True)
class _Passage:
    """What one window heard from sample `start` to `stop`, where the next takes over."""

    start: int
    stop: int
    segments: list[RawLine]
    language: str
    language_probability: float = 1.0
    encoding: Encoding | None = None


class Transcriber:
    """Listens with the CTranslate2 Whisper model in `model_folder`. Calls share no state."""

    def __init__(
        self, model_folder: Path, *, device: str = "cpu", threads: int | None = None
    ) -> None:
        self._whisper = Whisper(model_folder, device, threads)

    def transcribe(
        self,
        samples: Samples,
        language: str | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Transcript:
        """Hear 16 kHz mono `samples`. `progress` is called with the fraction done."""
        if samples.ndim != 1:
            raise InvalidInputError(f"expected mono samples, not an array of shape {samples.shape}")
        given = None if language is None else self._whisper.language_code(language)
        report = progress or (lambda fraction: None)

        vote = LanguageVote()
        passages = self._listen(samples, given, vote, report)
        sung_in = given or vote.winner()
        if sung_in is not None:
            passages = [self._in_language(passage, sung_in, samples) for passage in passages]
        lines = _lines(passages)
        report(1.0)

        if sung_in is None or not (lines or given):
            return Transcript((), None)
        return Transcript(lines, _STANDARD_CODES.get(sung_in, sung_in))

    def _listen(
        self,
        samples: Samples,
        given: str | None,
        vote: LanguageVote,
        report: Callable[[float], None],
    ) -> list[_Passage]:
        passages: list[_Passage] = []
        start = 0
        while len(samples) - start >= _SLIVER_SAMPLES:
            report(start / len(samples))
            window = _window(samples, start)
            if np.abs(window).max() < _SILENT_PEAK:
                start += len(window)
                continue
            encoding = self._whisper.encode(window)
            probabilities = {given: 1.0} if given else self._whisper.detect_language(encoding)
            language = vote.best_guess(probabilities)
            passage = self._hear(encoding, language, start, len(window))
            vote.cast(probabilities, passage.segments)
            kept = encoding if not given and len(passages) < _KEPT_ENCODINGS else None
            passages.append(
                replace(passage, language_probability=probabilities[language], encoding=kept)
            )
            start = passage.stop
        return passages

    def _hear(self, encoding: Encoding, language: str, start: int, length: int) -> _Passage:
        decoding = self._whisper.decode(encoding, language)
        reading = read_window(decoding, length / SAMPLE_RATE, self._whisper.spell)
        stop = start + round(reading.seconds * SAMPLE_RATE)
        return _Passage(start, stop, remove_inventions(reading.segments), language)

    def _in_language(self, passage: _Passage, language: str, samples: Samples) -> _Passage:
        """Hear a window again if it was decoded in a language that went on to lose the vote."""
        if passage.language == language or keeps_own_language(
            passage.language_probability, passage.segments
        ):
            return passage
        window = _window(samples, passage.start)
        encoding = self._whisper.encode(window) if passage.encoding is None else passage.encoding
        again = self._hear(encoding, language, passage.start, len(window))
        return replace(again, stop=passage.stop)


def _window(samples: Samples, start: int) -> Samples:
    window = samples[start : start + WINDOW_SAMPLES].astype(np.float32)
    return np.nan_to_num(window, copy=False, posinf=0, neginf=0)


def _lines(passages: list[_Passage]) -> tuple[RawLine, ...]:
    lines = []
    for passage in passages:
        offset, stop = passage.start / SAMPLE_RATE, passage.stop / SAMPLE_RATE
        for segment in passage.segments:
            for line in break_into_lines(segment, passage.language):
                start, end = offset + (line.start or 0.0), offset + (line.end or 0.0)
                # A window that was heard again may run on into what the next one has written.
                if (start + end) / 2 <= stop:
                    lines.append(replace(line, start=round(start, 2), end=round(min(end, stop), 2)))
    # One line in several windows of sound is an invention that no list names, not a song.
    if len(passages) > 1 and len({bare(line.text) for line in lines}) == 1:
        return ()
    return tuple(limit_repeats(mend_sentences(lines)))
