"""Decodes an audio file to the samples that Whisper hears."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray

from singable.audio.damage import Tally, frames_and_gaps
from singable.audio.probing import check_length, open_audio
from singable.errors import EmptyInputError, UnreadableInputError
from singable.limits import DEFAULT_LIMITS, Limits
from singable.stages import checkpoint

if TYPE_CHECKING:
    from av import AudioFrame

Samples = NDArray[np.float32]

SAMPLE_RATE = 16_000

# Channels this anti-correlated are one signal wired backwards; wide stereo stays near zero.
_OPPOSITE_PHASE_CORRELATION = -0.7
# A surround mix keeps the voice in the centre, and never in the subwoofer.
_CHANNEL_WEIGHTS = {"FC": 3.0, "LFE": 0.0}
# By the last letter of a channel's name. Any other stands in the middle.
_PAN = {"L": (2, 0), "R": (0, 2)}


def decode_audio(path: Path, limits: Limits = DEFAULT_LIMITS) -> Samples:
    """The file's sound as 16 kHz mono in -1..1. Damage is logged, and heard as silence."""
    sound = bytearray()  # Grows in place, where joining arrays would hold the sound twice.
    tally = Tally()
    for block in _blocks(path, limits, SAMPLE_RATE, tally):
        sound += block.mean(axis=0).tobytes()
    tally.report(path)
    return np.frombuffer(sound, dtype=np.float32)


def stereo_blocks(path: Path, limits: Limits, rate: int) -> Iterator[Samples]:
    """The same sound as left and right rows at any rate, a second at a time. Logs nothing."""
    return _blocks(path, limits, rate, Tally())


def _blocks(path: Path, limits: Limits, rate: int, tally: Tally) -> Iterator[Samples]:
    length = 0
    with open_audio(path) as opened:
        # Joined files and broadcasts change format midway, which one resampler cannot follow.
        for kind, alike in groupby(frames_and_gaps(*opened, tally), key=_frame_format):
            if kind is None:
                blocks = _silent_blocks(sum(cast("Iterable[float]", alike)), rate)
            else:
                blocks = map(_to_stereo, _resampled(cast("Iterable[AudioFrame]", alike), rate))
            for block in blocks:
                checkpoint()
                length += block.shape[1]
                check_length(length / rate, path, limits)
                yield block
    if tally.decoded_seconds == 0:
        if tally.met_errors:
            raise UnreadableInputError(f"{path} is damaged: none of its audio can be decoded")
        raise EmptyInputError(f"{path} holds no audio")


def _frame_format(frame: AudioFrame | float) -> tuple[str, str, int] | None:
    if isinstance(frame, float):
        return None
    return frame.format.name, frame.layout.name, frame.sample_rate


def _silent_blocks(seconds: float, rate: int) -> Iterator[Samples]:
    """Silence in place of lost sound, so that the words after it keep their times."""
    length = round(seconds * rate)
    for start in range(0, length, rate):
        yield np.zeros((2, min(rate, length - start)), dtype=np.float32)


def _resampled(frames: Iterable[AudioFrame], rate: int) -> Iterator[AudioFrame]:
    """Blocks of a second, long enough to judge the channels' phase, with every channel kept."""
    import av

    resampler = av.AudioResampler(format="flt", rate=rate, frame_size=rate)
    for frame in frames:
        frame.pts = None  # The resampler rejects a clock that jitters.
        yield from resampler.resample(frame)
    yield from resampler.resample(None)


def _to_stereo(block: AudioFrame) -> Samples:
    """Left and right, whose mean is the mono mix."""
    names = [channel.name for channel in block.layout.channels]
    interleaved = np.nan_to_num(block.to_ndarray(), posinf=0, neginf=0).clip(-1, 1)
    channels = interleaved.reshape(-1, len(names))
    if len(names) == 1:
        return np.repeat(channels.T, 2, axis=0)

    weights = np.array([_CHANNEL_WEIGHTS.get(name, 1.0) for name in names], dtype=np.float32)
    weights /= weights.sum()
    products = channels.T @ channels
    energy = products.diagonal()
    loudest = energy.argmax()
    opposed = products[loudest] < _OPPOSITE_PHASE_CORRELATION * np.sqrt(energy * energy[loudest])
    # Only relative polarity is audible. Tying it to the first channel keeps blocks continuous.
    weights[opposed != opposed[0]] *= -1
    pan = np.array([_PAN.get(name[-1:], (1, 1)) for name in names], dtype=np.float32)
    return np.asarray((pan.T * weights) @ channels.T, dtype=np.float32)
