"""Samples to timed lyric lines."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from singable.audio.decoding import SAMPLE_RATE, Samples
from singable.errors import InvalidInputError
from singable.lyrics.model import RawLine
from singable.models.segmenter.inference import segment_by_rule
from singable.models.segmenter.word_runs import Floats
from singable.stages import checkpoint, stage
from singable.transcription.hallucinations import limit_repeats
from singable.transcription.language_vote import LanguageVote, keeps_own_language, opening_language
from singable.transcription.line_breaks import Segmenter, break_into_lines, word_run
from singable.transcription.passage import Passage, hear_window
from singable.transcription.voice_activity import Singing, Window
from singable.transcription.whisper import Encoding, Whisper
from singable.transcription.words import bare

# Stored with each transcript. Raise it whenever the same model would write different lines.
LISTENING_RULES: int = 2

# Encodings take megabytes each. The vote settles early, so later windows are seldom heard twice.
_KEPT_ENCODINGS = 16
# A window heard again may stop sooner than it did. A gap of this much is heard on its own.
_GAP_SAMPLES = 3 * SAMPLE_RATE
_STANDARD_CODES = {"jw": "jv"}


@dataclass(frozen=True, slots=True)
class Transcript:
    """Heard lines in order. `language` is None if none was given and nothing was sung."""

    lines: tuple[RawLine, ...]
    language: str | None


class Transcriber:
    """Listens with the CTranslate2 Whisper model in `model_folder`. Threads may share one."""

    def __init__(
        self, model_folder: Path, *, device: str = "cpu", threads: int | None = None
    ) -> None:
        self.whisper = Whisper(model_folder, device, threads)

    def transcribe(
        self,
        samples: Samples,
        language: str | None = None,
        progress: Callable[[float], None] | None = None,
        *,
        segmenter: Segmenter = segment_by_rule,
        vocals: Samples | None = None,
        hear: Literal["mix", "stem"] = "mix",
    ) -> Transcript:
        """Hear 16 kHz mono `samples`. `progress` is called with the fraction done.

        `vocals`, their separated voice, places the windows. `hear` chooses what Whisper is given.
        """
        if samples.ndim != 1:
            raise InvalidInputError(f"expected mono samples, not an array of shape {samples.shape}")
        if vocals is not None and vocals.shape != samples.shape:
            raise InvalidInputError(f"{len(vocals):,} vocal samples do not fit {len(samples):,}")
        sound = vocals if hear == "stem" else samples
        if sound is None:
            raise InvalidInputError("there is no stem to hear without separated vocals")
        given = None if language is None else self.whisper.language_code(language)
        report = progress or (lambda fraction: None)

        with stage("listen"):
            listening = _Listening(self.whisper, segmenter, sound)
            singing, position = Singing(samples, vocals), 0
            while window := singing.window_from(position):
                report(position / len(samples))
                position = listening.hear(window, given)
            sung_in = given or listening.vote.winner()
            lines = listening.lines(sung_in) if sung_in else ()
        report(1.0)

        if sung_in is None or not (lines or given):
            return Transcript((), None)
        return Transcript(lines, _STANDARD_CODES.get(sung_in, sung_in))


@dataclass(frozen=True, slots=True)
class _Heard:
    """`endings` are the segmenter's. A passage is `doubtful` while its language is unsettled."""

    passage: Passage
    endings: Floats
    doubtful: bool = False
    encoding: Encoding | None = None


class _Listening:
    """What has been heard of one recording so far."""

    def __init__(self, whisper: Whisper, segmenter: Segmenter, sound: Samples) -> None:
        self._whisper, self._segmenter, self._sound = whisper, segmenter, sound
        self._heard: list[_Heard] = []
        self.vote = LanguageVote()

    def hear(self, window: Window, given: str | None) -> int:
        """Returns the sample at which the next window may start."""
        encoding = self._encode(window)
        if given:
            heard = self._segmented(hear_window(self._whisper, encoding, window, given), encoding)
        else:
            odds, until = opening_language(self._whisper.detect_language, encoding, window.seconds)
            language = self.vote.best_guess(odds)
            passage = hear_window(self._whisper, encoding, window, language, until)
            self.vote.cast(odds, passage.words)
            heard = self._segmented(passage, encoding)
            if not keeps_own_language(odds[language], passage.words):
                room = sum(one.encoding is not None for one in self._heard) < _KEPT_ENCODINGS
                heard = replace(heard, doubtful=True, encoding=encoding if room else None)
        self._heard.append(heard)
        return heard.passage.stop

    def lines(self, language: str) -> tuple[RawLine, ...]:
        settled = [again for heard in self._heard for again in self._in_language(heard, language)]
        with stage("segment"):
            sung = [(one.passage.words, one.endings) for one in settled if one.passage.words]
            lines = break_into_lines(sung, self._segmenter)
        # One line in several windows of sound is an invention that no list names, not a song.
        if len(settled) > 2 and len({bare(line.text) for line in lines}) == 1:
            return ()
        return tuple(limit_repeats(lines))

    def _in_language(self, heard: _Heard, language: str) -> Iterator[_Heard]:
        """Hear a window again if it was decoded in a language that went on to lose the vote."""
        first = heard.passage
        if not heard.doubtful or first.language == language:
            yield heard
            return
        window, encoding = first.window, heard.encoding
        while True:
            encoding = self._encode(window) if encoding is None else encoding
            again = hear_window(self._whisper, encoding, window, language)
            yield self._segmented(again.before(first.stop), encoding)
            if not again.words or first.stop - again.stop < _GAP_SAMPLES:
                return
            window, encoding = Window(again.stop, first.stop), None

    def _encode(self, window: Window) -> Encoding:
        checkpoint()
        encoding = self._whisper.encode(window.of(self._sound))
        checkpoint()
        return encoding

    def _segmented(self, passage: Passage, encoding: Encoding) -> _Heard:
        """At once, so that a long recording's encodings need not be kept."""
        if not passage.words:
            return _Heard(passage, np.empty(0, dtype=np.float32))
        with stage("segment"):
            run = word_run(passage.words, passage.window.start / SAMPLE_RATE, encoding)
            return _Heard(passage, self._segmenter([run])[0])
