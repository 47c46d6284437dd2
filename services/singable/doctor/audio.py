"""The checks of decoding, listening and the tune model."""

import tempfile
import wave
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from singable.audio import SAMPLE_RATE, Recording
from singable.doctor import sample
from singable.doctor.findings import Finding, Parity, status_of, timed
from singable.engine import Engine
from singable.models.hub import short_name
from singable.transcription import Transcriber
from singable.transcription.heard_words import plain_text

TONE_RATE, TONE_HERTZ, TONE_LEVEL = 44_100, 440, 0.5
SCALE, NOTE_SECONDS = (60, 62, 64, 65, 67, 69, 71, 72, 71, 67, 64, 62), 1
DECODING_TOLERANCE = 1e-3
MOST_WORDS_WRONG = 0.2


def check_decode(_engine: Engine) -> list[Finding]:
    """Resampling is checked on a tone, which is known at every instant. Opus is timed."""
    with tempfile.TemporaryDirectory() as folder:
        with wave.open(str(path := Path(folder) / "tone.wav"), "wb") as file:
            file.setparams((2, 2, TONE_RATE, 0, "NONE", ""))
            file.writeframes((_tone(TONE_RATE) * 2**15).round().astype("<i2").repeat(2).tobytes())
        decoded = Recording(path).samples
    middle = slice(SAMPLE_RATE // 10, SAMPLE_RATE * 9 // 10)  # A filter rings at both ends.
    error = float(np.abs(decoded[middle] - _tone(SAMPLE_RATE)[middle]).max())
    parity = Parity("an exact tone", "largest difference", error, DECODING_TOLERANCE)
    samples, milliseconds = timed(lambda: Recording(sample.RECORDING).samples)
    runtime = f"PyAV {version('av')}", samples.dtype.name, "cpu"
    work = f"{len(samples) / SAMPLE_RATE:.0f} s of Opus"
    return [Finding("decode", status_of(parity), *runtime, parity, work, milliseconds)]


def check_listen(engine: Engine) -> Iterator[Finding]:
    return (_listened(name, transcriber) for name, transcriber in engine.transcribers())


def _listened(model: str, transcriber: Transcriber) -> Finding:
    samples = Recording(sample.RECORDING).samples
    transcript, milliseconds = timed(lambda: transcriber.listen(samples).finish())
    heard, sung = (
        plain_text(" ".join(line.text for line in lines)).split()
        for lines in (transcript.lines, sample.RECORDED_LINES)
    )
    error = edit_distance(heard, sung) / len(sung)
    parity = Parity("its words", "word error rate", error, MOST_WORDS_WRONG)
    runtime, seconds = transcriber.whisper.runtime, len(samples) / SAMPLE_RATE
    return Finding(
        "listen",
        status_of(parity),
        runtime.library,
        runtime.precision,
        runtime.device,
        parity,
        f"{seconds:.0f} s, {short_name(model)}",
        milliseconds,
        {"times_real_time": round(1000 * seconds / milliseconds, 1)},
    )


def check_tune(engine: Engine) -> list[Finding]:
    """The model is played a melody, whose notes it must name."""
    times = np.arange(NOTE_SECONDS * SAMPLE_RATE) / SAMPLE_RATE
    phases = 2 * np.pi * np.outer(440 * 2 ** ((np.array(SCALE) - 69) / 12), times).ravel()
    samples = sum(np.sin(number * phases) / (4 * number) for number in range(1, 6))
    notes, milliseconds = timed(lambda: engine.tune_model.notes(np.asarray(samples, np.float32)))
    named = notes[:, 0].reshape(len(SCALE), -1, 12).mean(axis=1).argmax(axis=1)
    parity = Parity("its notes", "share misnamed", float(np.mean(named != np.mod(SCALE, 12))), 0)
    runtime, work = engine.tune_model.graphs.runtime, f"{len(SCALE) * NOTE_SECONDS} s"
    described = runtime.library, runtime.precision, runtime.device
    return [Finding("tune", status_of(parity), *described, parity, work, milliseconds)]


def edit_distance(first: Sequence[str], second: Sequence[str]) -> int:
    """How many words must be inserted, deleted or replaced to turn one list into the other."""
    costs = list(range(len(second) + 1))
    for row, word in enumerate(first, 1):
        above, costs = costs, [row]
        for at, other in enumerate(second):
            costs.append(min(above[at] + (word != other), above[at + 1] + 1, costs[at] + 1))
    return costs[-1]


def _tone(rate: int) -> NDArray[np.float64]:
    """One second."""
    return TONE_LEVEL * np.sin(2 * np.pi * TONE_HERTZ * np.arange(rate) / rate)
